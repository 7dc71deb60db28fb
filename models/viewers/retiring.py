"""Moves a play out of a viewer's latest ones into their long memory, and brings it back when it goes on."""

from zlib import crc32

from ..catalog import NO_FACTS, VideoFacts
from ..schema.older import (
    IS_CLIP,
    WAS_FINISHED,
    WAS_PLAYED,
    opinion_flags,
    opinion_of,
    pack_state,
    share_of,
    share_rating_of,
    short_key,
)
from ..schema.ratings import CLIP_S, NEUTRAL, begun_share
from ..schema.videos import CLIP, TRAILER
from .context import ReducerContext
from .plays import Play
from .viewer import Viewer
from .viewer_fields import MAX_PLAYS
from .viewing import BEGUN, OPENED

_LEAST_RESUMED_S = 60  # nobody comes back after a hundred videos for the rest of a shorter one
# `older` and the bookmarks share this room, which keeps a viewer with 5,000 plays under 64 KB.
_SHARED_BYTES, _LEAST_BOOKMARK_BYTES = 46_000, 6_000
_MAX_OPINION_TIMES = 64
_LONG_AGO_MS = 1
_SHARE_STEP = 0.02  # how finely `older` keeps a share


def retire_surplus(context: ReducerContext, viewer: Viewer, late: Play | None = None) -> None:
    """`late` is a play whose reports are still coming in, although it is no longer among the latest."""
    while len(viewer.plays) > MAX_PLAYS:
        play = viewer.take_oldest(late)
        viewer.older.append_state(play.video_id, _state(context, play))
        if play.opinion:
            times = viewer.opinion_times
            times[short_key(play.video_id)] = play.opinion_at
            if len(times) > _MAX_OPINION_TIMES:
                del times[min(times, key=times.__getitem__)]
        _bookmark(viewer, play, _facts(context, play.video_id), play is late)
        viewer.retired_until, viewer.past_changed = max(viewer.retired_until, play.latest), True


def recall(viewer: Viewer, video_id: str, state: int) -> Play:
    """Take a video out of the long memory, where it has this state. The caller rates and places it."""
    viewer.older.discard(video_id)
    viewer.past_changed = True
    if bookmarked := viewer.kept.take(video_id):
        return bookmarked.opened()
    play = Play(video_id, viewer.retired_until)
    add_state(viewer, play, state)
    play.told_percent = play.percent
    return play


def add_state(viewer: Viewer, play: Play, state: int) -> None:
    """Add what an entry of `older` says to an open play of the same video."""
    said_at = viewer.opinion_times.pop(short_key(play.video_id), 0)
    if opinion_of(state) and (not play.opinion or said_at > play.opinion_at):
        play.opinion, play.opinion_at = opinion_of(state), said_at
    if not state & WAS_PLAYED:
        return
    share = share_of(state) or (share_rating_of(state) >= NEUTRAL) * begun_share(play.duration_s)
    if share > play.watched:
        play.sum_up(_LONG_AGO_MS, share)
    if state & WAS_FINISHED and not play.finished:
        play.note_finish(_LONG_AGO_MS)
    play.recalled = True
    if play.earliest is None:
        play.earliest = int(play.latest)


def says_more(watched: float | None, opinion: int, known_watched: float, known_opinion: int) -> bool:
    """Whether an old event adds to a play whose reports are gone, so that a repeat cannot be told by them."""
    return opinion not in (0, known_opinion) or min(watched or 0, 1) > known_watched + _SHARE_STEP


def _state(context: ReducerContext, play: Play) -> int:
    rating = play.opened().rating_of(play.watched, 0, context.scale) if play.opinion else play.rating
    flags = opinion_flags(play.opinion) | WAS_FINISHED * play.finished
    flags |= WAS_PLAYED * (not play.opinion or play.earliest is not None)
    flags |= IS_CLIP * (not play.timed and (play.duration_s or 0) < CLIP_S)
    return pack_state(flags, rating, play.watched)


def _facts(context: ReducerContext, video_id: str) -> VideoFacts:
    if (facts := context.facts[video_id]) is not NO_FACTS:
        return facts
    deleted = context.catalog.deleted_episodes.get(video_id)
    return NO_FACTS._replace(series_id=deleted.series_id) if deleted else NO_FACTS


def _bookmark(viewer: Viewer, play: Play, facts: VideoFacts, late: bool) -> None:
    show = 0
    if facts.series_id is not None and facts.asset_type not in (CLIP, TRAILER):
        show = crc32(facts.series_id.encode(), facts.special) or 1  # specials have a place of their own
    elif not late and (play.duration_s or _LEAST_RESUMED_S) < _LEAST_RESUMED_S:
        return
    if not (show or late or play.may_be_begun):
        return
    viewing = play.opened().viewing
    resumable = viewing.stage == BEGUN and (viewing.position_s > 0 or play.live)
    show *= viewing.stage != OPENED
    if resumable or show or (late and play.reports):
        seconds = max(play.watched_s, _LEAST_RESUMED_S) if resumable or show else 0
        room = max(_SHARED_BYTES - len(viewer.older), _LEAST_BOOKMARK_BYTES)
        viewer.kept.add(play, seconds, show, resumable, room)
