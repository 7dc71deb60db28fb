"""All that one viewer has done with one video. Events may come in any order, and a repeat changes nothing."""

import math
from functools import reduce
from math import floor
from zlib import crc32

from ..schema.events import END, OPINION, PAUSE, PROGRESS, SEEK, START, SUMMARY, Event
from .coverage import (
    JOINED,
    ROUNDING_MS,
    STEADY_GAP_MS,
    THE_END,
    Report,
    extended,
    union,
    with_report,
    without_idle,
)
from .measured_play import MeasuredPlay
from .play_packing import UNRATED, pack_detail
from .viewing import with_summary

# Without a session id, a silence this much longer than the video separates two plays.
_PLAY_GAP_S = 1800
_MAX_SESSIONS = 4096
_MAX_REPORTS = 512
_MAX_SPANS = 256
FEW_REPORTS = 16
_FEW_SPANS = 4


class Play(MeasuredPlay):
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

    def began_before(self, time: float) -> bool:
        earliest = self._whole().earliest
        return earliest is not None and earliest < time

    def stored_form(self) -> "tuple | Play":
        if not self.detail or self.irregular or self.live:
            return self
        stored = self.video_id, self.latest, self.watched, self.duration_s, self.detail
        rare = self.opinion, self.language, self.utc_offset_min, self.dismissed_at
        return stored if rare == (0, None, None, None) else stored + rare

    def extend(self, beat: Event) -> bool:
        """Take in the usual heartbeat, which only adds new ground. False, with no change, for any other.

        It spells out `_session`, `is_steady` and `extended`, since it runs for nearly every event.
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
        elapsed, moved = time_ms - last_time, position - last_position
        length_ms = floor(duration * 1000 + 0.5)
        if (
            not (0 < elapsed <= STEADY_GAP_MS and moved > 0 and abs(moved - elapsed) <= ROUNDING_MS)
            or self.furthest_ms > last_position
            or position > length_ms
            or session != (0 if beat.session_id is None else crc32(beat.session_id.encode()) or 1)
        ):
            return False
        joined = time_ms, session, position, JOINED
        self.reports = (reports[:-1] if last_kind == JOINED else reports) + (joined,)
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

    def settle(self, keep: int = 1) -> None:
        """Drop all but the last reports, and keep the stretches and the viewing that they showed."""
        viewings, so_far = self._viewings(), self._reports_so_far()
        stretches, finished_at = self._stretches(), viewings.finished_at
        self.note_finish(viewings.first_finished_at)
        self.note_finish(finished_at)
        earlier = union([each for each in stretches if finished_at and each[2] <= finished_at])
        later = union([each for each in stretches if not finished_at or each[2] > finished_at])
        if viewings.time > (finished_at or 0):
            # A later glance did not move the viewing on, so it must not date the stretch around it.
            later = [(start, end, min(time, viewings.time)) for start, end, time in later]
        self.settled = tuple(sorted(sorted(earlier + later, key=lambda each: each[0] - each[1])[:_MAX_SPANS]))
        self.settled_ms = self.covered_ms + self.extra_ms
        self.settled_at = max(self.settled_at, so_far[-1][0] if so_far else 1)

        ahead = self.reports[len(so_far) :][: keep // 2]
        if viewings.time < self._newest_ms() - STEADY_GAP_MS and not self.timed:
            # Kept as a seek, a paused player's report would move the resume point.
            moves = set(without_idle(so_far, viewings.finish_ms))
            so_far = [report for report in so_far if report[0] <= viewings.time or report in moves]
        resumed = [report for report in so_far[:-keep] if report[0] == viewings.time][-1:]
        kept = [*resumed, *so_far[-keep:], *ahead]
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
        self.earliest = min(other.earliest, self.earliest or other.earliest)
        self.live = self.live or other.live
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
        if reports and (joined := extended(reports, report)):
            self.reports = joined
        else:
            self.reports = with_report(reports, report)
            if len(self.reports) > _MAX_REPORTS:
                self.settle(keep=_MAX_REPORTS // 2)
        self.measure()


def _session(event: Event) -> int:
    return 0 if event.session_id is None else crc32(event.session_id.encode()) or 1
