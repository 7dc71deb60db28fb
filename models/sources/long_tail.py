"""Candidates for exploration, from a random sample of the whole catalogue.

The other sources go mostly by plays. Without this one, a video that had a poor start would never be proposed
again, and lists would cover less and less of the catalogue.
"""

from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_intdigest

from ..numerics.arrays import NO_ROWS, best
from .base import ListRequest, Source

SHARE_OF_LISTS = 0.1  # that explore. Each tenth costs about 0.3% of NDCG@10 in a replay, where none can gain.
PLACES = range(7, 10)  # from the eighth place to the tenth, each as often
_SAMPLED, _PROPOSED = 256, 24  # so about a tenth of the sample is kept: what best suits the viewer


class Lot(NamedTuple):
    """The random choices of a list that explores."""

    place: int
    sample: int  # picks the sample of the catalogue
    draw: float  # from 0 to 1: picks the video


def lot_of(request: ListRequest) -> Lot | None:
    """None unless this list explores. It is made of the latest plays, so a reload gives the same list."""
    sequence = request.sequence
    if not (request.explore and sequence.videos):
        return None
    bits = xxh3_128_intdigest(sequence.facts[-32:] + "".join(sequence.videos[-2:]).encode())
    at = int((bits >> 96) / 2**32 / SHARE_OF_LISTS * len(PLACES))
    return Lot(PLACES[at], (bits >> 32) % 2**32, bits % 2**32 / 2**32) if at < len(PLACES) else None


class LongTail(Source):
    name = "tail"

    @property
    def stride(self) -> int:
        """The sample holds one video in so many."""
        return max(len(self.store.videos) // _SAMPLED, 1)

    def candidates(self, request: ListRequest) -> np.ndarray:
        if not (lot := lot_of(request)):
            return NO_ROWS
        rows = np.arange(lot.sample % self.stride, len(self.store.videos), self.stride)
        rows = rows[request.eligible[rows]]
        return best(rows, self.sources["tags"].fit(request, rows), _PROPOSED)
