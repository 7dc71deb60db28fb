"""What a play's reports come to: the share watched, the viewing and the rating."""

import math
from bisect import bisect_left
from copy import copy
from math import floor
from typing import Self

from ..schema.events import END, PAUSE
from ..schema.ratings import NEUTRAL, TIMED_WHOLE_S, Scale, begun_share, finished_share, rate
from .coverage import (
    THE_END,
    Reports,
    Stretch,
    stretches_of,
    time_watched_ms,
    total_ms,
    union,
)
from .play_packing import PlayFields, unpack_detail
from .viewing import BEGUN, FINISHED, OPENED, Viewing, Viewings

STOPS = (END, PAUSE)
_UNTIMED_BEGUN_MS = 30_000  # of a video whose length is unknown


class MeasuredPlay(PlayFields):
    def opened(self) -> Self:
        """With all its fields. Whatever changes a play, or reads more than a lookup does, opens it first."""
        if detail := self.detail:
            self.detail, self.irregular = b"", False
            unpack_detail(self, detail)
            if self.reports or self.settled_at:
                self.measure()
        return self

    @property
    def percent(self) -> int:
        return int(self.watched * 100 + 1e-9)

    @property
    def playing(self) -> bool:
        """Whether a heartbeat is likely to come next."""
        return bool(self.reports) and self.reports[-1][3] not in STOPS

    @property
    def position_s(self) -> float:
        """Where to resume, or else where the playhead was left. A summary's share stands in for one."""
        play = self._whole()
        if (viewing := play.viewing).stage == BEGUN:
            return viewing.position_s
        duration, reports = float(play.duration_s or 0), play.reports and play._reports_so_far()
        if not reports:
            return round(min(play.summary, 1) * duration, 3)
        position = reports[-1][2]
        return duration if position == THE_END else min(position / 1000, duration or math.inf)

    @property
    def viewing(self) -> Viewing:
        """The viewing under way, or else the last one that was finished."""
        if self.detail and not self.irregular and (plain := self._plain_viewing()):
            return plain
        play = self._whole()
        if not play._is_straight():
            return play.viewing_between(None, None)
        position_ms = play.covered_ms or round(play.summary * round((play.duration_s or 0) * 1000))
        return play._plain_viewing() or Viewing(BEGUN, position_ms / 1000, play.latest)

    @property
    def may_be_begun(self) -> bool:
        """False only if its viewing is not `BEGUN`. It unpacks nothing."""
        return not self.detail or self.irregular or not self._plain_viewing()

    def viewing_between(self, begun: float | None, finished: float | None) -> Viewing:
        """`viewing`, by these shares in place of the usual ones."""
        play = self._whole()
        if play.earliest is None:
            return Viewing(OPENED, 0.0, play.latest)
        viewings = play._viewings(begun, finished)
        stage, position, time, again = viewings.current()
        if stage == OPENED and play.timed and play.watched_s * 1000 >= viewings.begun_ms > 0:
            stage = BEGUN
        if stage == OPENED or (stage == BEGUN and play.live) or time >= play._newest_ms():
            return Viewing(stage, position / 1000, play.latest, again)
        return Viewing(stage, position / 1000, min(time / 1000, play.latest), again)

    @property
    def finished(self) -> bool:
        """Whether any viewing was finished."""
        if (not self.irregular) if self.detail else self._is_straight():
            return self.watched >= finished_share(self.duration_s)
        return self._whole()._viewings().finished_at is not None

    @property
    def timed(self) -> bool:
        """Whether it counts by the time watched, since a share of it means little or is unknown."""
        return self.live or not self.duration_s

    @property
    def watched_s(self) -> float:
        """All the time played, repeats included."""
        play = self._whole() if self.detail else self
        played_s, stated_s = (play.covered_ms + play.extra_ms) / 1000, play.summary * (play.duration_s or 0)
        return played_s if played_s > stated_s else stated_s

    @property
    def dismissed(self) -> bool:
        return self.dismissed_at is not None and self.viewing.time <= self.dismissed_at

    def rating_of(self, watched: float, opinion: int, scale: Scale) -> float:
        """The rating that this play has at a share."""
        if self.live:
            return rate(watched, opinion, scale, min(self.duration_s or math.inf, TIMED_WHOLE_S))
        rating = rate(watched, opinion, scale, self.duration_s)
        # A few seconds may be all of a video of unknown length, so they are no quick skip.
        if rating < NEUTRAL and not (self.duration_s or opinion) and self.opened().reports:
            return rating if self.summary else NEUTRAL
        return rating

    def measure(self) -> None:
        """Work the share out afresh, from every stretch seen."""
        length_ms, settled_at = self._length_ms(), self.settled_at
        stretches = stretches_of(self.reports, length_ms, settled_at)
        seen = union([*self.settled, *stretches], length_ms)
        self.covered_ms, self.furthest_ms = total_ms(seen), seen[-1][1] if seen else 0
        whole = self.covered_ms == THE_END  # a completion, of a video whose length is unknown
        share = self.covered_ms / length_ms if self.duration_s or whole else 0
        if self.timed:
            played_ms = self.settled_ms + time_watched_ms(self.reports, self.live, settled_at)
            share = max(share, min(played_ms / min(length_ms, 1000 * TIMED_WHOLE_S), 1))
        else:
            if settled_at:
                stretches = [each for each in stretches if each[2] > settled_at]
            played_ms = max(self.settled_ms + total_ms(stretches), self.covered_ms)
        self.extra_ms, self.watched = played_ms - self.covered_ms, max(self.summary, share)

    def _whole(self) -> Self:
        """Like `opened`, but it leaves this one as it is."""
        return copy(self).opened() if self.detail else self

    def _is_straight(self) -> bool:
        """Whether it is one summary or one run from the start, as most plays are: its share then says all."""
        if self.recalled or self.settled_at:
            return False
        if not (reports := self.reports):
            return self.summaries in ((), ((floor(self.latest * 1000 + 0.5), self.summary),))
        return (
            not (self.summaries or self.extra_ms or self.timed or self.stated or reports[0][2])
            and self.covered_ms == reports[-1][2] == self.furthest_ms
            and (len(reports) == 1 or reports[-1][2] > reports[-2][2])
            and reports[-1][0] == floor(self.latest * 1000 + 0.5)
        )

    def _plain_viewing(self) -> Viewing | None:
        """What the share alone says, which spares lookups the unpacking of most plays."""
        if self.watched >= finished_share(self.duration_s):
            return Viewing(FINISHED, 0.0, self.latest)
        return Viewing(OPENED, 0.0, self.latest) if self.watched < begun_share(self.duration_s) else None

    def _viewings(self, begun: float | None = None, finished: float | None = None) -> Viewings:
        duration, length_ms, newest_ms = self.duration_s, self._length_ms(), self._newest_ms()
        begun = begun_share(duration) if begun is None else begun
        finished = finished_share(duration) if finished is None else finished
        begun_ms = begun * length_ms if duration else min(begun * length_ms, _UNTIMED_BEGUN_MS)
        viewings = Viewings(length_ms, begun_ms, finished * length_ms, self.live)
        stretches = [(a, b, time if time <= newest_ms else 0) for a, b, time in self._stretches()]
        summaries = self.summaries if duration else [each for each in self.summaries if each[1] >= begun]
        viewings.follow(stretches, self._reports_so_far(), summaries)
        return viewings

    def _stretches(self) -> list[Stretch]:
        return [*self.settled, *stretches_of(self.reports, self._length_ms(), self.settled_at)]

    def _newest_ms(self) -> int:
        return int((self.stated or self.latest) * 1000 + 0.5)

    def _reports_so_far(self) -> Reports:
        """Without those that a wrong clock has dated after the newest one."""
        return self.reports[: bisect_left(self.reports, (self._newest_ms() + 1,))]

    def _length_ms(self) -> int:
        return (int(self.duration_s * 1000 + 0.5) or 1) if self.duration_s else THE_END
