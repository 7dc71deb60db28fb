"""The one type that the stages of a list pass on."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ..numerics.arrays import places_of
from ..numerics.kernels import kernel
from ..sources.base import FeatureTable


class Reason(Struct, frozen=True, gc=False):
    kind: str  # `lists/wording.py` has the kinds
    video_id: str | None = None
    tags: tuple[str, ...] = ()
    language: str | None = None
    text: str | None = None


class CandidateSet(Struct, eq=False):
    rows: np.ndarray  # distinct
    sources: np.ndarray  # for each, the `Engine.bits` of the sources that proposed it, or 0
    scores: np.ndarray
    features: FeatureTable | None = None  # until the order changes
    reasons: Sequence[Reason | None] = ()  # None, or none at all, where the last stage has yet to find one

    @classmethod
    def of(
        cls, rows: Sequence[int] | np.ndarray, scores: np.ndarray | None = None, bit: int = 0
    ) -> "CandidateSet":
        scores = np.zeros(len(rows)) if scores is None else scores
        sources = np.zeros(len(rows), np.int64)
        if bit:
            sources.fill(bit)
        return cls(np.asarray(rows, np.int64), sources, scores)

    @classmethod
    def merged(
        cls, proposals: list[np.ndarray], bits: np.ndarray, eligible: np.ndarray, places: np.ndarray
    ) -> "CandidateSet":
        """The eligible rows of `proposals`, which has an array for each of the sources' `bits`."""
        sizes = np.array([*map(len, proposals)])
        rows, sources = _merge(np.concatenate(proposals, dtype=np.int64), sizes, bits, eligible, places)
        return cls(rows, sources, np.zeros(len(rows)))

    @property
    def table(self) -> FeatureTable:
        assert self.features is not None, "this step needs features, so it comes before `best_first`"
        return self.features

    def take(self, order: np.ndarray | slice) -> "CandidateSet":
        return CandidateSet(self.rows[order], self.sources[order], self.scores[order])

    def join(self, other: "CandidateSet") -> "CandidateSet":
        """These, and then the other's rows that are not among them."""
        other = other.take(places_of(other.rows, self.rows) < 0)
        pairs = (self.rows, other.rows), (self.sources, other.sources), (self.scores, other.scores)
        return CandidateSet(*map(np.concatenate, pairs))  # pyright: ignore[reportArgumentType]

    def reordered(self, order: np.ndarray) -> "CandidateSet":
        """Scores stay with the places and not with the videos, so that they still fall down the list."""
        return CandidateSet(self.rows[order], self.sources[order], self.scores[: len(order)])


@kernel
def _merge(
    rows: np.ndarray, sizes: np.ndarray, sources: np.ndarray, eligible: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """rows: [proposal]. sizes, sources: [source]. eligible, places: [row]. Returns rows and their bits."""
    kept, bits = np.empty(len(rows), np.int64), np.zeros(len(rows), np.int64)
    n = start = 0
    for source, size in enumerate(sizes):
        for row in rows[start : start + size]:
            if 0 <= row < len(eligible) and eligible[row]:  # a user's source may name any number
                if places[row] < 0:
                    places[row], kept[n], n = n, row, n + 1
                bits[places[row]] |= sources[source]
        start += size
    for row in kept[:n]:
        places[row] = -1
    return kept[:n], bits[:n]
