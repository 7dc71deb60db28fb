"""The picture pipeline on real files.

    python benchmarks/pictures.py formats FOLDER OTHERS   copies of one clip: cuts, and nearest neighbours
    python benchmarks/pictures.py previews FOLDER         ways to choose ten frames: fitness and time
    python benchmarks/pictures.py film CLIP               CLIP repeated for two hours: time, memory, shots
    python benchmarks/pictures.py steps CLIP              15 s of CLIP in one process: the time of each step
    python benchmarks/pictures.py upload CLIP             from an upload's event to its analysis, 15 s of CLIP

CLIP is an MP4 that starts with a key frame. `upload` runs the whole system, on private servers unless
NEXTREEL_KAFKA_BROKERS and NEXTREEL_REDIS_URL name others.
"""

import argparse
import asyncio
import io
import secrets
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path
from typing import TypeVar

import av
import httpx
import numpy as np
import psutil
from PIL import Image

from nextreel.models.vision.analysis import analyze, describe, plan_for
from nextreel.models.vision.encoders import load_encoder
from nextreel.models.vision.errors import MediaError
from nextreel.models.vision.footage import extract_footage
from nextreel.models.vision.previews import DARK, PREVIEWS, distances_between, evolve, grade, mean_distance
from nextreel.services.local.ports import free_port
from nextreel.services.local.system import running_system
from nextreel.streams.config.settings import load_settings
from nextreel.streams.media.decoder import MediaDecoder
from nextreel.streams.media.jobs import DecodeJob

T = TypeVar("T")


def formats(folder: Path, others: Path) -> None:
    encoder, analyses = load_encoder("siglip"), {}
    for path in [*sorted(folder.iterdir()), *sorted(others.iterdir())]:
        try:
            with path.open("rb") as file:
                analyses[path] = analyze(file, encoder)[0]
        except MediaError as error:
            print(f"{path.name:20} {error}")
    vectors = np.array([np.frombuffer(each.embedding, np.float32) for each in analyses.values()])
    is_copy = np.array([path.parent == folder for path in analyses])
    for (path, analysis), likeness in zip(analyses.items(), vectors[is_copy] @ vectors.T, strict=False):
        print(
            f"{path.name:20} {analysis.duration_s:6.2f} s  cuts {analysis.cuts_s}  cosine: furthest copy "
            f"{likeness[is_copy].min():.3f}, nearest other video {likeness[~is_copy].max():.3f}"
        )


def greedy(distances: np.ndarray) -> np.ndarray:
    chosen = [int(distances.max(axis=1).argmax())]
    while len(chosen) < PREVIEWS:
        gains = distances[chosen].sum(axis=0)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    return np.array(chosen)


def evenly_spaced(path: Path) -> list[np.ndarray]:
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    indexes = (np.arange(PREVIEWS) + 0.5) * len(frames) // PREVIEWS
    return [frames[int(index)].to_ndarray(format="rgb24") for index in indexes]


