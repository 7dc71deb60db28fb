"""What kind of viewer each video draws, and at what point of their viewing."""

import math

import numpy as np

from .arrays import Arrays, fetch, grown, kernel
from .history import SESSION_GAP_S, History

_HABITS = ("length", "new_session", "watched", "pace")
SIGNALS = {**{f"audience_{habit}": 2.0 for habit in _HABITS}, "audience_fit": 10.0}

_SCALES = (0.3, 1.0, 3.0, 0.2)  # that give each habit about the same spread
_PRIOR, _MEMORY = 3, 500  # in viewers
_DEPTH = 10


class Audiences:
    def __init__(self) -> None:
        # How far each habit lies from the usual, as a moving mean; and last, the viewers in that mean.
        self._means = np.zeros((0, len(_HABITS) + 1), np.float32)
        self._usual = np.zeros(len(_HABITS) + 1)

    def grow(self, capacity: int) -> None:
        self._means = grown(self._means, capacity)

    def count(self, row: int, facts: np.ndarray, length: int, time: float) -> None:
        _count(self._means, self._usual, row, facts, length, float(time))

    def forget(self, rows: np.ndarray) -> None:
        self._means[rows] = 0

    def signals(self, history: History, rows: np.ndarray, out: np.ndarray) -> None:
        _signals(self._means, self._usual, history.facts, history.length, history.now, rows, out)

    def dump(self, rows: np.ndarray) -> Arrays:
        return {"means": self._means[rows], "usual": self._usual.copy()}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        self._means[:] = 0
        self._means[rows], self._usual[:] = arrays["means"], arrays["usual"]


@kernel
def _habits(facts: np.ndarray, length: int, now: float) -> tuple[float, float, float, float]:
    watched = pace = 0.0
    later, plays = now, min(len(facts), _DEPTH)
    for back in range(1, plays + 1):
        watched += min(facts[-back].watched, 1.0) / plays
        pace += math.log1p(max(later - facts[-back].time, 0.0)) / plays
        later = facts[-back].time
    new_session = 1.0 * (now - facts[-1].time > SESSION_GAP_S)
    return _SCALES[0] * math.log1p(length), _SCALES[1] * new_session, _SCALES[2] * watched, _SCALES[3] * pace


@kernel
def _count(
    means: np.ndarray, usual: np.ndarray, row: int, facts: np.ndarray, length: int, now: float
) -> None:
    usual[-1] = min(usual[-1] + 1, 20 * _MEMORY)
    means[row, -1] = min(means[row, -1] + 1, _MEMORY)
    for habit, value in enumerate(_habits(facts, length, now)):
        usual[habit] += (value - usual[habit]) / usual[-1]
        means[row, habit] += (value - usual[habit] - means[row, habit]) / (means[row, -1] + _PRIOR)


@kernel
def _signals(
    means: np.ndarray, usual: np.ndarray, facts: np.ndarray, length: int, now: float, rows: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    if len(facts):
        for row in rows:
            fetch(means, row)
        for habit, value in enumerate(_habits(facts, length, now)):
            for i, row in enumerate(rows):
                mean = out[habit, i] = means[row, habit]
                out[-1, i] += mean * (value - usual[habit] - mean / 2)
