"""A viewer's whole history, newest first, in pages."""

import re
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ..index.filter_index import CatalogIndex
from ..schema.older import RATINGS, SHARES, WAS_FINISHED, keys_and_states, opinion_of, short_key
from ..viewers.plays import Play
from ..viewers.viewer import Viewer
from ..viewers.viewing import BEGUN
from .query import BadQuery


class HistoryEntry(Struct):
    """Beyond the latest 100 videos, times are kept only of resume points and of places in shows."""

    video_id: str
    watched: Annotated[float | None, Meta(description="The share. Null where only the time is known.")]
    rating: float
    finished: bool
    liked: bool
    disliked: bool
    position_s: Annotated[float, Meta(description="Where to resume, or 0.")] = 0.0
    watched_s: float | None = None
    timestamp: float | None = None
    title: str | None = None
    series_title: str | None = None


class HistoryPage(Struct):
    items: list[HistoryEntry]
    cursor: str | None
    total: int


def history_page(
    index: CatalogIndex, viewer: Viewer, mask: np.ndarray | None = None, k: int = 50,
    cursor: str | None = None, video_id: str | None = None,
) -> HistoryPage:  # fmt: skip
    """Only the videos of `mask`, if there is one. An older video has an id while it is in the catalogue."""
    store, latest = index.store, viewer.plays[::-1]
    older_keys, older_states = (column[::-1] for column in keys_and_states(viewer.older))
    keys = np.concatenate([np.array([short_key(play.video_id) for play in latest], np.int64), older_keys])
    rows = store.rows_of_short_keys(keys)
    shown = store.live[rows] if mask is None else mask[rows]  # the last row, -1, is never a video's
    if mask is None:
        shown[: len(latest)] = True
    shown[len(latest) :] &= ~np.isin(older_keys, keys[: len(latest)])
    if video_id is not None:
        shown &= keys == short_key(video_id)
    places = np.flatnonzero(shown)
    start = _start(keys[places], cursor) if cursor else 0
    entries, language = [], viewer.language
    for place in places[start : start + k].tolist():
        video = store.videos[rows[place]] if rows[place] >= 0 else None
        if place < len(latest):
            entry = _of_play(latest[place], latest[place].rating)
        else:
            assert video
            state, play = int(older_states[place - len(latest)]), viewer.play_of(video.video_id)
            rating, opinion = round(float(RATINGS[state]), 3), opinion_of(state)
            watched = round(float(SHARES[state]), 3) if video.duration_s else None
            marks = bool(state & WAS_FINISHED), opinion > 0, opinion < 0
            entry = _of_play(play, rating) if play else HistoryEntry(video.video_id, watched, rating, *marks)
        if video:
            entry.title = video.title_in(language)
            entry.series_title = video.show and video.show.title_in(language)
        entries.append(entry)
    end = start + len(entries)
    return HistoryPage(entries, f"{end}.{keys[places[end]]}" if end < len(places) else None, len(places))


def _start(keys: np.ndarray, cursor: str) -> int:
    """A cursor names the next entry, which new plays push down. Its place serves if that entry has gone."""
    if not (found := re.fullmatch(r"(\d{1,9})\.(\d{1,18})", cursor, re.ASCII)):
        raise BadQuery("`cursor` is not one that a history gave: pass it on unchanged")
    place, at = int(found[1]), np.flatnonzero(keys == int(found[2]))
    # One that has been played again has moved to the top, and pushed the rest down.
    return place if not len(at) else int(at[0]) if at[0] else place + 1


def _of_play(play: Play, rating: float) -> HistoryEntry:
    viewing, only_stated = play.viewing, play.watched and not play.watched_s
    return HistoryEntry(
        play.video_id,
        None if play.timed and not only_stated else play.watched,
        rating,
        play.finished,
        play.opinion > 0,
        play.opinion < 0,
        viewing.position_s if viewing.stage == BEGUN else 0.0,
        play.watched_s,
        play.latest,
    )
