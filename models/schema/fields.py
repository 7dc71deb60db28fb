"""What playback and upload records have in common: ids, times, limits and refusals."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from hashlib import blake2b
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta
from xxhash import xxh3_64_intdigest

MAX_RECORD_BYTES = 256 * 1024
MAX_ID_LENGTH = 512
DIGEST_BYTES = 12
MAX_DURATION_S = 366 * 86400

_MAX_DEPTH = 4  # no field of a record is nested further
# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 1e11
_EARLIEST, _LATEST = -5364662400, 7258118400  # the years 1800 and 2200

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
OptionalId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
Time = Annotated[str, Meta(max_length=64, description="ISO 8601, Unix seconds or Unix milliseconds")] | float
Seconds = Annotated[float, Meta(ge=0, le=MAX_DURATION_S)]
Flag = bool | Annotated[float, Meta(ge=0, le=1)] | None
Language = Annotated[str, Meta(max_length=64)] | None

T = TypeVar("T")
R = TypeVar("R")


class BadRecord(ValueError):
    """A record that cannot be used. The message names the field and the cause."""


def id_key(text: str) -> int:
    """A stable 62-bit stand-in for an id."""
    return xxh3_64_intdigest(text.encode()) >> 2


def id_digest(text: str) -> bytes:
    """Names a viewer in Redis's keys without spelling their id."""
    return blake2b(text.encode(), digest_size=DIGEST_BYTES).digest()


def optional_id(value: str | int | None) -> str | None:
    return None if value is None or value == "" else str(value)


def tag_spelling(tag: str | int) -> str:
    """Tags are compared without regard to letter case or spacing."""
    return " ".join(str(tag).split()).casefold()


def parse_time(value: str | float, field: str) -> tuple[float, int | None]:
    """Unix seconds, and the offset from UTC in minutes where the value states one."""
    if type(value) is str and value[10:11] == "T":  # spares most trackers' times an exception
        seconds, offset = _from_iso(value, field)
    else:
        try:
            seconds, offset = float(value), None
            if abs(seconds) >= _MILLISECONDS_FROM:
                seconds /= 1000
        except ValueError:
            seconds, offset = _from_iso(str(value), field)
    if not _EARLIEST <= seconds <= _LATEST:
        raise BadRecord(f"`{field}` is {value!r}, which is not a time between the years 1800 and 2200")
    return seconds, offset


def _from_iso(value: str, field: str) -> tuple[float, int | None]:
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        raise BadRecord(
            f"`{field}` is {value!r}, which is not ISO 8601, Unix seconds or Unix milliseconds"
        ) from None
    if moment.tzinfo is UTC:
        return moment.timestamp(), 0
    if (shift := moment.utcoffset()) is None:
        return moment.replace(tzinfo=UTC).timestamp(), None
    return moment.timestamp(), int(shift.total_seconds()) // 60


def decode_record(decoder: msgspec.json.Decoder[T], raw: bytes | msgspec.Raw | None) -> T:
    if raw is None:
        raise BadRecord("the record has no value")
    if len(raw) > MAX_RECORD_BYTES:
        raise BadRecord(f"the record is too large: {len(raw):,} bytes, and the limit is {MAX_RECORD_BYTES:,}")
    try:
        return decoder.decode(raw)
    except msgspec.ValidationError as error:
        raise BadRecord(_explained(error, decoder.type, raw)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRecord(_not_json(bytes(raw), error)) from None
    except RecursionError:
        raise BadRecord("the record is nested too deeply") from None


def convert_record(fields: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise BadRecord(_explained(error, kind, fields)) from None


def convert_python(fields: Any, kind: type[T], check: Callable[[T, float], R], received: float) -> R:
    """Check a record made in Python, whose values may be numpy's or pandas's."""
    try:
        return check(msgspec.convert(fields, kind), received)
    except (BadRecord, msgspec.ValidationError):  # most records are plain, and are spared the copy
        return check(convert_record(_plain(fields), kind), received)


def _plain(value: Any, depth: int = 0) -> Any:
    """As JSON would hold it. A missing value (NaN, NaT, NA) is left out."""
    if depth > _MAX_DEPTH:
        return value
    if hasattr(value, "items"):  # a mapping, or a row of a data frame
        items = ((_plain(name), _plain(each, depth + 1)) for name, each in value.items())
        return {name: each for name, each in items if each is not None}
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return value.tolist()  # an embedding is too long to go through number by number
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        return [_plain(each, depth + 1) for each in value]
    if type(value).__name__ == "NAType" or (isinstance(value, float | date) and value != value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)  # pandas turns a column of ids into floats when one is missing
    return value.isoformat() if isinstance(value, date) else value


def _explained(error: msgspec.ValidationError, kind: Any, record: Any) -> str:
    """The error's message, with the key of a dictionary where msgspec writes only `[...]`."""
    if found := re.search(r"`\$\.(\w+)\[\.\.\.\]", str(error)):
        hint = get_type_hints(kind, include_extras=True)[found[1]]
        with suppress(ValueError, AttributeError, RecursionError):  # the rest of the record may be no JSON
            fields = msgspec.json.decode(record) if isinstance(record, bytes | msgspec.Raw) else record
            for name, value in fields[found[1]].items():
                try:
                    msgspec.convert({name: value}, hint)
                except msgspec.ValidationError:
                    return str(error).replace("[...]", f".{name}", 1)
    return with_choices(error, kind)


def with_choices(error: msgspec.ValidationError, kind: Any) -> str:
    """The error's message. For a field that takes one of a few words, with those words."""
    found = re.fullmatch(r"Invalid enum value .* - at `\$((?:\.\w+(?:\[\d+\])?)+)`", str(error), re.DOTALL)
    if not found:
        return str(error)
    return f"{error}. Use one of {', '.join(_choices(kind, *re.findall(r'[a-z_]+', found[1])))}"


@cache
def _choices(kind: Any, field: str, *inner: str) -> list[str]:
    parts = [get_type_hints(kind)[field]]
    for part in parts:  # it grows, down to the innermost types and words
        parts += get_args(part)
    if inner:
        return _choices(next(part for part in parts if hasattr(part, "__struct_fields__")), *inner)
    return [part for part in parts if isinstance(part, str)]


def _not_json(raw: bytes, error: Exception) -> str:
    # Python's json module writes NaN unasked, so this mistake is common enough to name its field.
    if found := re.search(rb'"(\w{1,64})"\s*:\s*(?:\[[^\[\]"]*?)?(-?Infinity|NaN)', raw):
        return f"`{found[1].decode()}` is {found[2].decode()}, which JSON does not allow"
    return f"the record is not valid JSON: {error}"
