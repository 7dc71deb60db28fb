"""Which of some videos pass a filter, and may be shown at a time and in a territory."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ..schema.fields import tag_spelling
from ..schema.videos import ASSET_TYPES, CLIP, LIVE, ORDINARY, SERIES, TRAILER, Video
from .filters import Clause, Clauses, attribute_value
from .postings import Entry, Postings
from .shows import on_air, promoted_id

_DAY_S = 86400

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

    def with_rows(self, rows: np.ndarray, theirs: "Selection") -> "Selection":
        """A copy, in which these rows are as `theirs` has them, one after another."""
        mask = self.mask.copy()
        mask[rows] = theirs.mask
        return Selection(mask, theirs._now, max(self.since, theirs.since), min(self.until, theirs.until))


class FilterTable:
    """The whole catalogue, or a few of its videos. `postings` has the `entries_of` each live row."""

    def __init__(self, postings: Postings, live: np.ndarray) -> None:
        self._postings, self._live = postings, live

    def holders(self, field: str, value: str) -> np.ndarray:
        if field == "topics":
            return np.concatenate([self._postings.rows(name, value) for name in ("tags", "visual_tags")])
        if field == "asset_type" and value == ORDINARY:
            return np.flatnonzero(~self._marked(self._postings.rows(field, each) for each in ASSET_TYPES))
        if field == "asset_type" and value == SERIES:  # a series record has no row, so its episodes stand in
            extras = self._marked(self._postings.rows(field, each) for each in (CLIP, TRAILER))
            rows = self._postings.rows("series_id", None)
            return rows[~extras[rows]]
        return self._postings.rows(field, value)

    def available(self, territory: str | None, now: float) -> Selection:
        selection = Selection(self._live.copy(), now)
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

    def filtered(self, clauses: Clauses, available: Selection, now: float) -> Selection:
        selection = Selection(available.mask.copy(), now, available.since, available.until)
        for clause in clauses:
            selection.mask &= self._passing(clause, selection)
        return selection

    def _passing(self, clause: Clause, selection: Selection) -> np.ndarray:
        field, test, values, bound = clause
        if field == "live":
            return self.in_state(values, selection)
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
            passing = np.ones(len(self._live), bool)
        else:
            passing = self._marked([self._postings.rows(field, None)])
        if test == "none":
            return passing & ~self._holding_any(field, values)
        for value in set(values):
            passing &= self._holding_any(field, (value,))
            if not passing.any():
                break
        return passing

    def in_state(self, states: tuple[str | float, ...], selection: Selection) -> np.ndarray:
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
        mask = np.zeros(len(self._live), bool)
        for rows in groups:
            mask[rows] = True
        return mask


def entries_of(video: Video, automatic_tags: tuple[str, ...]) -> set[Entry]:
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
