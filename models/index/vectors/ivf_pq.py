"""FAISS's IVF-PQ index (Jégou et al., TPAMI 2011), which shortlists neighbours in a large catalogue."""

import math
from typing import Any

import faiss
import numpy as np

from ...numerics.arrays import top
from ...numerics.fixed_point import cosines_with, to_fixed, to_floats
from ...numerics.kernels import kernel
from .projection import WIDTH, spread

_CELLS_A_ROOT = 1.6  # times the square root of the number of vectors
_PROBED_ONE_IN, _LEAST_PROBES = 12, 32  # cells that a search reads
_SAMPLES_A_CELL, _CODE_SAMPLES = 32, 1024  # few, like the iterations, so that training takes seconds
# A rough search reads about so many codes whatever the catalogue's size, within these numbers of cells. It
# compares the query with the cells' centres on a few axes, and with four for each that it reads in full.
_ROUGH_CODES, _FEWEST_ROUGH, _MOST_ROUGH = 1600, 4, 8
_ROUGH_AXES, _COMPARED_A_PROBE = 32, 4
_ROUGH_FETCHED, _ROUGH_SCORED = 5, 2  # for each that is wanted. A mask strikes some of the fetched out.
_SIGNS = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (2, WIDTH))  # two rounds
_STAGES = WIDTH.bit_length() - 1


