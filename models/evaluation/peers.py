"""EASE and ALS, the standard models that `nextreel evaluate` compares with. The benchmarks share its EASE.

Each is fitted to a matrix [viewer, video] of ones. Its memory grows no faster than that matrix does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

Scorer = Callable[[Sequence[int] | np.ndarray], np.ndarray]  # a viewer's videos -> a score for each video

REFITS = 10  # within the tested part of a log
_EASE_VIDEOS = 4000  # its weights are quadratic in the videos: 64 MB for these
_CONFIDENCE, _SWEEPS, _STEPS = 5.0, 10, 3  # a play weighs five times what its absence does


def ease(plays: Any, regularization: float) -> Scorer:
    """Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019, over the most played videos."""
    counts = np.ravel(plays.sum(0))
    kept = np.argsort(-counts, kind="stable")[: min(_EASE_VIDEOS, np.count_nonzero(counts))]
    gram = (plays[:, kept].T @ plays[:, kept]).toarray()
    gram[np.diag_indices_from(gram)] += regularization
    weights = np.linalg.inv(gram)
    weights /= -weights.diagonal()
    places = np.full(len(counts), -1)
    places[kept] = np.arange(len(kept))

    def score(videos: Sequence[int] | np.ndarray) -> np.ndarray:
        scores, rows = np.zeros(len(places)), places[videos]
        scores[kept] = weights[rows[rows >= 0]].sum(0)
        return scores

    return score


def als(plays: Any, factors: int, regularization: float) -> Scorer:
    """Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", 2008."""
    plays, random = sparse.csr_array(plays), np.random.default_rng(0)
    viewers, videos = (0.01 * random.random((n, factors), np.float32) for n in plays.shape)
    for side in [plays, plays.T.tocsr()] * _SWEEPS:
        _improve(side, *((viewers, videos) if side is plays else (videos, viewers)), regularization)
    shared = videos.T @ videos + regularization * np.eye(factors)

    def score(theirs: Sequence[int] | np.ndarray) -> np.ndarray:
        held = videos[np.unique(theirs)]
        viewer = np.linalg.solve(shared + (_CONFIDENCE - 1) * held.T @ held, _CONFIDENCE * held.sum(0))
        return videos @ viewer.astype(np.float32)

    return score


def _improve(plays: Any, own: np.ndarray, others: np.ndarray, regularization: float) -> None:
    """Some steps of conjugate gradients for every row of `own` at once (Takács et al., RecSys 2011)."""
    shared = others.T @ others + regularization * np.eye(others.shape[1], dtype=np.float32)
    counts, played = np.diff(plays.indptr), others[plays.indices]

    def times_matrix(vectors: np.ndarray) -> np.ndarray:
        dots = np.einsum("ij,ij->i", vectors.repeat(counts, 0), played)
        pulls = sparse.csr_array((dots, plays.indices, plays.indptr), plays.shape) @ others
        return vectors @ shared + (_CONFIDENCE - 1) * pulls

    direction = residual = _CONFIDENCE * (plays @ others) - times_matrix(own)
    for _ in range(_STEPS):
        moved, before = times_matrix(direction), _dots(residual, residual)
        step = before / _dots(direction, moved)
        own += step * direction
        residual = residual - step * moved
        direction = residual + _dots(residual, residual) / before * direction


def _dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", one, other)[:, None] + 1e-20
