"""Lists that lead out of a viewer's habits: to another cohort or language or, failing both, other tags."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import chain, zip_longest

import numpy as np

from ..numerics.arrays import descending, places_of, top
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..ranking.pipeline import Recipe, Reranker, ranked
from ..ranking.scorers import by_ranker
from ..ranking.shared_scores import known_scores
from ..sources.base import ListRequest
from ..sources.content import CONTENT_SOURCES, content_fit
from .diversity import diversify
from .sorting import trending_besides

_ELSEWHERE = ("cohorts", "languages")
_WEIGHED = 80  # discoveries that the ranker is asked about
_MOSTLY_KNOWN = 0.75  # with so many of them scored already, it is not asked again
_LEAST_APPEAL = 0.1  # beside the best, so that the viewer's habits cannot decide alone
_TRENDS_READ = 100  # beyond the list's length, to find unfamiliar videos among
_RANK_OFFSET = 20  # an unfamiliar video's worth halves by this place
_SPREAD = 0.5  # the diversity of surprises, since a cohort gathers around a few tags


def _liked_elsewhere(engine: Engine, request: ListRequest) -> CandidateSet:
    found = [each for name in _ELSEWHERE if len((each := engine.recommended(name, request)).rows)]
    n = max(request.k, _WEIGHED // (len(found) or 1))
    # What both liked counts as the language's, whose reason says more.
    parts = [each.take(top(each.scores, n, 0.0)) for each in reversed(found)]
    return reduce(CandidateSet.join, parts) if parts else CandidateSet.of([])


def _by_appeal(engine: Engine, request: ListRequest, candidates: CandidateSet) -> np.ndarray:
    """Among what others liked, the ranker finds what this viewer is least likely to mind."""
    known, rows = known_scores(request), candidates.rows
    if known and np.count_nonzero((at := places_of(rows, known.rows)) >= 0) >= _MOSTLY_KNOWN * len(rows):
        appeal = known.scores[at] * (at >= 0)
        appeal /= appeal.max(initial=1e-30)
    else:
        candidates.features = engine.features(request, rows)
        appeal = by_ranker(engine, request, candidates)
    return candidates.scores * (appeal + _LEAST_APPEAL)


def _take_turns(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    order = descending(candidates.scores)
    turns = _in_turns(*(order[candidates.sources[order] == engine.bits[name]] for name in _ELSEWHERE))
    chosen = candidates.take(turns[: request.k])
    if (wanted := request.k - len(chosen.rows)) > 0:
        trending = trending_besides(engine, request, chosen, wanted + _TRENDS_READ)
        chosen = chosen.join(trending.take(_least_familiar(engine, request, trending.rows)))
    chosen.scores = 10 / (10 + np.arange(len(chosen.rows)))
    return chosen


DISCOVER = Recipe(_liked_elsewhere, _by_appeal, [_take_turns], features=())


def with_surprises(
    recipe: Recipe, sorting: Sequence[Reranker], share: float, ranked_by_ranker: bool
) -> Recipe:
    """The recipe, with its `sorting` steps, and a share of surprises. One pass of the ranker serves both."""
    if ranked_by_ranker:
        recipe = recipe._replace(candidates=partial(_with_discoveries, recipe))
    step = partial(_add_surprises, share, sorting, ranked_by_ranker)
    return recipe._replace(rerankers=[*recipe.rerankers, step])


def _with_discoveries(recipe: Recipe, engine: Engine, request: ListRequest) -> CandidateSet:
    return recipe.candidates(engine, request).join(_liked_elsewhere(engine, request))


def _add_surprises(
    share: float, sorting: Sequence[Reranker], ranked_by_ranker: bool, engine: Engine, request: ListRequest,
    usual: CandidateSet,
) -> CandidateSet:  # fmt: skip
    """Gives a share of the places to discoveries, and to the usual videos that are least familiar."""
    if ranked_by_ranker:
        request = request._replace(memo=request.memo | {known_scores: usual})
    for step in sorting:
        usual = step(engine, request, usual)
    discovered = ranked(engine, DISCOVER, request)
    both, count = discovered.join(usual), len(discovered.rows)
    of_usual = places_of(usual.rows, both.rows)
    others = _in_turns(np.arange(count), of_usual[_least_familiar(engine, request, usual.rows)[:count]])
    spread = places_of(diversify(_SPREAD, engine, request, both.take(others)).rows, both.rows)
    mixed = both.take(interleaved(of_usual[: request.k].tolist(), spread.tolist(), share))
    mixed.scores = usual.scores[: request.k]
    return mixed


def interleaved(usual: list[int], others: list[int], share: float) -> np.ndarray:
    """As many as `usual`, with no repeats, of which `share`, evenly spaced, come from `others`."""
    lists = iter(usual), iter(others)
    mixed: dict[int, None] = {}
    for place in range(len(usual)):
        turn = int((place + 1) * share + 0.499) > int(place * share + 0.499)
        mixed[next(each for each in chain(lists[turn], lists[not turn]) if each not in mixed)] = None
    return np.fromiter(mixed, np.int64, len(mixed))


def _least_familiar(engine: Engine, request: ListRequest, rows: np.ndarray) -> np.ndarray:
    """A new order for sorted rows: the less like the viewer's own videos the better."""
    known = known_scores(request)
    if known and (at := places_of(rows, known.rows)).min(initial=0) >= 0:
        fit = np.maximum(content_fit(known.table)[at], 0)
    else:
        fit = np.maximum(content_fit(engine.features(request, rows, CONTENT_SOURCES)), 0)
    strangeness = 1.01 - fit / fit.max(initial=1e-9)
    return descending(strangeness**2 / (_RANK_OFFSET + np.arange(len(rows))))


def _in_turns(*lists: np.ndarray) -> np.ndarray:
    turns = dict.fromkeys(chain.from_iterable(zip_longest(*(each.tolist() for each in lists))))
    return np.array([each for each in turns if each is not None], np.int64)
