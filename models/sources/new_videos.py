"""New videos, which have no plays for the other sources to go by."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np

from ..numerics.arrays import NO_ROWS, best, first_eligible, more_than
from ..numerics.kernels import kernel
from ..schema.videos import Analysis, Video
from .base import Evidence, ListRequest, Source

_DAY_S = 86400
_NEW_FOR_S, _NEW_UNTIL_VIEWERS = 7 * _DAY_S, 10  # by then the counts can speak for it
_HANDFUL = 20  # when no more than these are unplayed, they are tried whatever their age
_SEARCHED, _BEST, _RANDOM = 256, 10, 6  # in one lookup. The other sources search the whole catalogue.
_KEPT_SORTED = 2048  # the newest, which serve all but narrow filters
_MOST_FOLLOWED = 1024  # changed videos; after more, the whole catalogue is read again
_REASON_WEIGHT = 0.001  # any other reason is stronger


def _seed(request: ListRequest) -> int:
    """32 random bits, which stay the same until the viewer plays something or the hour ends."""
    return crc32(request.sequence.facts[-32:], int(request.now // 3600) % 2**32)


class NewVideos(Source):
    """What it works out from the whole catalogue, it then follows row by row as the catalogue changes."""

    name, facts_by_row = "new", ("_published", "_uploaded")

    def setup(self) -> None:
        self._popularity, self._predicted = self.sources["trends"], self.sources["predicted"]
        self._published, self._uploaded = np.zeros(0), np.zeros(0)  # the first is inf where unknown
        self._dates, self._newest = np.zeros(0), NO_ROWS
        # By row: it arrived or was published this week; it is also little seen; it has no viewers.
        self._recent = self._new = self._unplayed = np.zeros(0, bool)
        self._is_tried, self._tried = self._new, NO_ROWS  # those that compete by their content
        self._unsorted: set[int] = set()
        self._unmarked: set[int] = set()
        self._start_over()

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        if video:
            self._uploaded[row] = video.first_uploaded_at or video.updated_at
            self._published[row] = np.inf if video.published_at is None else video.published_at
        for changed in (self._unsorted, self._unmarked):
            if len(changed) < _MOST_FOLLOWED:
                changed.add(row)

    def grow(self, capacity: int) -> None:
        super().grow(capacity)
        self._start_over()

    def forget_rows(self, rows: np.ndarray) -> None:
        self._start_over()

    def candidates(self, request: ListRequest) -> np.ndarray:
        """Those that are predicted to suit the viewer, and a random few in case that is wrong."""
        if request.anchor is not None or not len(rows := self._mark(request.now)):
            return NO_ROWS
        stride = -(-len(rows) // _SEARCHED)
        rows = rows[(seed := _seed(request)) % stride :: stride]
        rows = rows[request.eligible[rows]]
        if len(rows) <= _BEST + _RANDOM:
            return rows
        stride = -(-len(rows) // (_RANDOM if self._predicted.model else _BEST + _RANDOM))
        found = rows[(seed >> 16) % stride :: stride]
        if self._predicted.model:
            found = np.concatenate((found, best(rows, self._predicted.scores(request, rows), _BEST)))
        return found

    def newness(self, request: ListRequest, rows: np.ndarray) -> np.ndarray | None:
        """From 1 for a new video with no viewers, to 0 for one that is not new. None if no video is new."""
        if len(self._mark(request.now)):
            return _newness(self._is_tried, self._popularity.viewers(slice(None)), rows)

    def dates(self, rows: np.ndarray) -> np.ndarray:
        """Those by which `recommend` has just put the rows in order."""
        return self._dates[rows]

    def recommend(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        """The latest first, however many viewers they have."""
        self._sort(request.now)
        rows = first_eligible(self._newest, request.eligible, request.k)
        if len(rows) < request.k:
            rows = self._latest(np.flatnonzero(request.eligible), request.k)
        return rows, 1 / (1 + np.maximum(request.now - self._dates[rows], 0) / _DAY_S)

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        self._mark(request.now)
        newness = _newness(self._recent, self._popularity.viewers(slice(None)), rows)
        yield Evidence("new", newness > 0, weight=_REASON_WEIGHT)

    def _start_over(self) -> None:
        self._sorted_from = self._sorted_until = np.inf  # the times between which the order holds
        self._marked_for: tuple = ()

    def _sort(self, now: float) -> None:
        """A video dated in the future goes by its first upload until then, or it would lead for years."""
        holds = self._sorted_from <= now < self._sorted_until
        if holds and not self._unsorted:
            return
        live, rows = self.store.live, _drained(self._unsorted)
        if holds and len(rows) < _MOST_FOLLOWED and len(self._newest):
            oldest = self._dates[self._newest[-1]]  # older ones than this are not in the order
            self._date(rows, now)
            known = np.union1d(self._newest, rows)
            self._newest = self._latest(known[live[known] & (self._dates[known] > oldest)], _KEPT_SORTED)
            if len(self._newest) > _KEPT_SORTED // 2:
                return
        self._dates, self._sorted_from, self._sorted_until = np.zeros(len(live)), -np.inf, np.inf
        self._date(slice(None), now)
        self._newest = self._latest(np.flatnonzero(live), _KEPT_SORTED)

    def _date(self, rows: np.ndarray | slice, now: float) -> None:
        published = self._published[rows]
        reached = published <= now
        self._dates[rows] = np.where(reached, published, self._uploaded[rows])
        self._sorted_from = published.max(where=reached, initial=self._sorted_from)
        self._sorted_until = published.min(where=~reached, initial=self._sorted_until)

    def _latest(self, rows: np.ndarray, n: int) -> np.ndarray:
        if len(rows) > n:  # ties are kept whole, or their order would depend on `n`
            rows = rows[self._dates[rows] >= np.partition(self._dates[rows], -n)[-n]]
        return rows[self._dates[rows].argsort(kind="stable")[::-1][:n]]

    def _mark(self, now: float) -> np.ndarray:
        """The rows that are tried. Marks last an hour, or for plays in proportion to the catalogue."""
        store, clock = self.store, self.store.watermark
        key = now // 3600, self._popularity.tick // (len(store.live) // 8), clock.start
        if key == self._marked_for and not self._unmarked:
            return self._tried
        rows = _drained(self._unmarked)
        if key != self._marked_for or len(rows) == _MOST_FOLLOWED:
            self._marked_for, rows = key, slice(None)
            self._recent, self._new, self._unplayed = np.zeros((3, len(store.live)), bool)
        published, viewers, live = store.published[rows], self._popularity.viewers(rows), store.live[rows]
        recent = (published > now - _NEW_FOR_S) & (published <= now)
        recent |= store.arrived[rows] > clock.now - _NEW_FOR_S
        if clock.now < clock.start + _NEW_FOR_S:
            recent |= published == 0  # for all that anyone knows, it is as new as the installation
        self._recent[rows], self._unplayed[rows] = recent, live & (viewers == 0)
        self._new[rows] = recent & live & (viewers < _NEW_UNTIL_VIEWERS)
        self._is_tried = self._new if more_than(self._unplayed, _HANDFUL) else self._new | self._unplayed
        self._tried = np.flatnonzero(self._is_tried)
        return self._tried


def _drained(changed: set[int]) -> np.ndarray:
    rows = np.fromiter(changed, np.int64, len(changed))
    changed.clear()
    return rows


@kernel
def _newness(marked: np.ndarray, viewers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """marked, viewers: [row]."""
    newness = np.zeros(len(rows))
    for i, row in enumerate(rows):
        if marked[row]:
            newness[i] = max(1 - viewers[row] / _NEW_UNTIL_VIEWERS, 0)
    return newness
