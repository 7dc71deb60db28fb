"""One vector index for each embedding space. Vectors of different encoders or widths are never compared."""

from collections import defaultdict
from collections.abc import Collection
from functools import reduce

import numpy as np

from ...numerics.fixed_point import raise_to_cosines
from ...schema.embeddings import width_of
from ...schema.videos import Analysis, Video
from .vector_index import VectorIndex

# An index takes memory for the whole catalogue, so only the spaces with the most vectors have one.
MAX_INDEXES = 4

SpaceKey = tuple[str | None, int]  # the encoder, or None for the platform's own vectors; and the width


class EmbeddingSpaces:
    def __init__(self) -> None:
        self.indexes: dict[SpaceKey, VectorIndex] = {}
        # The vectors of the other spaces, by row, each with its file's duration.
        self._waiting: dict[SpaceKey, dict[int, tuple[bytes, float | None]]] = defaultdict(dict)
        self._capacity = 0

    def grow(self, capacity: int) -> None:
        self._capacity = capacity
        for index in self.indexes.values():
            index.reserve(capacity)

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        given = {None: (video and video.embedding, None)}
        given |= {analysis.encoder: (analysis.embedding, analysis.duration_s)} if analysis else {}
        vectors = {
            (name, width_of(packed)): (packed, length) for name, (packed, length) in given.items() if packed
        }
        for key, index in [*self.indexes.items()]:
            if key in vectors:
                index.put(row, *vectors.pop(key))
            elif index.has[row]:
                index.remove(row)
                if not len(index):
                    del self.indexes[key]
        for key in [key for key, waiting in self._waiting.items() if waiting.pop(row, None) and not waiting]:
            del self._waiting[key]
        for key, vector in vectors.items():
            self._waiting[key][row] = vector
            self._promote(key)

    def holding(self, rows: np.ndarray) -> list[VectorIndex]:
        """The two indexes that hold most of these rows."""
        held = [(np.count_nonzero(index.has[rows]), len(index), index) for index in self.indexes.values()]
        if len(held) > 1:
            held.sort(key=lambda each: each[:2], reverse=True)
        return [index for count, _, index in held[:2] if count]

    def cosines(self, others: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, other], and 0 where the two share no space."""
        cosines = np.zeros((len(rows), len(others)), np.float32)
        for index in self._likely(others):
            raise_to_cosines(index.fixed(), others, rows, cosines)
        return cosines

    def duplicates(self, rows: np.ndarray, start: int = 0) -> np.ndarray:
        """For each row from `start` on, whether an earlier one is a copy of the same video."""
        copies = [index.near_duplicates(rows, start) for index in self._likely(rows)]
        return reduce(np.logical_or, copies) if copies else np.zeros(len(rows) - start, bool)

    def _likely(self, rows: np.ndarray) -> Collection[VectorIndex]:
        """As `holding`, for work that costs no more than finding out whether it is needed."""
        return self.holding(rows) if len(self.indexes) > 1 else self.indexes.values()

    def _promote(self, key: SpaceKey) -> None:
        """Give the space an index if there is room, or if it is twice the smallest that has one."""
        if len(self.indexes) >= MAX_INDEXES:
            smallest = min(self.indexes, key=lambda other: len(self.indexes[other]))
            if len(self._waiting[key]) < 2 * len(self.indexes[smallest]):
                return
            self._waiting[smallest] = self.indexes.pop(smallest).entries()
        index = self.indexes[key] = VectorIndex()
        index.reserve(self._capacity)
        for row, vector in self._waiting.pop(key).items():
            index.put(row, *vector)
