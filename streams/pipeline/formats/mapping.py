"""Any JSON, by a mapping from our fields to the places and units that the producer uses."""

from collections.abc import Sequence
from typing import Any, Literal

from ....models.schema.events import ERASE, EVENT_TYPES, MAX_LOOPS, Event, Playback, convert_event
from ....models.schema.fields import BadRecord
from ....models.schema.settings import SettingsRecord
from .source import Fields, InputTopic, decode_object, is_true, lookup, nested_objects, number

_MAPPED = [name for name, kind in EVENT_TYPES.items() if kind < ERASE]
Meaning = Literal[*_MAPPED, "summary", "skip"]  # pyright: ignore[reportInvalidTypeForm]
Value = str | bool | int

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_SHARES = {"fraction": 1.0, "percent": 0.01}
_UNITS = {
    "position_s": _SECONDS,
    "duration_s": _SECONDS,
    "timestamp": _SECONDS,
    "watched": _SHARES | _SECONDS,
}


class MappedInput(InputTopic):
    fields: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    types: dict[str, Meaning] = {}  # noqa: RUF012  # pyright: ignore[reportInvalidTypeForm]
    units: dict[str, str] = {}  # noqa: RUF012
    only: dict[str, Value | list[Value]] = {}  # noqa: RUF012
    skip: dict[str, Value | list[Value]] = {}  # noqa: RUF012
    each: str | None = None  # the path of a list, where a record holds several events

    def __post_init__(self) -> None:
        names = Playback.__struct_fields__ + SettingsRecord.__struct_fields__
        if unknown := self.fields.keys() - names:
            raise ValueError(f"`fields` has `{min(unknown)}`, which is none of {', '.join(names)}")
        for name, unit in self.units.items():
            if name not in _UNITS:
                raise ValueError(f"`units` has `{name}`, which is none of {', '.join(_UNITS)}")
            if unit not in _UNITS[name]:
                raise ValueError(f"the unit of `{name}` must be one of {', '.join(_UNITS[name])}")
        paths = {name: self.fields.get(name, name) for name in names}
        self.fields = {name: path for name, path in paths.items() if path}

    def events(self, raw: bytes | None, received: float) -> Sequence[Event]:
        record = decode_object(raw)
        reports = [self._report(part) for part in self._parts(record) if self._wanted(part)]
        return [convert_event(report, received) for report in reports if report is not None]

    def _parts(self, record: Fields) -> list[Fields]:
        if self.each is None:
            return [record]
        items = nested_objects(lookup(record, self.each), self.each)
        steps = {path.partition(".")[0] for path in (*self.fields.values(), *self.only, *self.skip)}
        shared = {name: value for name, value in record.items() if name.partition(".")[0] in steps}
        return [shared | item for item in items]

    def _wanted(self, record: Fields) -> bool:
        if not (self.only or self.skip):
            return True
        return all(_matches(lookup(record, path), value) for path, value in self.only.items()) and not any(
            _matches(lookup(record, path), value) for path, value in self.skip.items()
        )

    def _report(self, record: Fields) -> Fields | None:
        found = ((name, lookup(record, path)) for name, path in self.fields.items())
        report = {name: value for name, value in found if value is not None and value != ""}
        ours = None
        if self.types and "type" in report:
            theirs = _spelled(report.pop("type"))
            ours = self.types.get(theirs) or self.types.get("*")
            if ours is None:
                raise BadRecord(f"`{self.fields['type']}` is {theirs!r:.60}, which `types` does not list")
            if ours == "skip":
                return None
            if ours != "summary":
                report["type"] = ours
        # Personalize's `eventValue` is optional, and means something else for each type of event.
        optional_share = ours and self.fields.get("watched") == "eventValue"
        if optional_share and ours != "summary":
            report.pop("watched", None)
        if "video_id" not in report and report.get("type") != "settings":
            raise BadRecord(f"the record has no `{self.fields.get('video_id', 'video_id')}`")
        for name in ("liked", "disliked", "live"):
            if type(report.get(name)) is str:
                report[name] = is_true(report[name])
        self._convert_units(report)
        if optional_share and ours == "summary":
            report.setdefault("watched", 1.0)
        return report

    def _convert_units(self, report: Fields) -> None:
        for name, units in _UNITS.items():
            if name in report and (
                name != "timestamp" or (name in self.units and not _is_date(report[name]))
            ):
                amount = number(report[name], self.fields[name]) or 0.0
                report[name] = amount * units.get(self.units.get(name, ""), 1.0)
        if "watched" in report and self.units.get("watched") in _SECONDS:
            if not report.get("duration_s"):
                raise BadRecord(f"`{self.fields['watched']}` is a time, so the record needs a duration too")
            report["watched"] /= report["duration_s"]
        if "watched" in report and "watched" in self.units:  # so a large one is loops, and no percentage
            report["watched"] = min(report["watched"], MAX_LOOPS)


def _is_date(value: Any) -> bool:
    """ISO 8601 text has no unit. Avro's and Protobuf's own times arrive so."""
    return type(value) is str and value[4:5] == "-"


def _spelled(value: Any) -> str:
    """The value as it is written in the settings file."""
    return str(value).lower() if type(value) is bool else str(value)


def _matches(value: Any, wanted: Value | list[Value]) -> bool:
    if wanted == "*":
        return value is not None
    return _spelled(value) in map(_spelled, wanted if isinstance(wanted, list) else [wanted])
