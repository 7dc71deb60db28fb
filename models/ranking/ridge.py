"""A ridge regression for each viewer, from pictures and common tags to what they watch.

All viewers regress over the same catalogue, so one decomposition serves them all and a lookup is two
products. A viewer's mean is first drawn towards the audience's, most where viewers differ least.
"""

import weakref

import numpy as np

from ..arrays import kernel
from ..content.fixed import STEP, to_fixed
from ..content.space import spread
from ..content.vectors import VectorIndex
from .history import LIKING, History
from .neighbours import Neighbours
from .terms import Terms

FEWEST_VIDEOS = 300  # fewer say too little about how the dimensions vary together
_TAGS, TAG_WEIGHT = 48, 0.35
_PENALTY = 1.0  # as a multiple of the mean variance
_VIDEOS_READ, _STRETCHES_READ = 3000, 1500


class Ridge:
    def __init__(self, index: VectorIndex, tags: Terms, pool: Neighbours) -> None:
        self._tags = tags
        self._fitted_to, self._videos, self._plays = weakref.ref(index.fixed()), len(index), pool.plays
        common = tags.commonest(_TAGS)
        self._common = tags.chosen(common)

        def features(rows: np.ndarray) -> np.ndarray:
            return np.hstack([index.vectors(rows), self._tag_features(rows)])

        rows = np.flatnonzero(index.has)
        catalogue = features(rows[spread(len(rows), _VIDEOS_READ)])
        self._mean = catalogue.mean(0)
        catalogue -= self._mean
        variances, axes = np.linalg.eigh(catalogue.T @ catalogue / len(catalogue))
        whiten = axes / np.sqrt(variances + _PENALTY * variances.mean() + 1e-9)

        # Each starts with the catalogue itself, so that an empty pool gives the plain ridge.
        means, singles, counts = [self._mean], [catalogue[:100] + self._mean], [np.inf]
        for enjoyed in pool.enjoyed_lately(_STRETCHES_READ):
            if len(rows := enjoyed[index.has[enjoyed]]):
                held = features(rows)
                means.append(held.mean(0))
                singles.append(held[-2:].copy())
                counts.append(len(rows))
        viewers, plays = ((np.vstack(part) - self._mean) @ whiten for part in (means, singles))
        audience = viewers.mean(0)
        viewers, plays = viewers - audience, plays - audience
        within = plays.T @ plays / len(plays)
        between, turn = np.linalg.eigh(
            viewers.T @ viewers / len(viewers) - within * np.mean(1 / np.array(counts))
        )
        noise = np.einsum("ij,ij->j", turn, within @ turn) + 1e-9
        self._doubt = (1 / (np.maximum(between, 0) / noise + 0.002 + 3 / len(viewers))).astype(np.float32)
        self._audience = (audience @ turn).astype(np.float32)
        basis = (whiten @ turn).T
        self._step = np.float32(np.abs(basis).max())  # fixed, since reading it is most of what `solve` costs
        self._basis = np.ascontiguousarray(to_fixed(basis / self._step))
        self._step *= STEP

    def fits(self, index: VectorIndex, pool: Neighbours) -> bool:
        return (
            self._fitted_to() is index.fixed()
            and len(index) < 1.5 * self._videos
            and abs(pool.plays - self._plays) < min(self._plays / 3 + 500, 2_000_000)
        )

    def solve(self, history: History, liked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights for the vector and for the tags, on about the scale of a mean cosine with `liked`.

        The caller adds TAG_WEIGHT times the cosine of all tags, for the rare ones. The weights take the
        common tags' part of that out again.
        """
        return _solve(
            self._basis, self._step, self._mean, self._audience, self._doubt, liked,
            self._tag_features(history.rows), history.weights,
        )  # fmt: skip

    def by_tags(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._tag_features(rows) @ weights - self._mean[-_TAGS:] @ weights

    def _tag_features(self, rows: np.ndarray) -> np.ndarray:
        return self._tags.dense(rows, self._common, _TAGS, TAG_WEIGHT)


@kernel
def _solve(
    basis: np.ndarray, step: np.float32, mean: np.ndarray, audience: np.ndarray, doubt: np.ndarray,
    liked: np.ndarray, tag_features: np.ndarray, weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    tags, square = np.zeros(_TAGS, np.float32), 1e-9
    for i in range(len(tag_features)):
        square += weights[i, LIKING] ** 2
        for tag in range(_TAGS):
            tags[tag] += weights[i, LIKING] * tag_features[i, tag]
    mine, solution = np.empty(len(mean), np.float32), np.zeros(len(mean), np.float32)
    for d in range(len(mean)):
        mine[d] = (liked[d] if d < len(liked) else tags[d - len(liked)]) - mean[d]
    for axis in range(len(basis)):
        along = np.float32(0)
        for d in range(len(mine)):
            along += np.float32(basis[axis, d]) * mine[d]
        trust = 1 / (1 + square * doubt[axis])  # `square` is 1 / the number of plays, in effect
        trusted = np.float32(step * (audience[axis] + (along * step - audience[axis]) * trust))
        for d in range(len(mine)):
            solution[d] += trusted * np.float32(basis[axis, d])
    wanted, length = 0.0, 1e-12
    for d in range(len(mine)):
        wanted += mine[d] ** 2
        length += solution[d] ** 2
    for d in range(len(mine)):
        solution[d] *= np.sqrt(wanted / length)
    for tag in range(_TAGS):
        tags[tag] = solution[len(liked) + tag] - tags[tag] / TAG_WEIGHT
    return solution[: len(liked)], tags
