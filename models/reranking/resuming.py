"""What a viewer goes on with: continue watching, and the video that autoplay starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.shows import Show, live_state, promoted_id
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


def to_continue(index: CatalogIndex, progress: ViewerProgress, mask: np.ndarray, now: float) -> list[int]:
    """The rows to go on with, latest first, and a show once. A new episode counts from when it came out."""
    played, episodes = progress.played, progress.episodes
    entries: dict[Show | int, _ToContinue] = {}
    specials: list[tuple[Show, _ToContinue]] = []
    shows: dict[Show, int] = {}
    for order, (row, play) in enumerate((played.bookmarked | played.latest).items()):
        video = index.videos[row]
        show = episodes.ordered(video.series_id)
        if show and row in show.places:
            shows[show] = order
        elif mask[row] and _resumable(progress, video, play, now):
            entry = _ToContinue(played.viewing(play).time, order, EpisodeStep(row, resumed=True))
            if show:
                specials.append((show, entry))
            else:
                entries[row] = entry
    for show, order in shows.items():
        if found := _next_in(progress, show, mask, now):
            entries[show] = _ToContinue(found[0], order, found[1])
    for show, step in _new_seasons(index, progress, mask, now, shows):
        entries[show] = _ToContinue(episodes.came_out(step), -1, step)
    # A special that was begun since takes the show's entry, but never from an episode that is half watched.
    for show, entry in sorted(specials, key=lambda pair: pair[1]):
        held = entries.get(show)
        if not held or (held.time < entry.time and not (held.step.resumed and held.step.row in show.places)):
            entries[show] = entry
    progress.steps.update((entry.step.row, entry.step) for entry in entries.values())
    return [entry.step.row for entry in sorted(entries.values(), key=lambda each: each[:2], reverse=True)]


def autoplay(
    index: CatalogIndex, progress: ViewerProgress, mask: np.ndarray, now: float, after: int | None
) -> tuple[int, int | None] | None:
    """What follows the video `after`, or else the viewer's last. With it, the trailer that leads there."""
    played, last = progress.played, after
    if last is None:
        if not (index.has("series_id") or index.has("promoted_id")):
            return None
        watched = (
            row for row, play in reversed(played.latest.items()) if played.viewing(play).stage != OPENED
        )
        if (last := next(watched, None)) is None:
            return None
    video = index.videos[last]
    if promoted_id(video):
        play = played.play(last)
        wanted = not played.disliked(last) and (
            after is not None or (play and liked(play.watched, play.rating))
        )
        film = progress.promoted(video, mask)[1] if wanted else None
        return None if film is None else (film, last)
    episodes = progress.episodes
    if not (show := episodes.ordered(video.series_id)) or episodes.dropped(show):
        return None
    if after in show.places and not episodes.is_latest(show):
        step = episodes.following(show, last, mask, skip_finished=False)
    elif last in show.places or video.asset_type != CLIP:
        step = episodes.step(show, mask)
    else:
        return None
    return None if step is None else (progress.take(step) or 0, None)


def _resumable(progress: ViewerProgress, video: Video, play: Play, now: float) -> bool:
    if play.dismissed or play.opinion < 0 or video.asset_type in (CLIP, TRAILER):
        return False
    stage, state = progress.played.viewing(play).stage, live_state(video, now)
    if state == "live":
        return stage != OPENED
    # An event that is over can be resumed only as a recording, which has a length.
    return stage == BEGUN and (state is None or (state == "replay" and video.duration_s is not None))


def _next_in(
    progress: ViewerProgress, show: Show, mask: np.ndarray, now: float
) -> tuple[float, EpisodeStep] | None:
    episodes = progress.episodes
    if not (place := episodes.place(show)) or ((play := progress.played.play(place.row)) and play.dismissed):
        return None
    if not (step := episodes.step(show, mask)):
        return None
    video = show.members[step.row]
    state = live_state(video, now)
    if state == "upcoming" or (step.resumed and state == "replay" and video.duration_s is None):
        return None
    # A daily show would otherwise lead the list for ever.
    return place.time if episodes.is_latest(show) else max(place.time, episodes.came_out(step)), step


def _new_seasons(
    index: CatalogIndex, progress: ViewerProgress, mask: np.ndarray, now: float, known: dict[Show, int]
) -> Iterator[tuple[Show, EpisodeStep]]:
    """Of the shows that were finished so long ago that only the marks of their episodes are left."""
    if not index.has("series_id"):
        return
    episodes, rows = progress.episodes, progress.played.older(finished=True)
    series, firsts = np.unique(episodes.series_keys[rows], return_index=True)
    for row in rows[firsts[series != 0]].tolist():
        show = episodes.ordered(index.videos[row].series_id)
        if show and show not in known and not episodes.is_latest(show):
            step = episodes.step(show, mask)
            if step and episodes.opens_season(step) and episodes.came_out(step) > now - _NEW_SEASON_S:
                yield show, step
