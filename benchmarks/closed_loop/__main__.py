"""A closed loop: simulated viewers choose only from a recommender's lists, and it learns only from that.

    python -m benchmarks.closed_loop nextreel als trending           # a million plays each
    python -m benchmarks.closed_loop nextreel untold --plays 150000  # with and without what was shown
    python -m benchmarks.closed_loop als --tune --seed 1 --plays 100000

docs/feedback.md has the method and the figures.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .policies import Als, Nextreel, Oracle, Policy, Trending
from .world import VIDEOS, K, World

RANDOM_PLAYS = 10_000  # from random lists, before the loop closes: a peer has no other way to begin
# Viewers' histories take this long to settle, and until then even the oracle's watch time falls.
SETTLING_PLAYS = 40_000
PERIODS = 10

# The peers have the best settings that were found on seed 1, within the ranges of GRIDS.
POLICIES: dict[str, Callable[..., Policy]] = {
    "nextreel": Nextreel,
    "untold": partial(Nextreel, told=False),
    "up-next": partial(Nextreel, kind="up_next"),
    "up-next-untold": partial(Nextreel, kind="up_next", told=False),
    "als": partial(Als, explored=2, factors=32, regularization=3.0, alpha=5.0),
    "trending": partial(Trending, explored=2, half_life=5000),
    "oracle": partial(Oracle, explored=0),
}
GRIDS: dict[str, dict[str, list[Any]]] = {
    "als": {
        "explored": [2, 4],
        "factors": [16, 32, 64],
        "regularization": [3.0, 10.0, 30.0],
        "alpha": [5.0, 10.0],
    },
    "trending": {"explored": [2, 4], "half_life": [200, 1000, 5000, 25_000, 100_000]},
}


def run(make: Callable[[World], Policy], plays: int, seed: int) -> Iterator[dict[str, float]]:
    """The figures of each tenth of the plays."""
    policy, random = make(world := World(seed)), np.random.default_rng(seed)

    def at_random(viewer: Any) -> list[int]:
        drawn = world.catalogue.start + random.choice(VIDEOS, K, replace=False)
        return [video for video in drawn.tolist() if video not in viewer.played]

    _period(world, policy, at_random, RANDOM_PLAYS)
    _period(world, policy, policy.show, SETTLING_PLAYS)
    for _ in range(PERIODS):
        yield _period(world, policy, policy.show, plays // PERIODS)


def _period(world: World, policy: Policy, show: Callable, least: int) -> dict[str, float]:
    shown, played = np.zeros((2, len(world.durations)))
    began, oldest, plays, seconds = world.visits, world.catalogue.start, 0, 0.0
    while plays < least:
        policy.stock()
        for viewer in world.visitors():
            chosen = world.choose(viewer, videos := show(viewer))
            policy.learn(viewer, chosen)
            shown[videos] += 1
            plays += len(chosen)
            for video, watched in chosen:
                played[video] += 1
                seconds += watched * world.durations[video]
    lists, offered, shares = (
        world.visits - began,
        world.catalogue.stop - 1 - oldest,
        played[played > 0] / plays,
    )
    figures = {
        "watch_s_per_list": seconds / lists,
        "plays_per_list": plays / lists,
        "shown": np.count_nonzero(shown) / offered,
        "played": np.count_nonzero(played) / offered,
        "effective_videos": np.exp(-shares @ np.log(shares)),  # as many, if all were played alike
    }
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("policies", nargs="+", choices=POLICIES)
    parser.add_argument("--plays", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tune", action="store_true", help="try each of a peer's settings")
    args = parser.parse_args()
    for name in args.policies:
        grid = GRIDS.get(name, {}) if args.tune else {}
        for values in itertools.product(*grid.values()):
            settings, began, periods = dict(zip(grid, values, strict=True)), time.process_time(), []
            for figures in run(partial(POLICIES[name], **settings), args.plays, args.seed):
                periods.append(figures)
                if not grid:
                    print(name, len(periods), json.dumps(figures), flush=True)
            means = {key: round(float(np.mean([each[key] for each in periods])), 3) for key in periods[0]}
            print(
                name,
                settings or "mean",
                json.dumps(means),
                f"{time.process_time() - began:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
