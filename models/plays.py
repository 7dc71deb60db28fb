"""All that one viewer has done with one video. Events may come in any order, and a repeat changes nothing."""

import math
from zlib import crc32

from msgspec import Struct

from .coverage import THE_END, Report, Span, extend, is_steady, seen_spans, with_report
from .events import END, OPINION, PAUSE, SEEK, START, SUMMARY, Event
from .ratings import NEUTRAL, Scale, rate

# Without a session id, a silence this much longer than the video separates two plays.
_PLAY_GAP_S = 1800
_MAX_SESSIONS = 4096
_MAX_REPORTS = 512
_MAX_SPANS = 256


class Play(Struct, array_like=True, gc=False, omit_defaults=True):
    """Stored as an array: add fields at the end only."""

    video_id: str
    latest: float
    earliest: float | None = None  # None for a video that was liked or disliked but never played
    watched: float = 0
    rating: float = 0
    stamp: int = 0  # of the catalogue's facts that `watched`, `rating` and the profile rest on
    duration_s: float | None = None
    told_percent: int = 0  # what the last watch said
    unnamed: bool = False  # the last play counted has shown no session yet
    summary: float = 0
    reports: list[Report] = []
    covered_ms: int = 0
    furthest_ms: int = 0
    sessions: list[int] = []
    language: str | None = None
    utc_offset_min: int | None = None
    opinion: int = 0
    opinion_at: float = 0
    credited: bool = False
    settled: list[Span] = []
    dismissed_at: float | None = None

    @property
    def position_s(self) -> float:
        """Where to resume. A summary has no playhead, so its share stands in."""
        duration = self.duration_s
        if not self.reports:
            return round(min(self.summary, 1) * (duration or 0.0), 3)
        position = self.reports[-1][2]
        if position == THE_END:
            return duration or 0.0
        return min(position / 1000, duration or math.inf)

    @property
    def dismissed(self) -> bool:
        return self.dismissed_at is not None and self.latest <= self.dismissed_at

    def record(self, event: Event) -> bool:
        """Take in an event, and say whether it begins a play."""
        kind, time = event.kind, event.time
        if event.opinion and (time, -event.opinion) > (self.opinion_at, -self.opinion):
            self.opinion, self.opinion_at = event.opinion, time
        if kind == OPINION:
            if self.earliest is None:
                self.latest = max(self.latest, time)
            return False

        session = 0 if event.session_id is None else crc32(event.session_id.encode()) or 1
        known = session and self.sessions and self.sessions[-1] == session
        begun = False if known else self._begins(event, session)
        newest = time >= self.latest or self.earliest is None
        if newest:
            self.latest = time
        if self.earliest is None or time < self.earliest:
            self.earliest = time
        if event.language and (newest or self.language is None):
            self.language = event.language
        if event.utc_offset_min is not None and (newest or self.utc_offset_min is None):
            self.utc_offset_min = event.utc_offset_min
        if event.watched is not None and event.watched > self.summary:
            self.summary = event.watched
            self.watched = max(self.watched, event.watched)

        if event.position_s is not None:
            position = int(event.position_s * 1000 + 0.5)
        elif kind in (SUMMARY, PAUSE):
            return begun
        else:
            position = THE_END if kind == END else 0
        self._report((int(time * 1000 + 0.5), session, position, SEEK if kind == SUMMARY else kind))
        return begun

    def rate(self, scale: Scale) -> None:
        # Playheads say nothing of a share without a duration, as in a live stream: that is no quick skip.
        unmeasured = self.duration_s is None and self.reports and not (self.watched or self.opinion)
        self.rating = NEUTRAL if unmeasured else rate(self.watched, self.opinion, scale)

    def measure(self) -> None:
        """Work the share out afresh, from every stretch seen."""
        length_ms = self._length_ms()
        spans = seen_spans(self.reports, self.settled, length_ms)
        self.covered_ms = sum(end - start for start, end in spans)
        self.furthest_ms = spans[-1][1] if spans else 0
        known = length_ms < THE_END or self.covered_ms == THE_END
        self.watched = max(self.summary, self.covered_ms / length_ms if known else 0)

    def settle(self, keep: int = 1) -> None:
        """Drop all but the last reports, and keep the stretches that they showed."""
        spans = seen_spans(self.reports, self.settled, self._length_ms())
        self.settled = sorted(sorted(spans, key=lambda span: span[0] - span[1])[:_MAX_SPANS])
        self.reports = self.reports[-keep:]
        # What led up to each session's first kept report is settled, so a repeat must not pair with it.
        met = set()
        for at, (time, session, position, _) in enumerate(self.reports):
            if session not in met:
                met.add(session)
                self.reports[at] = (time, session, position, SEEK)

    def absorb(self, other: "Play") -> None:
        """Add what the same person did with this video under another id."""
        if other.earliest is not None:
            if self.earliest is None or other.latest > self.latest:
                self.latest, self.reports, other.reports = other.latest, other.reports, self.reports
            self.earliest = min(other.earliest, self.earliest or other.earliest)
        if other.opinion_at > self.opinion_at:
            self.opinion, self.opinion_at = other.opinion, other.opinion_at
        self.duration_s = self.duration_s or other.duration_s
        self.language = self.language or other.language
        self.summary = max(self.summary, other.summary)
        self.told_percent = max(self.told_percent, other.told_percent)
        self.sessions = list(dict.fromkeys(other.sessions + self.sessions))[-_MAX_SESSIONS:]
        self.settled = self.settled + seen_spans(other.reports, other.settled, self._length_ms())
        self.settle(keep=_MAX_REPORTS)
        self.measure()

    def _length_ms(self) -> int:
        return (int(self.duration_s * 1000 + 0.5) or 1) if self.duration_s else THE_END

    def _begins(self, event: Event, session: int) -> bool:
        time = event.time
        if not session and event.kind == START and not event.position_s:
            session = crc32(repr(time).encode())  # a start from the top is a play of its own
        gap = _PLAY_GAP_S + (self.duration_s or 0)
        apart = self.earliest is None or not self.earliest - gap <= time <= self.latest + gap
        if not session:
            self.unnamed = self.unnamed or apart
            return apart
        if session in self.sessions:
            return False
        self.sessions = [*self.sessions[1 - _MAX_SESSIONS :], session]
        begun, self.unnamed = apart or not self.unnamed, False
        return begun

    def _report(self, report: Report) -> None:
        reports = self.reports
        if not reports and report[3] != END:
            return reports.append(report)  # alone, it covers nothing
        if reports and is_steady(reports[-1], report):
            start, end, length_ms = reports[-1][2], report[2], self._length_ms()
            extend(reports, report)
            if self.furthest_ms <= start and end <= length_ms < THE_END:
                # The usual heartbeat: it only adds new ground.
                self.covered_ms += end - start
                self.furthest_ms = end
                if (share := self.covered_ms / length_ms) > self.watched:
                    self.watched = share
                return
        else:
            self.reports = with_report(reports, report)
            if len(self.reports) > _MAX_REPORTS:
                self.settle(keep=_MAX_REPORTS // 2)
        self.measure()
