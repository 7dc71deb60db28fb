"""The catalogue as filters, availability windows and series see it. It follows the store row by row."""

import heapq
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import numpy as np

from ..numerics.arrays import NO_ROWS
from ..schema.fields import tag_spelling
from ..schema.videos import ASSET_TYPES, CLIP, LIVE, ORDINARY, SERIES, TRAILER, Video
from .filters import Clause, Clauses, attribute_value
from .postings import Entry, Postings
from .shows import Show, on_air, promoted_id
from .store import ItemStore
from .tfidf import idf

_KEPT_SELECTIONS = 128
_DAY_S = 86400
_COUNTED_TAGS = 500  # the catalogue's commonest, among which those of a filter are sought
_NO_SHOW = Show("", {})

spelled_tag = lru_cache(maxsize=65536)(tag_spelling)
_spelled_attribute = lru_cache(maxsize=4096, typed=True)(attribute_value)


class Selection:
    """The rows that pass a filter and may be shown, at any time from `since` to just before `until`."""

    def __init__(
        self, mask: np.ndarray, now: float, since: float = -math.inf, until: float = math.inf
    ) -> None:
        self.mask = mask
        self.since, self.until = since, until
        self._now = now

    def reached(self, times: np.ndarray) -> np.ndarray:
        """Which of these times have come. The selection lasts only until the next one does."""
        past = times <= self._now
        self.since = max(self.since, float(times[past].max(initial=-math.inf)))
        self.until = min(self.until, float(times[~past].min(initial=math.inf)))
        return past


