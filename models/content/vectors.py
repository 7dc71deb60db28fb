"""One vector space of the catalogue, and its nearest neighbours."""

import faiss
import numpy as np

WIDTH = 256


class VectorIndex:
    """Vectors of one width, by row."""

    def __init__(self) -> None:
        self.has = np.zeros(0, bool)
        self._raw: dict[int, np.ndarray] = {}
        self._vectors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self._raw)

    def reserve(self, rows: int) -> None:
        """Make `has` and `vectors()` at least this long."""
        if rows > len(self.has):
            self.has = np.pad(self.has, (0, max(rows, 2 * len(self.has)) - len(self.has)))
            self._vectors = None

    def put(self, row: int, vector: np.ndarray) -> None:
        self.reserve(row + 1)
        self._raw[row] = (vector / np.linalg.norm(vector.astype(np.float64))).astype(np.float32)
        self.has[row] = True
        self._vectors = None

    def remove(self, row: int) -> None:
        if self._raw.pop(row, None) is not None:
            self.has[row] = False
            self._vectors = None

    def vectors(self) -> np.ndarray:
        if self._vectors is None:
            if not self._raw:
                return np.zeros((len(self.has), 1), np.float32)
            raw = np.stack([self._raw[row] for row in np.flatnonzero(self.has).tolist()])
            raw -= raw.sum(0) / (len(raw) + 2)
            if raw.shape[1] > WIDTH:
                raw = raw @ np.linalg.eigh(raw.T @ raw)[1][:, -WIDTH:]
            self._vectors = np.zeros((len(self.has), raw.shape[1]), np.float32)
            self._vectors[self.has] = raw / np.linalg.norm(raw, axis=1, keepdims=True)
        return self._vectors

    def nearest(
        self, query: np.ndarray, k: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.has)
        if allowed is not None:
            rows = rows[rows < len(allowed)]
            rows = rows[allowed[rows]]
        if not (k := min(k, len(rows))):
            return rows[:0], np.zeros(0, np.float32)
        query = (query / (np.linalg.norm(query) or 1)).astype(np.float32)
        cosines, found = faiss.knn(query[None], self.vectors()[rows], k, faiss.METRIC_INNER_PRODUCT)
        return rows[found[0]], cosines[0]

    def near_duplicates(self, rows: np.ndarray) -> np.ndarray:
        """For each row, whether an earlier one in `rows` is a copy of it."""
        vectors = self.vectors()[rows]
        return np.tril(vectors @ vectors.T > 0.97, -1).any(1)
