"""A catalogue's vectors as placed in one space, and the thread that prepares the next such layout."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...numerics.arrays import grown
from ...numerics.fixed_point import to_fixed
from .given import GivenVectors
from .ivf_pq import IvfPqIndex
from .projection import BLOCK, FITTED_TO, Projection, fit_space, spread


@dataclass(slots=True)
class Layout:
    projection: Projection
    vectors: np.ndarray  # fixed
    lengths: np.ndarray  # of each vector before it was made a unit
    ivf: IvfPqIndex | None = None

    @classmethod
    def blank(cls, given: GivenVectors, rows: np.ndarray, capacity: int) -> "Layout":
        """With a space that fits these rows, and none of them placed yet."""
        projection = fit_space(given.unpacked(rows[spread(len(rows), FITTED_TO)]))
        return cls(
            projection, np.zeros((capacity, projection.width), np.int16), np.zeros(capacity, np.float32)
        )

    def reserve(self, rows: int) -> None:
        if rows > len(self.lengths):
            self.vectors, self.lengths = grown(self.vectors, rows), grown(self.lengths, rows)

    def place(self, given: GivenVectors, rows: np.ndarray) -> None:
        for block in blocks(rows):
            vectors, self.lengths[block] = self.projection.place(given.unpacked(block))
            self.vectors[block] = vectors = to_fixed(vectors)
            if self.ivf:
                self.ivf.add(block, vectors)


class Rebuild(threading.Thread):
    """Makes a new IVF index for `base`, or with none a whole new layout, while lookups use the old one."""

    def __init__(self, given: GivenVectors, rows: np.ndarray, capacity: int, base: Layout | None) -> None:
        super().__init__(name="vector-index")
        self._given, self._rows, self.base = given, rows, base and replace(base)
        self._capacity = capacity
        self.layout: Layout | None = None
        self.missed: set[int] = set()  # rows that changed after it began
        self.abandoned = False
        self.start()

    def run(self) -> None:
        given, layout = self._given, self.base
        if layout is None:
            layout = Layout.blank(given, self._rows, self._capacity)
            for block in blocks(self._rows):
                if self._unwanted():
                    return
                layout.place(given, block)
        ivf = IvfPqIndex(layout.vectors, self._rows)
        for block in blocks(self._rows):
            if self._unwanted():
                return
            ivf.add(block, layout.vectors[block])
        self.layout = replace(layout, ivf=ivf)

    def _unwanted(self) -> bool:
        # Not a daemon, because ending one inside FAISS aborts the process. It ends with the process.
        return self.abandoned or not threading.main_thread().is_alive()


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
