"""What each ranking does at each stage of `ranking/pipeline.py`."""

from functools import lru_cache, partial

import numpy as np

from ..numerics.arrays import best
from ..ranking.candidates import CandidateSet, Reason
from ..ranking.engine import CANDIDATES, Engine
from ..ranking.negative_feedback import lowered
from ..ranking.network import NEXT_PLAY
from ..ranking.pipeline import Recipe, Reranker
from ..ranking.scorers import by_ranker_or_content, mostly_unplayed, relative_scores
from ..ranking.similar import most_alike, personalise
from ..reranking.calibration import calibrate
from ..reranking.diversity import POOL, diversify
from ..reranking.exploration import explore
from ..reranking.new_videos import by_date_and_fit, compete
from ..reranking.serendipity import with_surprises
from ..reranking.sorting import best_first
from ..sources.base import ListRequest
from ..sources.content import CONTENT_SOURCES, content_fit
from ..sources.popularity import FOR_NEWCOMERS

_SPREAD = 60  # videos from all over the catalogue, for a viewer who has only skipped
_BESIDES = 100  # one source's list that is reordered for a viewer is chosen from so many more than it holds


def from_source(name: str) -> Recipe:
    """One source's own list, in the order that its `recommend` gives."""
    return Recipe(lambda engine, request: engine.recommended(name, request))


def _by_content(engine: Engine, request: ListRequest) -> CandidateSet:
    """As for a long list, which searches more thoroughly."""
    return engine.candidates(request._replace(k=max(request.k, CANDIDATES)), CONTENT_SOURCES)


def _newest(engine: Engine, request: ListRequest) -> CandidateSet:
    return engine.recommended("new", request._replace(k=request.k + _BESIDES))


def _from_all(engine: Engine, request: ListRequest) -> CandidateSet:
    found = engine.candidates(request)
    viewers = engine.popularity.viewers(found.rows)
    if mostly_unplayed(viewers):
        found = found.join(_by_content(engine, request))
    if np.count_nonzero(viewers) < _SPREAD and not request.history["liked"].max(initial=0):
        # Neither the viewer's likes nor other people's plays lead away from what the viewer has skipped.
        rows = np.flatnonzero(request.eligible)
        found = found.join(CandidateSet.of(best(rows, engine.store.keys[rows], _SPREAD)))
    return found


def _for_newcomers(engine: Engine, request: ListRequest) -> CandidateSet:
    return CandidateSet.of(*engine.popularity.recommend(request, FOR_NEWCOMERS), engine.bits["trends"])


def _more_for_newcomers(engine: Engine, request: ListRequest) -> CandidateSet:
    return _for_newcomers(engine, request._replace(k=request.k + _BESIDES))


def _less_declined(engine: Engine, request: ListRequest, candidates: CandidateSet) -> np.ndarray:
    return relative_scores(lowered(engine, request, candidates.table, np.log(candidates.scores)))


TRENDING = from_source("trends")
NEWCOMERS = Recipe(_for_newcomers)
NEWCOMERS_LESS_DECLINED = Recipe(_more_for_newcomers, _less_declined, [best_first])
NEWEST = from_source("new")._replace(reason=Reason("new"))
NEWEST_FOR_YOU = Recipe(_newest, by_date_and_fit, [best_first], CONTENT_SOURCES, Reason("new"))
RECOMMENDERS = {
    "learned": Recipe(_from_all, by_ranker_or_content, [compete]),
    "content": Recipe(_by_content, lambda _, __, found: content_fit(found.table), features=CONTENT_SOURCES),
    "collaborative": from_source("neighbours"),
    "cohort": from_source("cohorts"),
}


@lru_cache(maxsize=64)
def personal(
    recommender: str = "learned", serendipity: float = 0, diversity: float = 0, up_next: bool = False
) -> Recipe:
    """What suits the viewer or, with `up_next`, what they will play now."""
    recipe = RECOMMENDERS[recommender]
    if up_next and recommender == "learned":
        recipe = recipe._replace(score=partial(by_ranker_or_content, question=NEXT_PLAY))
    steps: list[Reranker] = []
    if recommender == "learned" and not (serendipity or diversity):
        steps += [calibrate, explore]
    steps.append(partial(best_first, least=POOL if serendipity or diversity else 0))
    if diversity:
        steps.append(partial(diversify, diversity))
    if serendipity:
        return with_surprises(recipe, steps, serendipity, ranked_by_ranker=recommender == "learned")
    return recipe._replace(rerankers=[*recipe.rerankers, *steps])


def similar(viewer: ListRequest) -> Recipe:
    return Recipe(most_alike, rerankers=[partial(personalise, viewer), best_first])
