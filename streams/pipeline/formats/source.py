"""What the formats share: the settings of a topic, and ways into a JSON object of unknown shape."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ....models.schema.events import Event
from ....models.schema.fields import BadRecord, decode_record

Fields = dict[str, Any]

# Players round their positions, so the last report may fall this short of the duration.
END_TOLERANCE_S = 1.0

_decoder = msgspec.json.Decoder(Fields)


class InputTopic(Struct, forbid_unknown_fields=True, dict=True):
    """One entry of the setting `inputs`. Each format adds its own options."""

    topic: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]{1,249}$")]
    format: str

    def events(self, raw: bytes | None, received: float) -> Sequence[Event]:
        """From a record and its time to its events: none for an advert, say. Raises `BadRecord`."""
        raise NotImplementedError


def decode_object(raw: bytes | None) -> Fields:
    return decode_record(_decoder, raw)


def nested_object(value: Any, name: str) -> Fields:
    """An object inside a record. Where a schema has no free-form objects, producers write it as JSON text."""
    if type(value) is dict:
        return value
    if value is None or value == "":
        return {}
    try:
        return decode_object(value.encode() if type(value) is str else None)
    except BadRecord:
        raise BadRecord(f"`{name}` is {value!r:.60}, which is not a JSON object") from None


def nested_objects(value: Any, name: str) -> list[Fields]:
    if type(value) is not list or any(type(item) is not dict for item in value):
        raise BadRecord(f"`{name}` is not a list of objects")
    return value


def lookup(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. A list without an index stands for its first item."""
    while path:
        if type(value) is list:
            step, _, rest = path.partition(".")
            index = 0
            if step.isdecimal():
                index, path = int(step), rest
            value = value[index] if index < len(value) else None
        elif type(value) is not dict:
            return None
        elif path in value:  # the last step, or a key with dots in it
            return value[path]
        else:
            step, _, path = path.partition(".")
            value = value.get(step)
    return value


def number(value: Any, name: str) -> float | None:
    """Trackers often send their numbers as text."""
    if value is None:
        return None
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        if value == "":
            return None
        raise BadRecord(f"`{name}` is {value!r:.60}, which is not a number") from None


def is_true(value: Any) -> bool:
    return value in (True, "true", "True", "1")


def at_the_end(position: float | None, length: float | None) -> bool:
    return bool(length and position is not None and position >= length - END_TOLERANCE_S)


def live_type(kind: str) -> str:
    """A live stream counts by the time watched. It has no positions to seek to, and no end."""
    return {"seek": "progress", "end": "pause"}.get(kind, kind)
