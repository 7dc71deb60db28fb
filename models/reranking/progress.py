"""A viewer's plays as the lists need them: what to leave out, and which video stands for a show or a film."""

from collections.abc import Container, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.shows import live_state, promoted_id
from ..schema.ratings import liked
from ..schema.videos import CLIP, LIVE, TRAILER, Video
from ..sources.show_starts import ShowStarts
from ..viewers.plays import Play
from ..viewers.viewer import Viewer
from ..viewers.viewing import BEGUN, FINISHED, OPENED
from .episodes import EpisodeFinder, EpisodeStep
from .played import PlayedRows
from .scenario import Scenario

_DAY_S = 86400
_COPIED_PLAYS = 10  # the latest, whose copies are kept out of a list
_CERTAINLY_BEGUN = 0.25  # a share, above which a lookup is spared working out the viewing
# A film that was closed within seconds was opened by mistake, or for later. A short video was turned down.
_GLANCE_S, _LONG_VIDEO_S = 5, 1200
_GLANCE = _GLANCE_S / _LONG_VIDEO_S
_TRAILER_PLAYS = 10  # a trailer leads to its film until the viewer has played this many other videos


class ViewerProgress:
    """Serves one lookup. The arguments after `now` are those of `EpisodeFinder`."""

    def __init__(
        self, index: CatalogIndex, scenario: Scenario, viewer: Viewer, user_id: str | None, now: float,
        starts: ShowStarts, watchable: np.ndarray, declined: Container[int], language: str | None,
    ) -> None:  # fmt: skip
        self._index, self._scenario, self._viewer, self._user_id = index, scenario, viewer, user_id
        self._now, self._starts, self._watchable = now, starts, watchable
        self._declined, self._language = declined, language
        self.played = PlayedRows(index.store, viewer, scenario)
        self.plays = self.played.latest
        self.steps: dict[int, EpisodeStep] = {}  # how each chosen episode was reached, for its reason

    @cached_property
    def episodes(self) -> EpisodeFinder:
        return EpisodeFinder(
            self._index, self._starts, self.played, self._watchable, self._declined,
            self._language or self._viewer.language, self._now, self._scenario.rewatch,
        )  # fmt: skip

    @cached_property
    def seen(self) -> np.ndarray:
        """The rows that no discovery list shows. A video that was only begun belongs to continue watching."""
        index, plays = self._index, self.plays
        if self._scenario.rewatch:
            latest = [row for row, play in plays.items() if play.opinion < 0]
            older = self.played.older(disliked=True)
        else:
            latest, older = plays.keys(), self.played.older(finished=True, disliked=True, begun=True)
            if index.has("series_id") or index.has("asset_type", LIVE):
                videos, still_offered = index.videos, self._still_offered
                latest = [
                    row
                    for row, play in plays.items()
                    if (play.watched >= _CERTAINLY_BEGUN and videos[row].asset_type != LIVE)
                    or not still_offered(row, play)
                ]
            if glanced := [row for row, play in plays.items() if play.watched < _GLANCE and _glanced(play)]:
                latest = [row for row in latest if row not in glanced]
            if len(older) and len(on_air := index.on_air(self._now)):
                older = np.setdiff1d(older, np.setdiff1d(on_air, self.played.older(disliked=True)))
        parts = [np.fromiter(latest, np.int64, len(latest)), older]
        if self._user_id and index.has("owner_id"):
            parts += [index.holders("owner_id", owner) for owner in (self._user_id, *self._viewer.merged)]
        return np.concatenate(parts) if len(parts) > 2 or len(older) else parts[0]

    def not_to_copy(self) -> list[int]:
        """The videos just finished or disliked, whose other uploads should not come next.

        Only those with a file: a platform's own embedding may be too coarse to hide the best match on.
        """
        if self._scenario.rewatch:
            return []
        played, latest = self.played, islice(reversed(self.plays), _COPIED_PLAYS)
        with_files = (row for row in latest if self._index.videos[row].uri)
        return [row for row in with_files if played.finished(row) or played.disliked(row)]

    def impression_discounts(self) -> dict[int, float]:
        """What to multiply a score by, for each row that was lately shown and not played."""
        scenario, rows = self._scenario, self._index.store.rows
        since = self._now - scenario.impression_days * _DAY_S
        return {
            rows[video_id]: scenario.impression_factor**count
            for video_id, times in self._viewer.impressions.items()
            if video_id in rows and (count := sum(time > since for time in times))
        }

    def resume_at(self, row: int) -> float | None:
        """None for a live event that is on, which is joined where it is now."""
        if self.played.live_state(row, self._now) == "live":
            return None
        play = (step.begun if (step := self.steps.get(row)) else None) or self.played.play(row)
        viewing = play and self.played.viewing(play)
        return viewing.position_s if viewing and viewing.stage == BEGUN else 0.0

    def take(self, step: EpisodeStep | None) -> int | None:
        if step:
            self.steps[step.row] = step
        return step.row if step else None

    def step_to(self, row: int, mask: np.ndarray) -> EpisodeStep | None:
        """How the viewer comes to this row, if it is their episode of its show."""
        if row not in self.steps and (show := self.episodes.ordered(self._index.videos[row].series_id)):
            self.take(self.episodes.step(show, mask))
        return self.steps.get(row)

    def episode_for(self, row: int, mask: np.ndarray, anchor: int | None = None) -> int | None:
        """What a discovery list shows when this video of a show ranks."""
        episodes, video = self.episodes, self._index.videos[row]
        show = self._index.show(video.series_id or "")
        if episodes.dropped(show):
            return None
        is_episode = row in show.places
        if not episodes.ordered(video.series_id) or (video.asset_type in (CLIP, TRAILER) and not is_episode):
            return row
        if anchor in show.places and not (episodes.place(show) or episodes.is_latest(show)):
            step = episodes.following(show, anchor or 0, mask)
            return step.row if step else None
        step = episodes.step(show, mask, row, unseen=True)
        if step is None:
            return None if is_episode else row  # a special is for whoever has no episode left to watch
        on_air = live_state(self._index.videos[step.row], self._now) == "live"
        return None if step.resumed and not (self._scenario.rewatch or on_air) else self.take(step)

    def promoted(self, trailer: Video, mask: np.ndarray) -> tuple[bool, int | None]:
        """Whether `mask` has a trailer's film or show, and its row unless the viewer has seen it."""
        target = promoted_id(trailer) or ""
        if (row := self._index.store.rows.get(target)) is not None:
            seen = row in self.seen
            return seen or bool(mask[row]), None if seen or not mask[row] else row
        rows = self._index.show(target).rows
        if not len(rows := rows[mask[rows]]):
            return False, None
        row = self.episode_for(int(rows[0]), mask)
        return True, None if row is None or row in self.seen else row

    def trailed(self, mask: np.ndarray) -> Iterator[tuple[int, int]]:
        """The unseen films whose trailers the viewer has just liked, latest first, each with its trailer."""
        if self._index.has("promoted_id"):
            for row, play in islice(reversed(self.plays.items()), _TRAILER_PLAYS):
                video = self._index.videos[row]
                if promoted_id(video) and liked(play.watched, play.rating):
                    _, film = self.promoted(video, mask)
                    yield from () if film is None else [(film, row)]

    def chosen(self, id_: str, mask: np.ndarray) -> int | None:
        """The row for an id that someone chose: the video itself, or the viewer's episode of that show."""
        if (row := self._index.store.rows.get(id_)) is not None:
            return row if mask[row] else None
        show = self._index.show(id_)
        if self.episodes.ordered(id_) and (step := self.episodes.step(show, mask)):
            return self.take(step)
        # They have seen it all, or it has no order.
        rows = show.rows[mask[show.rows]].tolist()[:: -1 if self.episodes.is_latest(show) else 1]
        return next((row for row in rows if not self.played.finished(row)), rows[0]) if rows else None

    def _still_offered(self, row: int, play: Play) -> bool:
        """A live event that is not over, or a live event or an episode that was opened and left."""
        video = self._index.videos[row]
        if play.opinion < 0:
            return False
        if video.asset_type == LIVE:
            if live_state(video, self._now) != "replay":
                return True
        else:
            if video.series_id is None or video.asset_type in (CLIP, TRAILER) or play.finished:
                return False
            if not (show := self.episodes.ordered(video.series_id)) or row not in show.places:
                return False
        return self.played.viewing(play).stage not in (BEGUN, FINISHED)


def _glanced(play: Play) -> bool:
    if play.opinion or play.live or (play.duration_s or 0) < _LONG_VIDEO_S:
        return False
    return play.watched_s < _GLANCE_S and play.viewing.stage == OPENED