class IvfPqIndex:
    """Rows are only ever added. A row that was added again is found twice, and by its old vector too."""

    def __init__(self, vectors: np.ndarray, rows: np.ndarray) -> None:
        """Learn empty cells from these rows."""
        faiss.omp_set_num_threads(1)
        self.count = round(_CELLS_A_ROOT * math.sqrt(len(rows)))
        self.probes = max(self.count // _PROBED_ONE_IN, _LEAST_PROBES)
        self._options, self._eligible = faiss.SearchParametersIVF(), np.zeros(0, np.uint8)
        sample = _rotated(to_floats(vectors[rows[spread(len(rows), _SAMPLES_A_CELL * self.count)]]))
        self._index: Any = faiss.index_factory(
            WIDTH, f"IVF{self.count},PQ128x4fs", faiss.METRIC_INNER_PRODUCT
        )
        self._index.cp.niter = 6
        self._index.cp.min_points_per_centroid = 1
        self._index.pq.cp.niter = 8
        self._index.pq.cp.max_points_per_centroid = _CODE_SAMPLES // 16
        self._index.train(sample)
        centres = self._index.quantizer.reconstruct_n(0, self.count)
        axes = np.linalg.svd(centres, full_matrices=False)[2][:_ROUGH_AXES]
        self._centres = tuple(
            np.ascontiguousarray(to_fixed(each)) for each in (centres, axes, centres @ axes.T)
        )
        self._rough = faiss.SearchParametersIVF()
        probes = min(max(_ROUGH_CODES * self.count // len(rows), _FEWEST_ROUGH), _MOST_ROUGH)
        self._rough.nprobe = self._rough_probes = min(probes, self.count)

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        faiss.omp_set_num_threads(1)
        self._index.add_with_ids(_rotated(to_floats(vectors)), rows)

    def shortlist(self, query: np.ndarray, size: int, probes: int, eligible: np.ndarray) -> np.ndarray:
        """At most `size` rows. `eligible` has a bit for each row, lowest first."""
        faiss.omp_set_num_threads(1)
        options = self._options
        if len(eligible) != len(self._eligible):
            self._eligible = np.empty_like(eligible)
            options.sel = self._selector = faiss.IDSelectorBitmap(
                len(eligible), faiss.swig_ptr(self._eligible)
            )
        self._eligible[:] = eligible
        if options.nprobe != probes:
            options.nprobe = probes
        rotated = _rotated(query[None])
        scores, rows = np.empty(size, np.float32), np.empty(size, np.int64)
        self._index.search_c(
            1, faiss.swig_ptr(rotated), size, faiss.swig_ptr(scores), faiss.swig_ptr(rows), options
        )
        return rows if rows[-1] >= 0 else rows[rows >= 0]

    def roughly_nearest(
        self, query: np.ndarray, k: int, vectors: np.ndarray, has: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        """At most `k` rows that both masks have. It reads little memory, which is most of a search's cost."""
        faiss.omp_set_num_threads(1)
        size = _ROUGH_FETCHED * k
        rotated, cells, scores, rows = _nearest_cells(*self._centres, query, self._rough_probes, size)
        found = faiss.swig_ptr(scores), faiss.swig_ptr(rows)
        self._index.search_preassigned_c(
            1, faiss.swig_ptr(rotated), size, faiss.swig_ptr(cells), None, *found, False, self._rough
        )
        return _best_allowed(vectors, has, allowed, rows, query, k)


def warm_up_kernels() -> None:
    """The warm-up's catalogue is too small to have such an index."""
    vectors, query, mask = np.zeros((1, WIDTH), np.int16), np.zeros(WIDTH, np.float32), np.ones(1, bool)
    _, cells, _, _ = _nearest_cells(vectors, vectors, np.zeros((1, 1), np.int16), query, 1, 1)
    _best_allowed(vectors, mask, mask, cells, query, 1)
    _rotated(query[None])


@kernel
def _rotated(vectors: np.ndarray) -> np.ndarray:
    """vectors: [n, dimension]. Returns [n, WIDTH]: random signs, and then the Walsh-Hadamard transform.

    That shares the variance out among the codes, and spreads a narrow vector over all of them.
    """
    rotated, mixed = np.zeros((len(vectors), WIDTH), np.float32), np.empty(WIDTH, np.float32)
    for i, vector in enumerate(rotated):
        for d in range(vectors.shape[1]):
            vector[d] = vectors[i, d]
        for signs in _SIGNS:
            for d in range(len(vector)):
                vector[d] *= signs[d] * np.float32(WIDTH**-0.5)
            for _ in range(_STAGES):
                for d in range(len(vector) // 2):
                    mixed[d] = vector[2 * d] + vector[2 * d + 1]
                    mixed[len(vector) // 2 + d] = vector[2 * d] - vector[2 * d + 1]
                for d in range(len(vector)):
                    vector[d] = mixed[d]
    return rotated


@kernel
def _nearest_cells(
    centres: np.ndarray, axes: np.ndarray, reduced: np.ndarray, query: np.ndarray, probes: int, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """centres: [cell, WIDTH]. axes: [axis, WIDTH]. reduced: [cell, axis].

    Returns the rotated query, its cells, and room for FAISS's scores and rows.
    """
    rotated = _rotated(query.reshape(1, -1))[0]
    short = cosines_with(axes, np.arange(len(axes)), rotated)
    near = top(cosines_with(reduced, np.arange(len(reduced)), short), _COMPARED_A_PROBE * probes, -1e30)
    cells = np.full(probes, -1)
    for at, chosen in enumerate(top(cosines_with(centres, near, rotated), probes, -1e30)):
        cells[at] = near[chosen]
    return rotated, cells, np.empty(size, np.float32), np.empty(size, np.int64)


@kernel
def _best_allowed(
    vectors: np.ndarray, has: np.ndarray, allowed: np.ndarray, rows: np.ndarray, query: np.ndarray, k: int
) -> np.ndarray:
    """The best `k` of a shortlist's first allowed rows, by their exact cosines. The first three are [row]."""
    n = 0
    for row in rows:
        if 0 <= row < len(allowed) and has[row] and allowed[row] and n < _ROUGH_SCORED * k:
            rows[n], n = row, n + 1
    order = top(cosines_with(vectors, rows[:n], query), k, -1e30)
    for i in range(len(order)):
        order[i] = rows[order[i]]
    return order
