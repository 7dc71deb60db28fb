"""How likely a viewer is to look at each position of a list, beside its first.

A video is chosen from a list with odds of its position's chance times its own appeal, which the ranker gives.
The chances that best explain the choices are found as in Hunter's MM algorithm for such models (Annals of
Statistics, 2004), one choice at a time.
"""

import numpy as np

from ..numerics.arrays import Arrays

ROWS, PLACES = 8, 16  # later rows and places count as the last
# Until choices say otherwise, attention falls by the root of the row and of the place.
_PRIOR = np.outer(np.arange(1, ROWS + 1), np.arange(1, PLACES + 1)).ravel() ** -0.5
_PRIOR_CHOICES = 5.0
_KEPT = 1 - 1 / 3000  # of the counts, with each choice, so that they follow a redesigned page
_MOST_LISTS = 32  # kinds of list; any others keep the prior


def position(row: int, place: int) -> int:
    """Both count from 0."""
    return min(row, ROWS - 1) * PLACES + min(place, PLACES - 1)


class PositionBias:
    def __init__(self) -> None:
        # By kind of list, [2, position]: the choices, and those expected if it were always looked at.
        self._counts: Arrays = {}

    def chances(self, kind: str) -> np.ndarray:
        """[position]. The likeliest is 1."""
        if (counts := self._counts.get(kind)) is None:
            return _PRIOR
        chances = (counts[0] + _PRIOR_CHOICES * _PRIOR) / (counts[1] + _PRIOR_CHOICES)
        return chances / chances.max()

    def learn(self, kind: str, positions: np.ndarray, logits: np.ndarray, chosen: int) -> None:
        """positions, logits: [shown video]. `chosen` is the position of the one that was played."""
        if kind in self._counts or len(self._counts) < _MOST_LISTS:
            appeal = np.exp(logits - logits.max(), dtype=float)
            expected = appeal / (self.chances(kind)[positions] @ appeal)
            counts = self._counts.setdefault(kind, np.zeros((2, len(_PRIOR))))
            counts *= _KEPT
            counts[0, chosen] += 1
            np.add.at(counts[1], positions, expected)

    def dump(self) -> Arrays:
        return {kind: counts.copy() for kind, counts in self._counts.items()}

    def restore(self, arrays: Arrays) -> None:
        self._counts = {kind: counts.copy() for kind, counts in arrays.items()}
