"""Starts a system of the demo's own, fills it through the API, and keeps its viewers watching."""

import itertools
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import msgspec
from xxhash import xxh3_64_hexdigest

from ...streams.config.settings import Settings
from ...streams.errors import OperatorError
from ..client import ApiClient
from ..importing.folders import holds_videos
from ..local.system import preparing_data_folder, running_system
from . import audience
from .catalogue import Record, Subjects, by_subject, own_videos, sample_shows, sample_videos

_BATCH = 500
_WATCHING_AT_ONCE = 6
# These settings describe a real installation's topics, storage and catalogue.
_NOT_INHERITED = ("topics", "inputs", "storage_url", "ranking", "lists", "scenarios", "experiments")


def demo_settings(settings: Settings, videos: Path | None) -> Settings:
    """The same servers, address and keys, and nothing else in common with a real installation."""
    name = f"demo-{xxh3_64_hexdigest(bytes(videos))[:8]}" if videos else "demo"
    folder = settings.data_dir.absolute() / name
    shares_servers = settings.kafka_brokers or settings.redis_url
    return settings.model_copy(
        update={field: Settings.model_fields[field].default for field in _NOT_INHERITED}
        | {
            "namespace": f"{settings.namespace}-{name}" if shares_servers else settings.namespace,
            "data_dir": folder,
            "media_roots": [str(folder / "media"), *([str(videos)] if videos else [])],
            "upload_folder": str(folder / "media" / "uploads"),
            "web_viewers": audience.FEATURED,
        }
    )


def run_demo(settings: Settings, videos: Path | None) -> NoReturn:
    if videos is not None and not (videos.is_dir() and holds_videos(videos)):
        raise OperatorError(f"--videos is {videos}, which is not a folder with video files in it.")
    videos = videos and videos.resolve()
    settings = demo_settings(settings, videos)
    # The roles inherit the environment, from which they would read those settings again.
    for name in [name for name in os.environ if name.upper().startswith("NEXTREEL_")]:
        del os.environ[name]

    with (
        _preparing(settings.data_dir, videos) as catalogue,
        running_system(settings) as system,
        ApiClient(settings, system.url, math.inf, _say) as client,
    ):
        subjects = catalogue.result()
        people = audience.crowd(subjects)
        _fill(client, subjects, people)
        print(system.describe(), flush=True)
        _say(
            f"\nOpen {system.url} in a browser. The viewers are simulated, and the topics' names start "
            f"with `{settings.namespace}.`\nPreviews and automatic tags appear as the videos are "
            "analysed; the first run downloads the picture model for that."
        )
        _keep_watching(client, subjects, people)


@contextmanager
def _preparing(data_dir: Path, videos: Path | None) -> Iterator[Future[Subjects]]:
    """Makes the clips while the servers start."""
    media, stopping = data_dir / "media", threading.Event()
    with preparing_data_folder(data_dir):
        media.mkdir(exist_ok=True)
    _say("Starting the demo. The first start compiles the ranking code, which takes a minute or two.")
    found = own_videos(videos, media) if videos else sample_videos(media)
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(by_subject, itertools.takewhile(lambda _: not stopping.is_set(), found))
        finally:
            stopping.set()


def _fill(client: ApiClient, subjects: Subjects, people: list[audience.SimulatedViewer]) -> None:
    # One of each subject in turn, so that no subject is the last to be analysed.
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*subjects.values()))
    _send(client, "/v1/videos", [*sample_shows(subjects), *filter(None, mixed)])
    plays = audience.past(people, subjects, time.time())
    if client.viewer(plays[-1]["user_id"]) is None:  # or an earlier run has sent them
        _send(client, "/v1/events", plays)
        client.post("/v1/events", list(map(msgspec.json.encode, audience.mistakes(plays[-1]["video_id"]))))


def _send(client: ApiClient, path: str, records: list[Record]) -> None:
    for start in range(0, len(records), _BATCH):
        _post(client, path, records[start : start + _BATCH])
        client.wait_for("now")


def _keep_watching(client: ApiClient, subjects: Subjects, people: list[audience.SimulatedViewer]) -> NoReturn:
    # The user's own videos have no length until they are analysed.
    unmeasured = itertools.cycle([video for videos in subjects.values() for video in videos])
    heartbeats = audience.live(people, _WATCHING_AT_ONCE, time.time())
    while True:
        if reports := next(heartbeats):
            _post(client, "/v1/events", [report | {"timestamp": time.time()} for report in reports])
        if "duration_s" not in (video := next(unmeasured)):
            known = client.video(video["video_id"])
            if known and (duration_s := known["analysis"].get("duration_s")):
                video["duration_s"] = round(duration_s, 1)
        time.sleep(audience.HEARTBEAT_S)


def _post(client: ApiClient, path: str, records: list[Record]) -> None:
    for _, reason in client.post(path, [msgspec.json.encode(record) for record in records]):
        _say(f"A record was refused: {reason}")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
