"""Exploration: now and then one place goes to a video that is drawn by lot, and its chance is logged.

A ranker that shows only its favourites never learns that it was wrong about the rest.
"""

import numpy as np

from ..numerics.arrays import descending
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import ListRequest
from ..sources.long_tail import PLACES, SHARE_OF_LISTS, lot_of
from .calibration import topics_held

_PAGE = PLACES.stop
_LEAST_CANDIDATES = 40  # among fewer, every video gets its turn anyway
_LEAST_SCORE = 0.2  # beside that of the video that gives way
_UNPLAYED = 0.05  # viewers. So a video with none of late has 20 times the odds of a video with one.


def chances(request: ListRequest) -> dict[int, float]:
    """Use it with `request.once`. By row, the probability that a drawn video had of the place that it got."""
    return {}


def explore(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Takes all scored candidates."""
    if not (lot := lot_of(request)) or len(candidates.rows) < _LEAST_CANDIDATES:
        return candidates
    ranked, place = candidates.take(descending(candidates.scores)), lot.place
    odds = _odds(engine, request, ranked, place)
    if not (total := float(odds.sum())):
        return candidates
    drawn = int(odds.cumsum().searchsorted(lot.draw * total, "right"))
    chance = SHARE_OF_LISTS / len(PLACES) * float(odds[drawn]) / total
    if ranked.sources[drawn] == engine.bits["tail"]:  # it first had to be in the sample
        chance /= engine.sources["tail"].stride
    request.once(chances)[int(ranked.rows[drawn])] = chance
    order = np.arange(len(odds))
    order[_PAGE + 1 : drawn + 1] -= 1
    order[place], order[_PAGE] = drawn, place  # the video that gives way leads the next page
    return ranked.reordered(order)


def _odds(engine: Engine, request: ListRequest, ranked: CandidateSet, place: int) -> np.ndarray:
    """Highest for a good score and few recent viewers, where there is most to learn."""
    index, rows, scores = engine.store.tag_index, ranked.rows, ranked.scores.astype(float)
    # It has the viewer's topics that the video in its place has, so the list stays calibrated.
    held = topics_held(index.terms, index.sizes, engine.sources["topics"].mix(request).terms, rows)
    fit = (held & held[place] == held[place]) & (scores > _LEAST_SCORE * scores[place])
    fit[:_PAGE] = False
    return fit * scores / (_UNPLAYED + engine.popularity.recent_viewers(rows))
