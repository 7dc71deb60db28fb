"""Unit vectors as 16-bit integers, which halves both their memory and a lookup's wait for it."""

import numpy as np

from .kernels import inlined, kernel, prefetch

STEP = np.float32(1 / 32767)
_FIRST_DIMENSIONS = 32  # a cache line of them


def to_fixed(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors / STEP).astype(np.int16)


def to_floats(fixed: np.ndarray) -> np.ndarray:
    return np.multiply(fixed, STEP, dtype=np.float32)


@kernel
def cosines_with(fixed: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """fixed: [row, dimension]. query: [dimension]. Returns a cosine for each of `rows`."""
    cosines = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        prefetch(fixed, rows[min(i + 4, len(rows) - 1)])
        cosines[i] = _dot(fixed[rows[i]], query) * STEP
    return cosines


@kernel
def raise_to_cosines(fixed: np.ndarray, others: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """fixed: [row, dimension]. out: [one of `rows`, one of `others`]."""
    for i in range(len(rows)):
        for j in range(len(others)):
            out[i, j] = max(out[i, j], _dot(fixed[rows[i]], fixed[others[j]]) * STEP * STEP)


@kernel
def with_close_pairs(
    fixed: np.ndarray, lengths: np.ndarray, has: np.ndarray, rows: np.ndarray, start: int, limit: float
) -> np.ndarray:
    """The positions of the rows that have another within half this squared distance, at their own lengths.

    Pairs that lie wholly before `start` are passed over. fixed: [row, dimension]. lengths, has: [row].
    """
    close, width = np.zeros(len(rows), np.bool_), min(fixed.shape[1], _FIRST_DIMENSIONS)
    # Their first dimensions alone set nearly all pairs too far apart.
    firsts, squares = np.zeros((width, len(rows)), np.float32), np.empty(len(rows), np.float32)
    for i, one in enumerate(rows):
        if one >= len(has) or not has[one]:
            continue
        squares[:i] = 0
        for d in range(width):
            firsts[d, i] = value = np.float32(fixed[one, d]) * STEP * lengths[one]
            for j in range(i * (i >= start)):
                squares[j] += (firsts[d, j] - value) ** 2
        for j in range(i * (i >= start)):
            other = rows[j]
            if squares[j] < 2 * limit and other < len(has) and has[other]:
                product = _dot(fixed[one], fixed[other]) * STEP * STEP * lengths[one] * lengths[other]
                if (lengths[one] ** 2 + lengths[other] ** 2) / 2 - product < limit:
                    close[i] = close[j] = True
    return close.nonzero()[0]


@inlined
def _dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for d in range(len(one)):
        total += np.float32(one[d]) * np.float32(other[d])
    return total
