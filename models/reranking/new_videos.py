"""Places for new videos. The ranker goes mostly by plays, and would not show a video until it had some."""

import math

import numpy as np

from ..numerics.arrays import top
from ..numerics.kernels import inlined, kernel
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import FeatureTable, ListRequest

# Content says less than plays do, so each further new video has this many more played ones before it.
_RIVALS_BETWEEN = 2
_FEWEST_RIVALS = 10
# Spreads below these are noise. They are of the joint similarity, the words and the predicted taste.
_LEAST_SPREADS = (0.02, 0.004, 0.05)
_FIT_CAP = 4.0  # standard deviations of one part, so that no part alone takes the first place
# In the list of new videos, a week behind the newest costs as much as two standard deviations of fit.
_WEEK_S, _LAG_POWER = 7 * 86400, 3


def compete(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Gives a new video the score of the place that its content earns among the candidates.

    As it gains viewers, its own score takes over.
    """
    newness, scores = engine.sources["new"].newness(request, candidates.rows), candidates.scores
    if newness is not None and _FEWEST_RIVALS <= len(rivals := scores[newness == 0]) < len(scores):
        rivals.sort()
        _place(scores, _fit(candidates.table), newness, rivals)
    return candidates


def by_date_and_fit(engine: Engine, request: ListRequest, candidates: CandidateSet) -> np.ndarray:
    return _by_date_and_fit(engine.sources["new"].dates(candidates.rows), request.now, _fit(candidates.table))


def _fit(table: FeatureTable) -> np.ndarray:
    return _standard_fit(table["joint"], table["words_liked"], table["predicted_taste"])


@inlined
def _mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    total = square = 0.0
    for value in values:
        total, square = total + value, square + value * value
    mean = total / max(len(values), 1)
    return mean, math.sqrt(max(square / max(len(values), 1) - mean * mean, 0.0))


@kernel
def _standard_fit(joint: np.ndarray, words: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The sum of the parts' standard scores, itself as a standard score. All are [candidate]."""
    fit = np.zeros(len(joint))
    for part, values in enumerate((joint, words, predicted)):
        mean, spread = _mean_and_spread(values)
        for i in range(len(fit)):
            fit[i] += min((values[i] - mean) / max(spread, _LEAST_SPREADS[part]), _FIT_CAP)
    mean, spread = _mean_and_spread(fit)
    for i in range(len(fit)):
        fit[i] = (fit[i] - mean) / max(spread, 1.0)
    return fit


@kernel
def _by_date_and_fit(dates: np.ndarray, now: float, fit: np.ndarray) -> np.ndarray:
    """Both are [candidate]. The best gets 1."""
    scores, newest, highest = np.empty(len(dates)), -1e30, 1e-300
    for date in dates:
        newest = max(newest, min(date, now))
    for i in range(len(dates)):
        scores[i] = math.exp(fit[i]) / (1 + (newest - min(dates[i], now)) / _WEEK_S) ** _LAG_POWER
        highest = max(highest, scores[i])
    for i in range(len(dates)):
        scores[i] /= highest
    return scores


@kernel
def _place(scores: np.ndarray, fit: np.ndarray, newness: np.ndarray, rising: np.ndarray) -> None:
    """A fit becomes a quantile of the normal distribution, and so a place. rising: the rivals' scores."""
    rivals, ahead = rising[::-1], 0
    for i in range(len(fit)):
        fit[i] *= newness[i] > 0
    for i in top(fit, len(rivals) // (2 * _RIVALS_BETWEEN), 0.0):
        place = len(rivals) * math.erfc(fit[i] / math.sqrt(2)) / 2
        place, ahead = max(place, ahead), ahead + _RIVALS_BETWEEN
        at, below = int(place), rivals[int(place)]
        above = rivals[at - 1] if at else 1.1 * below
        earned = above + (below - above) * max(place - at, 0.01)
        scores[i] = max(scores[i], earned ** newness[i] * scores[i] ** (1 - newness[i]))
