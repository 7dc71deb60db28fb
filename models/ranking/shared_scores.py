"""One pass of candidates and scores, from which several lists for one viewer choose."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..sources.base import ListRequest
from .candidates import CandidateSet
from .engine import Engine
from .pipeline import Recipe, scored

_CHOICE = 3  # candidates for each place. With only one, a row would end in the worst of the pass.


class SharedScores:
    """For one recipe, and requests that differ only in `k` and in being narrower than `eligible`."""

    def __init__(self, eligible: np.ndarray) -> None:
        self._eligible = eligible
        self.whole: CandidateSet | None = None  # once a list has asked

    def sharing(self, recipe: Recipe, k: int) -> Recipe:
        """The same recipe on the shared candidates, as long as those leave a real choice of `k` videos."""
        return recipe._replace(candidates=partial(self._candidates, recipe, _CHOICE * k), score=None)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """0 for a video that no source proposed."""
        scores = np.zeros(len(self._eligible), np.float32)
        if self.whole:
            scores[self.whole.rows] = self.whole.scores
        return np.maximum(scores[rows], 0)

    def _candidates(self, recipe: Recipe, least: int, engine: Engine, request: ListRequest) -> CandidateSet:
        whole = self.whole = self.whole or scored(engine, recipe, request._replace(eligible=self._eligible))
        left = np.flatnonzero(request.eligible[whole.rows])
        if len(left) < min(least, len(whole.rows) / 2) and len(left) < np.count_nonzero(request.eligible):
            return scored(engine, recipe, request)  # a narrow filter needs candidates of its own
        part = whole.take(left)
        part.features = whole.features and replace(
            whole.features, rows=part.rows, values=whole.features.values.take(left, axis=1)
        )
        return part
