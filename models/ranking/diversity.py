"""Trades a list's accuracy for breadth, by maximal marginal relevance."""

import numpy as np

from .store import Store

POOL = 120  # how far down the list it looks


def diverse_order(store: Store, rows: np.ndarray, diversity: float) -> np.ndarray:
    """The rows, best first, reordered so that each is unlike those before it."""
    pool = rows[:POOL]
    alike = store.looks.cosines(pool, pool)
    for terms in (store.tag_terms, store.word_terms):
        np.maximum(alike, terms.cosines(pool, pool), out=alike)
    if np.count_nonzero(alike) <= len(pool):
        alike = np.maximum(store.tastes.cosines(pool), 0)  # with no metadata, audiences tell videos apart
    worth = (1 - 0.9 * diversity) * (1 - np.log1p(np.arange(len(pool))) / np.log(POOL))
    nearest, total, order = np.zeros(len(pool)), np.zeros(len(pool)), []
    for picked in range(len(pool)):
        order.append(at := (worth - diversity * (nearest + total / (picked or 1)) / 2).argmax())
        worth[at] = -np.inf
        total += alike[at]
        np.maximum(nearest, alike[at], out=nearest)
    return np.concatenate([pool[np.array(order, np.int64)], rows[POOL:]])
