"""A viewer's plays by row of the catalogue: the latest, the bookmarked, and the marks of all older ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..index.shows import Show, live_state, on_air
from ..index.store import ItemStore
from ..numerics.arrays import NO_ROWS
from ..schema.filters import LiveState
from ..schema.older import share_of, short_key
from ..schema.videos import Video
from ..viewers.plays import Play
from ..viewers.viewer import Viewer
from ..viewers.viewing import FINISHED, Viewing
from .scenario import Scenario

_MET, _FINISHED, _DISLIKED = 1, 2, 4
_STREAM_DELAY_S = 120  # how far behind the event a player may be
_OVERRUN_S = 1800  # how long after a viewer's last report an overrunning event is taken to go on


class PlayedRows:
    """Only `latest` is worked out for every lookup."""

    def __init__(self, store: ItemStore, viewer: Viewer, scenario: Scenario) -> None:
        self._store, self._viewer, self._has_older = store, viewer, bool(viewer.older)
        self._shares = scenario.continue_from, scenario.continue_until
        self._met: dict[Show, list[int]] = {}
        rows = store.rows
        self.latest: dict[int, Play] = {
            row: play for play in viewer.plays if (row := rows.get(play.video_id)) is not None
        }

    @cached_property
    def bookmarked(self) -> dict[int, Play]:
        """The older plays that are kept whole, as a resume point or as the place in a show."""
        rows = self._store.rows
        return {rows[id_]: play for id_, play in self._viewer.bookmarks.items() if id_ in rows}

    @cached_property
    def of_deleted(self) -> dict[str, list[tuple[Video, Play]]]:
        """The plays of deleted episodes, by show, each with what is left of its episode."""
        found: dict[str, list[tuple[Video, Play]]] = {}
        if deleted := self._store.deleted_episodes:
            for play in (*self._viewer.kept.among(deleted), *self._viewer.plays):
                if video := deleted.get(play.video_id):
                    found.setdefault(video.series_id or "", []).append((video, play))
        return found

    def newest_first(self) -> Iterator[Play]:
        """The latest plays, also of videos that have no row."""
        return reversed(self._viewer.plays)

    def live_state(self, row: int, now: float) -> LiveState | None:
        """For this viewer. An event that they have just been watching past its stated end has overrun."""
        video = self._store.videos[row]
        state = video and live_state(video, now)
        if video and state == "replay" and (play := self.latest.get(row)) and now - play.latest < _OVERRUN_S:
            ends = on_air(video)[1]
            watched_on = play.began_before(ends) and play.latest > ends + _STREAM_DELAY_S
            # With a length there is a recording, and only more than all of it proves an overrun.
            if watched_on and (not video.duration_s or play.watched_s > video.duration_s + _STREAM_DELAY_S):
                return "live"
        return state

    def play(self, row: int) -> Play | None:
        if row in self.latest or not self._has_older:
            return self.latest.get(row)
        return self.bookmarked.get(row) if self._marks.item(row) else None

    def older(self, **marks: bool) -> np.ndarray:
        """The rows of the older videos that have any of these marks, or with none named, of all."""
        if not self._has_older:
            return NO_ROWS
        rows = self._store.rows_of_short_keys(self._viewer.older.keys(**marks))
        return rows[rows >= 0]

    def viewing(self, play: Play) -> Viewing:
        return play.viewing if self._shares == (None, None) else play.viewing_between(*self._shares)

    def finished(self, row: int) -> bool:
        """Whether it ever was."""
        if self._marked(row, _FINISHED):
            return True
        play = self.play(row) if self._shares[1] else self.latest.get(row)
        return bool(play and (play.finished or (self._shares[1] and self.viewing(play).stage == FINISHED)))

    def disliked(self, row: int) -> bool:
        play = self.latest.get(row)
        return play.opinion < 0 if play else self._marked(row, _DISLIKED)

    def dislikes_show(self, series_id: str) -> bool:
        """By an event that names the show itself."""
        return short_key(series_id) in self._disliked_keys and series_id not in self._store.rows

    def show_watched_at(self, series_id: str) -> float | None:
        """When the viewer marked a whole show as watched, by an event that names the show itself."""
        viewer = self._viewer
        if series_id in self._store.rows:
            return None
        if play := self._unlisted.get(series_id):
            return play.latest if play.watched >= 1 else None
        state = viewer.older.state_of(series_id)  # the long memory keeps no time, so this is the latest
        return viewer.retired_until if state and share_of(state) >= 1 else None

    @cached_property
    def _unlisted(self) -> dict[str, Play]:
        """The latest plays of ids that are no video's, such as shows'."""
        plays, rows = self._viewer.plays, self._store.rows
        if len(plays) == len(self.latest):
            return {}
        return {play.video_id: play for play in plays if play.video_id not in rows}

    @property
    def has_dislikes(self) -> bool:
        return bool(self._disliked_keys)

    def saw_deleted_after(self, row: int) -> bool:
        """Whether they have played a video since this one that the catalogue no longer has."""
        play, rows = self.play(row), self._store.rows
        later = (each for each in self._viewer.plays if play and each.latest >= play.latest)
        return any(each.finished and each.video_id not in rows for each in later)

    def met(self, show: Show) -> list[int]:
        """The rows of the episodes that the viewer has played or judged."""
        if (rows := self._met.get(show)) is None:
            found = self.latest.keys() & show.places.keys()
            if self._has_older:
                found.update(show.rows[self._marks[show.rows] > 0].tolist())
            rows = self._met[show] = sorted(found, key=show.places.__getitem__)
        return rows

    def _marked(self, row: int, mark: int) -> bool:
        return self._has_older and bool(self._marks.item(row) & mark)

    @cached_property
    def _marks(self) -> np.ndarray:
        marks = np.zeros(len(self._store.live), np.uint8)
        marks[self.older()] = _MET
        marks[self.older(finished=True)] |= _FINISHED
        marks[self.older(disliked=True)] |= _DISLIKED
        return marks

    @cached_property
    def _disliked_keys(self) -> set[int]:
        viewer = self._viewer
        keys = set(viewer.older.keys(disliked=True).tolist()) if self._has_older else set()
        return keys | {short_key(play.video_id) for play in viewer.plays if play.opinion < 0}
