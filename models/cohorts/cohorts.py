"""The installed cohorts: which are near a viewer, and what those liked."""

import logging

import numpy as np

from ..arrays import NO_ROWS, kernel
from ..ranking.history import History
from ..ranking.store import Store
from .model import CohortModel
from .placing import Placer

log = logging.getLogger(__name__)

# The share of the viewer's own cohort that liked a video, and of the nearest other one.
SIGNALS = {"own_cohort": 100.0, "other_cohort": 100.0}

_LANDMARKS = 512
_FURTHER = 0.03  # what a cohort's likes weigh, beside those of the next nearer one


class Cohorts:
    """`order` is always what `nearest` gave for one viewer: the cohorts, their own first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.model: CohortModel | None = None
        self.placer: Placer | None = None
        self._shares = np.zeros((0, 0), np.float32)  # [cohort, entry]
        self._homes = NO_ROWS  # by entry: the cohort whose taste the video is nearest to
        self._favourites: list[np.ndarray] = []  # each cohort's entries, best first

    def install(self, blob: bytes) -> None:
        try:
            model = CohortModel.decode(blob) if blob else None
        except ValueError as error:
            # During an upgrade the learner may be ahead of this replica, which must go on serving.
            log.warning("The new cohorts were not installed: %s", error)
            return
        self.model, self.placer = model, model and Placer(model.tastes, self._store)
        if model:
            sizes = np.array([cohort.size for cohort in model.cohorts], np.float32)
            self._shares = np.ascontiguousarray((model.fans / sizes).T)
            self._homes = model.homes()
            self._favourites = [(-s).argsort(kind="stable")[: np.count_nonzero(s)] for s in self._shares]

    def update(self, row: int) -> None:
        if self.placer:
            self.placer.update(row)

    def nearest(self, history: History, *, thorough: bool = False) -> np.ndarray:
        """Empty for a viewer who cannot be placed. `thorough` then tries looks, which is slower."""
        if self.model is None or self.placer is None:
            return NO_ROWS
        order = _by_closeness(self.model.centroids, self.placer.point(history))
        if thorough and not len(order) and len(history.rows) and self._store.looks.spaces:
            landmarks = self.placer.rows[self.placer.rows >= 0][:_LANDMARKS]
            order = _by_closeness(self.model.centroids, self.placer.point_by_looks(history, landmarks))
        return order

    def signals(self, order: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        if self.placer and len(order):
            _signals(self._shares, self.placer.entries, order, rows, out)

    def candidates(self, order: np.ndarray, n: int, eligible: np.ndarray) -> np.ndarray:
        """The favourites of the viewer's own cohort, and half as many of the nearest other's."""
        if not (self.placer and len(order)):
            return NO_ROWS
        own, other = self._favourites[order[0]], self._favourites[order[1]]
        return _favourites(self.placer.rows, own, other, n, eligible)

    def liked_by_others(self, order: np.ndarray, eligible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores up to 1: what the nearest other cohorts liked more than the viewer's own did."""
        if not (self.placer and len(order)):
            return NO_ROWS, np.zeros(0)
        rows, own = self.placer.rows, self._shares[order[0]]
        scores = np.zeros(len(rows))
        for further, cohort in enumerate(order[1:4]):
            entries = self._favourites[cohort]
            excess = self._shares[cohort, entries] - own[entries]
            excess *= _FURTHER**further / excess.max(initial=1e-9)
            scores[entries] = np.maximum(scores[entries], excess)
        scores[self._homes == order[0]] *= _FURTHER**2  # no discovery, whoever else liked it
        found = np.flatnonzero((scores > 0) & (rows >= 0) & eligible[rows])
        return rows[found], scores[found]


@kernel
def _by_closeness(centroids: np.ndarray, point: np.ndarray) -> np.ndarray:
    cosines = np.zeros(len(centroids), np.float32)
    order = np.empty(len(centroids), np.int64)
    placed = False
    for cohort in range(len(centroids)):
        for axis in range(len(point)):
            cosines[cohort] += centroids[cohort, axis] * point[axis]
            placed |= point[axis] != 0
        at = cohort
        while at and cosines[order[at - 1]] < cosines[cohort]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = cohort
    return order[: len(order) * placed]


@kernel
def _signals(
    shares: np.ndarray, entries: np.ndarray, order: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(rows)):
        if entries[rows[i]] >= 0:
            out[0, i], out[1, i] = shares[order[0], entries[rows[i]]], shares[order[1], entries[rows[i]]]


@kernel
def _favourites(
    rows: np.ndarray, own: np.ndarray, other: np.ndarray, n: int, eligible: np.ndarray
) -> np.ndarray:
    found = np.empty(n, np.int64)
    count = 0
    for entries, stop in ((own, n - n // 3), (other, n)):
        for entry in entries:
            if count == stop:
                break
            if rows[entry] >= 0 and eligible[rows[entry]]:
                found[count] = rows[entry]
                count += 1
    return found[:count]
