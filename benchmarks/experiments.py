"""Simulates experiments, looks at each report again and again, and counts the wrong verdicts.

python -m benchmarks.experiments [--runs 1000]
"""

import argparse
from typing import NamedTuple

import numpy as np

from nextreel.models.analytics.sequential_test import Sample, compare, is_uneven, moments_of


class Platform(NamedTuple):
    """Viewers join over the first `joining` of the experiment, and then play at rates of their own."""

    name: str
    viewers: int = 4000
    shares: tuple[float, ...] = (0.5, 0.5)
    lengths: str = "lognormal"  # of a play
    plays: float = 6  # of an average viewer who is there throughout
    joining: float = 1
    lift: float = 0  # of the last variant
    lifts: str = "length"  # or "plays"
    bot: bool = False
    lost: float = 0  # the share of the last variant's viewers who are never logged


class Outcome(NamedTuple):
    ever_significant: bool
    ever_naive: bool  # by a z-test at 5%, repeated at each look
    ever_uneven: bool
    always_covered: bool
    found: bool  # the last variant is significantly better at the last look


LOOKS = 100
NO_DIFFERENCE = [
    Platform("Exponential play lengths", lengths="exponential"),
    Platform("Lognormal play lengths"),
    Platform("Pareto play lengths, of infinite variance", lengths="pareto"),
    Platform("Three variants", shares=(1 / 3,) * 3),
    Platform("Three variants, Pareto", shares=(1 / 3,) * 3, lengths="pareto"),
    Platform("Split 90 to 10", shares=(0.9, 0.1)),
    Platform("Split 90 to 10, Pareto", shares=(0.9, 0.1), lengths="pareto"),
    Platform("200 viewers", viewers=200),
    Platform("All there from the start, 100 plays each", viewers=400, plays=100, joining=0),
    Platform("One bot, in the last variant", bot=True),
]
DIFFERENCE = [
    Platform("Plays 10% longer, 20,000 viewers", 20_000, lift=0.1),
    Platform("Plays 10% longer, 60,000 viewers", 60_000, lift=0.1),
    Platform("10% more plays, 60,000 viewers", 60_000, lift=0.1, lifts="plays"),
    Platform("Plays 10% longer, 60,000 viewers, Pareto", 60_000, lengths="pareto", lift=0.1),
    Platform("Plays 10% longer, 90,000 viewers, three variants", 90_000, (1 / 3,) * 3, lift=0.1),
]
UNEVEN = [Platform("One variant loses 10% of its viewers, 20,000 viewers", 20_000, lost=0.1)]


def simulate(platform: Platform, seed: int, looks: int) -> Outcome:
    chance, count, last = np.random.default_rng(seed), platform.viewers, len(platform.shares) - 1
    variant = chance.choice(last + 1, count, p=platform.shares)
    variant = np.sort(variant[(variant < last) | (chance.random(count) >= platform.lost)])
    count, factor = len(variant), np.where(variant == last, 1 + platform.lift, 1)
    joined = chance.random(count) * platform.joining
    rate = platform.plays * chance.gamma(1, 1, count) * (factor if platform.lifts == "plays" else 1)
    viewer = np.repeat(np.arange(count), chance.poisson(rate * (1 - joined)))
    look = (chance.uniform(joined[viewer], 1) * looks).astype(int)
    seconds = {
        "exponential": lambda: chance.exponential(600, len(viewer)),
        "lognormal": lambda: chance.lognormal(np.log(300), 1.2, len(viewer)),
        "pareto": lambda: 200 * (1 + chance.pareto(1.5, len(viewer))),
    }[platform.lengths]() * (factor[viewer] if platform.lifts == "length" else 1)

    order = np.argsort(look, kind="stable")
    steps = np.split(order, np.searchsorted(look[order], np.arange(1, looks)))
    bounds = np.searchsorted(variant, np.arange(last + 2))
    parts = [slice(*bounds[number : number + 2]) for number in range(last + 1)]
    watch_s, plays = np.zeros(count), np.zeros(last + 1, int)
    significant = naive = uneven = False
    covered = True
    for number, step in enumerate(steps, 1):
        np.add.at(watch_s, viewer[step], seconds[step])
        plays += np.bincount(variant[viewer[step]], minlength=last + 1)
        if platform.bot:  # the most that one viewer can add, if each look is a day
            joined[-1] = 0
            watch_s[-1] += 86_400
            plays[-1] += 1000
        samples = [
            Sample(int((joined[part] < number / looks).sum()), played, watch_s[part][watch_s[part] > 0])
            for part, played in zip(parts, plays.tolist(), strict=True)
        ]
        comparisons = compare(moments_of(samples))
        significant |= any(each.significant for each in comparisons)
        naive |= any(z_test(samples[0], other) for other in samples[1:])
        uneven |= is_uneven([each.viewers for each in samples], platform.shares)
        low, high = comparisons[-1].interval or (-np.inf, np.inf)
        covered &= low <= platform.lift <= high
    return Outcome(significant, naive, uneven, covered, low > 0)


def z_test(*samples: Sample) -> bool:
    if min(len(each.watch_s) for each in samples) < 30:
        return False
    means = [each.watch_s.sum() / each.viewers for each in samples]
    squares = [each.watch_s @ each.watch_s / each.viewers for each in samples]
    variance = sum((s - m * m) / each.viewers for s, m, each in zip(squares, means, samples, strict=True))
    return (means[1] - means[0]) ** 2 > 1.96**2 * variance


def rates(platform: Platform, runs: int, looks: int = LOOKS) -> Outcome:
    """The share of the runs with each outcome."""
    return Outcome(*np.mean([simulate(platform, seed, looks) for seed in range(runs)], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("| |", " | ".join(Outcome._fields), "|")
    for platforms, count, looks in ((NO_DIFFERENCE, runs, LOOKS), (DIFFERENCE + UNEVEN, runs // 5, 30)):
        for platform in platforms:
            shares = " | ".join(f"{share:.1%}" for share in rates(platform, count, looks))
            print(f"| {platform.name} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
