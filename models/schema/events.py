"""Playback records as producers send them, and the checked events that they become."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from .fields import (
    BadRecord,
    Flag,
    Id,
    Language,
    OptionalId,
    Seconds,
    Time,
    convert_python,
    decode_record,
    optional_id,
    parse_time,
)
from .languages import language_code
from .settings import RESTRICTIONS, SettingsChange, SettingsRecord, changed_settings

# The kinds of event. Plain integers compare faster than enum members. They are stored: never renumber them.
START, PROGRESS, SEEK, PAUSE, END, SUMMARY, OPINION, IMPRESSION = range(8)
CLICK, SAVE, UNSAVE, UNRATE, NOT_INTERESTED, SETTINGS = range(8, 14)
# Operations on a viewer travel in the same ordered log as their plays.
ERASE, FORGET, DISMISS, MERGE, ABSORB, SIGN_OUT = range(16, 22)

# The `type` that producers send, and its kind. `models/viewers/reducer.py` has each kind's handler.
EVENT_TYPES = {
    "start": START,
    "progress": PROGRESS,
    "seek": SEEK,
    "pause": PAUSE,
    "end": END,
    "like": OPINION,
    "dislike": OPINION,
    "impression": IMPRESSION,
    "click": CLICK,
    "save": SAVE,
    "unsave": UNSAVE,
    "unrate": UNRATE,
    "not_interested": NOT_INTERESTED,
    "settings": SETTINGS,
    "sign_in": MERGE,
    "sign_out": SIGN_OUT,
}

SentSignIns = dict[str | None, tuple[str, str, float]]  # by device: the account, the video and the time
Scope = Literal["video", "series", "owner"]

LIVE_DURATION = 0.0  # the `duration_s` of an event from a live stream
UNDATED = 1.0  # the `received` of a play of unknown time, which counts as earlier than any erasure

# A greater `watched` is far more often a percentage than a loop, unless the video is this short.
MAX_LOOPS = 10
_MAX_LOOPED_S = 600
_PLAIN_SECONDS = 4e9  # a time up to this can only be Unix seconds
# A sign-in that a play implies is sent again after this long, in case the device has been signed out.
_SIGN_IN_AGAIN_S = 300
_MAX_DEVICES = 200_000  # that an intake remembers, at about 300 bytes each


class Playback(Struct, gc=False, omit_defaults=True):
    """One report from a player. It needs a `user_id` or an `anonymous_id`, and a `type` or `watched`.

    All but `settings`, `sign_in` and `sign_out` need a `video_id`.
    """

    video_id: Id | None = None
    user_id: Id | None = None
    anonymous_id: OptionalId = None
    type: Literal[*EVENT_TYPES] | None = None  # pyright: ignore[reportInvalidTypeForm]
    position_s: Seconds | None = None
    watched: Annotated[float, Meta(ge=0, le=100_000)] | None = None
    timestamp: Time | None = None
    session_id: OptionalId = None
    duration_s: Seconds | None = None
    liked: Flag = None
    disliked: Flag = None
    audio_language: Language = None
    subtitle_language: Language = None
    recommendation_id: OptionalId = None
    undated: bool = False  # `timestamp` only stands in for a time that is not known
    scope: str | None = None  # of `not_interested`, or of its `unrate`: video, series or owner
    live: Flag = None  # a live stream, whose `progress` needs no position


class Event(Struct, array_like=True, omit_defaults=True, gc=False):
    """A checked record, or an operation on a viewer. Stored as an array: add fields at the end only."""

    user_id: str
    video_id: str
    kind: int
    time: float
    position_s: float | None = None
    session_id: str | None = None
    duration_s: float | None = None
    watched: float | None = None
    opinion: int = 0  # 1 for a like, -1 for a dislike
    utc_offset_min: int | None = None
    language: str | None = None
    recommendation_id: str | None = None
    linked_id: str | None = None  # a play's anonymous id; the account of MERGE and SIGN_OUT; ABSORB's guest
    received: float | None = None  # when it arrived, if that was before `time`
    state: bytes | None = None  # ABSORB's encoded viewer; SETTINGS's fields as JSON; a record's `scope`
    hops: int = 0  # how many merged ids have passed it on
    own_only: bool = False  # sent with a viewer's token, so it must not be passed on to an account
    stated: float | None = None  # the device's own time, once the reducer has corrected `time`
    via: tuple[str, float] | None = None  # the id that passed it on, and when that id signed in


_decoder = msgspec.json.Decoder(Playback)
_settings_decoder = msgspec.json.Decoder(SettingsRecord)


def decode_event(raw: bytes | msgspec.Raw | None, received: float) -> Event:
    """Check one JSON record. `received` is its time, unless it states one."""
    event = _checked(decode_record(_decoder, raw), received)
    if event.kind == SETTINGS:
        event.state = _settings_state(decode_record(_settings_decoder, raw))
    return event


def convert_event(fields: Any, received: float) -> Event:
    event = convert_python(fields, Playback, _checked, received)
    if event.kind == SETTINGS:
        event.state = convert_python(fields, SettingsRecord, _settings_state, received)
    return event


def settings_event(user_id: str, fields: Mapping[str, Any], time: float, own_only: bool = False) -> Event:
    """Changes the viewer's settings. `own_only` is for a change that a viewer's own token asks for."""
    # Converting drops a missing value, as pandas has them, where here it must clear its field.
    cleared = {name: None for name, value in fields.items() if value is None}

    def state(change: SettingsChange, _: float) -> bytes:
        return _settings_state(msgspec.structs.replace(change, **cleared))

    if unknown := cleared.keys() - SettingsChange.__struct_fields__:
        raise BadRecord(f"Object contains unknown field `{min(unknown)}`")
    event = Event(user_id, "", SETTINGS, time, own_only=own_only)
    event.state = convert_python(fields, SettingsChange, state, time)
    if own_only and restricts(event):
        raise BadRecord("a viewer's token cannot change `filter` or `territory`")
    return event


def restricts(event: Event) -> bool:
    """Whether it changes what its viewer may see."""
    return event.kind == SETTINGS and not msgspec.json.decode(event.state or b"{}").keys().isdisjoint(
        RESTRICTIONS
    )


def with_sign_ins(events: list[Event], sent: SentSignIns | None = None) -> list[Event]:
    """A play under two ids goes to the account. Add the sign-in that it implies, which goes to the device.

    With `sent`, which the caller keeps, the reports after a play's start imply a sign-in only now and then.
    """
    linked = [event for event in events if event.linked_id or not event.video_id]
    sign_ins, plain = [], 0
    for event in linked:
        device = event.linked_id
        if sent is not None:
            if PROGRESS <= event.kind <= END and (last := sent.get(device)):
                account, video_id, time = last
                # A batch that is read again has no later time, so it sends its sign-ins again.
                recent = 0 < event.time - time < _SIGN_IN_AGAIN_S
                if recent and account == event.user_id and video_id == event.video_id:
                    event.linked_id, plain = None, plain + 1
                    continue
            if event.kind >= ERASE:
                sent.pop(event.user_id, None)
            elif device:
                sent[device] = event.user_id, event.video_id, event.time
        if device and event.kind < ERASE:
            sign_ins.append(
                Event(device, "", MERGE, event.time, linked_id=event.user_id, received=event.received)
            )
    if sent and len(sent) > _MAX_DEVICES:
        sent.clear()
    # In order of time, so that a device knows who is signed in before it passes an anonymous play on.
    return events if plain == len(linked) else sorted(sign_ins + events, key=attrgetter("time"))


def _checked(record: Playback, received: float) -> Event:
    user_id, linked_id = record.user_id, record.anonymous_id
    if linked_id is not None:
        linked_id = optional_id(linked_id)
        if user_id is None or str(user_id) == linked_id:
            user_id, linked_id = linked_id, None
    if user_id is None:
        raise BadRecord("Object missing required field `user_id`")

    time, offset = record.timestamp, None
    if type(time) is not float or not 0.0 <= time <= _PLAIN_SECONDS:  # most records need no parsing
        time, offset = (received, None) if time is None else parse_time(time, "timestamp")
    arrival = received if time > received else None
    if record.undated:
        time, arrival = arrival or time, UNDATED

    name, watched = record.type, record.watched
    kind = EVENT_TYPES.get(name, SUMMARY)  # pyright: ignore[reportArgumentType, reportCallIssue]
    if kind >= ERASE:
        return _sign_in_or_out(record, time, arrival)
    if kind == SETTINGS:
        return Event(str(user_id), "", kind, time, linked_id=linked_id, received=arrival)
    if record.video_id is None:
        raise BadRecord("Object missing required field `video_id`")
    if kind >= CLICK:
        event = Event(str(user_id), str(record.video_id), kind, time, linked_id=linked_id, received=arrival)
        event.recommendation_id = optional_id(record.recommendation_id)
        if kind in (NOT_INTERESTED, UNRATE) and record.scope:
            if record.scope not in get_args(Scope):
                raise BadRecord(f"`scope` is {record.scope!r:.60}. Use one of {', '.join(get_args(Scope))}")
            event.state = record.scope.encode()
        return event
    if watched and watched > MAX_LOOPS and not 0 < watched * (record.duration_s or 0) <= _MAX_LOOPED_S:
        raise BadRecord(
            f"`watched` is {watched:g}, which looks like a percent. It is a share: send {watched / 100:g} "
            f"for {watched:g}%, and at most {MAX_LOOPS} for a video that looped"
        )
    opinion = -1 if record.disliked or name == "dislike" else 1 if record.liked or name == "like" else 0
    if name is not None:
        if record.position_s is None and (kind == PROGRESS or kind == SEEK) and not record.live:  # noqa: SIM109
            if watched is None:
                raise BadRecord(f"a `{name}` record needs `position_s`")
            kind = SUMMARY
    elif watched is None:
        if not opinion:
            raise BadRecord("the record needs `type` or `watched`")
        kind = OPINION

    session_id, recommendation_id = record.session_id, record.recommendation_id
    subtitles, audio = record.subtitle_language, record.audio_language
    return Event(
        str(user_id),
        str(record.video_id),
        kind,
        time,
        record.position_s,
        None if session_id is None else str(session_id) or None,
        LIVE_DURATION if record.live else record.duration_s or None,
        watched,
        opinion,
        offset,
        # Someone who turns subtitles on reads that language better than they follow the audio.
        (language_code(subtitles) or language_code(audio)) if subtitles or audio else None,
        None if recommendation_id is None else str(recommendation_id) or None,
        linked_id,
        arrival,
    )


def _settings_state(record: SettingsRecord, _received: float = 0) -> bytes:
    return msgspec.json.encode(changed_settings(record))


def _sign_in_or_out(record: Playback, time: float, arrival: float | None) -> Event:
    device, account = optional_id(record.anonymous_id), optional_id(record.user_id)
    if device is None:
        raise BadRecord(f"a `{record.type}` record needs the device's `anonymous_id`")
    if record.type == "sign_in" and account is None:
        raise BadRecord("a `sign_in` record needs the account's `user_id`")
    account = None if account == device else account
    return Event(device, "", EVENT_TYPES[record.type or ""], time, linked_id=account, received=arrival)
