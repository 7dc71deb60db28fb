"""How videos look: one vector index for each space, and a viewer's profile in each."""

from typing import NamedTuple

import numpy as np

from ..content.vectors import VectorIndex
from ..videos import Analysis, Video
from .arrays import NO_ROWS, kernel
from .history import HORIZONS, LIKING, RECENT, History

SIGNALS = {**{f"looks_{horizon}": 4.0 for horizon in HORIZONS}, "looks_gaussian": 2.0, "looks_known": 1.0}
KNOWN = len(SIGNALS) - 1

Space = tuple[str | None, int]  # the encoder, or None for the platform's own vectors; and the width


class View(NamedTuple):
    """A viewer, as one space sees them."""

    index: VectorIndex
    means: np.ndarray  # [horizon, dimension]
    precision: np.ndarray  # of the Gaussian over what they liked, by dimension


class Looks:
    def __init__(self) -> None:
        self.spaces: dict[Space, VectorIndex] = {}
        self._capacity = 0

    def grow(self, capacity: int) -> None:
        self._capacity = capacity
        for index in self.spaces.values():
            index.reserve(capacity)

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        sources = {
            None: video and video.embedding,
            **({analysis.encoder: analysis.embedding} if analysis else {}),
        }
        vectors = {(name, len(raw) // 4): raw for name, raw in sources.items() if raw}
        for space, index in list(self.spaces.items()):
            if space not in vectors and index.has[row]:
                index.remove(row)
                if not len(index):
                    del self.spaces[space]
        for space, raw in vectors.items():
            if space not in self.spaces:
                self.spaces[space] = VectorIndex()
                self.spaces[space].reserve(self._capacity)
            self.spaces[space].put(row, np.frombuffer(raw, np.float32))

    def views(self, history: History) -> list[View]:
        return [
            View(index, *_profile(index.vectors(), index.has, history.rows, history.weights))
            for index in self._holding(history.rows)
        ]

    def candidates(self, views: list[View], n: int, eligible: np.ndarray) -> np.ndarray:
        found = [
            view.index.nearest(view.means[RECENT] * 0.5 + view.means[LIKING], n, eligible)[0]
            for view in views
        ]
        return np.concatenate([NO_ROWS, *found])

    def signals(self, views: list[View], rows: np.ndarray, out: np.ndarray) -> None:
        for index, means, precision in views:
            _signals(index.vectors(), index.has, means, precision, rows, out)

    def cosines(self, sources: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, source], and 0 where the two share no space."""
        cosines = np.zeros((len(rows), len(sources)), np.float32)
        for index in self._holding(sources):
            vectors = index.vectors()
            np.maximum(cosines, vectors[rows] @ vectors[sources].T, out=cosines)
        return cosines

    def duplicates(self, rows: np.ndarray) -> np.ndarray:
        copies = np.zeros(len(rows), bool)
        for index in self._holding(rows):
            copies |= index.near_duplicates(rows)
        return copies

    def _holding(self, rows: np.ndarray) -> list[VectorIndex]:
        """The two spaces that hold most of these rows."""
        held = [(np.count_nonzero(index.has[rows]), len(index), index) for index in self.spaces.values()]
        return [index for count, _, index in sorted(held, key=lambda h: h[:2], reverse=True)[:2] if count]


@kernel
def _profile(
    vectors: np.ndarray, has: np.ndarray, seen: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    width = vectors.shape[1]
    means, spread = np.zeros((4, width), np.float32), np.zeros(width, np.float32)
    totals = np.full(4, 1e-9, np.float32)
    liked = 0
    for i in range(len(seen)):
        if has[seen[i]]:
            vector = vectors[seen[i]]
            for horizon in range(4):
                weight = weights[i, horizon]
                totals[horizon] += abs(weight)
                for d in range(width):
                    means[horizon, d] += weight * vector[d]
            weight = max(weights[i, LIKING], np.float32(0))
            liked += weight > 0
            for d in range(width):
                spread[d] += weight * vector[d] * vector[d]
    for horizon in range(4):
        for d in range(width):
            means[horizon, d] /= totals[horizon]
    for d in range(width):
        # Drawn towards the catalogue's variance, since one video alone has none.
        variance = max(spread[d] / totals[LIKING] - means[LIKING, d] ** 2, 0)
        spread[d] = (liked + 4) / (liked * variance * width + 4)
    return means, spread


@kernel
def _signals(
    vectors: np.ndarray, has: np.ndarray, means: np.ndarray, precision: np.ndarray, rows: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        if has[rows[i]] and not out[KNOWN, i]:
            vector = vectors[rows[i]]
            last = recent = long = liked = distance = np.float32(0)
            for d in range(len(vector)):
                last += means[0, d] * vector[d]
                recent += means[1, d] * vector[d]
                long += means[2, d] * vector[d]
                liked += means[3, d] * vector[d]
                distance += precision[d] * (vector[d] - means[LIKING, d]) ** 2
            out[0, i], out[1, i], out[2, i], out[3, i] = last, recent, long, liked
            out[4, i], out[KNOWN, i] = 1 - distance, 1
