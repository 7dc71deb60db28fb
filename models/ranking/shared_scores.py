"""One pass of candidates and scores, from which several lists for one viewer choose."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..sources.base import ListRequest
from .candidates import CandidateSet
from .engine import Engine
from .pipeline import Recipe, scored


class SharedScores:
    """For requests that differ only in `k`, and in being narrower than `eligible`."""

    def __init__(self, eligible: np.ndarray) -> None:
        self._eligible = eligible
        self._passes: dict[tuple, CandidateSet] = {}

    def sharing(self, recipe: Recipe) -> Recipe:
        """The same recipe, whose re-rankers get the shared candidates."""
        return recipe._replace(candidates=partial(self._candidates, recipe), score=None)

    def _candidates(self, recipe: Recipe, engine: Engine, request: ListRequest) -> CandidateSet:
        if (key := (recipe.candidates, recipe.score)) not in self._passes:
            self._passes[key] = scored(engine, recipe, request._replace(eligible=self._eligible))
        whole = self._passes[key]
        left = np.flatnonzero(request.eligible[whole.rows])
        if len(left) < request.k and len(left) < np.count_nonzero(request.eligible):
            return scored(engine, recipe, request)  # a narrow filter needs candidates of its own
        part = whole.take(left)
        part.features = whole.features and replace(
            whole.features, rows=part.rows, values=whole.features.values.take(left, axis=1)
        )
        return part
