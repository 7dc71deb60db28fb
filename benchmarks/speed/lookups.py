"""Each kind of list over HTTP, beside ALS behind the same server."""

import json
import sys
import time
from collections.abc import Callable
from urllib.parse import quote

import numpy as np

from nextreel.services.local.child import Child
from nextreel.services.local.ports import accepts_connections, free_port

from . import http_load
from .caching import lists_served
from .churn import changing_catalogue
from .rig import Rig, wait_for

RARE = quote(json.dumps({"attributes": {"rare": True}}))
COMMON = quote(json.dumps({"attributes": {"age": {"max": 6}}, "duration_s": {"max": 330}}))

# How many lookups, and the path for a viewer's number. No viewer asks twice, but for the cached lists.
LISTS: dict[str, tuple[int, Callable[[int], str]]] = {
    "An empty route": (20_000, lambda n: "/healthz"),
    "A cached list": (20_000, lambda n: f"/v1/users/viewer-{n % 10}/recommendations?k=11"),
    "A cached home page": (10_000, lambda n: f"/v1/users/viewer-{n % 10}/home"),
    "Recommendations, fresh": (16_000, lambda n: f"/v1/users/viewer-{n}/recommendations"),
    "  with a filter that passes 30%": (
        2000,
        lambda n: f"/v1/users/viewer-{n}/recommendations?filter={COMMON}",
    ),
    "  with a filter that passes 0.1%": (
        2000,
        lambda n: f"/v1/users/viewer-{n}/recommendations?filter={RARE}",
    ),
    "  with a boost, a pin and a cap": (
        2000,
        lambda n: f"/v1/users/viewer-{n}/recommendations?scenario=rules",
    ),
    "  with diversity=0.5": (2000, lambda n: f"/v1/users/viewer-{n}/recommendations?diversity=0.5"),
    "  with serendipity=0.5": (1000, lambda n: f"/v1/users/viewer-{n}/recommendations?serendipity=0.5"),
    "Continue watching": (4000, lambda n: f"/v1/users/viewer-{n}/continue"),
    "Trending": (4000, lambda n: f"/v1/trending?user_id=viewer-{n}"),
    "New": (4000, lambda n: f"/v1/new?user_id=viewer-{n}"),
    "Similar": (4000, lambda n: f"/v1/videos/video-{n % 1000}/similar?user_id=viewer-{n}"),
    "Discover": (2000, lambda n: f"/v1/users/viewer-{n}/discover"),
    "Search, by a title": (2000, lambda n: f"/v1/search?q=word{n % 97}+word{n % 9973}&user_id=viewer-{n}"),
    # A replica keeps each video's similar videos, so its first pages cost more.
    "The home page, after a start": (800, lambda n: f"/v1/users/viewer-{n}/home"),
    "The home page": (9000, lambda n: f"/v1/users/viewer-{n}/home"),
}
# These again, under ten uploads and ten deletions a second.
_WHILE_CHANGING = {
    "Fresh, as the catalogue changes": "Recommendations, fresh",
    "  with a filter that passes 30%": "  with a filter that passes 30%",
}
_CHANGING_LOOKUPS, _ALS_LOOKUPS = 16_000, 4000


def run(rig: Rig) -> None:
    rig.run("api", "processor", "learner")
    rig.catch_up()
    rig.run("processor", "learner")
    rig.run("api", "processor", "learner")  # a replica that has just started has finished its index
    learned = rig.client.get("/v1/status").json()["ranker"]["learned"]
    length = rig.platform.lengths[rig.platform.askers(16_000)].mean()
    print(f"Those who ask have {length:.0f} plays on average. The ranker is learned: {learned}")
    print(http_load.HEADING)
    for name, (count, path) in LISTS.items():
        print(_measure(rig, count, path, cached="cached" in name).line(name))
    print(_als(rig).line("implicit's ALS, recalculate_user"))
    with changing_catalogue(rig):
        for name, usual in _WHILE_CHANGING.items():
            print(_measure(rig, _CHANGING_LOOKUPS, LISTS[usual][1]).line(name))


def _measure(rig: Rig, count: int, path: Callable[[int], str], cached: bool = False) -> http_load.Speed:
    def repeats() -> float:
        return sum(count for (*_, source), count in lists_served(rig).items() if source == "kept")

    time.sleep(0.3)  # until the last row's lists have been written
    if earlier := rig.redis.keys(f"{rig.settings.namespace}:*:c:*"):
        rig.redis.delete(*earlier)
    before, paths = repeats(), [*map(path, rig.platform.askers(count))]
    speed = http_load.measure(rig.settings.port, rig.pid("api"), paths)
    if not cached and repeats() > before:
        raise SystemExit(f"The cache answered lookups like {paths[0]}, which were meant to be fresh.")
    return speed


def _als(rig: Rig) -> http_load.Speed:
    plays, port, log = rig.folder / "als.npz", free_port(), rig.folder / "als.log"
    np.savez(
        plays, **{name: rig.platform.history[name].to_numpy() for name in ("viewer", "video", "watched")}
    )
    server = Child([sys.executable, "-m", f"{__package__}.peers.als", plays, str(port)], log=log)
    try:
        wait_for(lambda: accepts_connections(port) or server.exit_status is not None)
        paths = [f"/v1/users/{n}/recommendations" for n in rig.platform.askers(_ALS_LOOKUPS)]
        return http_load.measure(port, server.pid, paths)
    finally:
        server.kill()
