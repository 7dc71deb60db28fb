"""Each kind of list over HTTP, beside ALS behind the same server."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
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
# These again, in turns with ALS, so that a machine whose speed drifts treats them alike. How many in a turn.
_IN_TURNS = {
    "Recommendations, fresh": 600,
    "  with a filter that passes 30%": 400,
    "  with a boost, a pin and a cap": 400,
    "  with diversity=0.5": 400,
    "  with serendipity=0.5": 400,
    "The home page": 200,
}
_TURNS, _ALS_IN_A_TURN, _ALS = 9, 1500, "implicit's ALS, recalculate_user"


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
    with _als(rig) as als:
        print(http_load.measure(*als, [*map(_als_path, rig.platform.askers(_ALS_LOOKUPS))]).line(_ALS))
        _in_turns(rig, als)
    with changing_catalogue(rig):
        for name, usual in _WHILE_CHANGING.items():
            print(_measure(rig, _CHANGING_LOOKUPS, LISTS[usual][1]).line(name))


def _measure(rig: Rig, count: int, path: Callable[[int], str], cached: bool = False) -> http_load.Speed:
    paths = [*map(path, rig.platform.askers(count))]
    with contextlib.nullcontext() if cached else _all_fresh(rig, paths):
        return http_load.measure(rig.settings.port, rig.pid("api"), paths)


@contextlib.contextmanager
def _all_fresh(rig: Rig, paths: list[str]) -> Iterator[None]:
    def repeats() -> float:
        return sum(count for (*_, source), count in lists_served(rig).items() if source == "kept")

    rig.empty_cache()
    before = repeats()
    yield
    if repeats() > before:
        raise SystemExit(f"The cache answered lookups like {paths[0]}, which were meant to be fresh.")


def _in_turns(rig: Rig, als: tuple[int, int]) -> None:
    askers, rates = rig.platform.askers(_TURNS * _ALS_IN_A_TURN), {name: [] for name in (*_IN_TURNS, _ALS)}
    for turn in range(_TURNS):
        viewers = askers[turn::_TURNS]
        for name, count in _IN_TURNS.items():
            paths = [*map(LISTS[name][1], viewers[:count])]
            with _all_fresh(rig, paths):
                rates[name].append(http_load.rate_of(rig.settings.port, rig.pid("api"), paths))
        rates[_ALS].append(http_load.rate_of(*als, [*map(_als_path, viewers)]))
    print(f"In {_TURNS} turns: the median rate, and the median, least and greatest of it over ALS's")
    for name, ours in rates.items():
        ratios = "".join(f"{each:9.2f}" for each in np.percentile(np.divide(ours, rates[_ALS]), [50, 0, 100]))
        print(f"{name:34}{np.median(ours):13,.0f}{ratios}")


def _als_path(viewer: int) -> str:
    return f"/v1/users/{viewer}/recommendations"


@contextlib.contextmanager
def _als(rig: Rig) -> Iterator[tuple[int, int]]:
    """Gives the server's port and process id."""
    plays, port, log = rig.folder / "als.npz", free_port(), rig.folder / "als.log"
    np.savez(
        plays, **{name: rig.platform.history[name].to_numpy() for name in ("viewer", "video", "watched")}
    )
    server = Child([sys.executable, "-m", f"{__package__}.peers.als", plays, str(port)], log=log)
    try:
        wait_for(lambda: accepts_connections(port) or server.exit_status is not None)
        yield port, server.pid
    finally:
        server.kill()
