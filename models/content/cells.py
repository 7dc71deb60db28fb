"""FAISS's inverted lists of 64-byte codes, which shortlist a query's neighbours in a large catalogue."""

import math
from typing import Any

import faiss
import numpy as np

from .space import WIDTH, spread

_SAMPLES_A_CELL = 32
_CODE_SAMPLES = 1024


class Cells:
    """Rows are only ever added. A row that was added again is found twice, and by its old vector too."""

    def __init__(self, vectors: np.ndarray, rows: np.ndarray) -> None:
        """Learn empty cells from these rows."""
        faiss.omp_set_num_threads(1)
        self.count = round(1.6 * math.sqrt(len(rows)))
        self.probes = max(self.count // 12, 32)
        # A random rotation shares the variance out among the codes, and spreads a narrow vector over all.
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, WIDTH)))[0]
        self._rotation = rotation[: vectors.shape[1]].astype(np.float32)
        sample = vectors[rows[spread(len(rows), _SAMPLES_A_CELL * self.count)]] @ self._rotation
        self._index: Any = faiss.index_factory(
            WIDTH, f"IVF{self.count},PQ128x4fs", faiss.METRIC_INNER_PRODUCT
        )
        self._index.cp.niter = 6
        self._index.cp.min_points_per_centroid = 1
        self._index.pq.cp.niter = 8
        self._index.pq.cp.max_points_per_centroid = _CODE_SAMPLES // 16
        self._index.train(sample)

    def add(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        faiss.omp_set_num_threads(1)
        self._index.add_with_ids(vectors @ self._rotation, rows)

    def shortlist(self, query: np.ndarray, size: int, probes: int, eligible: np.ndarray) -> np.ndarray:
        """At most `size` distinct rows. `eligible` has a bit for each row, lowest first."""
        faiss.omp_set_num_threads(1)
        selector = faiss.IDSelectorBitmap(len(eligible), faiss.swig_ptr(eligible))
        options = faiss.SearchParametersIVF()
        options.nprobe, options.sel = probes, selector
        rotated, scores, rows = query @ self._rotation, np.empty(size, np.float32), np.empty(size, np.int64)
        self._index.search_c(
            1, faiss.swig_ptr(rotated), size, faiss.swig_ptr(scores), faiss.swig_ptr(rows), options
        )
        rows.sort()
        distinct = rows >= 0
        distinct[1:] &= rows[1:] != rows[:-1]
        return rows[distinct]


def best_of(
    vectors: np.ndarray, rows: np.ndarray, query: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` of `rows` that are exactly the nearest, and their cosines."""
    faiss.omp_set_num_threads(1)
    cosines = np.empty(len(rows), np.float32)
    pointers = map(faiss.swig_ptr, (cosines, query, vectors, rows))
    faiss.fvec_inner_products_by_idx(*pointers, len(query), 1, len(rows))  # pyright: ignore[reportAttributeAccessIssue]
    if len(rows) > 4 * k:
        close = cosines >= np.partition(cosines, -k)[-k]
        rows, cosines = rows[close], cosines[close]
    best = (-cosines).argsort(kind="stable")[:k]
    return rows[best], cosines[best]
