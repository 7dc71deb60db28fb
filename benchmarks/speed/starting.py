"""How soon `nextreel up` is ready, and each process's memory and CPU, empty and under a simulated load.

python benchmarks/footprint.py [--videos N] [--viewers N] [--file VIDEO]

The Helm chart's resources come from this. It runs on private servers, in a temporary folder.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
import psutil

from nextreel.services.local.ports import free_port
from nextreel.services.local.system import RunningSystem, running_system
from nextreel.streams.settings import Settings

PLAYS_EACH = 20
IDLE_S = 5


def videos(count: int, random: np.random.Generator) -> Iterator[dict]:
    for number in range(count):
        yield {
            "video_id": number,
            "title": f"Video {number}",
            "tags": [f"tag {tag % 2000}" for tag in random.zipf(1.3, 5).tolist()],
            "duration_s": 600,
            "embedding": random.integers(-9, 10, 768).tolist(),
        }


def plays(viewers: int, video_count: int, random: np.random.Generator) -> Iterator[dict]:
    for _, viewer in itertools.product(range(PLAYS_EACH), range(viewers)):
        video = int(video_count ** random.random()) - 1  # a long tail
        yield {"user_id": viewer, "video_id": video, "watched": round(random.random(), 2)}


def post(client: httpx.Client, path: str, records: Iterator[dict]) -> None:
    while batch := list(itertools.islice(records, 500)):
        client.post(path, json=batch).raise_for_status()
    while client.get("/v1/status").json().get("lag") != 0:
        time.sleep(0.5)


def report(title: str, system: RunningSystem) -> None:
    families = {}
    for process in (*system.roles.values(), *system.servers):
        assert process.child
        parent = psutil.Process(process.child.pid)
        families[process.name] = [parent, *parent.children(recursive=True)]

    def cpu_s(family: list[psutil.Process]) -> float:
        return sum(sum(each.cpu_times()[:4]) for each in family if each.is_running())

    before = {name: cpu_s(family) for name, family in families.items()}
    time.sleep(IDLE_S)
    print(f"\n{title:<40}  memory MB  CPU s so far  cores when idle")
    for name, family in families.items():
        memory = sum(each.memory_info().rss for each in family if each.is_running()) / 1e6
        idle = (cpu_s(family) - before[name]) / IDLE_S
        print(f"  {name:<38}  {memory:9.0f}  {before[name]:12.1f}  {idle:15.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=20_000)
    parser.add_argument("--viewers", type=int, default=2_000)
    parser.add_argument("--file", type=Path, help="a video for the analyzer, which then loads its model")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        roots = [str(options.file.absolute().parent)] if options.file else []
        private = {"kafka_brokers": [], "redis_url": None, "storage_url": None, "api_key": None}
        settings = Settings(data_dir=Path(folder), port=free_port(), media_roots=roots, **private)
        began = time.monotonic()
        with running_system(settings) as system, httpx.Client(base_url=system.url, timeout=60) as client:
            print(f"Ready in {time.monotonic() - began:.1f} s with a new data folder.")
            if options.file:
                post(client, "/v1/videos", iter([{"video_id": "file", "uri": str(options.file.absolute())}]))
            report("Empty", system)
            post(client, "/v1/videos", videos(options.videos, random))
            post(client, "/v1/events", plays(options.viewers, options.videos, random))
            for viewer in range(min(options.viewers, 500)):
                client.get(f"/v1/users/{viewer}/recommendations").raise_for_status()
            report(f"{options.videos:,} videos, {options.viewers * PLAYS_EACH:,} plays", system)
            began = time.monotonic()
        print(f"\nStopped in {time.monotonic() - began:.1f} s.")
        began = time.monotonic()
        with running_system(settings):
            print(f"Ready again in {time.monotonic() - began:.1f} s.")


if __name__ == "__main__":
    main()
