"""A viewing is one way through a video, over any number of sittings. After the end, the next one can begin.

Viewings are worked out from a play's reports in order of time, so the order of their arrival cannot matter.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..schema.events import END, SEEK
from ..schema.interactions import FINISHED as FINISHED_SHARE
from ..schema.interactions import MOSTLY_WATCHED
from .coverage import THE_END, Reports, Stretch, total_ms, union, without_idle

# The stages of a viewing.
OPENED = "opened"  # too little was played to speak of
BEGUN = "begun"  # it can be resumed
LEFT_AT_END = "left_at_end"  # after a jump to the end there is nothing to resume, and it is not finished
FINISHED = "finished"

# The time in milliseconds and the share of each `watched` that still matters, oldest first.
Summaries = tuple[tuple[int, float], ...]

_MAX_SUMMARIES = 8
_STRETCH, _SUMMARY, _PLAYHEAD = range(3)  # the order of steps that have one time
_FASTEST = 4  # times normal speed
_NEW_SITTING_MS = 1_800_000
_NEAR_MS = 1500
_REWATCHED_SHARE = 0.25  # a rewatch may start in the middle, but less than this is a look at the ending


class Viewing(NamedTuple):
    stage: str
    position_s: float  # where to resume one that is begun
    time: float  # when it last moved on
    again: bool = False  # an earlier viewing was finished


def with_summary(summaries: Summaries, new: tuple[int, float]) -> Summaries:
    """These are all that is needed to know the highest share since any time, and the first finish."""
    kept: list[tuple[int, float]] = []
    for each in (ordered := sorted({*summaries, new}, reverse=True)):
        if not kept or each[1] > kept[-1][1]:
            kept.append(each)
    del kept[1 : max(len(kept) - _MAX_SUMMARIES + 1, 1)]
    kept += [each for each in ordered if each[1] >= FINISHED_SHARE and each[0] < kept[-1][0]][-1:]
    return tuple(reversed(kept))


class Viewings:
    """Follows one play from viewing to viewing. Times and positions are milliseconds."""

    __slots__ = (
        "_at_end",
        "_done",
        "_last_end",
        "_length_ms",
        "_live",
        "_opening",
        "_position",
        "_rewatched",
        "_seen",
        "_seen_ms",
        "begun_ms",
        "finish_ms",
        "finished_at",
        "first_finished_at",
        "time",
    )  # fmt: skip

    def __init__(self, length_ms: int, begun_ms: float, finish_ms: float, live: bool) -> None:
        self._length_ms, self._live = length_ms, live
        self.begun_ms, self.finish_ms = (
            begun_ms - 1e-6,
            finish_ms - 1e-6,
        )  # a share times a length is inexact
        self.finished_at: int | None = None
        self.first_finished_at: int | None = None
        self._rewatched = False  # a second viewing was finished
        self._begin()

    def follow(
        self, stretches: Iterable[Stretch], reports: Reports, summaries: Sequence[tuple[int, float]]
    ) -> None:
        length_ms = self._length_ms
        steps = [(time, _STRETCH, start, min(end, length_ms)) for start, end, time in stretches]
        playheads = {time: position for time, _, position, _ in reports} if summaries else {}
        for time, share in summaries:
            steps.append((time, _SUMMARY, playheads.get(time, 0), round(min(share, 1) * length_ms)))
        moves = without_idle(reports, self.finish_ms)
        steps += [(time, _PLAYHEAD, kind, min(position, length_ms)) for time, _, position, kind in moves]
        # A player that opens part of the way in has resumed a viewing that we did not see.
        if reports and reports[0][3] not in (SEEK, END) and not self._live:
            self._opening = reports[0][2] if reports[0][2] < self.finish_ms else 0
        for time, step, start, end in sorted(steps):
            was_done = self._done
            if step == _STRETCH:
                was_done = self._play(time, start, end)
            elif step == _SUMMARY:
                self._sum_up(time, end, start)
            elif not self._done:
                self._move(time, end, start)
            if self._done:
                if (first := self.first_finished_at) is None:
                    self.first_finished_at = self.time
                elif not was_done or step == _SUMMARY:  # but a completion that is sent again is no rewatch
                    sitting_ms = _NEW_SITTING_MS + length_ms * (length_ms < THE_END)
                    least_ms = sitting_ms if was_done else min(length_ms / 2 / _FASTEST, _NEW_SITTING_MS)
                    self._rewatched = self._rewatched or self.time - first >= least_ms
                self.finished_at = self.time

    def current(self) -> tuple[str, int, int, bool]:
        """The fields of a `Viewing`."""
        if self._done:
            return FINISHED, 0, self.time, self._rewatched
        begun = self._seen_ms + (self._position and self._opening) >= self.begun_ms
        if begun and not self._at_end:
            return BEGUN, self._position or self._last_end, self.time, self.finished_at is not None
        if self.finished_at is not None:  # a glance, or another look at the ending, is no new viewing
            return FINISHED, 0, self.finished_at, self._rewatched
        return LEFT_AT_END if begun else OPENED, 0, self.time, False

    def _begin(self) -> None:
        self._seen: list[Stretch] = []
        self._seen_ms = self._position = self._last_end = self._opening = self.time = 0
        self._done = self._at_end = False

    def _play(self, time: int, start: int, end: int) -> bool:
        """Returns whether the stretch belongs to a viewing that was finished already."""
        if self._done:
            went_on = abs(start - self._last_end) <= _NEAR_MS
            if went_on or time <= self.time:
                self.time, self._last_end = max(time, self.time), end
            if went_on or time <= self.time or start >= self.finish_ms:
                return True
            self._begin()
        self._seen = union([*self._seen, (start, end, time)]) if self._seen else [(start, end, time)]
        self._seen_ms, self._last_end = max(self._seen_ms, total_ms(self._seen)), end
        self._move(time, end, None)
        if self._seen_ms >= self.finish_ms:
            self._done, self.time = True, time
        return False

    def _sum_up(self, time: int, seen_ms: int, playhead: int) -> None:
        """`playhead` is the position that came with the summary, or 0."""
        if seen_ms >= self.finish_ms:
            if self._done and time == self.time:
                return  # only a note of this same finish, which saw no more than its stretches did
            self._done, self._seen_ms, self.time = True, seen_ms, time
            self._last_end = self._last_end if self._seen else self._length_ms
            return
        if self._done:
            # A lower share that comes sooner than it could be played is a stale one.
            too_soon = time - self.time < min(seen_ms / _FASTEST, _NEW_SITTING_MS)
            if too_soon or playhead >= self.finish_ms or seen_ms >= self._seen_ms - _NEAR_MS:
                return
            self._begin()
        if seen_ms > self._seen_ms:
            self._seen_ms, self._at_end, self.time = seen_ms, False, time
            if not playhead and self._length_ms < THE_END:
                self._position = seen_ms
        elif seen_ms >= self.begun_ms:
            self.time = time

    def _move(self, time: int, position: int, kind: int | None) -> None:
        """`kind` is that of a report, or None at the end of a stretch."""
        played, ended = kind is None, kind == END
        rewound = position > 0 and (kind == SEEK or 0 < self._position < self.begun_ms)
        if position >= self.finish_ms:
            if self._length_ms == THE_END:  # only an `end` can say that this is the end
                self._done = ended and not self._live
            elif played or ended:
                # Whoever skips recaps and titles has still watched most of it.
                least = MOSTLY_WATCHED if self.finished_at is None else _REWATCHED_SHARE
                self._done = self._seen_ms + self._opening >= least * self._length_ms
                self._at_end = self._at_end or played
            if self._done or played:
                self.time = time
        elif (position >= self.begun_ms or rewound) and (played or position != self._position):
            self._position, self._at_end, self.time = position, False, time
        elif played and not self._position:  # opening it at the start again leaves a resume point alone
            self.time = time
