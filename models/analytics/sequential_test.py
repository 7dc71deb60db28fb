"""Compares the variants of an experiment, validly however often the comparison is repeated.

The interval is an asymptotic confidence sequence: Fieller's interval for the ratio of two means, with
Robbins's normal mixture boundary in place of a fixed quantile. docs/analytics.md has more.
"""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

ALPHA = 0.05  # the chance that an experiment with no true difference is ever called significant
SPLIT_ALPHA = 0.001  # likewise, that a fair split is ever called uneven
MAX_LIFT = 1000.0  # stands for an interval with no upper end, which JSON cannot hold

_LEAST_TAIL = 1e-100  # the boundary of a first play or two, at which nothing can be told
_MIXTURE_PLAYS = 250  # the boundary is tightest near 2,000 plays, and a third wider at 10 million
_SPLIT_PRIOR_VIEWERS = 100  # the weight of the prior: it expects a faulty split to be a few points off

# An outlier has watched this many times as long as the viewer at a high rank. The rank is the 5th, or the
# last of the top thousandth, so that neither a few bots nor ordinary heavy viewers move the limit.
_OUTLIER_FACTOR = 5
_OUTLIER_RANK = 5
_OUTLIER_SHARE = 0.001
_LEAST_FOR_OUTLIERS = 20  # viewers who watched; with fewer, the 5th is no heavy viewer


class Sample(NamedTuple):
    """One variant's viewers."""

    viewers: int
    plays: int
    watch_s: np.ndarray  # of each viewer who watched anything


class Moments(NamedTuple):
    """All that a comparison needs of a sample. Outliers count only up to the limit."""

    viewers: int = 0
    plays: int = 0
    watchers: int = 0
    outliers: int = 0
    total: float = 0
    squares: float = 0


class Comparison(NamedTuple):
    lift: float | None = None  # 0.1 is 10% more than the baseline
    interval: tuple[float, float] | None = None
    significant: bool = False


def moments_of(samples: Sequence[Sample]) -> list[Moments]:
    """Give it all the variants at once, since they share one limit for outliers."""
    limit, moments = _outlier_limit(samples), []
    for viewers, plays, watch_s in samples:
        capped, outliers = np.minimum(watch_s, limit), int(np.count_nonzero(watch_s > limit))
        sums = float(capped.sum()), float(np.square(capped).sum())
        moments.append(Moments(viewers, plays, len(watch_s), outliers, *sums))
    return moments


def _outlier_limit(samples: Sequence[Sample]) -> float:
    watch_s = np.concatenate([sample.watch_s for sample in samples])
    if len(watch_s) < _LEAST_FOR_OUTLIERS:
        return math.inf
    rank = max(_OUTLIER_RANK, int(_OUTLIER_SHARE * len(watch_s)))
    return _OUTLIER_FACTOR * float(np.partition(watch_s, -rank)[-rank])


def compare(variants: Sequence[Moments]) -> list[Comparison]:
    """Each variant against the first, whose own comparison is empty."""
    baseline, *others = variants
    return [Comparison(), *(_compare(baseline, other, ALPHA / len(others)) for other in others)]


def is_uneven(viewers: Sequence[int], shares: Sequence[float]) -> bool:
    """Whether the numbers of viewers contradict the shares, which are above 0 and add up to 1.

    This sequential test for a sample ratio mismatch is a Dirichlet-multinomial Bayes factor.
    """
    from scipy.special import gammaln, xlogy  # here, since it would cost every replica 13 MB

    counts, expected = np.array(viewers, float), np.array(shares, float)
    prior = _SPLIT_PRIOR_VIEWERS * expected
    mixture = (gammaln(prior + counts) - gammaln(prior)).sum() - (
        gammaln(prior.sum() + counts.sum()) - gammaln(prior.sum())
    )
    return bool(mixture - xlogy(counts, expected).sum() > -math.log(SPLIT_ALPHA))


def _compare(baseline: Moments, other: Moments, alpha: float) -> Comparison:
    from scipy.special import ndtr, stdtrit

    watchers = baseline.watchers + other.watchers
    if not (watchers and baseline.viewers and other.viewers):
        return Comparison()
    typical_s = (baseline.total + other.total) / watchers
    (base_mean, base_variance), (mean, variance) = (_smoothed(each, typical_s) for each in (baseline, other))
    # Student's t, because a small sample's variance is itself uncertain.
    tail = ndtr(-_boundary(max(baseline.plays + other.plays, watchers), alpha))
    errors = float(-stdtrit(watchers, tail)) if tail > _LEAST_TAIL else math.inf
    # A small variant that has met no heavy viewer yet has a low mean and a low variance, and would seem
    # worse. A pooled variance, which swaps the two sizes, guards against that. The wider result counts.
    lows, highs = zip(
        *(
            _fieller(base_mean, errors**2 * base_variance / base_size, mean, errors**2 * variance / size)
            for base_size, size in permutations((baseline.viewers, other.viewers))
        ),
        strict=True,
    )
    low, high = min(lows) - 1, min(max(highs) - 1, MAX_LIFT)
    lift = None
    if baseline.total:
        lift = (other.total / other.viewers) / (baseline.total / baseline.viewers) - 1
        low, high = min(low, lift), max(high, lift)
    return Comparison(lift, (low, high), not low <= 0 <= high)


def _smoothed(sample: Moments, typical_s: float) -> tuple[float, float]:
    """The mean watch time and its variance among viewers.

    Two made-up viewers, with none and twice the typical time, keep both above 0 when all watched alike.
    """
    count = sample.viewers + 2
    mean = (sample.total + 2 * typical_s) / count
    return mean, (sample.squares + (2 * typical_s) ** 2) / count - mean**2


def _fieller(base_mean: float, base_slack: float, mean: float, slack: float) -> tuple[float, float]:
    """The least and greatest r for which (mean - r base_mean)² is at most slack + r² base_slack."""
    a, b, c = base_mean**2 - base_slack, base_mean * mean, mean**2 - slack
    if a <= 0 and c <= 0:
        return 0, math.inf
    root = b + math.sqrt(max(b * b - a * c, 0))
    return max(c, 0) / root, root / a if a > 0 else math.inf


def _boundary(plays: int, alpha: float) -> float:
    """In standard errors. Its clock is plays, since evidence still comes after the last viewer joins."""
    ratio = plays / _MIXTURE_PLAYS
    return math.sqrt((1 + 1 / ratio) * (math.log1p(ratio) - 2 * math.log(alpha)))
