"""Calibration: a list's mix of topics follows the viewer's (Steck, "Calibrated Recommendations", 2018).

A hit is likelier to be played than any one video of a viewer's own topic, so the ranker alone would fill the
page with hits. Each topic is therefore owed a share of the places, and the rest go by score. A viewer who has
liked nothing yet has no mix, and is offered the topics that they have not tried.
"""

import numpy as np

from ..index.tfidf import idf
from ..numerics.arrays import descending
from ..numerics.kernels import inlined, kernel
from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..sources.base import ListRequest

_PAGE, _SHORT_PAGE = 10, 5
_PLAIN_SHARE = 0.6  # one film earns less, and two earn more
_SEARCHED = 6  # places: the ranker's first, and a short page of untried topics. More cost accuracy.
_CROWDED, _EARLY = 1.5, 3  # a sum of shares; places
_PLACES = 30  # that are calibrated; each page of a feed begins anew
_ROUNDING = 0.4  # just too little for a single play to claim the first place
# A video that pays what is owed to further topics may rank lower, the more so the rarer they are.
_RANK_OFFSET, _WORTH_OF_RARITY = 5, 0.8
_PLACES_A_SKIP = 4  # a skip has tried a topic as well as this many places further up the list
_AS_TRIED = 0.2  # a smaller difference in how far two videos' topics were tried leaves them in order
_CELLS = 4096  # topics that share one count as the same


def calibrate(engine: Engine, request: ListRequest, candidates: CandidateSet) -> CandidateSet:
    """Takes all scored candidates, so it comes before `best_first`."""
    index, mix = engine.store.tag_index, engine.sources["topics"].mix(request)
    if not (len(mix.terms) or len(mix.skipped)):
        return candidates
    candidates = candidates.take(descending(candidates.scores)[: np.count_nonzero(candidates.scores)])
    places = min(request.k + -request.k % _SHORT_PAGE, _PLACES, len(candidates.rows))
    if len(mix.terms):
        held = topics_held(index.terms, index.sizes, mix.terms, candidates.rows)
        order = _by_shares(held, mix.shares, mix.rarities, places)
        if mix.shares.max() < _PLAIN_SHARE and not request.sequence.interests:
            # On slight evidence the topics choose each five videos, and the ranker puts them in order.
            order[: places - places % _SHORT_PAGE].reshape(-1, _SHORT_PAGE).sort()
        return candidates.reordered(order)
    tags = index.terms, index.sizes, index.frequency, index.videos
    return candidates.reordered(_untried_first(*tags, mix.skipped, candidates.rows, min(places, _SEARCHED)))


@kernel
def topics_held(terms: np.ndarray, sizes: np.ndarray, topics: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, a bit for each of `topics` that it has."""
    held = np.zeros(len(rows), np.int64)
    for i, row in enumerate(rows):
        for at in range(sizes[row, 0]):
            for bit in range(len(topics)):
                held[i] |= np.int64(terms[row, at] == topics[bit]) << bit
    return held


@inlined
def _lift(order: np.ndarray, at: int, place: int) -> None:
    """Moves one entry up to `place`, and those between down by one."""
    lifted = order[at]
    for between in range(at, place, -1):
        order[between] = order[between - 1]
    order[place] = lifted


@kernel
def _by_shares(held: np.ndarray, shares: np.ndarray, rarities: np.ndarray, places: int) -> np.ndarray:
    """held: [candidate], best first. shares, rarities: [topic]. Returns the new order."""
    order, owed = np.arange(len(held)), np.zeros(len(shares))
    placed, spent = np.zeros(len(shares)), np.zeros(len(shares), np.bool_)
    # Topics that need more than the page between them must share videos, so they are all served early.
    place, ahead = 0, _EARLY if shares.sum() > _CROWDED else 0
    while place < places:
        wanted = 0  # the topic that is furthest behind, and of those the rarest
        for topic in range(len(shares)):
            due = min(place + 1 + ahead, (place // _PAGE + 1) * _PAGE)
            behind = int(shares[topic] * due + _ROUNDING) - placed[topic]
            owed[topic] = behind + 0.01 * rarities[topic] if behind > 0 and not spent[topic] else 0.0
            if owed[topic] > owed[wanted]:
                wanted = topic
        if owed[wanted]:
            chosen, highest = -1, -1e30
            for at in range(place, len(order)):
                bits = held[order[at]]
                if bits >> wanted & 1:
                    worth = -np.log(np.float32(_RANK_OFFSET + order[at]))
                    for topic in range(len(shares)):
                        worth += _WORTH_OF_RARITY * owed[topic] ** 2 * rarities[topic] * (bits >> topic & 1)
                    if worth > highest:
                        chosen, highest = at, worth
            if chosen < 0:
                spent[wanted] = True
                continue
            _lift(order, chosen, place)
        for topic in range(len(shares)):
            placed[topic] += held[order[place]] >> topic & 1
        place += 1
    return order


@kernel
def _untried_first(
    terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, videos: int, skipped: np.ndarray,
    rows: np.ndarray, places: int,
) -> np.ndarray:  # fmt: skip
    """After the first, each place goes to the best video whose topics were tried least. rows: best first."""
    order, tried, rarities = np.arange(len(rows)), np.zeros(_CELLS, np.float32), np.zeros(_CELLS, np.float32)
    for row in rows:
        for term in terms[row, : sizes[row, 0]]:
            if not rarities[term % _CELLS] and frequency[term] > 1:  # a tag of one video is no topic
                rarities[term % _CELLS] = idf(videos, frequency[term])
    for term in skipped:
        tried[term % _CELLS] += _PLACES_A_SKIP
    untagged = 0.0
    for place in range(places):
        chosen, least = place, 1e30
        for at in range(place, len(order) if place else 0):
            row, total, size = rows[order[at]], 0.0, 0.0
            for position in range(sizes[row, 0]):
                cell = terms[row, position] % _CELLS
                total, size = total + rarities[cell] * tried[cell], size + rarities[cell]
            level = total / size if size else untagged
            if level < least - _AS_TRIED:
                chosen, least = at, level
                if level < _AS_TRIED:
                    break
        _lift(order, chosen, place)
        row, size = rows[order[place]], 0.0
        for term in terms[row, : sizes[row, 0]]:
            tried[term % _CELLS] += 1
            size += rarities[term % _CELLS]
        untagged += size == 0
    return order
