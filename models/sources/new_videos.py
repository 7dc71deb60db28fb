"""New videos, which have no plays for the other sources to go by."""

from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..numerics.arrays import NO_ROWS, best
from ..schema.videos import Analysis, Video
from .base import Evidence, ListRequest, Source

_DAY_S = 86400
_NEW_FOR_S, _NEW_UNTIL_VIEWERS = 7 * _DAY_S, 10  # by then the counts can speak for it
_HANDFUL = 20  # when no more than these are unplayed, they are tried whatever their age
_SEARCHED, _BEST, _RANDOM = 256, 10, 6  # in one lookup. The other sources search the whole catalogue.
_KEPT_SORTED = 2048  # the newest, which serve all but narrow filters
_REASON_WEIGHT = 0.001  # any other reason is stronger


def _seed(request: ListRequest) -> int:
    """32 random bits, which stay the same until the viewer plays something or the hour ends."""
    return crc32(request.sequence.facts[-32:], int(request.now // 3600) % 2**32)


class _Recent(NamedTuple):
    key: tuple  # what it was worked out for
    is_recent: np.ndarray  # by row: it arrived or was published this week
    is_tried: np.ndarray  # by row: it competes by its content
    tried: np.ndarray  # those rows


class NewVideos(Source):
    name, facts_by_row = "new", ("_published", "_uploaded")

    def setup(self) -> None:
        self._popularity, self._predicted = self.sources["trends"], self.sources["predicted"]
        self._published, self._uploaded = np.zeros(0), np.zeros(0)  # the first is inf where unknown
        self._dates, self._newest = np.zeros(0), NO_ROWS
        self._sorted_for = -1, 0.0, 0.0  # the store's version, and the times between which the order holds
        self._recent = _Recent((), NO_ROWS, NO_ROWS, NO_ROWS)

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        if video:
            self._uploaded[row] = video.first_uploaded_at or video.updated_at
            self._published[row] = np.inf if video.published_at is None else video.published_at

    def candidates(self, request: ListRequest) -> np.ndarray:
        """Those that are predicted to suit the viewer, and a random few in case that is wrong."""
        if request.anchor is not None or not len(rows := self._find_recent(request.now).tried):
            return NO_ROWS
        stride = -(-len(rows) // _SEARCHED)
        rows = rows[(seed := _seed(request)) % stride :: stride]
        rows = rows[request.eligible[rows]]
        if len(rows) <= _BEST + _RANDOM:
            return rows
        stride = -(-len(rows) // (_RANDOM if self._predicted.model else _BEST + _RANDOM))
        found = rows[(seed >> 16) % stride :: stride]
        if self._predicted.model:
            found = np.append(found, best(rows, self._predicted.scores(request, rows), _BEST))
        return found

    def newness(self, request: ListRequest, rows: np.ndarray) -> np.ndarray | None:
        """From 1 for a new video with no viewers, to 0 for one that is not new. None if no video is new."""
        if len((recent := self._find_recent(request.now)).tried):
            return recent.is_tried[rows] * np.maximum(
                1 - self._popularity.viewers(rows) / _NEW_UNTIL_VIEWERS, 0
            )

    def dates(self, rows: np.ndarray) -> np.ndarray:
        """Those by which `recommend` has just put the rows in order."""
        return self._dates[rows]

    def recommend(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        """The latest first, however many viewers they have."""
        version, since, until = self._sorted_for
        if version != self.store.version or not since <= request.now < until:
            self._sort(request.now)
        rows = self._newest[request.eligible[self._newest]][: request.k]
        if len(rows) < request.k:
            rows = self._latest(request.eligible, request.k)
        return rows, 1 / (1 + np.maximum(request.now - self._dates[rows], 0) / _DAY_S)

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        yield Evidence(
            "new",
            self._find_recent(request.now).is_recent[rows] & self._little_seen(rows),
            weight=_REASON_WEIGHT,
        )

    def _little_seen(self, rows: np.ndarray | slice) -> np.ndarray:
        return self._popularity.viewers(rows) < _NEW_UNTIL_VIEWERS

    def _sort(self, now: float) -> None:
        """A video dated in the future goes by its first upload until then, or it would lead for years."""
        reached = self._published <= now
        self._dates = np.where(reached, self._published, self._uploaded)
        self._newest = self._latest(self.store.live, _KEPT_SORTED)
        since = self._published.max(where=reached, initial=-np.inf)
        self._sorted_for = self.store.version, since, self._published.min(where=~reached, initial=np.inf)

    def _latest(self, mask: np.ndarray, n: int) -> np.ndarray:
        rows = np.flatnonzero(mask)
        if len(rows) > n:  # ties are kept whole, or their order would depend on `n`
            rows = rows[self._dates[rows] >= np.partition(self._dates[rows], -n)[-n]]
        return rows[self._dates[rows].argsort(kind="stable")[::-1][:n]]

    def _find_recent(self, now: float) -> _Recent:
        """It reads the whole catalogue, so it is kept for an hour, or for plays in proportion to that."""
        store, clock = self.store, self.store.watermark
        key = store.version, now // 3600, self._popularity.tick // (len(store.live) // 8), clock.start
        if key != self._recent.key:
            recent = (store.published > now - _NEW_FOR_S) & (store.published <= now)
            recent |= store.arrived > clock.now - _NEW_FOR_S
            if clock.now < clock.start + _NEW_FOR_S:
                recent |= store.published == 0  # for all that anyone knows, it is as new as the installation
            tried = recent & store.live & self._little_seen(slice(None))
            unplayed = store.live & (self._popularity.viewers(slice(None)) == 0)
            tried |= unplayed & (unplayed.sum() <= _HANDFUL)
            self._recent = _Recent(key, recent, tried, np.flatnonzero(tried))
        return self._recent
