"""One pass of candidates and scores, from which several lists for one viewer choose."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..numerics.arrays import more_than
from ..sources.base import FeatureTable, ListRequest
from .candidates import CandidateSet
from .engine import Engine
from .pipeline import Recipe, scored

_CHOICE = 3  # candidates for each place. With only one, a row would end in the worst of the pass.


def known_scores(request: ListRequest) -> CandidateSet | None:
    """The candidates that have been scored for this viewer already, if any."""
    return request.memo.get(known_scores)


class SharedScores:
    """For one recipe, and requests that differ only in `k` and in being narrower than `eligible`.

    `wanted` gives the rows that later lists will need, which the pass scores besides its own.
    """

    def __init__(self, eligible: np.ndarray, wanted: Callable[[ListRequest], CandidateSet]) -> None:
        self._eligible, self._wanted = eligible, wanted
        self._own = 0  # how many candidates the recipe itself found

    def sharing(self, recipe: Recipe, k: int, with_wanted: bool) -> Recipe:
        """The same recipe on the shared candidates, as long as those leave a real choice of `k` videos."""
        return recipe._replace(
            candidates=partial(self._candidates, recipe, _CHOICE * k, with_wanted), score=None
        )

    def _all(self, recipe: Recipe, engine: Engine, request: ListRequest) -> CandidateSet:
        own = recipe.candidates(engine, request)
        self._own = len(own.rows)
        return own.join(self._wanted(request))

    def _candidates(
        self, recipe: Recipe, least: int, with_wanted: bool, engine: Engine, request: ListRequest
    ) -> CandidateSet:
        if (whole := known_scores(request)) is None:
            widened = recipe._replace(candidates=partial(self._all, recipe))
            whole = scored(engine, widened, request._replace(eligible=self._eligible))
            request.memo[known_scores] = whole
        left = request.eligible[whole.rows[: None if with_wanted else self._own]].nonzero()[0]
        if len(left) < min(least, self._own / 2) and more_than(request.eligible, len(left)):
            return scored(engine, recipe, request)  # a narrow filter needs candidates of its own
        part, table = whole.take(left), whole.table
        part.features = FeatureTable(
            part.rows, table.values.take(left, axis=1), table.context, table.positions
        )
        return part
