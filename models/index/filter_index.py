"""The catalogue as filters, availability windows and series see it. It follows the store row by row."""

import heapq
from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from ..numerics.arrays import NO_ROWS
from ..schema.older import SHORT_KEY_SHIFT
from ..schema.videos import LIVE, Video
from .filter_table import FilterTable, Selection, entries_of, spelled_tag
from .filters import Clauses
from .postings import Entry, Postings
from .shows import Show
from .store import ItemStore
from .tfidf import idf

_KEPT_SELECTIONS = 128
# A selection follows changes while they are fewer than these, and than one for so many rows. Past that it is
# quicker to work it out anew.
_MOST_FOLLOWED, _ROWS_A_CHANGE = 256, 2000
_COUNTED_TAGS = 500  # the catalogue's commonest, among which those of a filter are sought
_RECOUNTED_AFTER = 0.01  # the share of the catalogue that has changed since they were counted
_NO_SHOW = Show("", {})


class _ChangedRows(NamedTuple):
    """The rows that changed between two counts of `CatalogIndex._changes`, as a catalogue of their own."""

    span: tuple[int, int]
    rows: np.ndarray
    table: FilterTable


class CatalogIndex:
    """Its postings are exact, as a filter must be. Those of the TF-IDF index are hashed and cut short."""

    def __init__(self, store: ItemStore) -> None:
        self.store = store
        self.videos = cast(list[Video], store.videos)  # for the rows of a selection, which are all live
        self._postings = Postings()
        # What the postings have of each row: its video, and any automatic tags.
        self._indexed: list[Video | None] = []
        self._automatic: dict[int, tuple[str, ...]] = {}
        self._changes = 0
        self._changed = deque[int](maxlen=_MOST_FOLLOWED)  # the rows of the latest
        self._last_followed: _ChangedRows | None = None
        self._selections: dict[
            tuple[Clauses, str | None], tuple[Selection, int]
        ] = {}  # as of so many changes
        self._copied = self._copy = NO_ROWS
        self._shows: dict[str, Show] = {}
        self._commonest: list[str] = []
        self._recount_at = 0
        self._grow(len(store.live))
        for row in store.rows.values():
            self._update(row, store.videos[row])
        store.on_grow.append(self._grow)
        store.on_change.append(self._update)

    def select(self, clauses: Clauses, territory: str | None, now: float) -> Selection:
        """A selection never changes: after a change to the catalogue, there is a new one."""
        key = clauses, territory
        selection, changes = self._selections.pop(key, (None, 0))
        behind = self._changes - changes
        if not selection or not selection.since <= now < selection.until or behind > self._most_followed:
            if clauses:
                selection = self._table.filtered(clauses, self.select((), territory, now), now)
            else:
                selection = self._table.available(territory, now)
            if len(self._selections) >= _KEPT_SELECTIONS:
                del self._selections[next(iter(self._selections))]
        elif behind:
            _, rows, table = self._changes_since(changes)
            theirs = table.filtered(clauses, table.available(territory, now), now)
            selection = selection.with_rows(rows, theirs)
        self._selections[key] = selection, self._changes  # last, as the most recently used
        return selection

    def scratch_copy(self, mask: np.ndarray) -> np.ndarray:
        """A copy to change and then put back as it was. Copying for each lookup would read the whole mask."""
        if mask is not self._copied:
            self._copied, self._copy = mask, mask.copy()
        return self._copy

    def idf(self, tag: str) -> float:
        tag, size = spelled_tag(tag), self._postings.size
        return idf(len(self.store.rows), size("tags", tag) + size("visual_tags", tag))

    def holders(self, field: str, value: str) -> np.ndarray:
        """The rows with this value. Hold it no longer than the lookup."""
        return self._table.holders(field, value)

    def has(self, field: str, value: str | None = None) -> bool:
        """Whether any video has this value or, with None, this field."""
        return self._postings.has(field, value)

    def on_air(self, now: float) -> np.ndarray:
        """The rows of the live events that are on."""
        if not self.has("asset_type", LIVE):
            return NO_ROWS
        return np.flatnonzero(self._table.in_state(("live",), Selection(NO_ROWS, now)))

    def show(self, series_id: str) -> Show:
        """The videos of a series. For any other id, an empty show."""
        if (show := self._shows.get(series_id)) is None:
            if not self.has("series_id", series_id):
                return _NO_SHOW
            rows = self.holders("series_id", series_id).tolist()
            show = self._shows[series_id] = Show(series_id, {row: self.videos[row] for row in rows})
        return show

    def passes(self, id_: str, mask: np.ndarray) -> bool | None:
        """Whether the mask has this video, or any video of this show. None for an unknown id."""
        if (row := self.store.rows.get(id_)) is not None:
            return bool(mask[row])
        rows = self.holders("series_id", id_)
        return bool(mask[rows].any()) if len(rows) else None

    def common_tags(self, mask: np.ndarray, k: int) -> list[tuple[str, int]]:
        """The tags that most of the mask's videos have, given or automatic, and how many have each."""
        if self._changes >= self._recount_at:
            self._recount_at = self._changes + 1 + int(_RECOUNTED_AFTER * len(self.store.rows))
            sizes = self._postings.sizes("tags") + self._postings.sizes("visual_tags")
            self._commonest = heapq.nlargest(_COUNTED_TAGS, sizes, key=lambda tag: (sizes[tag], tag))
        counted = []
        for tag in self._commonest:
            rows = self.holders("topics", tag)
            if len(rows := rows[mask[rows]]):
                given = next(each for each in self.store.tags[rows[0]] if spelled_tag(each) == tag)
                counted.append((given, len(rows)))
        return sorted(counted, key=lambda pair: (-pair[1], pair[0]))[:k]

    def rows_of(self, video_ids: Iterable[str]) -> list[int]:
        return [row for row in map(self.store.rows.get, video_ids) if row is not None]

    def rows_of_keys(self, keys: np.ndarray) -> list[int]:
        rows = self.store.rows_of_short_keys(keys >> SHORT_KEY_SHIFT)
        return rows[self.store.live[rows] & (self.store.keys[rows] == keys)].tolist()

    def _grow(self, capacity: int) -> None:
        self._indexed += [None] * (capacity - len(self._indexed))
        self._table = FilterTable(self._postings, self.store.live)
        self._most_followed = min(_MOST_FOLLOWED, 1 + capacity // _ROWS_A_CHANGE)
        self._selections.clear()

    def _update(self, row: int, video: Video | None, _: object = None) -> None:
        self._changes += 1
        self._changed.append(row)
        before, old = self._entries(row), self._indexed[row]
        self._indexed[row] = video
        self._automatic.pop(row, None)
        if video and (automatic := [tag for tag in self.store.tags[row] if tag not in video.tags]):
            self._automatic[row] = tuple(automatic)
        for each in (old, video):
            if each and each.series_id:
                self._shows.pop(each.series_id, None)
        after = self._entries(row)
        self._postings.remove(row, before - after)
        self._postings.add(row, after - before)

    def _entries(self, row: int) -> set[Entry]:
        video = self._indexed[row]
        return entries_of(video, self._automatic.get(row, ())) if video else set()

    def _changes_since(self, changes: int) -> _ChangedRows:
        """The selections of one lookup are mostly behind by the same changes, so the last answer is kept."""
        span = changes, self._changes
        if not self._last_followed or self._last_followed.span != span:
            rows, postings = [*set(islice(reversed(self._changed), self._changes - changes))], Postings()
            for at, row in enumerate(rows):
                postings.add(at, self._entries(row))
            self._last_followed = _ChangedRows(
                span, np.array(rows), FilterTable(postings, self.store.live[rows])
            )
        return self._last_followed
