"""The videos most like each video. They are the same for every viewer, so they are found once and kept."""

from collections import OrderedDict

import numpy as np
from msgspec import Struct

from ..index.store import ItemStore
from ..numerics.kernels import kernel
from ..sources.base import ListRequest
from ..sources.popularity import Popularity
from .candidates import CandidateSet

KEPT_SIMILAR = 48  # for each video. Further down, a search with the call's own filter finds better ones.
_MOST_VIDEOS = 16_384  # about 17 MB
# They are found anew when the catalogue, all plays, or the video's own viewers have changed by these shares,
# and five minutes after any change to the catalogue.
_CATALOGUE_SHARE, _PLAYS_SHARE, _VIEWERS_SHARE, _LONGEST_S = 0.002, 0.02, 0.1, 300
_NEIGHBOUR = np.dtype([("key", "i8"), ("row", "i4"), ("score", "f4")])


class _Kept(Struct, gc=False):
    neighbours: bytes
    version: int
    plays: float
    viewers: float
    time: float


class SimilarCache:
    def __init__(self, store: ItemStore, popularity: Popularity) -> None:
        self._store, self._popularity = store, popularity
        self._kept: OrderedDict[int, _Kept] = OrderedDict()
        self._least_version, self._least_plays = 0, 0.0
        store.on_change.append(self._forget)

    def has(self, request: ListRequest, anchor: int) -> bool:
        if (kept := self._kept.get(anchor)) is None:
            return False
        changes = self._store.version - kept.version
        plays, viewers = self._counts(anchor)
        return (
            kept.version >= self._least_version
            and kept.plays >= self._least_plays
            and changes <= _CATALOGUE_SHARE * len(self._store.rows)
            and not (changes and abs(request.now - kept.time) > _LONGEST_S)
            and plays <= kept.plays * (1 + _PLAYS_SHARE)
            and viewers <= kept.viewers * (1 + _VIEWERS_SHARE)
        )

    def put(self, request: ListRequest, anchor: int, found: CandidateSet) -> None:
        neighbours = np.empty(len(found.rows), _NEIGHBOUR)
        neighbours["key"], neighbours["row"] = self._store.keys[found.rows], found.rows
        neighbours["score"] = found.scores
        self._kept[anchor] = _Kept(
            neighbours.tobytes(), self._store.version, *self._counts(anchor), request.now
        )
        if len(self._kept) > _MOST_VIDEOS:
            self._kept.popitem(last=False)

    def get(self, request: ListRequest, anchor: int) -> CandidateSet:
        """Those that are eligible."""
        self._kept.move_to_end(anchor)
        neighbours = np.frombuffer(self._kept[anchor].neighbours, _NEIGHBOUR)
        return CandidateSet.of(*_eligible(neighbours, self._store.keys, request.eligible))

    def expire_stale(self) -> None:
        """From now on, use nothing that was found before the latest upload or play."""
        self._least_version, self._least_plays = self._store.version, self._popularity.all_viewers

    def clear(self) -> None:
        self._kept.clear()
        self._least_plays = 0.0

    def _counts(self, anchor: int) -> tuple[float, float]:
        return self._popularity.all_viewers, self._popularity.viewers_of(anchor)

    def _forget(self, row: int, *_: object) -> None:
        self._kept.pop(row, None)


@kernel
def _eligible(
    neighbours: np.ndarray, keys: np.ndarray, eligible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """keys, eligible: [row]. Returns rows and scores. A row may have gone to another video meanwhile."""
    rows, scores, n = np.empty(len(neighbours), np.int64), np.empty(len(neighbours), np.float32), 0
    for each in neighbours:
        rows[n], scores[n] = each.row, each.score
        n += eligible[each.row] & (keys[each.row] == each.key)
    return rows[:n], scores[:n]
