"""Exploration: now and then one place goes to a video that is drawn by lot, and its chance is logged.

A ranker that shows only its favourites never learns that it was wrong about the rest.
"""

import numpy as np
from xxhash import xxh3_64_intdigest

from ..numerics.arrays import descending
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import ListRequest
from .calibration import topics_held

SHARE_OF_LISTS = 0.1  # each tenth costs about 0.3% of NDCG@10 in a replay, where nothing can be gained
_FIRST_PLACE, _PLACES = 7, 3  # from the eighth place to the tenth, each as often
_PAGE = _FIRST_PLACE + _PLACES
_LEAST_CANDIDATES = 40  # among fewer, every video gets its turn anyway
_LEAST_SCORE = 0.2  # beside that of the video that gives way


def chances(request: ListRequest) -> dict[int, float]:
    """Use it with `request.once`. By row, the probability that a drawn video had of the place that it got."""
    return {}


def explore(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Takes all scored candidates. A viewer's latest plays are the lot, so a reload gives the same list."""
    sequence = request.sequence
    if not (request.explore and sequence.videos) or len(candidates.rows) < _LEAST_CANDIDATES:
        return candidates
    bits = xxh3_64_intdigest(sequence.facts[-32:] + "".join(sequence.videos[-2:]).encode())
    place, lot = _FIRST_PLACE + int((bits >> 32) / 2**32 / SHARE_OF_LISTS * _PLACES), bits % 2**32 / 2**32
    if place >= _PAGE:
        return candidates
    ranked = candidates.take(descending(candidates.scores))
    odds = _odds(engine, request, ranked, place)
    if not (total := float(odds.sum())):
        return candidates
    drawn = int(odds.cumsum().searchsorted(lot * total, "right"))
    request.once(chances)[int(ranked.rows[drawn])] = SHARE_OF_LISTS / _PLACES * float(odds[drawn]) / total
    order = np.arange(len(odds))
    order[_PAGE + 1 : drawn + 1] -= 1
    order[place], order[_PAGE] = drawn, place  # the video that gives way leads the next page
    return ranked.reordered(order)


def _odds(engine: Engine, request: ListRequest, ranked: CandidateSet, place: int) -> np.ndarray:
    """Highest for a good score and few viewers, about whom there is most to learn."""
    index, rows, scores = engine.store.tag_index, ranked.rows, ranked.scores.astype(float)
    # It has the viewer's topics that the video in its place has, so the list stays calibrated.
    held = topics_held(index.terms, index.sizes, engine.sources["topics"].mix(request).terms, rows)
    fit = (held & held[place] == held[place]) & (scores > _LEAST_SCORE * scores[place])
    fit[:_PAGE] = False
    return fit * scores / np.sqrt(1 + engine.popularity.viewers(rows))
