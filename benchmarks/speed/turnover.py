"""A catalogue that keeps changing: most of it deleted, and far more uploaded than memory holds."""

import os
import tempfile
import time
from pathlib import Path

from nextreel.models import Recommender, warm_up
from nextreel.models.schema.interactions import Interaction, UserSequence

from .prefill import checked_videos
from .rig import memory_mb, running_rig
from .simulation import Platform, keyed

_STEPS = 3
_MORE_ROUNDS = 2  # of deleting and uploading, which show whether memory goes on growing
_FLOOD_ROUNDS = 8  # of half the bound each


def deleting(videos: int) -> None:
    """In one process, with all indexes. Every other video has been played."""
    warm_up()
    platform, recommender, step = Platform(videos, 1), Recommender(), videos * 9 // 10 // _STEPS

    def upload(numbers: range) -> None:
        for n, video in zip(numbers, checked_videos(platform, numbers), strict=True):
            recommender.catalog.upload(video, video.updated_at)
            play = Interaction(n, video.video_id, platform.now, True, True, 0, 1, 0, 4.5, 0, UserSequence())
            recommender.engine.count([play] * (n % 2))

    def settle(what: str, began: float) -> None:
        seconds = time.process_time() - began
        recommender.engine.settle()
        recommender.search("word1")
        print(
            f"{what}: {seconds:.1f} CPU-s, and {time.process_time() - began - seconds:.1f} for the indexes. "
            f"{memory_mb(os.getpid()):,.0f} MB, {len(recommender.engine.videos):,} rows"
        )

    began = time.process_time()
    upload(range(videos))
    settle(f"{videos:,} videos made and uploaded", began)
    doomed, began = [n for n in range(videos) if n % 10], time.process_time()
    for start in range(0, _STEPS * step, step):
        recommender.add_videos(
            {"video_id": f"video-{n}", "deleted": True} for n in doomed[start : start + step]
        )
        print(f"  {start + step:,} deleted after {time.process_time() - began:.1f} CPU-s")
    settle(f"{_STEPS * step:,} deleted", began)
    began, latest = time.process_time(), range(videos, videos + _STEPS * step)
    upload(latest)
    settle("As many others made and uploaded", began)
    for _ in range(_MORE_ROUNDS):
        began = time.process_time()
        recommender.add_videos({"video_id": f"video-{n}", "deleted": True} for n in latest)
        upload(latest := range(latest.stop, latest.stop + len(latest)))
        settle("Those deleted, and as many others uploaded", began)


def flood(bound: int) -> None:
    """Through the real roles, with this bound on the active set. Every other upload is played once."""
    platform, step = Platform(bound, 1), bound // 2
    os.environ["NEXTREEL_ACTIVE_VIDEOS"] = str(bound)
    with tempfile.TemporaryDirectory() as folder, running_rig(platform, Path(folder)) as rig:
        rig.run(*rig.roles)
        rig.client.post("/v1/ranker/freeze").raise_for_status()
        print(f"The bound is {bound:,} videos. MB of each role:")
        for start in range(0, _FLOOD_ROUNDS * step, step):
            numbers = range(start, start + step)
            rig.send("uploads", platform.uploads(numbers))
            rig.catch_up()
            plays = (
                {"user_id": f"viewer-{n // 6}", "video_id": f"video-{n}", "watched": 1} for n in numbers[::2]
            )
            rig.send("playback", (keyed(play["user_id"], play) for play in plays))
            rig.catch_up()
            for path in (f"users/viewer-{start // 6}/home", "users/viewer-0/home", "videos/video-1/similar"):
                rig.client.get(f"/v1/{path}").raise_for_status()
            held = ", ".join(f"{name} {memory_mb(rig.pid(name)):,.0f}" for name in rig.roles)
            print(f"  {start + step:9,} uploads: {held}")
    del os.environ["NEXTREEL_ACTIVE_VIDEOS"]
