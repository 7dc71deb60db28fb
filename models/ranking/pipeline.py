"""The way of every list: candidates, features, scores, re-ranking, reasons."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..sources.base import ListRequest
from .candidates import CandidateSet, Reason
from .engine import Engine
from .reasons import explain

Reranker = Callable[[Engine, ListRequest, CandidateSet], CandidateSet]
Ranking = Callable[[ListRequest], CandidateSet]


class Recipe(NamedTuple):
    """What one kind of list does at each stage. `lists/recipes.py` has them."""

    candidates: Callable[[Engine, ListRequest], CandidateSet]
    score: Callable[[Engine, ListRequest, CandidateSet], np.ndarray] | None = None  # None: the sources' own
    rerankers: Sequence[Reranker] = ()  # after which the best must come first
    features: Collection[str] | None = None  # the sources whose features `score` reads; None for all
    reason: Reason | None = None  # the same for every video, in place of the sources' own


def scored(engine: Engine, recipe: Recipe, request: ListRequest) -> CandidateSet:
    candidates = recipe.candidates(engine, request)
    if recipe.score:
        candidates.features = engine.features(request, candidates.rows, recipe.features)
        candidates.scores = recipe.score(engine, request, candidates)
    return candidates


def ranked(engine: Engine, recipe: Recipe, request: ListRequest) -> CandidateSet:
    """The best `request.k` videos, best first."""
    candidates = scored(engine, recipe, request)
    for rerank in recipe.rerankers:
        candidates = rerank(engine, request, candidates)
    return candidates.take(slice(request.k)) if len(candidates.rows) > request.k else candidates


def make_list(
    engine: Engine,
    recipe: Recipe,
    request: ListRequest,
    rules: Callable[[Ranking, ListRequest], CandidateSet] | None = None,
    nameable: np.ndarray | None = None,
) -> CandidateSet:
    """`rules` is the last re-ranker, and may ask for more of the ranking as it strikes videos out.

    A reason draws only on the videos of the mask `nameable`.
    """
    ranking = partial(ranked, engine, recipe)
    chosen = rules(ranking, request) if rules else ranking(request)
    given = [reason or recipe.reason for reason in chosen.reasons or [None] * len(chosen.rows)]
    found = explain(engine, request, chosen, nameable) if None in given else given
    chosen.reasons = [reason or otherwise for reason, otherwise in zip(given, found, strict=True)]
    return chosen
