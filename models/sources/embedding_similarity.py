"""How near a video's embedding, of its pictures or the platform's own, lies to the viewer's videos'."""

from typing import NamedTuple

import numpy as np

from ..index.vectors.vector_index import VectorIndex
from ..numerics.arrays import NO_ROWS
from ..numerics.fixed_point import STEP
from ..numerics.kernels import kernel, positions, prefetch
from .base import Evidence, FeatureTable, ListRequest, Source

H = positions(("last", "recent", "long", "liked"))
FEATURES = {f"looks_{horizon}": 4.0 for horizon in H._fields}
FEATURES |= {"looks_gaussian": 2.0, "looks_known": 1.0}
F = positions(FEATURES)

_SHARES = 4
_RECENT_IN_QUERY = 0.2  # a search goes mostly by what was liked
_PRIOR_VIDEOS = 4  # a viewer's variance is drawn towards the catalogue's, since one video alone has none
_REASON_LEAST = (
    0.25  # of the way from the usual cosine to 1. Below it, most pairs of real clips are unrelated.
)


class _ViewerInSpace(NamedTuple):
    space: VectorIndex
    means: np.ndarray  # [horizon, dimension]
    precision: np.ndarray  # [dimension]: of a Gaussian over what they liked


class EmbeddingSimilarity(Source):
    name, features = "looks", FEATURES

    def candidates(self, request: ListRequest) -> np.ndarray:
        n, found = request.k if request.long else _SHARES * request.share, []
        for space, means, _ in request.once(self._viewer):
            query = _RECENT_IN_QUERY * means[H.recent] + means[H.liked]
            found.append(space.nearest(query, n, request.eligible, not request.long))
        return found[0] if len(found) == 1 else np.concatenate([NO_ROWS, *found])

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        """Each candidate is scored in the first space that holds it."""
        for index, means, precision in request.once(self._viewer):
            _features(index.fixed(), index.has, means, precision, table.rows, out)

    def link(self, anchors: np.ndarray, rows: np.ndarray) -> Evidence | None:
        if spaces := self.store.embeddings.holding(anchors):
            usual = max(space.projection().usual_cosine for space in spaces)
            above = (self.store.embeddings.cosines(anchors, rows) - usual) / max(1 - usual, 1e-3)
            return Evidence("looks", above, _REASON_LEAST)

    def _viewer(self, request: ListRequest) -> list[_ViewerInSpace]:
        spaces = self.store.embeddings.holding(request.seen)
        return [
            _ViewerInSpace(index, *_profile(index.fixed(), index.has, request.history)) for index in spaces
        ]


@kernel
def _profile(vectors: np.ndarray, has: np.ndarray, history: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """vectors: [row, dimension], in fixed point. Returns means [horizon, dimension], and precision."""
    width = vectors.shape[1]
    means, spread = np.zeros((len(H), width), np.float32), np.zeros(width, np.float32)
    weights, totals = np.empty(len(H), np.float32), np.full(len(H), 1e-9, np.float32)
    vector, liked = np.empty(width, np.float32), 0
    for i, play in enumerate(history):
        prefetch(vectors, history[min(i + 3, len(history) - 1)].row)
        if has[play.row]:
            weights[H.last], weights[H.recent] = play.last, play.recent
            weights[H.long], weights[H.liked] = play.long, play.liked
            liking, liked = max(play.liked, np.float32(0)), liked + (play.liked > 0)
            for d in range(width):
                vector[d] = np.float32(vectors[play.row, d]) * STEP
                spread[d] += liking * vector[d] * vector[d]
            for horizon, weight in enumerate(weights):
                totals[horizon] += abs(weight)
                for d in range(width):
                    means[horizon, d] += weight * vector[d]
    for horizon in range(len(H)):
        for d in range(width):
            means[horizon, d] /= totals[horizon]
    for d in range(width):
        variance = max(spread[d] / totals[H.liked] - means[H.liked, d] ** 2, 0)
        spread[d] = (liked + _PRIOR_VIDEOS) / (liked * variance * width + _PRIOR_VIDEOS)
    return means, spread


@kernel
def _features(
    vectors: np.ndarray, has: np.ndarray, means: np.ndarray, precision: np.ndarray,
    rows: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """vectors: [row, dimension], in fixed point. rows: [candidate]. out: [feature, candidate]."""
    for i, row in enumerate(rows):
        prefetch(vectors, rows[min(i + 6, len(rows) - 1)])
        if has[row] and not out[F.looks_known, i]:
            last = recent = long = liked = distance = np.float32(0)
            for d in range(vectors.shape[1]):
                value = np.float32(vectors[row, d]) * STEP
                last, recent = last + means[H.last, d] * value, recent + means[H.recent, d] * value
                long, liked = long + means[H.long, d] * value, liked + means[H.liked, d] * value
                distance += precision[d] * (value - means[H.liked, d]) ** 2
            out[F.looks_last, i], out[F.looks_recent, i] = last, recent
            out[F.looks_long, i], out[F.looks_liked, i] = long, liked
            out[F.looks_gaussian, i], out[F.looks_known, i] = 1 - distance, 1
