"""Latent factors: where a viewer's whole history lies among the audiences of the videos.

`training/factor_fitting.py` fits the videos' vectors. A viewer's are folded in from their plays at each
lookup, so they are never stale and are stored nowhere.
"""

import math

import numpy as np

from ..index.long_history import LongHistory
from ..numerics.arrays import NO_ROWS, best
from ..numerics.kernels import inlined, kernel, positions, prefetch
from ..schema.ratings import DISLIKED, ENJOYED
from ..schema.videos import Analysis, Video
from .base import FeatureTable, ListRequest, Source
from .factor_model import (
    AXES,
    PRIOR_PLAYS,
    RATING_AXES,
    RATING_PENALTY,
    RATING_STEP,
    STEP,
    UNENJOYED,
    FactorModel,
)

# Each of these features is the product of a video's vector with a weighted sum of the history's vectors.
_BY_VIEWERS, _BY_FANS = ("played", "recent", "last", "lift"), ("liked", "liked_recent", "residual")
F = positions((*_BY_VIEWERS, *_BY_FANS, "rating", "appeal"))
FEATURES = {f"factors_{name}": 1.0 for name in F._fields}

_RECENT_DECAY, _RECENT_DEPTH = 0.8, 20
_PRIOR_LIFT, _PRIOR_RESIDUALS = 3, 20  # plays, so that a short history gives short vectors
_SWEEPS = 8  # of Gauss-Seidel, which is plenty for so few axes and so strong a penalty
# Candidates are the best of the most enjoyed videos, by a rough form of what the ranker learns.
_SEARCHED_SHARES, _SHARES, _APPEAL_WEIGHT, _LIKED_WEIGHT = 150, 8, 0.7, 1.5
_MOST_SEARCHED = 1500


class Factors(Source):
    name, features, facts_by_row = "factors", FEATURES, ("_entries",)

    def setup(self) -> None:
        self._entries = np.zeros(0, np.int32)  # by row. Entry 0 is for videos that the model does not have.
        self.install(b"")

    def install(self, blob: bytes) -> None:
        model = FactorModel.decode(blob) if blob else FactorModel.blank(NO_ROWS)
        self.fitted, self._scale = len(model.keys) > 0, float(model.scale)
        self._entry_of = {key: at for at, key in enumerate(model.keys.tolist(), 1)}
        numbers = (column.astype(np.float32) for column in (model.lengths, model.means, model.appeal))
        columns = model.viewers, model.fans, model.ratings, *numbers
        self._table = tuple(np.insert(column, 0, 0, axis=0) for column in columns)
        # [axis, entry], so that a search scores many videos at a time.
        self._searched = np.hstack(self._table[1:3])[:_MOST_SEARCHED].T.copy(), self._table[-1]
        self._rows = np.full(len(model.keys) + 1, -1)  # by entry. The last row is never a video's.
        self._entries[:] = 0
        for row in np.flatnonzero(self.store.live & np.isin(self.store.keys, model.keys)).tolist():
            self.put(row, self.store.videos[row], None)

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        if entry := self._entry_of.get(int(self.store.keys[row])):
            self._entries[row], self._rows[entry] = (entry, row) if video else (0, -1)

    def candidates(self, request: ListRequest) -> np.ndarray:
        if not self.fitted:
            return NO_ROWS
        viewer, searched = (
            request.once(self._viewer),
            self._rows[: min(_SEARCHED_SHARES * request.share, _MOST_SEARCHED)],
        )
        rows, scores = _search(*self._searched, *viewer, searched, request.eligible)
        return best(rows, scores, _SHARES * request.share)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        if self.fitted:
            _features(self._table, *request.once(self._viewer), self._entries, table.rows, out)

    def cosines(self, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, anchor]: how far the same viewers enjoy both, beyond what popularity explains."""
        return _cosines(self._table[1], self._entries, anchors, rows)

    def warm_up(self, request: ListRequest) -> None:
        self.install(FactorModel.blank(self.store.keys[request.seen]).encode())

    def _viewer(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        return self._folded_in(self.long_history(request))

    def _folded_in(self, history: LongHistory) -> tuple[np.ndarray, np.ndarray]:
        rows, _, ratings, watched = history
        plays = self._entries[rows], ratings, watched, self.store.length_weights[rows]
        return _fold_in(self._table, self._scale, *plays, ENJOYED, DISLIKED)


@inlined
def _add(sums: np.ndarray, at: int, weight: float, vectors: np.ndarray, entry: int) -> None:
    for axis in range(vectors.shape[1]):
        sums[at, axis] += np.float32(weight) * np.float32(vectors[entry, axis])


@inlined
def _dot(sums: np.ndarray, at: int, vectors: np.ndarray, entry: int) -> np.float32:
    total = np.float32(0)
    for axis in range(vectors.shape[1]):
        total += sums[at, axis] * np.float32(vectors[entry, axis])
    return total


@kernel
def _fold_in(
    table: tuple, scale: float, entries: np.ndarray, ratings: np.ndarray, watched: np.ndarray,
    sizes: np.ndarray, enjoyed: float, disliked: float,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The arrays are [play], oldest first. Returns the sums [feature, axis], and rating factors [1, axis].

    Both are scaled so that their products with a video's bytes need no more scaling.
    """
    viewers, fans, factors, lengths, means, _ = table
    known, habit, size = 0, 0.0, 1e-9
    for at, entry in enumerate(entries):
        if entry:
            known, habit, size = known + 1, habit + ratings[at] - means[entry], size + sizes[at]
    habit /= known + PRIOR_PLAYS
    sums, back = np.zeros((F.rating, AXES), np.float32), 0
    equations = np.zeros((RATING_AXES + 1, RATING_AXES), np.float32)  # the last row is their right side
    for at in range(len(entries) - 1, -1, -1):
        entry, rating = entries[at], ratings[at]
        residual = (rating - means[entry] - habit) * scale
        liking = 1.0 if rating >= enjoyed else UNENJOYED if rating > disliked else -UNENJOYED
        _add(sums, F.played, 1.0, viewers, entry)
        _add(sums, F.lift, lengths[entry] / (known + _PRIOR_LIFT), viewers, entry)
        _add(sums, F.liked, liking * sizes[at] * known / size, fans, entry)  # a film outweighs a clip
        _add(sums, F.residual, residual / math.sqrt(known + _PRIOR_RESIDUALS), fans, entry)
        _add(equations, RATING_AXES, residual * RATING_STEP, factors, entry)
        for axis in range(RATING_AXES):
            _add(equations, axis, factors[entry, axis] * RATING_STEP**2, factors, entry)
        # What was only saved or declined comes last, whenever that was. It is no recent play.
        if back < _RECENT_DEPTH and (back or watched[at] or not at):
            recency = (1 - _RECENT_DECAY) * _RECENT_DECAY**back
            _add(sums, F.last, 1.0 * (back == 0), viewers, entry)
            _add(sums, F.recent, recency, viewers, entry)
            _add(sums, F.liked_recent, recency, fans, entry)
            back += 1
    for feature in range(len(sums)):
        square = 0.0
        for axis in range(sums.shape[1] * (feature in (F.played, F.liked))):
            square += (sums[feature, axis] * STEP) ** 2
        for axis in range(AXES):
            sums[feature, axis] *= STEP**2 / (1 + math.sqrt(square))
    solution = np.zeros((1, RATING_AXES), np.float32)
    for sweep in range(_SWEEPS * RATING_AXES):
        axis = sweep % RATING_AXES
        solution[0, axis] = 0
        rest = equations[RATING_AXES, axis] * RATING_STEP - _dot(solution, 0, equations, axis)
        solution[0, axis] = rest / (equations[axis, axis] + RATING_PENALTY)
    return sums, solution


