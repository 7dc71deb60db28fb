"""What a viewer goes on with: continue watching, and the video that autoplay starts."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.shows import Show, promoted_id
from ..schema.filters import LiveState
from ..schema.ratings import liked
from ..schema.videos import CLIP, TRAILER, Video
from ..viewers.plays import Play
from ..viewers.viewing import BEGUN, OPENED
from .episodes import EpisodeStep
from .progress import ViewerProgress

_NEW_SEASON_S = 90 * 86400  # how long a new season is offered to those whose place in the show is not kept


class _ToContinue(NamedTuple):
    time: float
    order: int  # of the play, which breaks ties
    step: EpisodeStep


def to_continue(index: CatalogIndex, progress: ViewerProgress, mask: np.ndarray, now: float) -> Iterator[int]:
    """The rows to go on with, latest first, and a show once. A new episode counts from when it came out."""
    played, episodes = progress.played, progress.episodes
    # The plays of each show or other video, and the latest time that its entry could have.
    groups: defaultdict[Show | int, list[tuple[int, int, Play]]] = defaultdict(list)
    bounds: dict[Show | int, float] = {}
    for order, (row, play) in enumerate((played.bookmarked | played.latest).items()):
        series_id = index.videos[row].series_id
        show = episodes.ordered(series_id) if series_id else None
        groups[show or row].append((order, row, play))
        bounds[show or row] = max(play.latest, bounds.get(show, show.renewed_at)) if show else play.latest
    for series_id, deleted in played.of_deleted.items():
        if show := episodes.ordered(series_id):
            bounds[show] = max(bounds.get(show, show.renewed_at), *(play.latest for _, play in deleted))
    for show in _renewed_shows(index, progress, now):
        bounds.setdefault(show, show.renewed_at)
    # A viewer may have hundreds, so each is worked out only when it could be the next.
    waiting: list[_ToContinue] = []
    for key in [*sorted(bounds, key=bounds.__getitem__, reverse=True), None]:
        while waiting and (key is None or waiting[-1].time > bounds[key]):
            step = waiting.pop().step
            progress.take(step)
            yield step.row
        if isinstance(key, Show):
            entry = _of_show(progress, key, groups[key], mask, now)
        else:
            entry = (
                None if key is None else _of_video(progress, index.videos[key], *groups[key][0], mask, now)
            )
        if entry:
            insort(waiting, entry, key=lambda each: each[:2])


def autoplay(
    index: CatalogIndex, progress: ViewerProgress, mask: np.ndarray, now: float, after_id: str | None
) -> tuple[int, int | None] | None:
    """What follows that video, or else the viewer's last. With it, the trailer that leads there."""
    if not (index.has("series_id") or index.has("promoted_id")):
        return None
    played, episodes, store = progress.played, progress.episodes, index.store
    after = store.rows.get(after_id or "")
    watched = (play.video_id for play in played.newest_first() if played.viewing(play).stage != OPENED)
    known = (
        id_ for id_ in chain([after_id or ""], watched) if id_ in store.rows or id_ in store.deleted_episodes
    )
    if (last_id := next(known, None)) is None:
        return None
    if (last := store.rows.get(last_id)) is None:
        show = episodes.ordered(store.deleted_episodes[last_id].series_id)
        step = episodes.step(show, mask) if show and episodes.place(show) else None
        return None if step is None else (progress.take(step) or 0, None)
    video = index.videos[last]
    if promoted_id(video):
        play = played.play(last)
        wanted = not played.disliked(last) and (
            after is not None or (play and liked(play.watched, play.rating))
        )
        film = progress.promoted(video, mask)[1] if wanted else None
        return None if film is None else (film, last)
    if not (show := episodes.ordered(video.series_id)) or episodes.dropped(show):
        return None
    if after in show.places and not episodes.is_latest(show):
        step = episodes.following(show, last, mask, skip_finished=False)
    elif last in show.places or video.asset_type != CLIP:
        step = episodes.step(show, mask)
    else:
        return None
    return None if step is None else (progress.take(step) or 0, None)


def _of_video(
    progress: ViewerProgress, video: Video, order: int, row: int, play: Play, mask: np.ndarray, now: float
) -> _ToContinue | None:
    if play.dismissed or play.opinion < 0 or video.asset_type in (CLIP, TRAILER) or not mask[row]:
        return None
    viewing, state = progress.played.viewing(play), progress.played.live_state(row, now)
    resumable = viewing.stage != OPENED if state == "live" else viewing.stage == BEGUN
    if not resumable or _cannot_resume(video, state):
        return None
    return _ToContinue(viewing.time, order, EpisodeStep(row, resumed=True))


def _of_show(
    progress: ViewerProgress, show: Show, plays: list[tuple[int, int, Play]], mask: np.ndarray, now: float
) -> _ToContinue | None:
    entry = _of_episodes(progress, show, plays[-1][0] if plays else -1, mask, now)
    if entry and entry.step.resumed:
        return entry
    # A special that was begun since stands for the show, but never in place of a half-watched episode.
    specials = (
        _of_video(progress, show.members[row], order, row, play, mask, now)
        for order, row, play in plays
        if row not in show.places
    )
    return max(filter(None, (entry, *specials)), key=lambda each: each.time, default=None)


def _of_episodes(
    progress: ViewerProgress, show: Show, order: int, mask: np.ndarray, now: float
) -> _ToContinue | None:
    episodes = progress.episodes
    if not (place := episodes.place(show)):
        return None
    play, step = place.play or progress.played.play(place.row), episodes.step(show, mask)
    if not step or (play and play.dismissed):
        return None
    video, came_out = show.members[step.row], episodes.came_out(step)
    state = progress.played.live_state(step.row, now)
    if state == "upcoming" or (step.resumed and _cannot_resume(video, state)):
        return None
    # With only a mark of the play left, nothing says whether the viewer had dismissed the show.
    if not play and not (episodes.opens_season(step) and came_out > now - _NEW_SEASON_S):
        return None
    # A daily show would otherwise lead the list for ever.
    return _ToContinue(place.time if episodes.is_latest(show) else max(place.time, came_out), order, step)


def _cannot_resume(video: Video, state: LiveState | None) -> bool:
    """A live event that is over can be resumed only as a recording, which has a length."""
    return state == "upcoming" or (state == "replay" and video.duration_s is None)


def _renewed_shows(index: CatalogIndex, progress: ViewerProgress, now: float) -> Iterator[Show]:
    """Those with a recent episode, among the shows in the viewer's long memory."""
    if index.has("series_id") and len(rows := progress.played.older(finished=True)):
        series, firsts = np.unique(progress.episodes.series_keys[rows], return_index=True)
        for row in rows[firsts[series != 0]].tolist():
            series_id = index.videos[row].series_id or ""
            recent = index.show(series_id).renewed_at > now - _NEW_SEASON_S
            if recent and (show := progress.episodes.ordered(series_id)):
                yield show
