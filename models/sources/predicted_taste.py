"""Who will like a video, as predicted from all that is said of it. It needs no play of the video.

`training/content_fitting.py` learns the way from a description to latent factors. A viewer is the weighted
mean of their videos' factors.
"""

import numpy as np

from ..index.descriptions import FACTS, MAX_TERMS, describe, describe_all, facts_of
from ..index.tfidf import BUCKETS
from ..numerics.arrays import NO_ROWS
from ..numerics.fixed_point import STEP, cosines_with
from ..numerics.kernels import inlined, kernel, prefetch
from ..schema.ratings import preference
from ..schema.videos import Analysis, Video
from .base import FeatureTable, ListRequest, Source
from .content_model import FACTORS, ContentModel

_DEPTH = 400  # plays; older ones add little but time
_PRIOR_PLAYS = 0.3  # a viewer starts as this much of the whole audience, so that one skip is no taste
_AGAINST = 0.3  # what a skip or a dislike is multiplied by. A liking is squared, so that favourites lead.
_NO_VECTORS, _NO_WEIGHTS = np.zeros((0, 0), np.int16), np.zeros((0, FACTORS), np.float32)
_preference = inlined(preference)


class PredictedTaste(Source):
    """A video's factors are worked out when they are first read, so a new model makes no lookup wait."""

    name, features = "predicted", {"predicted_taste": 4.0}
    facts_by_row = ("_facts", "_factors", "_ready")

    def setup(self) -> None:
        self._facts, self._ready = np.zeros(0, FACTS), np.zeros(0, bool)
        self._factors = np.zeros((0, FACTORS), np.int16)  # in fixed point
        self.model: ContentModel | None = None

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        video = video or Video("")
        self._facts[row] = facts_of(video, video.duration_s or (analysis and analysis.duration_s))
        self._ready[row] = False

    def install(self, blob: bytes) -> None:
        self.model = model = ContentModel.decode(blob) if blob else None
        if model:
            self._places = np.zeros(BUCKETS, np.int16)  # by term: its row of weights, from 1
            self._places[model.terms] = 1 + np.arange(len(model.terms))
            self._placed: tuple[object, np.ndarray] = None, _NO_WEIGHTS  # a projection, and weights in it
            self._ready[:] = False

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        if self.model:
            out[0] = self.scores(request, table.rows)

    def scores(self, request: ListRequest, rows: np.ndarray) -> np.ndarray:
        """About 1 for a video of usual appeal that lies right in the viewer's direction. It needs a model."""
        return cosines_with(self._predicted(rows), rows, request.once(self._viewer))

    def cosines(self, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, anchor]: how alike their audiences are predicted to be. 0 without a model."""
        if not self.model:
            return np.zeros((len(rows), len(anchors)), np.float32)
        self._predicted(anchors)
        return _cosines(self._predicted(rows), anchors, rows)

    def descriptions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return describe_all(
            self.store.word_index.vectors(), self.store.tag_index.vectors(), self._facts, rows
        )

    def warm_up(self, request: ListRequest) -> None:
        zeros, none = np.zeros(FACTORS, np.float32), _NO_WEIGHTS
        self.install(ContentModel(NO_ROWS, none, zeros, None, none, NO_ROWS, none, zeros, 1).encode())
        self.scores(request, request.seen)

    def _viewer(self, request: ListRequest) -> np.ndarray:
        assert self.model
        rows, weights, ratings, _ = self.long_history(request)
        model, factors = self.model, self._predicted(rows[-_DEPTH:])
        return _viewer(factors, rows, weights, ratings, model.audience, model.length)

    def _predicted(self, rows: np.ndarray) -> np.ndarray:
        """All factors, of which those of `rows` are up to date."""
        if (model := self.model) and _any_missing(self._ready, rows):
            store, vectors, weights = self.store, _NO_VECTORS, _NO_WEIGHTS
            if index := store.embeddings.indexes.get(model.space):
                vectors, projection = index.fixed(), index.projection()
                if self._placed[0] is not projection:
                    self._placed = projection, projection.placed_weights(model.embedding_weights)
                weights = self._placed[1]
            _predict(
                store.word_index.vectors(), store.tag_index.vectors(), self._facts, vectors, self._places,
                model.weights, weights, model.bias, (store.keys, model.keys, model.residuals), rows,
                self._ready, self._factors,
            )  # fmt: skip
        return self._factors


@kernel
def _any_missing(ready: np.ndarray, rows: np.ndarray) -> bool:
    missing = False
    for row in rows:
        missing |= not ready[row]
    return missing


@kernel
def _cosines(factors: np.ndarray, anchors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """factors: [row, factor]. Returns [one of `rows`, anchor]."""
    cosines = np.empty((len(rows), len(anchors)), np.float32)
    for i, row in enumerate(rows):
        prefetch(factors, rows[min(i + 6, len(rows) - 1)])
        for j, anchor in enumerate(anchors):
            product, ours, theirs = np.float32(0), np.float32(1e-3), np.float32(1e-3)
            for factor in range(factors.shape[1]):
                one, other = np.float32(factors[row, factor]), np.float32(factors[anchor, factor])
                product, ours, theirs = product + one * other, ours + one * one, theirs + other * other
            cosines[i, j] = product / np.sqrt(ours * theirs)
    return cosines


@kernel
def _predict(
    words: tuple, tags: tuple, facts: np.ndarray, vectors: np.ndarray, places: np.ndarray,
    weights: np.ndarray, vector_weights: np.ndarray, bias: np.ndarray, played: tuple, rows: np.ndarray,
    ready: np.ndarray, factors: np.ndarray,
) -> None:  # fmt: skip
    """vectors: [row, dimension]. weights: [place, factor]. vector_weights: [dimension, factor]."""
    terms, values = np.empty(MAX_TERMS, np.int32), np.empty(MAX_TERMS, np.float32)
    sums, (keys, played_keys, residuals) = np.empty(len(bias), np.float32), played
    for row in rows:
        if ready[row]:
            continue
        for factor in range(len(sums)):
            sums[factor] = bias[factor]
        place = np.searchsorted(played_keys, keys[row])
        for factor in range(len(sums) if place < len(played_keys) and played_keys[place] == keys[row] else 0):
            sums[factor] += residuals[place, factor]
        for at in range(describe(words, tags, facts, row, terms, values)):
            place, value = places[terms[at]], values[at]
            for factor in range(len(sums) if place else 0):
                sums[factor] += value * weights[place - 1, factor]
        for d in range(len(vector_weights)):
            value = np.float32(vectors[row, d]) * STEP
            for factor in range(len(sums)):
                sums[factor] += value * vector_weights[d, factor]
        for factor in range(len(sums)):
            factors[row, factor] = min(max(sums[factor], -1), 1) / STEP
        ready[row] = True


@kernel
def _viewer(
    factors: np.ndarray, rows: np.ndarray, weights: np.ndarray, ratings: np.ndarray, audience: np.ndarray,
    length: float,
) -> np.ndarray:  # fmt: skip
    """rows, weights, ratings: [play]. Returns their direction [factor], over a usual video's `length`."""
    viewer = np.zeros(len(audience), np.float32)
    for i in range(max(len(rows) - _DEPTH, 0), len(rows)):
        prefetch(factors, rows[min(i + 6, len(rows) - 1)])
        row, liking = rows[i], _preference(ratings[i])
        weight = np.float32(STEP * weights[i] * (liking**2 if liking > 0 else _AGAINST))
        for factor in range(len(viewer)):
            viewer[factor] += weight * np.float32(factors[row, factor])
    square = 1e-12
    for factor in range(len(viewer)):
        viewer[factor] += _PRIOR_PLAYS * audience[factor]
        square += viewer[factor] ** 2
    for factor in range(len(viewer)):
        viewer[factor] /= np.sqrt(square) * length
    return viewer