@kernel
def _search(
    axes: np.ndarray, appeal: np.ndarray, sums: np.ndarray, solution: np.ndarray, rows: np.ndarray,
    eligible: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """axes: [axis of fans or ratings, entry]. rows, appeal: [entry]. Returns the eligible ones' scores."""
    found, scores, n = np.empty(len(rows), np.int64), np.empty(len(rows), np.float32), 0
    for entry in range(len(rows)):
        scores[entry] = np.float32(_APPEAL_WEIGHT) * appeal[entry]
    for axis in range(len(axes)):
        if axis < AXES:
            pull = _LIKED_WEIGHT * sums[F.liked, axis] + sums[F.liked_recent, axis] + sums[F.residual, axis]
        else:
            pull = solution[0, axis - AXES]
        for entry in range(len(rows)):
            scores[entry] += np.float32(pull) * np.float32(axes[axis, entry])
    for entry, row in enumerate(rows):
        found[n], scores[n] = row, scores[entry]
        n += eligible[row]
    return found[:n], scores[:n]


@kernel
def _cosines(vectors: np.ndarray, entries: np.ndarray, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """vectors: [entry, axis]. entries: [row]. Returns [one of `rows`, anchor]."""
    theirs = np.zeros((len(anchors), vectors.shape[1]), np.float32)
    for j, anchor in enumerate(anchors):
        _add(theirs, j, STEP**2, vectors, entries[anchor])
    cosines = np.empty((len(rows), len(anchors)), np.float32)
    for i, row in enumerate(rows):
        for j in range(len(anchors)):
            cosines[i, j] = _dot(theirs, j, vectors, entries[row])
    return cosines


@kernel
def _features(
    table: tuple, sums: np.ndarray, solution: np.ndarray, entries: np.ndarray, rows: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """entries: [row]. rows: [candidate]. out: [feature, candidate]."""
    viewers, fans, factors, lengths, _, appeal = table
    for row in rows:
        prefetch(viewers, entries[row])
        prefetch(fans, entries[row])
        prefetch(factors, entries[row])
    for i, row in enumerate(rows):
        entry = entries[row]
        if entry:
            for feature in range(F.liked):
                out[feature, i] = _dot(sums, feature, viewers, entry)
            for feature in range(F.liked, F.rating):
                out[feature, i] = _dot(sums, feature, fans, entry)
            out[F.lift, i] *= lengths[entry]
            out[F.rating, i] = _dot(solution, 0, factors, entry)
            out[F.appeal, i] = np.exp(appeal[entry])