class CatalogIndex:
    """Its postings are exact, as a filter must be. Those of the TF-IDF index are hashed and cut short."""

    def __init__(self, store: ItemStore) -> None:
        self.store = store
        self.videos = cast(list[Video], store.videos)  # for the rows of a selection, which are all live
        self._rows_by_key: dict[int, int] = {}
        self._postings = Postings()
        self._indexed: dict[int, tuple[Video, tuple[str, ...]]] = {}  # with its automatic tags
        self._selections: dict[tuple[Clauses, str | None], Selection] = {}
        self._shows: dict[str, Show] = {}
        self._commonest: list[str] | None = None
        for row in store.rows.values():
            self._update(row, store.videos[row])
        store.on_change.append(self._update)

    @property
    def _size(self) -> int:
        return len(self.store.live)

    def select(self, clauses: Clauses, territory: str | None, now: float) -> Selection:
        key = clauses, territory
        selection = self._selections.pop(key, None)
        if not selection or not selection.since <= now < selection.until or len(selection.mask) != self._size:
            selection = (
                self._filtered(clauses, territory, now) if clauses else self._available(territory, now)
            )
            if len(self._selections) >= _KEPT_SELECTIONS:
                del self._selections[next(iter(self._selections))]
        self._selections[key] = selection  # last, as the most recently used
        return selection

    def idf(self, tag: str) -> float:
        return idf(len(self.store.rows), len(self.holders("topics", spelled_tag(tag))))

    def holders(self, field: str, value: str) -> np.ndarray:
        """The rows with this value. Hold it no longer than the lookup."""
        if field == "topics":
            return np.concatenate([self._postings.rows(name, value) for name in ("tags", "visual_tags")])
        if field == "asset_type" and value == ORDINARY:
            return np.flatnonzero(~self._marked(self._postings.rows(field, each) for each in ASSET_TYPES))
        if field == "asset_type" and value == SERIES:  # a series record has no row, so its episodes stand in
            extras = self._marked(self._postings.rows(field, each) for each in (CLIP, TRAILER))
            rows = self._postings.rows("series_id", None)
            return rows[~extras[rows]]
        return self._postings.rows(field, value)

    def has(self, field: str, value: str | None = None) -> bool:
        """Whether any video has this value or, with None, this field."""
        return self._postings.has(field, value)

    def on_air(self, now: float) -> np.ndarray:
        """The rows of the live events that are on."""
        if not self.has("asset_type", LIVE):
            return NO_ROWS
        return np.flatnonzero(self._in_state(("live",), Selection(NO_ROWS, now)))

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
        if self._commonest is None:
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
        return [row for row in map(self._rows_by_key.get, keys.tolist()) if row is not None]

    def _update(self, row: int, video: Video | None, _: object = None) -> None:
        self._selections.clear()
        self._commonest = None
        before, after, key = set[Entry](), set[Entry](), int(self.store.keys[row])
        if old := self._indexed.pop(row, None):
            before = _entries(*old)
            del self._rows_by_key[key]
            self._shows.pop(old[0].series_id or "", None)
        if video is not None:
            self._indexed[row] = video, tuple(tag for tag in self.store.tags[row] if tag not in video.tags)
            after, self._rows_by_key[key] = _entries(*self._indexed[row]), row
            self._shows.pop(video.series_id or "", None)
        self._postings.remove(row, before - after)
        self._postings.add(row, after - before)

    def _available(self, territory: str | None, now: float) -> Selection:
        selection = Selection(self.store.live.copy(), now)
        mask = selection.mask
        mask[self._postings.rows("hidden", None)] = False
        # A video that lists territories is licensed nowhere else, nor where the territory is unknown.
        elsewhere = self._marked([self._postings.rows("territories", None)])
        if territory:
            elsewhere[self._postings.rows("territories", territory)] = False
        mask &= ~elsewhere
        for place in ("", territory) if territory else ("",):
            rows, times = self._postings.numbers(f"available_from.{place}")
            mask[rows[~selection.reached(times)]] = False
            rows, times = self._postings.numbers(f"available_until.{place}")
            mask[rows[selection.reached(times)]] = False
        for moment in ("starts_at", "ends_at"):  # a cached list must not say that an event is yet to come
            selection.reached(self._postings.numbers(moment)[1])
        return selection

    def _filtered(self, clauses: Clauses, territory: str | None, now: float) -> Selection:
        available = self.select((), territory, now)
        selection = Selection(available.mask.copy(), now, available.since, available.until)
        for clause in clauses:
            selection.mask &= self._passing(clause, selection)
        return selection

    def _passing(self, clause: Clause, selection: Selection) -> np.ndarray:
        field, test, values, bound = clause
        if field == "live":
            return self._in_state(values, selection)
        if field == "spoken":  # a profile's language, which a video without words passes
            return ~self._marked([self._postings.rows("language", None)]) | self._holding_any(
                "language", values
            )
        if test == "any":
            return self._holding_any(field, values)
        if field == "age_days":
            rows, published = self._postings.numbers("published_at")
            older = selection.reached(published + bound * _DAY_S)
            return self._marked([rows[older if test == "min" else ~older]])
        if test in ("min", "max"):
            rows, numbers = self._postings.numbers(field)
            return self._marked([rows[numbers >= bound if test == "min" else numbers <= bound]])
        # No tags or type means none of them, but any other field that is missing is unknown, and fails.
        if field in ("tags", "topics", "asset_type"):
            passing = np.ones(self._size, bool)
        else:
            passing = self._marked([self._postings.rows(field, None)])
        if test == "none":
            return passing & ~self._holding_any(field, values)
        for value in set(values):
            passing &= self._holding_any(field, (value,))
            if not passing.any():
                break
        return passing

    def _in_state(self, states: tuple[str | float, ...], selection: Selection) -> np.ndarray:
        started, ended = (
            self._marked([rows[selection.reached(times)]])
            for rows, times in map(self._postings.numbers, ("starts_at", "ends_at"))
        )
        events = self._marked([self._postings.rows("asset_type", LIVE)])
        by_state = {"upcoming": events & ~started, "live": started & ~ended, "replay": ended}
        return self._marked(mask for state, mask in by_state.items() if state in states)

    def _holding_any(self, field: str, values: tuple[str | float, ...]) -> np.ndarray:
        groups = [self.holders(field, value) for value in set(values) if isinstance(value, str)]
        if wanted := [value for value in values if not isinstance(value, str)]:
            rows, numbers = self._postings.numbers(field)
            groups.append(rows[np.isin(numbers, wanted)])
        return self._marked(groups)

    def _marked(self, groups: Iterable[np.ndarray]) -> np.ndarray:
        mask = np.zeros(self._size, bool)
        for rows in groups:
            mask[rows] = True
        return mask


def _entries(video: Video, automatic_tags: tuple[str, ...]) -> set[Entry]:
    entries: set[Entry] = {("tags", spelled_tag(tag)) for tag in video.tags}
    entries.update(("visual_tags", spelled_tag(tag)) for tag in automatic_tags)
    if video.hidden:
        entries.add(("hidden", None))
    for field in ("language", "series_id", "owner_id", "asset_type"):
        if (text := getattr(video, field)) is not None:
            entries.update(((field, text), (field, None)))
    for language in video.languages:
        entries.update((("language", language), ("language", None)))
    if promoted := promoted_id(video):
        entries.update((("promoted_id", promoted), ("promoted_id", None)))
    numbers = [
        ("duration_s", video.duration_s),
        ("published_at", video.published_at),
        ("available_from.", video.available_from),
        ("available_until.", video.available_until),
    ]
    if video.asset_type == LIVE:
        numbers += zip(("starts_at", "ends_at"), on_air(video), strict=True)
    for place, (opens, closes) in (video.territories or {}).items():
        entries.update((("territories", place), ("territories", None)))
        if place:
            numbers += (f"available_from.{place}", opens), (f"available_until.{place}", closes)
    entries.update((field, float(number)) for field, number in numbers if number is not None)
    for name, held in (video.attributes or {}).items():
        field = f"attributes.{name}"
        entries.add((field, None))
        values = held if isinstance(held, list | tuple) else (held,)
        entries.update((field, _spelled_attribute(value)) for value in values)
    return entries
