"""How to read a file. It is kept out of `importing/`, which is too slow to load for `--help`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Dates = Literal["day-first", "month-first", "year-first", "serial", "unix"]
Decimal = Literal["point", "comma"]
WatchedUnit = Literal["fraction", "percent", "stars", "s", "ms", "min", "h", "ticks"]
DurationUnit = Literal["s", "ms", "min", "h", "ticks"]


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8-sig"
    dates: Dates | None = None
    timezone: str | None = None
    decimal: Decimal | None = None
    watched_unit: WatchedUnit | None = None
    duration_unit: DurationUnit | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the file's name -> ours
    types: Mapping[str, str] = field(default_factory=dict)  # the file's event type -> ours


class Ambiguous(Exception):
    """A value with two readings. The whole file stops, because its other values may hide the same doubt."""
