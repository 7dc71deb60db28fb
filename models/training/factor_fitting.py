"""Fits the factors to the plays that session kNN keeps. Time and memory grow as the number of plays does."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from ..schema.ratings import ENJOYED
from ..sources.factor_model import (
    AXES,
    MAX_VIDEOS,
    PRIOR_PLAYS,
    RATING_AXES,
    RATING_PENALTY,
    RATING_STEP,
    STEP,
    UNENJOYED,
    FactorModel,
)
from ..sources.session_knn import PooledPlays

_LEAST_PLAYS = 2  # of a video: one says nothing of its audience
_HALF_LIFE, _OLDEST_WEIGHT = 30_000, 0.05  # in plays: the latest viewers say most about the next ones
_APPEAL_UNENJOYED, _LEAST_APPEAL = 0.05, 0.3
_POWER_STEPS: Any = 3  # of the SVD; scikit-learn's signature suggests a string
_SOFT_LENGTH = 0.1  # keeps a vector short if its video has no audience of its own
# Residuals are brought to one spread, so that one penalty suits star ratings and swipe feeds.
_RESIDUAL_SPREAD, _LEAST_SPREAD, _SWEEPS = 0.75, 0.25, 5


def fit_factors(plays: PooledPlays, keys: np.ndarray) -> FactorModel | None:
    """`keys` is by row. None if there are too few viewers or videos."""
    fresh = 0.5 ** (plays.ages / _HALF_LIFE)
    worth = np.where(plays.ratings >= ENJOYED, 1, _APPEAL_UNENJOYED)
    appeal = np.bincount(plays.rows, (fresh + _OLDEST_WEIGHT) * worth)
    rows = np.flatnonzero(np.bincount(plays.rows) >= _LEAST_PLAYS)
    rows = rows[np.lexsort((keys[rows], -appeal[rows]))[:MAX_VIDEOS]]
    places = np.full(len(appeal), -1)
    places[rows] = np.arange(len(rows))
    kept = places[plays.rows] >= 0
    videos, ratings = places[plays.rows[kept]], plays.ratings[kept]
    viewers = np.unique(plays.viewers[kept], return_inverse=True)[1]
    if min(len(rows), viewers.max(initial=0)) <= AXES:
        return None

    def matrix(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values.astype(np.float32), (viewers, videos)))

    played, of_viewer, of_video = matrix(np.ones(len(videos))), np.bincount(viewers), np.bincount(videos)
    weights = np.bincount(viewers, fresh[kept]) / of_viewer + _OLDEST_WEIGHT
    means = (np.bincount(videos, ratings) + PRIOR_PLAYS * ratings.mean()) / (of_video + PRIOR_PLAYS)
    residuals = ratings - means[videos]
    residuals -= (np.bincount(viewers, residuals) / (of_viewer + PRIOR_PLAYS))[viewers]
    scale = _RESIDUAL_SPREAD / max(residuals.std(), _LEAST_SPREAD)
    with threadpool_limits(1):
        audience, lengths = _audience(played, weights)
        fans, _ = _audience(matrix(np.where(ratings >= ENJOYED, 1, UNENJOYED)), weights)
        factors = _rating_factors(played, matrix(residuals * scale))
    return FactorModel(
        keys[rows], _bytes(audience / STEP), _bytes(fans / STEP), lengths.astype(np.float16),
        _bytes(factors / RATING_STEP), means.astype(np.float16),
        np.log(appeal[rows] + _LEAST_APPEAL).astype(np.float16), np.array(scale),
    )  # fmt: skip


def _audience(played: sparse.csr_array, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correspondence analysis: an SVD in which neither a hit nor a heavy viewer counts for more.

    played: [viewer, video]. weights: [viewer]. Returns the videos' vectors, and what each was divided by.
    """
    by_viewer = np.sqrt(weights / (played.sum(1) + PRIOR_PLAYS)).astype(np.float32)
    by_video = (1 / np.sqrt(weights @ played + PRIOR_PLAYS)).astype(np.float32)
    scaled = sparse.diags_array(by_viewer) @ played @ sparse.diags_array(by_video)
    _, strengths, axes = randomized_svd(scaled, AXES + 1, n_iter=_POWER_STEPS, random_state=0)
    vectors = (axes[1:] * by_video).T * strengths[1:]  # the first axis is popularity
    lengths = np.linalg.norm(vectors, axis=1)
    usual = np.sqrt(np.average(lengths**2, weights=played.sum(0))) + 1e-9
    lengths = lengths / usual + _SOFT_LENGTH
    return vectors / (usual * lengths[:, None]), lengths


def _rating_factors(played: sparse.csr_array, residuals: sparse.csr_array) -> np.ndarray:
    """Alternating least squares, over the plays alone: what is not played is not thereby disliked."""

    def solved(played: sparse.sparray, residuals: sparse.sparray, others: np.ndarray) -> np.ndarray:
        products = (others[:, :, None] * others[:, None]).reshape(len(others), -1)
        grams = (played @ products).reshape(-1, RATING_AXES, RATING_AXES)
        grams += RATING_PENALTY * np.eye(RATING_AXES, dtype=np.float32)
        return np.linalg.solve(grams, (residuals @ others)[..., None])[..., 0]

    videos = np.random.default_rng(0).normal(0, 0.1, (played.sum(0).size, RATING_AXES)).astype(np.float32)
    for _ in range(_SWEEPS):
        videos = solved(played.T, residuals.T, solved(played, residuals, videos))
    return videos


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.rint(values).clip(-127, 127), np.int8)
