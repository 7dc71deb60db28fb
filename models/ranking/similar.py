"""Scores for `similar`: how alike two videos are in content, and in the audience that is learned for them."""

from collections.abc import Callable

import numpy as np

from ..numerics.kernels import kernel
from ..sources.base import ListRequest
from ..sources.content import content_fit
from .candidates import CandidateSet
from .engine import Engine
from .scorers import logits, relative_scores

SIMILAR_SOURCES = ("trends", "cowatch", "tags", "words", "looks", "joint")  # whose features are read
# Content and co-visitation count as shares of the best candidate's, unless even that is too faint to go by.
_CONTENT, _TOGETHER, _FAINT = 4.0, 2.0, 0.05
_FAR = 5  # brings the small weights of `together` to the scale of `after` and `before`
_PRIOR_VIEWERS = 10  # so that a video with one viewer is not everything's neighbour
_AUDIENCE, _PREDICTED = 2.0, 3.0  # weights of the two learned cosines
_FAME = 1.0  # of two videos that are equally alike, the better known is the safer offer
_PERSONAL_TOUCH = 0.3  # the most that a viewer adds to a similar video's logit


def by_similarity(
    viewer: ListRequest, engine: Engine, request: ListRequest, candidates: CandidateSet,
    known: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:  # fmt: skip
    """To the request's one video. `known` gives rows' scores for the viewer, where another list has them."""
    table, rows = candidates.table, candidates.rows
    together = table["after_last"] + table["before_last"] + _FAR * table["together_last"]
    learned = (
        engine.sources[name].cosines(request.seen[:1], rows).ravel() for name in ("factors", "predicted")
    )
    alike = _alike(content_fit(table), together, table["viewers"], *learned)
    if known:
        alike += _PERSONAL_TOUCH * np.sqrt(known(rows))
    elif viewer.sequence.videos:
        alike += _PERSONAL_TOUCH * relative_scores(logits(engine, engine.features(viewer, rows)) / 2)
    return relative_scores(alike)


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