def previews(folder: Path) -> None:
    """Fitness is judged by the encoder's full features, which none of the methods sees."""
    encoder = load_encoder("siglip")

    def pixels(pictures: list[np.ndarray]) -> np.ndarray:
        return np.array([picture.ravel() for picture in pictures], np.float32)

    def judged(pictures: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        distances = distances_between(encoder.encode([picture[None] for picture in pictures]))
        return distances, np.array([grade(picture) >= DARK for picture in pictures])

    results = defaultdict(list)
    for path in sorted(folder.iterdir())[::2]:  # each takes five seconds to judge
        with path.open("rb") as file:
            footage = extract_footage(file, plan_for(encoder, "adaptive"))
        pictures = [np.asarray(Image.open(io.BytesIO(jpeg))) for _, jpeg in footage.candidates]
        if len(pictures) <= PREVIEWS:
            continue
        judge, dark = judged(pictures)
        for kind, features in {"deep features": encoder.encode_coarsely, "raw pixels": pixels}.items():
            began = time.process_time()
            distances = distances_between(features(pictures))
            features_s = time.process_time() - began
            for method, choose in {"evolution": evolve, "greedy": greedy}.items():
                began = time.process_time()
                chosen = choose(distances)
                row = (
                    mean_distance(judge, chosen),
                    dark[chosen].sum(),
                    features_s,
                    time.process_time() - began,
                )
                results[f"{method}, {kind}"].append(row)
        judge, dark = judged(evenly_spaced(path))
        results["even spacing"].append((mean_distance(judge, np.arange(PREVIEWS)), dark.sum(), 0, 0))
    # A black frame is far from all others, so it raises the fitness of a method that takes it.
    lit = np.array(results["even spacing"])[:, 1] == 0
    print(f"{len(lit)} videos; in {lit.sum()}, even spacing meets no dark frame")
    print(f"{'':25} fitness  in those  dark frames  features, CPU ms  choice, CPU ms")
    for name, rows in results.items():
        fitness, dark, features_s, choice_s = np.transpose(rows)
        times = f"{features_s.mean() * 1000:17.0f} {choice_s.mean() * 1000:15.1f}"
        print(f"{name:25} {fitness.mean():7.3f} {fitness[lit].mean():9.3f} {dark.sum():12.0f} {times}")


def repeat(clip: Path, target: Path, seconds: float) -> Path:
    """The clip over and over, by copying its packets."""
    with av.open(str(clip)) as source, av.open(str(target), "w") as output:
        stream = source.streams.video[0]
        copy = output.add_stream_from_template(stream)
        packets = [packet for packet in source.demux(stream) if packet.size]
        for index in range(round(seconds * stream.average_rate)):
            turn, original = index // len(packets), packets[index % len(packets)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base = copy, stream.time_base
            packet.pts, packet.dts = (
                stamp + turn * stream.duration for stamp in (original.pts, original.dts)
            )
            packet.duration, packet.is_keyframe = original.duration, original.is_keyframe
            output.mux(packet)
    return target


def film(clip: Path) -> None:
    encoder = load_encoder("siglip")
    plan = plan_for(encoder, "adaptive")

    async def measure(path: Path) -> None:
        async with aclosing(MediaDecoder(600)) as decoder:
            processes, peak = [psutil.Process(), psutil.Process((await decoder.start()).pid)], 0
            began, cpu_began = time.perf_counter(), time.process_time()

            async def work() -> tuple[int, bool]:
                outcome = await decoder.run(DecodeJob(str(path), [str(path.parent)], plan))
                assert outcome.footage, outcome.error
                analysis, _ = await asyncio.to_thread(describe, outcome.footage, encoder, str(path))
                return analysis.shots, analysis.shots_estimated

            working = asyncio.create_task(work())
            while not working.done():
                peak = max(peak, sum(process.memory_info().rss for process in processes))
                await asyncio.sleep(0.05)
            cpu_s = time.process_time() - cpu_began + sum(processes[1].cpu_times()[:2])
            wall_s = time.perf_counter() - began
            print(f"Two hours: {wall_s:.1f} s, {cpu_s:.1f} CPU-s, {peak / 1e9:.2f} GB with the model")
            print("Shots: {}, marked as estimated: {}".format(*working.result()))

    with clip.open("rb") as file:
        once = extract_footage(file, plan)
    print(f"Shots by a full count of the clip: {once.shots * 7200 / (once.duration_s or 1):.0f}")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(repeat(clip, Path(folder, "film.mp4"), 7200)))


def steps(clip: Path) -> None:
    encoder, times = load_encoder("siglip"), defaultdict(list)

    def timed(step: str, work: Callable[..., T], *arguments: object) -> T:
        began = time.perf_counter()
        result = work(*arguments)
        times[step].append(time.perf_counter() - began)
        return result

    with tempfile.TemporaryDirectory() as folder:
        path = repeat(clip, Path(folder, "clip.mp4"), 15)
        for _ in range(7):
            with path.open("rb") as file:
                footage = timed(
                    "Decoding and measuring", extract_footage, file, plan_for(encoder, "adaptive")
                )
            timed("The embedding and the previews", describe, footage, encoder, "")
    for step, seconds in times.items():
        print(f"{step}: median {statistics.median(seconds):.3f} s, and {seconds[0]:.3f} s the first time")


def analyzer_cpu_s() -> float:
    analyzer = next(each for each in psutil.Process().children(True) if "analyzer" in each.cmdline())
    return sum(sum(each.cpu_times()[:2]) for each in (analyzer, *analyzer.children()))


def upload(clip: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        uri = str(repeat(clip, Path(folder, "clip.mp4"), 15))
        settings = load_settings(
            data_dir=Path(folder, "data"),
            media_roots=[folder],
            port=free_port(),
            namespace=f"b{secrets.token_hex(4)}",
        )
        with running_system(settings) as system, httpx.Client(base_url=system.url, trust_env=False) as api:

            def seconds_to_analyse(video_id: str) -> float:
                began = time.perf_counter()
                api.post("/v1/videos", json={"video_id": video_id, "uri": uri}).raise_for_status()
                while (
                    state := api.get(f"/v1/videos/{video_id}").json().get("analysis", {}).get("state")
                ) != "done":
                    assert state != "failed" and time.perf_counter() - began < 300, state
                    time.sleep(0.02)
                return time.perf_counter() - began

            def report(title: str, name: str) -> None:
                before = analyzer_cpu_s()
                times = [seconds_to_analyse(f"{name}{number}") for number in range(5)]
                print(f"{title}: median {statistics.median(times):.2f} s, slowest of five {max(times):.2f} s")
                print(
                    f"  The analyzer and its decoders: {(analyzer_cpu_s() - before) / 5:.2f} CPU-s for each"
                )

            seconds_to_analyse("first")  # waits for the model
            report("Idle", "idle")
            api.post("/v1/videos", json=[{"video_id": number, "uri": uri} for number in range(500)])
            time.sleep(3)
            report("Behind a backlog of 500", "busy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = {part.__name__: part for part in (formats, previews, film, steps, upload)}
    parser.add_argument("part", choices=parts)
    parser.add_argument("paths", type=Path, nargs="+")
    arguments = parser.parse_args()
    parts[arguments.part](*(path.resolve() for path in arguments.paths))


if __name__ == "__main__":
    main()
