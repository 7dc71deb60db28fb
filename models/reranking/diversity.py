"""Trades accuracy for breadth, by maximal marginal relevance (Carbonell and Goldstein, SIGIR 1998)."""

import numpy as np

from ..numerics.kernels import kernel
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import ListRequest

POOL = 120  # how far down the list it looks
_RELEVANCE_KEPT = 0.1  # at a diversity of 1, so that rank still breaks ties


def diversify(
    diversity: float, engine: Engine, request: ListRequest, candidates: CandidateSet
) -> CandidateSet:
    """Reorders a sorted list, so that each video is unlike those before it."""
    store, pool = engine.store, candidates.rows[:POOL]
    alike = store.embeddings.cosines(pool, pool)
    for index in (store.tag_index, store.word_index):
        np.maximum(alike, index.cosines(pool, pool), out=alike)
    if np.count_nonzero(alike) <= len(pool):  # with no metadata, audiences tell videos apart
        alike = np.maximum(engine.sources["tastes"].cosines(pool), 0)
    return candidates.reordered(_spread_out(alike, float(diversity), len(candidates.rows)))


@kernel
def _spread_out(alike: np.ndarray, diversity: float, length: int) -> np.ndarray:
    """alike: [candidate, candidate], for the first few of `length`. Returns the new order of all."""
    order, worth = np.arange(length), np.empty(len(alike))
    nearest, total = np.zeros(len(alike)), np.zeros(len(alike))
    for i in range(len(alike)):
        worth[i] = (1 - (1 - _RELEVANCE_KEPT) * diversity) * (1 - np.log1p(i) / np.log(POOL))
    for picked in range(len(alike)):
        at, highest, each = 0, -1e20, 1 / max(picked, 1)
        for i in range(len(alike)):
            value = worth[i] - diversity * (nearest[i] + total[i] * each) / 2
            if value > highest:
                at, highest = i, value
        order[picked], worth[at] = at, -1e30
        for i in range(len(alike)):
            total[i], nearest[i] = total[i] + alike[at, i], max(nearest[i], alike[at, i])
    return order
