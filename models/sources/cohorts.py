"""Cohorts: clusters of viewers with like tastes. What a nearby cohort liked leads a viewer out of habit."""

import math
from collections.abc import Iterable

import numpy as np

from ..index.store import ItemStore
from ..numerics.arrays import NO_ROWS, descending, grown, values_of
from ..numerics.kernels import kernel
from ..schema.videos import Analysis, Video
from .base import Evidence, ListRequest, Source
from .cohort_model import CohortModel, TasteSpace

DEPTH = 50  # plays that place a viewer
_LANDMARKS, _SHARPNESS = 512, 4  # known videos that a stranger's are compared with; the cosines' power
_OTHERS, _FURTHER = 3, 0.03  # the cohorts that are asked; what each weighs beside the next nearer one
_KEPT_ORDERS = 512  # of the nearest cohorts, each with its favourites


class FoldIn:
    """Places a viewer in a fitted space from their plays alone, so that membership is stored nowhere."""

    def __init__(self, space: TasteSpace, store: ItemStore) -> None:
        self._store, self._places = store, {video_id: at for at, video_id in enumerate(space.video_ids)}
        # The row of each of the space's videos, and the reverse. Both are -1 where there is none.
        self.rows = np.array([store.rows.get(video_id, -1) for video_id in space.video_ids], np.int64)
        self._entries = np.full(len(store.live), -1, np.int32)
        self._entries[self.rows[self.rows >= 0]] = np.flatnonzero(self.rows >= 0)
        self._space = (
            space.videos.astype(np.float32),
            space.terms,
            space.tags.astype(np.float32),
            space.centre,
        )

    def grow(self, capacity: int) -> None:
        self._entries = grown(self._entries, capacity, -1)

    def put(self, row: int, video: Video | None) -> None:
        if (entry := self._entries[row]) >= 0:
            self.rows[entry] = self._entries[row] = -1
        if video and (entry := self._places.get(video.video_id)) is not None:
            self.rows[entry], self._entries[row] = row, entry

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
        tags = self._store.tag_index
        return _point(self._space, self._entries, tags.terms, tags.sizes, rows, weights)


class Cohorts(Source):
    name, everyday = "cohorts", False
    model: CohortModel | None = None

    def install(self, blob: bytes) -> None:
        self.model = model = CohortModel.decode(blob) if blob else None
        if model:
            self.fold_in, self._homes = FoldIn(model.tastes, self.store), model.homes()
            self._shares = (model.fans / [cohort.size for cohort in model.cohorts]).T  # [cohort, video]
            self._favourites: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}  # by the nearest cohorts

    def grow(self, capacity: int) -> None:
        if self.model:
            self.fold_in.grow(capacity)

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        if self.model:
            self.fold_in.put(row, video)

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
        yield Evidence("cohort", values_of(rows, found, scores))

    def warm_up(self, request: ListRequest) -> None:
        axes = np.eye(2, dtype=np.float32)
        FoldIn(TasteSpace([], axes, np.arange(2, dtype=np.int32), axes, axes[0]), self.store).point(
            request.history
        )

    def _liked_by_others(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        if not len(order := self.nearest(request.history)):
            return NO_ROWS, np.zeros(0)
        if (key := order[: 1 + _OTHERS].tobytes()) not in self._favourites:
            if len(self._favourites) >= _KEPT_ORDERS:
                self._favourites.clear()
            self._favourites[key] = self._find_favourites(order)
        entries, scores = self._favourites[key]
        rows = self.fold_in.rows.take(entries)
        return rows[found := rows >= 0], scores[found].astype(float)

    def _find_favourites(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places in the model, and their scores, best first. `order` has the viewer's cohort first."""
        excess = self._shares[order[1 : 1 + _OTHERS]] - self._shares[order[0]]
        weights = _FURTHER ** np.arange(len(excess)) / excess.max(1, initial=1e-9)
        scores = (excess * weights[:, None]).max(0)
        scores[self._homes == order[0]] *= _FURTHER**2  # no discovery, whoever else liked it
        entries = descending(scores)[: np.count_nonzero(scores > 0)]
        return entries.astype(np.int16), scores[entries].astype(np.float32)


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
