"""All that one viewer has done with one video. Events may come in any order, and a repeat changes nothing."""

import math
from bisect import bisect_left
from copy import copy
from functools import reduce
from math import floor
from zlib import crc32

from ..schema.events import END, OPINION, PAUSE, PROGRESS, SEEK, START, SUMMARY, Event
from ..schema.ratings import NEUTRAL, TIMED_WHOLE_S, Scale, begun_share, finished_share, rate
from .coverage import (
    JOINED,
    ROUNDING_MS,
    STEADY_GAP_MS,
    THE_END,
    Report,
    Reports,
    Stretch,
    extended,
    is_steady,
    stretches_of,
    time_watched_ms,
    total_ms,
    union,
    with_report,
)
from .play_packing import UNRATED, PlayFields, pack_detail, unpack_detail
from .viewing import BEGUN, FINISHED, OPENED, Viewing, Viewings, with_summary

# Without a session id, a silence this much longer than the video separates two plays.
_PLAY_GAP_S = 1800
_MAX_SESSIONS = 4096
_MAX_REPORTS = 512
_MAX_SPANS = 256
FEW_REPORTS = 16
STOPS = (END, PAUSE)
_FEW_SPANS = 4
_UNTIMED_BEGUN_MS = 30_000  # of a video whose length is unknown


