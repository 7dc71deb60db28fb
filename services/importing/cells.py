"""Ids, words, flags and lists in a cell. A reader's `BadRecord` completes "`column` is VALUE, which ..."."""

import ast
import re
import unicodedata
import warnings
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec

from ...models.schema.fields import BadRecord
from .numbers import Numbers

# How databases write that there is no value, in any column.
NULLS = frozenset({"", "NULL", "\\N"})
# How other programs do. In an id or a title, these may be meant.
BLANKS = NULLS | {"null", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "-"}
# What people and programs write in place of a tag, a series or a session, in lower case.
PLACEHOLDERS = frozenset(blank.casefold() for blank in BLANKS) | {
    *("nil", "undefined", "unknown", "unspecified", "not set", "not given", "not available", "empty"),
    *("no tags", "no genre", "no genres", "no genres listed", "untagged", "uncategorized", "uncategorised"),
    *("tbd", "tba", "n.a.", "#ref!", "#value!", "?", "--", "—", "–"),
}

_FLAGS: dict[str, bool] = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n"), False),
}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:[.,\s][0-9]+){0,4}")  # not a code such as 007
_NAME_KEYS = ("name", "tag", "title", "label", "value")


class Placeholder(BadRecord):
    """A cell that stands for no value, so that leaving it out loses nothing."""


def is_placeholder(value: Any) -> bool:
    """Also in brackets, as in `[none]` and `(not set)`."""
    return type(value) is str and value.strip("[]()<> ").casefold() in PLACEHOLDERS


def identifier(value: Any) -> Any:
    """Text stays exactly as it is, 007 included, because live events will spell it that way."""
    if type(value) is str:
        if "E+" in value and _ROUNDED.fullmatch(value):
            raise BadRecord("is an id that a spreadsheet has rounded; export the column as text")
        return value
    if type(value) is int or isinstance(value, UUID):
        return str(value)
    if isinstance(value, bytes):
        return text(value)
    if isinstance(value, float | Decimal):
        # A data frame turns a column of integers into floats if one is missing.
        if not float(value).is_integer() or (isinstance(value, float) and abs(value) > 2**53):
            raise BadRecord("is no exact id; export the column as text")
        return str(int(value))
    return value


def verbatim(value: Any) -> Any:
    return value


def text(value: Any) -> Any:
    if type(value) is str:
        return unicodedata.normalize("NFC", value)
    if type(value) is float and value.is_integer():
        return int(value)  # a data frame writes the title 1917 as 1917.0, which the API refuses
    if isinstance(value, bytes):
        try:
            return text(value.decode())
        except UnicodeDecodeError:
            raise BadRecord("is not UTF-8") from None
    return value


def keyword(value: Any) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().removesuffix(".")


def is_flag(value: Any) -> bool:
    return value == "" or str(value).lower() in _FLAGS


def flag(value: Any) -> bool:
    truth = _FLAGS.get(str(value).strip().lower())
    if truth is None:
        raise BadRecord("is neither true nor false")
    return truth


def structure(value: Any) -> Any:
    """A list or an object, in JSON or as a data frame prints it."""
    if type(value) is not str:
        return value
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(value)
    try:
        with warnings.catch_warnings(action="ignore"):  # Python would print remarks on an odd cell's syntax
            return ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise BadRecord("is not JSON") from None


def items(value: Any, separators: str = "|") -> Any:
    """A list, from `a|b`, `["a", "b"]`, `[{"name": "a"}]` or PostgreSQL's `{a,b}`."""
    if type(value) is not str:
        return [_item(each) for each in (value if type(value) is list else [value]) if each is not None]
    if value.startswith("[{"):
        return items(structure(value))
    if value[0] + value[-1] in ("[]", "{}"):
        # Python would join the neighbouring strings that numpy prints.
        with suppress(BadRecord):
            if type(found := structure(re.sub(r"'\s+'", "', '", value))) is list:
                return items(found)
        if "|" not in value:
            return [text(name) for part in value[1:-1].split(",") if (name := part.strip(' "'))]
    value = text(value)
    names = map(str.strip, value.split("|") if separators == "|" else re.split(f"[{separators}]", value))
    return [name.strip('"') if name[-1] == '"' == name[0] else name for name in names if name]


def _item(value: Any) -> Any:
    """Of an object such as `{"id": 18, "name": "Drama"}`, the name."""
    if type(value) is not dict:
        return text(value)
    named = {str(key).lower(): each for key, each in value.items()}
    name = next((named[key] for key in _NAME_KEYS if type(named.get(key)) is str), None)
    if name is None:
        raise BadRecord("holds an object that has no `name`")
    return text(name)


def vector(value: Any) -> Any:
    try:
        parts = re.split(r"[\s,;|]+", value.strip("[]{}() \n")) if type(value) is str else value
        return [float(part) for part in parts if part != ""]
    except (ValueError, TypeError, OverflowError):
        raise BadRecord("is not a list of numbers") from None


def attribute(value: str, numbers: Numbers) -> Any:
    """A cell has no type, and filters compare numbers, flags and lists."""
    if "|" in value or value[0] + value[-1] == "[]":
        return items(value)
    if _NUMBER.fullmatch(value):
        with suppress(BadRecord):
            amount = numbers.number(value)
            return int(amount) if amount.is_integer() and abs(amount) < 2**53 else amount
    return {"true": True, "false": False}.get(value.lower(), text(value))
