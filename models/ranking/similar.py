"""Scores for `similar`: how alike two videos are in content, and in the audience that is learned for them."""

import numpy as np

from ..numerics.arrays import top, values_of
from ..numerics.kernels import kernel
from ..sources.base import ListRequest
from ..sources.content import content_fit
from .candidates import CandidateSet
from .engine import CANDIDATES, Engine
from .scorers import logits, relative_scores
from .shared_scores import known_scores
from .similar_cache import KEPT_SIMILAR

_SOURCES = ("trends", "cowatch", "tags", "words", "looks", "joint")  # whose features are read
# Content and co-visitation count as shares of the best candidate's, unless even that is too faint to go by.
_CONTENT, _TOGETHER, _FAINT = 4.0, 2.0, 0.05
_FAR = 5  # brings the small weights of `together` to the scale of `after` and `before`
_PRIOR_VIEWERS = 10  # so that a video with one viewer is not everything's neighbour
_AUDIENCE, _PREDICTED = 2.0, 3.0  # weights of the two learned cosines
_FAME = 1.0  # of two videos that are equally alike, the better known is the safer offer
_PERSONAL_TOUCH = 0.3  # the most that a viewer adds to a similar video's logit


def most_alike(engine: Engine, request: ListRequest) -> CandidateSet:
    """Like the request's one video, with logits for scores. A narrow filter needs a search of its own."""
    anchor, cache = request.anchor or 0, engine.similar
    if request.k < KEPT_SIMILAR and len(engine.rows) > CANDIDATES:
        if not cache.has(request, anchor):
            # Twice the usual candidates, so that enough are left after a viewer's own are struck out.
            found = _scored(engine, request._replace(eligible=engine.store.live, share=2 * request.share))
            cache.put(request, anchor, found.take(top(found.scores, KEPT_SIMILAR, -1e30)))
        if len((found := cache.get(request, anchor)).rows) >= request.k:
            return found
    return _scored(engine, request)


def personalise(
    viewer: ListRequest, engine: Engine, request: ListRequest, found: CandidateSet
) -> CandidateSet:
    """Turns the logits into scores. Of videos that are about equally alike, the viewer's kind comes first."""
    alike = found.scores
    if known := known_scores(viewer):
        alike += _PERSONAL_TOUCH * np.sqrt(np.maximum(values_of(found.rows, known.rows, known.scores), 0))
    elif viewer.sequence.videos:
        alike += _PERSONAL_TOUCH * relative_scores(logits(engine, engine.features(viewer, found.rows)) / 2)
    found.scores = relative_scores(alike)
    return found


def _scored(engine: Engine, request: ListRequest) -> CandidateSet:
    found = engine.candidates(request)
    found = found.take(found.rows != request.anchor)  # or it would set the scale for all others
    table, anchors = engine.features(request, found.rows, _SOURCES), request.seen[:1]
    together = table["after_last"] + table["before_last"] + _FAR * table["together_last"]
    learned = (engine.sources[name].cosines(anchors, found.rows).ravel() for name in ("factors", "predicted"))
    found.scores = _alike(content_fit(table), together, table["viewers"], *learned)
    return found


@kernel
def _alike(
    content: np.ndarray,
    together: np.ndarray,
    viewers: np.ndarray,
    audience: np.ndarray,
    predicted: np.ndarray,
) -> np.ndarray:
    """Logits. All are [candidate]. Co-visitation counts as far as it exceeds what popularity explains."""
    alike, most_content, most_together, most = np.empty(len(content), np.float32), _FAINT, _FAINT, 1e-9
    for i in range(len(alike)):
        alike[i] = together[i] / np.sqrt(viewers[i] + _PRIOR_VIEWERS)
        most_content, most_together = max(most_content, content[i]), max(most_together, alike[i])
    for i in range(len(alike)):
        alike[i] = _CONTENT * content[i] / most_content + _TOGETHER * alike[i] / most_together
        alike[i] += _AUDIENCE * max(audience[i], 0) + _PREDICTED * max(predicted[i], 0)
        most = max(most, alike[i])
    for i in range(len(alike)):  # in proportion to its likeness, so that fame alone earns nothing
        alike[i] += _FAME * np.log1p(viewers[i] / _PRIOR_VIEWERS) * max(alike[i], 0) / most
    return alike
