"""A chance for new videos, which the ranker would not show until someone had played them."""

import numpy as np

from ..numerics.arrays import top
from ..numerics.kernels import kernel
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import ListRequest
from ..sources.new_videos import seed_of

_FIRST_PAGE = 10  # its last place is the one that is given away
_GOOD_FIT = 0.5  # of the best fit among the viewer's candidates
_DEEP = 40  # a list that reaches this far shows unplayed videos in numbers


def lift_new_video(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Lifts a new video that fits the viewer to tenth place, unless one is that high already."""
    if len(candidates.rows) > _FIRST_PAGE:
        new = candidates.rows[candidates.sources & engine.bits["new"] > 0]
        if not candidates.sources[0]:  # every eligible video is a candidate, and no source was asked
            new = engine.sources["new"].candidates(request)
        if len(new):
            chance = (seed_of(request) >> 16) / (1 << 16)
            _lift(candidates.scores, candidates.table["content"], candidates.rows, new, chance)
    return candidates


def order_unplayed(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Past the first ten, where the network has no firm view of them, their content puts them in order."""
    scores, table = candidates.scores, candidates.table
    if engine.network and request.k > _DEEP and len(scores) > _FIRST_PAGE:
        unplayed = np.flatnonzero((table["viewers"] == 0) & (scores < np.sort(scores)[-_FIRST_PAGE]))
        scores[unplayed[table["content"][unplayed].argsort()]] = np.sort(scores[unplayed])
    return candidates


@kernel
def _lift(scores: np.ndarray, fit: np.ndarray, rows: np.ndarray, new: np.ndarray, chance: float) -> None:
    """Draws one of `new` by the square of its fit. scores, fit, rows: [candidate]. chance: from 0 to 1."""
    ninth, tenth = scores[top(scores, _FIRST_PAGE, -1.0)[-2:]]
    odds, total, least = np.empty(len(rows)), 0.0, _GOOD_FIT * max(fit.max(), 0)
    for i in range(len(rows)):
        if fit[i] > least and rows[i] in new:
            if scores[i] > tenth:
                return
            total += fit[i] ** 2
        odds[i] = total
    if total:
        drawn = np.searchsorted(odds, total * chance, "right")
        scores[drawn] = tenth * (1 + 1e-6) if tenth == ninth else (tenth + ninth) / 2
