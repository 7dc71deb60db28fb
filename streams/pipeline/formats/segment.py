"""Segment's video spec. Content events describe the video; player events also count the adverts in it."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ....models.schema.events import Event, convert_event
from ....models.schema.fields import BadRecord, parse_time
from .segment_playhead import ROUNDING_S, SessionPlayhead
from .source import (
    Fields,
    InputTopic,
    at_the_end,
    decode_object,
    is_true,
    live_type,
    lookup,
    nested_object,
    nested_objects,
    number,
)

_TYPES = {
    "video content started": "start",
    "video content playing": "progress",
    "video content completed": "end",
    "video playback started": "start",
    "video playback paused": "pause",
    "video playback interrupted": "pause",
    "video playback exited": "pause",
    "video playback resumed": "progress",
    "video playback seek started": "progress",
    "video playback seek completed": "seek",
    "video playback completed": "end",
    "video ad started": "advert",
    "video ad playing": "advert",
    "video ad completed": "advert",
}

# The mobile libraries write camel case.
_CAMEL_CASE = {
    "ad_asset_id": "adAssetId",
    "ad_enabled": "adEnabled",
    "asset_id": "assetId",
    "content_asset_id": "contentAssetId",
    "content_asset_ids": "contentAssetIds",
    "pod_id": "podId",
    "seek_position": "seekPosition",
    "session_id": "sessionId",
    "total_length": "totalLength",
}

_SESSIONS_FOLLOWED = 100_000  # by each processor, at about 400 bytes each; the longest silent goes first


class SegmentInput(InputTopic):
    video_id: str | None = None  # a dotted path, where the catalogue's id is not the asset's

    @cached_property
    def _playheads(self) -> OrderedDict[int, SessionPlayhead]:
        return OrderedDict()

    def events(self, raw: bytes | None, received: float) -> Sequence[Event]:
        record = decode_object(raw)
        if not record.get("batch"):
            return (event,) if (event := self._event(record, received)) else ()
        calls = nested_objects(record["batch"], "batch")
        return [event for call in calls if (event := self._event(call, received))]

    def _event(self, call: Fields, received: float) -> Event | None:
        method, name = call.get("type") or call.get("action"), call.get("event")
        if method in ("identify", "alias"):
            return _sign_in(call, received)
        if type(name) is not str:
            if method is None or method == "track":
                raise BadRecord("the record is no Segment call: it needs `type`, and a track call `event`")
            return None
        name = name.lower()
        if (kind := _TYPES.get(name)) is None:
            return None
        if type(properties := call.get("properties")) is not dict:
            properties = call["properties"] = nested_object(properties, "properties")
        stamp = call.get("timestamp") or call.get("originalTimestamp")
        user_id, device = call.get("userId"), call.get("anonymousId")
        session_id = _property(properties, "session_id")
        playhead = self._playhead(f"{user_id or device}\0{session_id}", name == "video playback started")
        position = number(properties.get("position"), "position")
        length = number(_property(properties, "total_length"), "total_length")
        if kind == "advert":
            ended = name == "video ad completed"
            playhead.note_advert(_time(stamp, received), position or (ended and length) or 0, ended)
            return None

        of_content = name.startswith("video content")
        if self.video_id:
            video_id = lookup(call, self.video_id)
        else:
            video_id = _property(properties, "asset_id") if of_content else _content_asset(properties)
        if video_id is None or video_id == "":
            if of_content:
                raise BadRecord(f"the record has no `{self.video_id or 'properties.asset_id'}`")
            # Some players name the video in content events only.
            if _property(properties, "ad_asset_id") or (video_id := playhead.video_id) is None:
                return None
        live = "livestream" in properties and is_true(properties["livestream"])
        if live := live or (position is not None and position < 0):
            # Its position is the delay behind live.
            kind, position, length = live_type(kind), None, None
        elif not of_content:
            time = _time(stamp, received)
            kind, position = _player_report(name, properties, time, position, length, playhead)
        elif position is None or kind == "end":
            kind = _content_type(kind, properties, position, length)
        if kind is None:
            return None
        if name == "video playback started" and session_id is None and not position:
            kind = "progress" if live else "pause"  # or this and the content's own start would be two plays

        report = {
            "user_id": None if user_id == "" else user_id,
            "anonymous_id": device,
            "video_id": video_id,
            "type": kind,
            "position_s": position,
            "duration_s": length if of_content else None,
            "session_id": session_id,
            "timestamp": stamp,
            "live": live,
            "recommendation_id": properties.get("recommendation_id"),
        }
        event = convert_event(report, received)
        if of_content:
            playhead.video_id, playhead.length_s = event.video_id, length
        if position is not None:
            playing = kind not in ("pause", "end") or name == "video playback started"
            playhead.note_position(event.time, position, playing)
        return event

    def _playhead(self, session: str, anew: bool) -> SessionPlayhead:
        playheads, key = self._playheads, hash(session)
        if (playhead := playheads.get(key)) is None or anew:
            playhead = playheads[key] = SessionPlayhead()
            if len(playheads) > _SESSIONS_FOLLOWED:
                playheads.popitem(last=False)
        playheads.move_to_end(key)
        return playhead


def _time(stamp: Any, received: float) -> float:
    return parse_time(stamp, "timestamp")[0] if isinstance(stamp, str | int | float) else received


def _content_type(kind: str, properties: Fields, position: float | None, length: float | None) -> str | None:
    """A video with adverts in it plays in parts, called pods, and each part is `Completed`."""
    if position is None:
        return None if kind == "progress" or (kind == "end" and _property(properties, "pod_id")) else kind
    return "progress" if kind == "end" and not at_the_end(position, length) else kind


def _player_report(
    name: str,
    properties: Fields,
    time: float,
    position: float | None,
    length: float | None,
    playhead: SessionPlayhead,
) -> tuple[str | None, float | None]:
    """Our type for a player event, and its position in the video."""
    kind = _TYPES[name]
    if kind == "end" and position is not None:
        if at_the_end(position, length):
            return kind, None
        kind = "pause"  # the session ended before the video
    # Segment's YouTube plugin notices a seek only afterwards, and gives its target as the position.
    maybe_target = name == "video playback seek started" and _property(properties, "seek_position") is None
    if position and kind != "start":
        if (
            playhead.position_s is None
            and not playhead.adverts_s
            and is_true(_property(properties, "ad_enabled"))
        ):
            position = None  # the session's earlier records went to another processor
        else:
            position = playhead.in_video(time, position, length, jumped=kind == "seek" or maybe_target)
    expected = playhead.expected_s(time)
    if maybe_target and position and expected is not None and position > expected + ROUNDING_S:
        position = expected
    return None if position is None and kind in ("progress", "seek") else kind, position


def _property(properties: Fields, name: str) -> Any:
    value = properties.get(name)
    if value is None:
        value = properties.get(_CAMEL_CASE[name])
    return None if value == "" else value


def _content_asset(properties: Fields) -> Any:
    asset = _property(properties, "content_asset_id")
    if asset is None:
        asset = _property(properties, "content_asset_ids")
    if type(asset) is list:
        return asset[0] if len(asset) == 1 else None
    return asset


def _sign_in(call: Fields, received: float) -> Event | None:
    account, before = call.get("userId"), call.get("previousId")
    if before in (None, ""):
        before = call.get("anonymousId")
    if account in (None, "") or before in (None, "") or str(account) == str(before):
        return None
    report = {
        "type": "sign_in",
        "user_id": account,
        "anonymous_id": before,
        "timestamp": call.get("timestamp") or None,
    }
    return convert_event(report, received)
