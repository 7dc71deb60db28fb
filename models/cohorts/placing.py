"""Where a viewer lies in a space of tastes."""

import math

import numpy as np

from ..arrays import grown, kernel
from ..ranking.history import LIKING, History
from ..ranking.store import Store
from .model import Tastes

DEPTH = 50  # plays


class Placer:
    """Joins a space, which names videos by id, to one store's rows."""

    def __init__(self, tastes: Tastes, store: Store) -> None:
        self._store, self._terms = store, tastes.terms
        self._videos, self._tags = tastes.videos.astype(np.float32), tastes.tags.astype(np.float32)
        self._centre = tastes.centre
        self._entry_of = {video_id: entry for entry, video_id in enumerate(tastes.video_ids)}
        self.rows = np.array([store.rows.get(video_id, -1) for video_id in tastes.video_ids], np.int64)
        self._entries = np.full(len(store.live), -1, np.int32)
        self._entries[self.rows[self.rows >= 0]] = np.flatnonzero(self.rows >= 0)

    @property
    def entries(self) -> np.ndarray:
        """By row: the video's place in the space's table, or -1."""
        if len(self._entries) < len(self._store.live):
            self._entries = grown(self._entries, len(self._store.live), -1)
        return self._entries

    def update(self, row: int) -> None:
        """Call it when the row has gained or lost its video."""
        entries, video = self.entries, self._store.videos[row]
        if entries[row] >= 0:
            self.rows[entries[row]] = -1
        entries[row] = self._entry_of.get(video.video_id, -1) if video else -1
        if entries[row] >= 0:
            self.rows[entries[row]] = row

    def point(self, history: History) -> np.ndarray:
        """Of unit length, or zero if the space knows nothing that the viewer liked."""
        return self._point(history.rows, history.weights)

    def point_by_looks(self, history: History, landmarks: np.ndarray) -> np.ndarray:
        """As if the viewer had watched those of the rows `landmarks` that look most like their videos."""
        cosines = self._store.looks.cosines(history.rows[:DEPTH], landmarks)
        pull = cosines**4 @ history.weights[:DEPTH]
        closest = (-pull[:, LIKING]).argsort()[:DEPTH]
        return self._point(landmarks[closest], pull[closest])

    def _point(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        tagged = self._store.tag_terms
        return _point(
            self.entries, self._videos, self._terms, self._tags, self._centre, tagged.terms, tagged.sizes,
            rows, weights,
        )  # fmt: skip


@kernel
def _point(
    entries: np.ndarray, videos: np.ndarray, terms: np.ndarray, tags: np.ndarray, centre: np.ndarray,
    tagged: np.ndarray, sizes: np.ndarray, seen: np.ndarray, weights: np.ndarray,
) -> np.ndarray:  # fmt: skip
    point = np.zeros(len(centre), np.float32)
    for i in range(min(len(seen), DEPTH)):
        row, weight = seen[i], weights[i, LIKING]
        if weight <= 0:
            continue
        if entries[row] >= 0:
            for axis in range(len(point)):
                point[axis] += weight * videos[entries[row], axis]
            continue
        for term in tagged[row, : sizes[row, 0]]:
            at = np.searchsorted(terms, term)
            if at < len(terms) and terms[at] == term:
                for axis in range(len(point)):
                    point[axis] += weight * tags[at, axis] / math.sqrt(sizes[row, 0])
    if _normalise(point):
        for axis in range(len(point)):
            point[axis] -= centre[axis]
        _normalise(point)
    return point


@kernel
def _normalise(point: np.ndarray) -> bool:
    square = 0.0
    for value in point:
        square += value * value
    scale = 1 / math.sqrt(square) if square > 1e-10 else 0.0
    for axis in range(len(point)):
        point[axis] *= scale
    return scale > 0
