"""Where a catalogue's vectors are compared: around its mean, along its principal axes."""

from typing import NamedTuple

import numpy as np

WIDTH = 256
FITTED_TO = 4096  # vectors, at most
BLOCK = 1024  # vectors handled at once, which bounds both memory and the time the GIL is held

# The mean of a few videos describes those videos, not video at large: without all of it, any two would be
# opposites. Half of it is taken away at this size, and a trace always stays so that copies keep a direction.
_HALF_CENTRED_AT = 10
_MOST_CENTRED = 0.995
_COMPARED = 64  # vectors, whose pairs give the usual cosine

# Distances are 1 - cosine, between vectors as they were given.
_COPY_LEAST, _COPY_MOST = 0.003, 0.08
_COPY_SHARE = 0.25  # of the usual distance to a video's tenth neighbour
_ROOMY_WIDTH = 384  # narrower vectors of different videos fall close by chance


class Projection(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray | None  # None for vectors that are narrow enough already
    copy_distance: float  # two copies of one video lie closer than this
    usual_cosine: float = 0  # of two placed vectors. It is above 0 where a small catalogue is partly centred.

    @property
    def width(self) -> int:
        return min(len(self.mean), WIDTH)

    def place(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's direction from the mean, and how far from the mean it lies."""
        placed = units(given)
        placed -= self.mean
        if self.axes is not None:
            placed = placed @ self.axes
        lengths = np.sqrt(np.einsum("ij,ij->i", placed, placed))
        placed /= np.maximum(lengths, 1e-12)[:, None]
        return placed, lengths

    def given_weights(self, weights: np.ndarray) -> np.ndarray:
        """Weights of the axes, which differ between processes, as weights of the uploaded dimensions."""
        return weights if self.axes is None else self.axes @ weights

    def placed_weights(self, weights: np.ndarray) -> np.ndarray:
        return weights if self.axes is None else self.axes.T @ weights


def units(given: np.ndarray) -> np.ndarray:
    vectors = np.array(given, np.float32)
    # In double precision, since a platform's values may be of any scale.
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))[:, None].astype(np.float32)
    return vectors


def fit_space(given: np.ndarray) -> Projection:
    count, width = len(given), len(given[0])
    # Either bound keeps the matrix that is decomposed within 1,024 on a side.
    sample = units(given[spread(count, FITTED_TO if width <= 1024 else 1024)])
    copy_distance = _copy_distance(sample)
    share = min(count**2 / (count**2 + _HALF_CENTRED_AT**2), _MOST_CENTRED)
    mean = (share * sample.mean(0, dtype=np.float64)).astype(np.float32)
    space = Projection(mean, _principal_axes(sample - mean) if width > WIDTH else None, copy_distance)
    placed = space.place(sample[spread(len(sample), _COMPARED)])[0]
    pairs = (placed @ placed.T)[np.triu_indices(len(placed), 1)]
    return space._replace(usual_cosine=max(float(np.median(pairs)), 0)) if len(pairs) else space


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` positions below `count`, always the same ones."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    count, width = centred.shape
    if count >= width:
        return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, : -WIDTH - 1 : -1])
    strongest = centred.T @ np.linalg.eigh(centred @ centred.T)[1][:, : -WIDTH - 1 : -1]
    axes = np.zeros((width, WIDTH), np.float32)
    axes[:, : strongest.shape[1]] = np.linalg.qr(strongest)[0]
    return axes


def _copy_distance(sample: np.ndarray) -> float:
    most = _COPY_MOST * min(sample.shape[1] / _ROOMY_WIDTH, 1) ** 2
    if len(sample) >= 32:
        # Some platforms' vectors are all alike, or lie in tight clusters. Copies must then be closer still.
        tenth = np.partition(1 - sample[spread(len(sample), 256)] @ sample.T, 10)[:, 10]
        most = min(most, _COPY_SHARE * float(np.median(tenth)))
    return max(most, _COPY_LEAST)
