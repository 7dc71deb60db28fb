"""Which stretches of a video were seen, from playhead reports that may arrive in any order, or twice."""

from bisect import bisect_left
from collections.abc import Iterable

from ..schema.events import END, PAUSE, PROGRESS, SEEK, START

# Time and position are whole milliseconds, so that sums do not depend on their order.
Report = tuple[int, int, int, int]  # time, session, position, kind
Reports = tuple[Report, ...]
Stretch = tuple[int, int, int]  # the positions from and to which the video played, and when that ended

JOINED = 15  # a heartbeat that stands for a steady run of them, back to its session's previous report
THE_END = 2**40  # the position of an `end` that states none

# Times normal speed. Players' menus end at 4, and a browser plays at up to 16. A jump can look like either,
# but the next stretch does not have the same speed.
_FASTEST, _FASTEST_IF_KEPT_UP, _SAME_SPEED = 4.2, 16.8, 0.1
ROUNDING_MS = 1500  # many players report whole seconds
STEADY_GAP_MS = 60_000
_SILENCE_MS = 600_000  # a player that has sent no heartbeat for longer was not playing
_LONGEST_SITTING_MS = 8 * 3_600_000


def is_steady(earlier: Report, later: Report, speed: float = 1) -> bool:
    """Whether `later` is the next heartbeat of ordinary playback, which leaves no room for a seek."""
    elapsed, moved = later[0] - earlier[0], later[2] - earlier[2]
    return (
        later[3] == PROGRESS
        and later[1] == earlier[1]
        and 0 < elapsed <= STEADY_GAP_MS
        # A live stream's heartbeats may have no playhead.
        and (abs(moved - speed * elapsed) <= ROUNDING_MS if moved > 0 else later[2] == earlier[2] == 0)
    )


def extended(reports: Reports, report: Report) -> Reports | None:
    """With one more heartbeat at the end, if it is steady. A run of them is kept as its two ends."""
    last, joined = reports[-1], (report[0], report[1], report[2], JOINED)
    if is_steady(last, report):
        return (*reports[:-1], joined) if last[3] == JOINED else (*reports, joined)
    # At another speed it takes two steps to tell playback from a jump.
    if len(reports) > 1 and last[3] in (PROGRESS, JOINED) and (first := reports[-2])[1] == last[1]:
        elapsed, moved = last[0] - first[0], last[2] - first[2]
        in_one_step = elapsed <= STEADY_GAP_MS or last[3] == JOINED
        if in_one_step and 0 < moved <= elapsed * _FASTEST and is_steady(last, report, moved / elapsed):
            return (*reports[:-1], joined)
    return None


def with_report(reports: Reports, report: Report) -> Reports:
    """The reports with one more in its place, unless it says nothing new."""
    time, session, position, kind = report
    if reports and time > reports[-1][0] and kind not in (PROGRESS, JOINED):
        return (*reports, report)
    at = bisect_left(reports, (time, session, position))
    following = next((other for other in reports[at:] if other[1] == session), None)
    if following and (following == report or (following[3] == JOINED and kind in (PROGRESS, JOINED))):
        return reports
    if following and following[3] == JOINED and following[0] > time:
        return reports
    merged: list[Report] = []
    for other in sorted({*reports, report}):
        if merged and (joined := extended(tuple(merged[-2:]), other)):
            merged[-2:] = joined
        elif merged and other[3] == merged[-1][3] == JOINED and other[1] == merged[-1][1]:
            merged[-1] = other
        else:
            merged.append(other)
    return tuple(merged)


def without_idle(reports: Reports, before_ms: float) -> Reports:
    """Leaves out what a paused player sends while its playhead stands still, short of `before_ms`."""
    if len(reports) < 3:
        return reports
    kept, met = [], set()
    for report in reports:
        _, session, position, kind = report
        if kind in (START, SEEK, JOINED) or not 0 < position < before_ms or (session, position) not in met:
            kept.append(report)
        met.add((session, position))
    return tuple(kept)


def stretches_of(reports: Reports, length_ms: int, settled_at: int = 0) -> list[Stretch]:
    """What was played between each report and the one before it in its session, in order of time.

    `length_ms` is THE_END while it is unknown. Reports up to `settled_at` may have lost their neighbours.
    """
    stretches: list[Stretch] = []
    previous: dict[int, Report] = {}
    hurried: dict[int, tuple[float, Stretch]] = {}  # by session: a speed that the next stretch may confirm
    only_ends = not settled_at
    other: Report | None = None  # the last but one report that has no session
    for report in reports:
        time, session, position, kind = report
        earlier, before = previous.get(session), hurried.pop(session, None)
        previous[session], end = report, min(position, length_ms)
        if not session:
            # Two players without session ids take turns, so a jump may be the other one's next heartbeat.
            other, rival = earlier, other
            if (
                rival
                and earlier
                and position
                and is_steady(rival, report)
                and not rival[2] <= earlier[2] <= position
            ):
                earlier = rival
        if kind != END:
            only_ends = False
        elif only_ends or (earlier is None and position == THE_END and time > settled_at):
            stretches.append((0, end, time))  # some platforms report completions and nothing else
            continue
        if earlier is None or kind in (START, SEEK) or (moved := end - earlier[2]) <= 0:
            continue
        stretch, elapsed = (earlier[2], end, time), time - earlier[0]
        if kind == JOINED or moved <= elapsed * _FASTEST + ROUNDING_MS:
            stretches.append(stretch)
        elif elapsed and moved <= elapsed * _FASTEST_IF_KEPT_UP + ROUNDING_MS:
            hurried[session] = moved / elapsed, stretch
            if before and abs(moved - before[0] * elapsed) <= max(ROUNDING_MS, moved * _SAME_SPEED):
                stretches += [stretch] if before[1] in stretches[-4:] else [before[1], stretch]
    return stretches


def union(stretches: Iterable[Stretch], length_ms: int = THE_END) -> list[Stretch]:
    """In order of position, and without overlap. Each has the latest time of its parts."""
    joined: list[Stretch] = []
    for start, end, time in sorted(stretches):
        end = min(end, length_ms)
        if joined and start <= joined[-1][1]:
            first, last, latest = joined[-1]
            joined[-1] = first, max(end, last), max(time, latest)
        elif start < end:
            joined.append((start, end, time))
    return joined


def total_ms(stretches: Iterable[Stretch]) -> int:
    return sum([end - start for start, end, _ in stretches])


def time_watched_ms(reports: Reports, live: bool, after: int) -> int:
    """How long the player ran, by the clock. A live stream's playhead may stand still, or slide backwards."""
    watched = 0
    previous: dict[int, Report] = {}
    for report in reports:
        time, session, position, kind = report
        earlier, previous[session] = previous.get(session), report
        if earlier is None or time <= after:
            continue
        gap, elapsed, moved = time - earlier[0], time - max(earlier[0], after), position - earlier[2]
        brief = gap <= STEADY_GAP_MS and not kind == earlier[3] == PAUSE
        if not (position or moved) and (kind == JOINED or brief):
            watched += elapsed  # a run of such heartbeats hides a short pause, so none counts
        elif kind == START:
            continue
        elif kind == JOINED or (kind != SEEK and 0 < moved <= gap + ROUNDING_MS):
            watched += min(moved, elapsed)
        elif earlier[3] not in (PAUSE, END) and (moved or live or not position):
            whole_sitting = earlier[3] == START and kind in (PAUSE, END)  # from a player with no heartbeats
            watched += elapsed if gap <= (_LONGEST_SITTING_MS if whole_sitting else _SILENCE_MS) else 0
    return watched
