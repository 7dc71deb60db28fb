"""A viewer's plays as the lists need them: what to leave out, what to resume, and which episode is next."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from ..index.filter_index import CatalogIndex
from ..schema.interactions import MOSTLY_WATCHED
from ..viewers.plays import Play
from ..viewers.viewer import Viewer
from .scenario import Scenario

_DAY_S = 86400
_COPIED_PLAYS = 10  # the latest, whose copies are kept out of a list


class ViewerProgress:
    def __init__(
        self, index: CatalogIndex, scenario: Scenario, viewer: Viewer, user_id: str | None, mask: np.ndarray
    ) -> None:
        self._mask = mask
        self._index, self._scenario, self._viewer, self._user_id = index, scenario, viewer, user_id
        rows = index.store.rows
        self.plays: dict[int, Play] = {
            row: play for play in viewer.plays if (row := rows.get(play.video_id)) is not None
        }
        self._retired = self._older(finished=True, disliked=True)

    def seen(self) -> set[int]:
        """The rows that no discovery list shows. A video that was only begun belongs to continue watching."""
        if self._scenario.rewatch:
            seen = {row for row, play in self.plays.items() if play.opinion < 0}
            seen.update(self._older(disliked=True))
        else:
            seen = self._retired | self.plays.keys()
        for owner_id in (self._user_id, *self._viewer.merged) if self._user_id else ():
            seen.update(self._index.holders("owner_id", owner_id).tolist())
        return seen

    def not_to_copy(self) -> list[int]:
        """The videos just finished or disliked, whose other uploads should not come next.

        Only those with a file: a platform's own embedding may be too coarse to hide the best match on.
        """
        if self._scenario.rewatch:
            return []
        latest = islice(reversed(self.plays), _COPIED_PLAYS)
        return [row for row in latest if self._index.videos[row].uri and self._behind(row)]

    def impression_discounts(self, now: float) -> dict[int, float]:
        """What to multiply a score by, for each row that was lately shown and not played."""
        scenario, rows = self._scenario, self._index.store.rows
        since = now - scenario.impression_days * _DAY_S
        return {
            rows[video_id]: scenario.impression_factor**count
            for video_id, times in self._viewer.impressions.items()
            if video_id in rows and (count := sum(time > since for time in times))
        }

    def to_continue(self) -> Iterator[int]:
        """The rows to go on with: latest first, and a series once."""
        for row, play in sorted(reversed(self.plays.items()), key=lambda pair: -pair[1].latest):
            if not self._begun(play) or play.dismissed or play.opinion < 0:
                continue
            series_id = self._series_of(row)
            if series_id is not None and self.latest_episode(row) != row:
                continue
            if not self._done(play):
                if self._mask[row] and _playhead(play) < self._scenario.continue_until:
                    yield row
            elif series_id is not None and (following := self.up_next(series_id, self._mask)) is not None:
                yield following

    def resume_at(self, row: int) -> float:
        play = self.plays.get(row)
        return play.position_s if play and play.watched < self._scenario.continue_until else 0.0

    def episode_leading_to(self, row: int) -> int | None:
        """The episode that the viewer finished last, if this row comes next."""
        latest = self.latest_episode(row)
        if latest is None or latest == row:
            return None
        return latest if self.up_next(self._series_of(row) or "", self._mask) == row else None

    def latest_episode(self, row: int) -> int | None:
        """Where the viewer is in this row's series."""
        series_id = self._series_of(row)
        return None if series_id is None else self._latest_of(self._index.episodes(series_id))

    def up_next(self, series_id: str, mask: np.ndarray, after: int | None = None) -> int | None:
        """The episode that the viewer has come to. In a series not yet begun, the one `after` this."""
        places = self._index.episodes(series_id)
        latest = self._latest_of(places)
        if latest is not None and not self._done(self.plays[latest]):
            return latest if mask[latest] else None
        if latest is None:
            latest = max(places.keys() & self._retired, key=places.__getitem__, default=after)
        start = 0 if latest is None else places.get(latest, -1) + 1
        ahead, spent = islice(places, start, None), self._behind
        if self._scenario.rewatch:
            ahead, spent = chain(ahead, places), self._disliked
        return next((row for row in ahead if mask[row] and not spent(row)), None)

    def _older(self, **marks: bool) -> set[int]:
        if not (older := self._viewer.older):
            return set()
        return set(self._index.store.rows_of_short_keys(older.keys(**marks)).tolist()) - {-1}

    def _latest_of(self, episodes: dict[int, int]) -> int | None:
        # A few seconds of an episode, by autoplay or by mistake, do not move the viewer's place in a series.
        plays = self.plays
        begun = [row for row in plays.keys() & episodes.keys() if self._begun(plays[row])]
        # A log that has only dates gives a day's episodes one time.
        return max(begun, key=lambda row: (plays[row].latest, episodes[row])) if begun else None

    def _series_of(self, row: int) -> str | None:
        video = self._index.videos[row]
        return None if video.episode is None else video.series_id

    def _begun(self, play: Play) -> bool:
        return play.watched >= self._scenario.continue_from and (
            play.watched > 0 or play.opened().earliest is not None
        )

    def _done(self, play: Play) -> bool:
        """Watched through or, by someone who skips recaps and titles, mostly watched and left at the end."""
        until = self._scenario.continue_until
        return play.watched >= until or (play.watched >= MOSTLY_WATCHED and _playhead(play) >= until)

    def _disliked(self, row: int) -> bool:
        return row in self.plays and self.plays[row].opinion < 0

    def _behind(self, row: int) -> bool:
        return (
            row in self._retired or self._disliked(row) or (row in self.plays and self._done(self.plays[row]))
        )


def _playhead(play: Play) -> float:
    return play.position_s / play.duration_s if play.duration_s else 0.0
