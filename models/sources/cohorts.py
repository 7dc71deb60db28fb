"""Cohorts: clusters of viewers with like tastes. What a nearby cohort liked leads a viewer out of habit."""

import math
from collections.abc import Iterable

import numpy as np

from ..index.store import ItemStore
from ..numerics.arrays import NO_ROWS, descending
from ..numerics.kernels import kernel
from .base import Evidence, ListRequest, Source
from .cohort_model import CohortModel, TasteSpace

DEPTH = 50  # plays that place a viewer
_LANDMARKS, _SHARPNESS = 512, 4  # known videos that a stranger's are compared with; the cosines' power
_OTHERS, _FURTHER = 3, 0.03  # the cohorts that are asked; what each weighs beside the next nearer one


class FoldIn:
    """Places a viewer in a fitted space from their plays alone, so that membership is stored nowhere."""

    def __init__(self, space: TasteSpace, store: ItemStore) -> None:
        self._store, self._ids, self._version = store, space.video_ids, -1
        self._space = (
            space.videos.astype(np.float32),
            space.terms,
            space.tags.astype(np.float32),
            space.centre,
        )

    @property
    def rows(self) -> np.ndarray:
        """The row of each of the space's videos, or -1."""
        if self._version != (store := self._store).version:
            self._version = store.version
            self._rows = np.array([store.rows.get(video_id, -1) for video_id in self._ids], np.int64)
            self._entries = np.full(len(store.live), -1, np.int32)  # the reverse
            self._entries[self._rows[self._rows >= 0]] = np.flatnonzero(self._rows >= 0)
        return self._rows

    def point(self, history: np.ndarray) -> np.ndarray:
        """Of unit length, or zero if the space knows nothing that the viewer liked."""
        return self._point(history["row"][:DEPTH].copy(), history["liked"][:DEPTH].copy())

    def point_by_embeddings(self, history: np.ndarray) -> np.ndarray:
        """As if the viewer had watched those of the space's videos that look most like their own."""
        landmarks, history = self.rows[self.rows >= 0][:_LANDMARKS], history[:DEPTH]
        pull = (
            self._store.embeddings.cosines(history["row"].copy(), landmarks) ** _SHARPNESS @ history["liked"]
        )
        closest = descending(pull)[:DEPTH]
        return self._point(landmarks[closest], pull[closest])

    def _point(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        _, tags = self.rows, self._store.tag_index
        return _point(self._space, self._entries, tags.terms, tags.sizes, rows, weights)


class Cohorts(Source):
    name, everyday = "cohorts", False
    model: CohortModel | None = None

    def install(self, blob: bytes) -> None:
        self.model = model = CohortModel.decode(blob) if blob else None
        if model:
            self.fold_in, self._homes = FoldIn(model.tastes, self.store), model.homes()
            self._shares = (model.fans / [cohort.size for cohort in model.cohorts]).T  # [cohort, video]

    def nearest(self, history: np.ndarray) -> np.ndarray:
        """All cohorts, the viewer's own first. Empty for a viewer who cannot be placed."""
        if self.model is None:
            return NO_ROWS
        point = self.fold_in.point(history)
        if not point.any() and self.store.embeddings.indexes:
            point = self.fold_in.point_by_embeddings(history)
        return descending(self.model.centroids @ point) if point.any() else NO_ROWS

    def recommend(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        """What the nearest other cohorts liked more than the viewer's own did."""
        rows, scores = request.once(self._liked_by_others)
        return rows[kept := request.eligible[rows]], scores[kept]

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        found, scores = request.once(self._liked_by_others)
        yield Evidence("cohort", (rows[:, None] == found) @ scores)

    def warm_up(self, request: ListRequest) -> None:
        axes = np.eye(2, dtype=np.float32)
        FoldIn(TasteSpace([], axes, np.arange(2, dtype=np.int32), axes, axes[0]), self.store).point(
            request.history
        )

    def _liked_by_others(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        if not len(order := self.nearest(request.history)):
            return NO_ROWS, np.zeros(0)
        excess = self._shares[order[1 : 1 + _OTHERS]] - self._shares[order[0]]
        weights = _FURTHER ** np.arange(len(excess)) / excess.max(1, initial=1e-9)
        scores, rows = (excess * weights[:, None]).max(0), self.fold_in.rows
        scores[self._homes == order[0]] *= _FURTHER**2  # no discovery, whoever else liked it
        return rows[found := (scores > 0) & (rows >= 0)], scores[found]


@kernel
def _point(
    space: tuple,
    entries: np.ndarray,
    tagged: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """entries, tagged, sizes: [row, ...]. rows, weights: [play]. Returns [axis]."""
    videos, terms, tags, centre = space
    point = np.zeros(len(centre), np.float32)
    for i, row in enumerate(rows):
        if weights[i] > 0 and entries[row] >= 0:
            for axis in range(len(point)):
                point[axis] += weights[i] * videos[entries[row], axis]
        elif weights[i] > 0:
            for term in tagged[row, : sizes[row, 0]]:
                at = np.searchsorted(terms, term)
                for axis in range(len(point) if at < len(terms) and terms[at] == term else 0):
                    point[axis] += weights[i] * tags[at, axis] / math.sqrt(sizes[row, 0])
    for shift in (1, 0):  # made a unit, centred, and made a unit again
        length = 0.0
        for value in point:
            length = math.hypot(length, value)
        for axis in range(len(point)):
            point[axis] = point[axis] / length - shift * centre[axis] if length > 1e-5 else 0
    return point
