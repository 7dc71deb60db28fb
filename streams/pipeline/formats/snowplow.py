"""Snowplow's media events: enriched tab-separated lines, or the JSON that its analytics SDKs make of them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ....models.schema.events import Event, convert_event
from ....models.schema.fields import BadRecord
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

_MEDIA_VENDOR = "com.snowplowanalytics.snowplow.media"
_TYPES = {
    "play_event": "start",
    "ping_event": "progress",
    "percent_progress_event": "progress",
    "seek_start_event": "progress",
    "seek_end_event": "seek",
    "pause_event": "pause",
    "end_event": "end",
}
# Version 3 of the HTML5 and YouTube plugins sends one event, whose `type` says what happened.
_V3_EVENT = "com.snowplowanalytics.snowplow", "media_player_event"
_V3_BODY = "unstruct_event_com_snowplowanalytics_snowplow_media_player_event_1"
_V3_TYPES = {
    "play": "start",
    "timeupdate": "progress",
    "percentprogress": "progress",
    "seeking": "seek",  # a browser has moved the playhead by then
    "seeked": "seek",
    "seek": "seek",
    "pause": "pause",
    "ended": "end",
}

_ENTITY = "contexts_com_snowplowanalytics_snowplow_"
_PLAYER, _V3_PLAYER = _ENTITY + "media_player_2", _ENTITY + "media_player_1"
_SESSION = _ENTITY + "media_session_1"
_ADVERT, _ADVERT_BREAK = _ENTITY + "media_ad_1", _ENTITY + "media_ad_break_1"
_INSTALLATION = _ENTITY + "client_session_1.userId"  # what mobile trackers have for `domain_userid`
_ELEMENT = "contexts_org_whatwg_media_element_1"

# `contentWatched` counts whole seconds, so it runs a little ahead of the time played even without a jump.
_JUMP_FROM_S = 3
# The tracker holds seek events back, and then stamps them together with the event that follows them.
# They are moved earlier by these seconds, to restore the order.
_HELD_BACK_S = {"seek_start_event": 1.0, "seek_end_event": 0.002}

_COLUMN_COUNT = 131
_COLUMNS = {
    "app_id": 0,
    "user_id": 12,
    "domain_userid": 15,
    "page_url": 29,
    "page_urlpath": 35,
    "contexts": 52,
    "unstruct_event": 58,
    "derived_contexts": 122,
    "derived_tstamp": 124,
    "event_vendor": 125,
    "event_name": 126,
}


class SnowplowInput(InputTopic):
    video_id: str = ""  # a dotted path into the flattened event; `player` stands for the player entity

    def __post_init__(self) -> None:
        if not self.video_id:
            raise ValueError(
                "Snowplow has no standard field for a video's id, so say where yours is, as in "
                'video_id = "player.label" or video_id = "contexts_com_example_video_1.id"'
            )

    def events(self, raw: bytes | None, received: float) -> Sequence[Event]:
        event = decode_object(raw) if raw is None or raw.lstrip()[:1] == b"{" else _columns(raw)
        vendor, name = event.get("event_vendor"), event.get("event_name")
        if type(name) is not str:
            raise BadRecord("the record is no enriched Snowplow event: it has no `event_name`")
        if (vendor, name) != _V3_EVENT and (vendor != _MEDIA_VENDOR or name not in _TYPES):
            return ()
        _flatten(event)
        kind = _TYPES.get(name) or _V3_TYPES.get(str(lookup(event, f"{_V3_BODY}.type")))
        if kind is None or _shows_an_advert(event):
            return ()
        player = event["player"] = _first(event.get(_PLAYER)) or _first(event.get(_V3_PLAYER))
        if type(player) is not dict:
            raise BadRecord("a media event needs the `media_player` entity")
        player["label"] = player.get("label") or lookup(event, f"{_V3_BODY}.label")
        video_id = lookup(event, self.video_id)
        if video_id is None or video_id == "":
            raise BadRecord(f"the record has no `{self.video_id}`")

        session = nested_object(_first(event.get(_SESSION)), _SESSION)
        position = number(player.get("currentTime"), "currentTime")
        length = number(player.get("duration"), "duration")
        seen, skipped = _seconds_seen(session, name)
        # A seek sets these two off as well, and the playhead may then be at its target already.
        may_have_jumped = skipped and name in ("percent_progress_event", "seek_start_event")
        if live := is_true(player.get("livestream") or player.get("isLive")):
            kind = "pause" if name == "ping_event" and is_true(player.get("paused")) else live_type(kind)
            position = length = None  # its duration is only what is buffered
        elif kind != "start" and (may_have_jumped or is_true(lookup(event.get(_ELEMENT), "seeking"))):
            kind = "seek"
        elif kind == "end" and length and position is not None and not at_the_end(position, length):
            kind = "pause"  # the player ran out of data
        elif name == "ping_event" and is_true(player.get("paused")):
            kind = "pause"

        report = {
            "user_id": event.get("user_id") or None,
            "anonymous_id": event.get("domain_userid") or lookup(event, _INSTALLATION),
            "video_id": video_id,
            "type": kind,
            "position_s": position,
            "duration_s": length,
            "live": live,
            # A running total, of which the greatest counts. Rounding may make it overshoot.
            "watched": min(seen / length, 1.0) if seen is not None and length else None,
            "session_id": session.get("mediaSessionId"),
            "timestamp": event.get("derived_tstamp") or None,
        }
        checked = convert_event(report, received)
        checked.time -= _HELD_BACK_S.get(name, 0)
        return (checked,)


def _shows_an_advert(event: Fields) -> bool:
    """Non-linear and companion adverts appear beside the video, which plays on."""
    if not (event.get(_ADVERT) or event.get(_ADVERT_BREAK)):
        return False
    return lookup(event, f"{_ADVERT_BREAK}.breakType") not in ("nonlinear", "companion")


def _first(entities: Any) -> Any:
    return entities[0] if type(entities) is list and entities else None


def _seconds_seen(session: Fields, name: str) -> tuple[float | None, bool]:
    """The seconds of the video seen in this session, and whether the viewer has skipped any.

    The tracker's `contentWatched` includes the seconds that a seek skips, and its `timePlayed` those that are
    seen twice. Each is exact where the other is too high, so the smaller counts.
    """
    content = number(session.get("contentWatched"), "contentWatched")
    played = number(session.get("timePlayed"), "timePlayed")
    if content is None:
        return None, False
    if played is None and name in ("ping_event", "pause_event", "end_event"):
        return content, False
    played = played or 0  # left out while it is 0, as when a play begins with a seek
    stalled = number(session.get("timeBuffering"), "timeBuffering") or 0
    rate = number(session.get("avgPlaybackRate"), "avgPlaybackRate") or 1
    return min(content, max(played - stalled, 0) * rate), content > played * rate + _JUMP_FROM_S


def _columns(line: bytes) -> Fields:
    columns = line.split(b"\t", _COLUMN_COUNT)
    if len(columns) < _COLUMN_COUNT:
        raise BadRecord(
            f"neither JSON nor an enriched line: the record has {len(columns)} of {_COLUMN_COUNT} columns"
        )
    try:
        return {name: columns[index].decode() for name, index in _COLUMNS.items()}
    except UnicodeDecodeError:
        raise BadRecord("the record is not UTF-8") from None


def _flatten(event: Fields) -> None:
    """Give the event's body and each entity a field of their own, as the analytics SDKs do."""
    for column in ("contexts", "derived_contexts"):
        if column in event and (entities := nested_object(event[column], column).get("data")):
            for entity in nested_objects(entities, column):
                name = f"contexts_{_flat_name(str(entity.get('schema'))[:512])}"
                earlier: Any = event.get(name)
                event[name] = earlier = earlier if type(earlier) is list else []
                earlier.append(entity.get("data"))
    if body := nested_object(event.get("unstruct_event"), "unstruct_event").get("data"):
        event[f"unstruct_event_{_flat_name(str(lookup(body, 'schema'))[:512])}"] = lookup(body, "data")


@lru_cache(maxsize=256)
def _flat_name(schema: str) -> str:
    """`iglu:com.example/videoInfo/jsonschema/1-0-2` gives `com_example_video_info_1`."""
    if not (parts := re.match(r"iglu:([^/]+)/([^/]+)/[^/]+/(\d+)-", schema)):
        raise BadRecord(f"{schema!r:.80} is not the name of an Iglu schema")
    name = re.sub(r"(?<=[^A-Z_])(?=[A-Z])", "_", parts[2])
    return re.sub(r"[.-]", "_", f"{parts[1]}_{name}_{parts[3]}").lower()
