"""The fields of a play, and how one that is over is packed into about 25 bytes instead of 80, without loss.

MessagePack spends one byte on a small integer, so each number is stored as its distance from the usual one.
"""

from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from .coverage import Reports, Stretch
from .viewing import Summaries

UNRATED = -1  # a stamp that no facts have

if TYPE_CHECKING:
    _Stored = Stretch
else:  # format 1 gave a stretch no time, and must still be decoded
    _Stored = tuple[int, ...]

_KINDS = 16
_UNNAMED, _CREDITED, _SUMMED_UP, _UNPLAYED, _RECALLED, _ONE_SUMMARY = 1, 2, 4, 8, 16, 32


class PlayFields(Struct, array_like=True, gc=False):
    """Stored as an array: add fields at the end only."""

    video_id: str
    latest: float
    watched: float = 0
    duration_s: int | float | None = None
    detail: bytes = b""  # while the play is closed, this holds the fields that lookups do not read
    opinion: int = 0
    language: str | None = None
    utc_offset_min: int | None = None
    dismissed_at: float | None = None
    # A closed play is stored up to here.
    rating: float = 0
    stamp: int = UNRATED  # the `VideoFacts.stamp` that `watched`, `rating` and the profile rest on
    earliest: int | None = None  # None for a video that was liked or disliked but never played
    told_percent: int = 0  # the share watched, as the last interaction gave it
    unnamed: bool = False  # the latest viewing has had no session id yet
    summary: float = 0  # the greatest share that a record stated outright, in `watched`
    reports: Reports = ()  # where the playhead was, and when
    covered_ms: int = 0
    furthest_ms: int = 0
    sessions: tuple[int, ...] = ()
    credited: bool = False  # an interaction has named the list that this play came from
    opinion_at: float = 0
    settled: tuple[_Stored, ...] = ()  # stretches whose reports have been dropped
    stated: float = 0  # `latest` by the device's own clock, if that was ahead
    summaries: Summaries = ()
    extra_ms: int = 0  # the time played, less `covered_ms`
    settled_at: int = 0  # the time of the last report that was settled
    settled_ms: int = 0  # the time played until then
    recalled: bool = False  # it began as a brief entry of `older`, which had no reports to keep
    live: bool = False
    irregular: bool = False  # it is closed, and its viewing does not follow from `watched` and `latest`


class _Detail(Struct, array_like=True, gc=False):
    told_percent: int = 0
    flags: int = 0
    sessions: tuple[int, ...] = ()
    reports: list[int] = []  # three numbers each
    earlier_s: int = 0  # from the first report back to `earliest`
    opinion_at: float = 0
    summary: float = 0
    settled: tuple[_Stored, ...] = ()
    strays: list[int] = []  # sessions that only a report names
    stated: float = 0
    summaries: Summaries = ()
    settled_at: int = 0
    settled_ms: int = 0


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Detail).decode


def pack_detail(play: PlayFields) -> bytes:
    summed_up = play.summary == play.watched
    flags = _UNNAMED * play.unnamed | _CREDITED * play.credited | _SUMMED_UP * summed_up
    summaries = play.summaries
    if summaries and summaries == _one_summary(play):
        flags, summaries = flags | _ONE_SUMMARY, ()
    flags |= _RECALLED * play.recalled
    numbers, strays = [], []
    if reports := play.reports:
        latest_ms, seen_ms = _landmarks(play)
        known, usual = [0, *play.sessions], 0
        for time, session, position, kind in reports:
            if session not in known:
                known.append(session)
                strays.append(session)
            # A play usually runs from the top to where it was left, at normal speed.
            drift = (latest_ms - time) - (seen_ms - position)
            numbers += kind + _KINDS * known.index(session), position - usual, drift
            usual = seen_ms
    if play.earliest is None:
        flags, earlier_s = flags | _UNPLAYED, 0
    else:
        earlier_s = _first_second(play) - play.earliest
    fields = [play.told_percent, flags, play.sessions, numbers, earlier_s, play.opinion_at]
    fields += 0 if summed_up else play.summary, play.settled, strays, play.stated
    fields += summaries, play.settled_at, play.settled_ms
    while fields and not fields[-1]:
        fields.pop()
    return _encode(fields)


def unpack_detail(play: PlayFields, packed: bytes) -> None:
    detail = _decode(packed)
    play.told_percent, play.sessions = detail.told_percent, detail.sessions
    play.settled = detail.settled
    play.unnamed, play.credited = bool(detail.flags & _UNNAMED), bool(detail.flags & _CREDITED)
    play.summary = play.watched if detail.flags & _SUMMED_UP else detail.summary
    play.opinion_at, play.stated = detail.opinion_at, detail.stated
    play.summaries = _one_summary(play) if detail.flags & _ONE_SUMMARY else detail.summaries
    play.settled_at, play.settled_ms = detail.settled_at, detail.settled_ms
    play.recalled = bool(detail.flags & _RECALLED)
    if numbers := detail.reports:
        latest_ms, seen_ms = _landmarks(play)
        known, usual = [0, *detail.sessions, *detail.strays], 0
        for at in range(0, len(numbers), 3):
            (session, kind), position = divmod(numbers[at], _KINDS), numbers[at + 1] + usual
            time = latest_ms - numbers[at + 2] - (seen_ms - position)
            play.reports += ((time, known[session], position, kind),)
            usual = seen_ms
    if not detail.flags & _UNPLAYED:
        play.earliest = _first_second(play) - detail.earlier_s
    if not play.settled_at and (play.settled or play.summary):
        upgrade(play)


def upgrade(play: PlayFields) -> None:
    """Format 1 did not keep when a summary came, or when a settled stretch was played."""
    before = play.reports[0][0] if play.reports else int(play.latest * 1000 + 0.5)
    if play.summary and not play.summaries:
        play.summaries = ((before, play.summary),)
    if play.settled and not play.settled_at:
        play.settled = tuple((start, end, before) for start, end, *_ in play.settled)
        play.settled_at, play.settled_ms = before, sum(end - start for start, end, _ in play.settled)


def _one_summary(play: PlayFields) -> Summaries:
    return ((int(play.latest * 1000 + 0.5), play.summary),)


def _landmarks(play: PlayFields) -> tuple[int, int]:
    return round(play.latest * 1000), round(play.watched * (play.duration_s or 0) * 1000)


def _first_second(play: PlayFields) -> int:
    return play.reports[0][0] // 1000 if play.reports else int(play.latest)
