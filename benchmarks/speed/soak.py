"""Memory under steady heartbeats, lookups, uploads and deletions."""

import itertools
import random
import time

import numpy as np

from .events import paced
from .rig import Rig, memory_mb
from .simulation import keyed

_EVENTS_A_SECOND, _LOOKUPS_A_SECOND, _UPLOADS_A_SECOND = 2000, 50, 10
_WATCHING, _READINGS = 20_000, 10


def run(rig: Rig, minutes: float) -> None:
    """Each upload comes with the deletion of another video, so the catalogue keeps its size."""
    platform, chance = rig.platform, random.Random(0)
    rig.run("api", "processor", "learner")
    rig.catch_up()
    viewers = platform.askers(_WATCHING)
    keep_pace = paced(rig, platform.heartbeats(viewers, time.time()), _EVENTS_A_SECOND)
    uploads = platform.uploads(range(platform.videos, 10**9))
    oldest = itertools.chain(range(platform.videos // 2, platform.videos), itertools.count(platform.videos))
    print(
        f"A second has {_EVENTS_A_SECOND:,} events, {_LOOKUPS_A_SECOND} lookups, {_UPLOADS_A_SECOND} uploads "
        "and as many deletions."
    )
    roles = "".join(f"{name} MB".rjust(14) for name in rig.roles)
    print(f"{'minute':>6}{roles}{'lag':>8}{'lookup, 99% ms':>16}")
    waits_ms: list[float] = []
    began, ticks = time.monotonic(), round(minutes * 60 * _UPLOADS_A_SECOND)
    for tick in range(ticks + 1):
        time.sleep(max(0, began + tick / _UPLOADS_A_SECOND - time.monotonic()))
        keep_pace()
        gone = f"video-{next(oldest)}"
        rig.send("uploads", [next(uploads), keyed(gone, {"video_id": gone, "deleted": True})])
        for viewer in chance.sample(viewers, _LOOKUPS_A_SECOND // _UPLOADS_A_SECOND):
            answer = rig.client.get(f"/v1/users/viewer-{viewer}/recommendations").raise_for_status()
            waits_ms.append(1000 * answer.elapsed.total_seconds())
        if tick % max(ticks // _READINGS, 1) == 0:
            held = "".join(f"{memory_mb(rig.pid(name)):14,.0f}" for name in rig.roles)
            lag = rig.client.get("/v1/status").json()["lag"]
            print(f"{(time.monotonic() - began) / 60:6.0f}{held}{lag:8,}{np.percentile(waits_ms, 99):16.1f}")
            waits_ms.clear()