class Play(PlayFields):
    def opened(self) -> "Play":
        """With all its fields. Whatever changes a play, or reads more than a lookup does, opens it first."""
        if detail := self.detail:
            self.detail, self.irregular = b"", False
            unpack_detail(self, detail)
            if self.reports or self.settled_at:
                self.measure()
        return self

    def close(self) -> None:
        """Pack a play that is over. One with many reports stays open until it is settled."""
        if not self.detail and len(self.reports) <= FEW_REPORTS:
            if not self._is_straight():
                plain = self._plain_viewing()
                self.irregular = plain != self.viewing if plain else self.finished
            self.detail = pack_detail(self)
            self.reports = self.sessions = self.settled = self.summaries = ()
            self.earliest = None
            if self.duration_s and self.duration_s % 1 == 0:
                self.duration_s = int(self.duration_s)  # three bytes and not nine

    def stored_form(self) -> "tuple | Play":
        if not self.detail or self.irregular or self.live:
            return self
        stored = self.video_id, self.latest, self.watched, self.duration_s, self.detail
        rare = self.opinion, self.language, self.utc_offset_min, self.dismissed_at
        return stored if rare == (0, None, None, None) else stored + rare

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
        return self.dismissed_at is not None and self.latest <= self.dismissed_at

    def extend(self, beat: Event) -> bool:
        """Take in the usual heartbeat, which only adds new ground. False, with no change, for any other.

        It spells out `_session`, `is_steady` and `extended`, whose calls would take a fifth of its time.
        """
        reports, duration, time, position_s = self.reports, self.duration_s, beat.time, beat.position_s
        if (
            not (reports and duration)
            or time < self.latest
            or self.live
            or beat.opinion
            or beat.stated
            or self.stated
            or beat.watched is not None
            or position_s is None
            or (beat.duration_s is not None and not 0 < beat.duration_s <= duration)
            or (beat.language and beat.language != self.language)
            or beat.utc_offset_min != self.utc_offset_min
            or (beat.recommendation_id and not self.credited)
        ):
            return False
        last_time, session, last_position, last_kind = reports[-1]
        time_ms, position = floor(time * 1000.0 + 0.5), floor(position_s * 1000.0 + 0.5)
        elapsed, moved, length_ms = (
            time_ms - last_time,
            position - last_position,
            floor(duration * 1000 + 0.5),
        )
        if (
            not (0 < elapsed <= STEADY_GAP_MS and moved > 0 and abs(moved - elapsed) <= ROUNDING_MS)
            or self.furthest_ms > last_position
            or position > length_ms
            or session != (0 if beat.session_id is None else crc32(beat.session_id.encode()) or 1)
        ):
            return False
        self.reports = (reports[:-1] if last_kind == JOINED else reports) + (
            (time_ms, session, position, JOINED),
        )
        self.covered_ms = covered_ms = self.covered_ms + moved
        self.furthest_ms, self.latest, self.stamp = position, time, UNRATED
        if (share := covered_ms / length_ms) > self.watched:
            self.watched = share
        return True

    def go_live(self, duration_s: float | None) -> None:
        """With the catalogue's duration, since a player's is only how much of the stream it has buffered."""
        self.opened().duration_s, self.live = duration_s, True
        if self.reports or self.settled_at:
            self.measure()

    def record(self, event: Event) -> bool:
        """Take in an event, and say whether it begins a play."""
        kind, time, stated = event.kind, event.time, event.stated or 0
        if event.opinion and (time, -event.opinion) > (self.opinion_at, -self.opinion):
            self.opinion, self.opinion_at = event.opinion, time
        if kind == OPINION:
            if self.earliest is None:
                self.latest = max(self.latest, time)
            return False

        session = _session(event)
        known = session and self.sessions and self.sessions[-1] == session
        begun = False if known else self._begins(event, session)
        newest = time >= self.latest or self.earliest is None
        if stated and 0 < self.stated - stated < _PLAY_GAP_S + (self.duration_s or 0):
            newest = False  # it arrived later, but the device's own clock says that it happened earlier
        if newest:
            self.latest, self.stated = time, stated
        if self.earliest is None or time < self.earliest:
            self.earliest = math.floor(time)
        if event.language and (newest or self.language is None):
            self.language = event.language
        if event.utc_offset_min is not None and (newest or self.utc_offset_min is None):
            self.utc_offset_min = event.utc_offset_min
        if event.watched:
            self.sum_up(int(time * 1000 + 0.5), event.watched)

        if event.position_s is not None:
            position = int(event.position_s * 1000 + 0.5)
        elif kind == SUMMARY or (kind == PAUSE and not self.live):
            return begun
        else:
            position = THE_END if kind == END else 0
        self._report(
            (int((stated or time) * 1000 + 0.5), session, position, SEEK if kind == SUMMARY else kind)
        )
        return begun

    def sum_up(self, time_ms: int, share: float) -> None:
        summaries, stated = self.summaries, (time_ms, share)
        self.summaries = with_summary(summaries, stated) if summaries else (stated,)
        if share > self.summary:
            self.summary = share
            if share > self.watched:
                self.watched = share

    def note_finish(self, time_ms: int | None) -> None:
        """Remember that a viewing was finished then, where its reports are not kept."""
        if time_ms is not None:
            self.summaries = with_summary(self.summaries, (time_ms, 1.0))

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

    def settle(self, keep: int = 1) -> None:
        """Drop all but the last reports, and keep the stretches and the viewing that they showed."""
        viewings, so_far = self._viewings(), self._reports_so_far()
        stretches, finished_at = self._stretches(), viewings.finished_at
        self.note_finish(viewings.first_finished_at)
        self.note_finish(finished_at)
        earlier = union([each for each in stretches if finished_at and each[2] <= finished_at])
        later = union([each for each in stretches if not finished_at or each[2] > finished_at])
        self.settled = tuple(sorted(sorted(earlier + later, key=lambda each: each[0] - each[1])[:_MAX_SPANS]))
        self.settled_ms = self.covered_ms + self.extra_ms
        self.settled_at = max(self.settled_at, so_far[-1][0] if so_far else 1)

        resumed = [report for report in so_far[:-keep] if report[0] == viewings.time][-1:]
        kept = [*resumed, *so_far[-keep:], *self.reports[len(so_far) :][: keep // 2]]
        # What led up to each session's first kept report is settled, so a repeat must not pair with it.
        met = set()
        for at, (time, session, position, kind) in enumerate(kept):
            if session not in met or at == len(resumed):
                kind = SEEK if position >= viewings.begun_ms or time == viewings.time else START
            met.add(session)
            kept[at] = time, session, position, kind
        if so_far and (last := kept[at := len(resumed) + min(keep, len(so_far)) - 1])[3] == JOINED:
            kept[at] = *last[:3], PROGRESS  # or its run would go on, and count what is settled again
        self.reports = tuple(kept)

    def absorb(self, other: "Play") -> None:
        """Add what the same person did with this video under another id."""
        if (other.opinion_at, -other.opinion) > (self.opinion_at, -self.opinion):
            self.opinion, self.opinion_at = other.opinion, other.opinion_at
        if other.earliest is None:
            self.latest = max(self.latest, other.latest) if self.earliest is None else self.latest
            return
        theirs, played_ms = other._stretches(), [each.covered_ms + each.extra_ms for each in (self, other)]
        # Otherwise it may be an older copy of this play, whose time must not count twice.
        apart = self.earliest is None or other.earliest > self.latest or self.earliest > other.latest
        other.note_finish(other._viewings().finished_at)
        if self.earliest is None or other.latest > self.latest:
            self.note_finish(self._viewings().finished_at)
            theirs += self._stretches()
            self.latest, self.stated = other.latest, other.stated
            self.reports, other.reports = other.reports, self.reports
        self.earliest, self.live = (
            min(other.earliest, self.earliest or other.earliest),
            self.live or other.live,
        )
        self.duration_s = self.duration_s or other.duration_s
        self.language = self.language or other.language
        self.dismissed_at = max(self.dismissed_at or 0, other.dismissed_at or 0) or None
        self.summary = max(self.summary, other.summary)
        self.summaries = reduce(with_summary, other.summaries, self.summaries)
        self.told_percent = max(self.told_percent, other.told_percent)
        self.sessions = tuple(dict.fromkeys(other.sessions + self.sessions))[-_MAX_SESSIONS:]
        self.settled += tuple(theirs)
        self.settled_at = max(self.settled_at, other.settled_at)
        self.settle(keep=_MAX_REPORTS // 2)
        self.settled_ms = sum(played_ms) if apart else max(played_ms)
        # The other's play may still be under way, and its next heartbeat needs the last one to pair with.
        for time, session, position, _ in other.reports[-1:]:
            if session and all(report[1] != session for report in self.reports):
                self.reports = tuple(sorted([*self.reports, (time, session, position, SEEK)]))
        self.measure()

    def shrink(self) -> None:
        """Keep the share watched and the place to resume at, and little else."""
        self.opened().settle()
        if len(self.settled) > _FEW_SPANS:
            self.summary = self.watched
            self.summaries = self.summaries or ((1, 0.0),)
            self.settled = tuple(sorted(self.settled, key=lambda each: each[0] - each[1])[:_FEW_SPANS])
        self.sessions = self.sessions[-_FEW_SPANS:]

    def _whole(self) -> "Play":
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

    def _begins(self, event: Event, session: int) -> bool:
        time = event.time
        if not session and event.kind == START and not event.position_s:
            session = crc32(repr(event.stated or time).encode())  # a start from the top is a play of its own
        gap = _PLAY_GAP_S + (self.duration_s or 0)
        apart = self.earliest is None or not self.earliest - gap <= time <= self.latest + gap
        if not session:
            self.unnamed = self.unnamed or apart
            return apart
        if session in self.sessions:
            return False
        self.sessions = (*self.sessions[1 - _MAX_SESSIONS :], session)
        begun, self.unnamed = apart or not self.unnamed, False
        return begun

    def _report(self, report: Report) -> None:
        reports = self.reports
        if not reports and report[3] != END:
            self.reports = (report,)  # alone, it covers nothing
            return
        if reports and is_steady(reports[-1], report):
            self.reports = extended(reports, report)
        else:
            self.reports = with_report(reports, report)
            if len(self.reports) > _MAX_REPORTS:
                self.settle(keep=_MAX_REPORTS // 2)
        self.measure()


def _session(event: Event) -> int:
    return 0 if event.session_id is None else crc32(event.session_id.encode()) or 1
