"""A chance for new videos, which have no plays for the ranker to go by."""

import numpy as np

from ..arrays import NO_ROWS, kernel, top
from .store import Store
from .trends import VIEWERS

PLACE = 9  # the last of the first ten
_NEW_FOR_S, _NEW_UNTIL_VIEWERS = 7 * 86400, 10
_HANDFUL = 20  # when no more than these are unplayed, they count as new whatever their age
_TRIED = 24
_GOOD_FIT = 0.5  # of the best fit among the viewer's candidates


class Newcomers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key: tuple[float, ...] = ()
        self._rows = NO_ROWS

    def among(self, rows: np.ndarray | slice, now: float) -> np.ndarray:
        """Which of these came, or were published, within a week, and still have few viewers."""
        store = self._store
        clock, arrived, published = store.trends.clock, store.arrived[rows], store.facts.published_at(rows)
        new = (published > now - _NEW_FOR_S) & (published <= now) | (arrived > clock.now - _NEW_FOR_S)
        if clock.now < clock.start + _NEW_FOR_S:
            new |= published < -1e15  # for all that anyone knows, it is as new as the installation
        return new & (store.trends.totals[rows, VIEWERS] < _NEW_UNTIL_VIEWERS) & store.live[rows]

    def sample(self, now: float, luck: int, eligible: np.ndarray) -> np.ndarray:
        store = self._store
        key = store.version, now // 3600, store.trends.tick // (len(store.live) // 8)
        if key != self._key:
            unplayed = store.live & (store.trends.totals[:, VIEWERS] == 0)
            new = self.among(slice(None), now) | (
                unplayed if np.count_nonzero(unplayed) <= _HANDFUL else False
            )
            self._key, self._rows = key, np.flatnonzero(new)
        if not len(self._rows):
            return NO_ROWS
        stride = -(-len(self._rows) // _TRIED)
        rows = self._rows[luck % stride :: stride]
        return rows[eligible[rows] & (store.trends.totals[rows, VIEWERS] < _NEW_UNTIL_VIEWERS)]


@kernel
def expose(scores: np.ndarray, fit: np.ndarray, rows: np.ndarray, new: np.ndarray, luck: int) -> None:
    """Lift one of the `new` rows that fit to PLACE, unless one is that high already."""
    if len(scores) <= PLACE + 1:
        return
    leading = top(scores, PLACE + 1, -1.0)
    ninth, tenth, least = scores[leading[-2]], scores[leading[-1]], 0.0
    for value in fit:
        least = max(least, _GOOD_FIT * value)
    odds, total = np.empty(len(rows)), 0.0
    for i in range(len(rows)):
        if fit[i] > least and rows[i] in new:
            if scores[i] > tenth:
                return
            total += fit[i] ** 2
        odds[i] = total
    for i in range(len(rows)):
        if odds[i] > total * (luck >> 16) / 65536:
            scores[i] = tenth * (1 + 1e-6) if tenth == ninth else (tenth + ninth) / 2
            return


def reorder_unplayed(scores: np.ndarray, fit: np.ndarray, unplayed: np.ndarray) -> None:
    """Past the first ten, where the ranker has no firm view of them, their content puts them in order."""
    if len(unplayed) > 1 and len(scores) > PLACE + 1:
        unplayed = unplayed[scores[unplayed] < np.partition(scores, -PLACE - 1)[-PLACE - 1]]
        scores[unplayed[fit[unplayed].argsort()]] = np.sort(scores[unplayed])
