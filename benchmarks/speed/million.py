"""A million videos and five million viewers as a whole system, beside a tenth of both.

`prefill.py` says how the two states are made. With `--folder` they are kept, and later runs skip that.
"""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path

import psutil

from . import http_load
from .prefill import MODEL_VIEWERS, prefill
from .rig import Rig, cpu_s, memory_mb, running_rig, wait_for
from .simulation import Platform

_VIEWERS_A_VIDEO = 5
_LISTS = {
    # Some of what a lookup needs of a video is worked out when the video is first a candidate.
    "Recommendations, just started": (3000, "/v1/users/viewer-{viewer}/recommendations?k=11"),
    "Recommendations, fresh": (4500, "/v1/users/viewer-{viewer}/recommendations"),
    "Similar": (1200, "/v1/videos/video-{video}/similar?user_id=viewer-{viewer}"),
    "The home page": (600, "/v1/users/viewer-{viewer}/home"),
}


def run(tenth: int, folder: Path | None) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        small, large = (_measure(videos, folder or Path(temporary)) for videos in (tenth, 10 * tenth))
    for name in _LISTS:
        print(f"{name} costs {small[name] / large[name]:.2f} times as much in the larger system")


def _measure(videos: int, folder: Path) -> dict[str, float]:
    """Returns each list's rate."""
    platform = Platform(videos, _VIEWERS_A_VIDEO * videos)
    print(f"\n{videos:,} videos and {platform.viewers:,} viewers")
    with (
        running_rig(platform, (folder / f"{videos}-videos").absolute()) as rig,
        contextlib.ExitStack() as end,
    ):
        if not rig.redis.exists("loaded"):
            asyncio.run(prefill(rig))
            rig.redis.set("loaded", 1)
        for role in rig.roles.values():
            end.callback(role.kill)  # so that the learner leaves the folder as it was
        rig.empty_cache()  # of the last run
        _start(rig)
        _play(rig)
        rates = _lookups(rig)
        for name in ("api", "processor", "learner", "Kafka", "Redis"):
            _report_memory(rig, name)
    return rates


def _start(rig: Rig) -> None:
    """All roles at once. The learner is paused once it is ready, or it would spend minutes on backups."""
    began, waiting = time.monotonic(), set(rig.roles)
    for role in rig.roles.values():
        role.launch()

    def all_ready() -> bool:
        for name in sorted(waiting):
            if not (role := rig.roles[name]).running:
                raise role.failure("ended while starting")
            if role.answers():
                waiting.remove(name)
                if name == "learner":
                    psutil.Process(rig.pid(name)).suspend()
                print(
                    f"{name}: ready in {time.monotonic() - began:.0f} s, and {cpu_s(rig.pid(name)):.0f} CPU-s"
                )
        return not waiting

    wait_for(all_ready, every_s=0.5)


def _lookups(rig: Rig) -> dict[str, float]:
    """Those who ask are drawn by how much they watch, among the viewers who are no copies."""
    platform, rates = rig.platform, {}
    askers = Platform(platform.videos, min(MODEL_VIEWERS, platform.viewers)).askers
    print(http_load.HEADING)
    for name, (count, path) in _LISTS.items():
        viewers = askers(count)
        asked = zip(viewers, platform.choices(viewers, 0), strict=True)
        paths = [path.format(viewer=viewer, video=video) for viewer, video in asked]
        speed = http_load.measure(rig.settings.port, rig.pid("api"), paths)
        print(speed.line(name))
        rates[name] = speed.rate
    return rates


def _play(rig: Rig) -> None:
    """A new viewer plays the last video, and the replica must count it."""
    video_id = f"video-{rig.platform.videos - 1}"

    def plays() -> int:
        return rig.client.get(f"/v1/videos/{video_id}").json()["plays"]

    before, began = plays(), time.monotonic()
    play = {"user_id": f"newcomer-{time.time()}", "video_id": video_id, "watched": 1}
    rig.client.post("/v1/events", json=play).raise_for_status()
    wait_for(lambda: plays() > before, limit_s=60)
    print(f"A first play went through the processor to the replica in {time.monotonic() - began:.1f} s")


def _report_memory(rig: Rig, name: str) -> None:
    now, most = (memory_mb(rig.pid(name), field) for field in ("VmRSS", "VmHWM"))
    print(f"{name}: holds {now:,.0f} MB, and has held at most {most:,.0f} MB")
