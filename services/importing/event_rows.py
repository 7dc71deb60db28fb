"""Rows of a viewing log as playback records."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any, ClassVar, get_args

from ...models.schema.events import MAX_LOOPS, convert_event
from ...models.schema.fields import MAX_ID_LENGTH, BadRecord
from ...models.schema.settings import SettingsRecord
from ...streams.errors import OperatorError
from ...streams.pipeline.formats.mapping import Meaning
from ..read_options import Ambiguous, ReadOptions
from . import cells
from .columns import DURATION_NAMES, VIDEO_ID_NAMES, Names, spelling
from .delimited import Skipped
from .lengths import SECONDS_IN, Lengths, unit_in_name, with_units
from .rows import Fields, Reader, RowReader, table_rows
from .spool import CheckedRow
from .tally import Tally

Durations = Callable[[str], float | None]

_MEANINGS = get_args(Meaning)
_TYPES = {spelling(name): name for name in _MEANINGS if name != "skip"} | {"watch": "summary"}
# Each is read only in rows of its types. In others, a column of that name means something else.
_TYPES_OF_FIELD = {"scope": ("not_interested", "unrate")}
_TYPES_OF_FIELD |= dict.fromkeys(SettingsRecord.__struct_fields__, ("settings",))
_MEASURES = ("watched", "type", "position_s", "bookmark", "liked", "disliked")
_TIME_WATCHED = ("watchtime", "timewatched", "watchduration", "playtime", "playduration")
_BOOKMARKS = ("bookmark", "resumeposition", "lastposition", "viewoffset")  # where a sitting ended
_WHOLE = {"fraction": 1, "percent": 100, "stars": 5}
# Short videos loop, but in no log is the typical play this many times its video.
_MOST_TYPICAL_LOOPS = 3
_FEWEST_TO_JUDGE = 2  # rows, before the sample is taken to show what a column means


class LogReader(RowReader):
    NAMES: ClassVar[Names] = {
        "user_id": ("viewerid", "user", "viewer"),
        "anonymous_id": (),
        "video_id": VIDEO_ID_NAMES,
        "type": ("eventtype",),
        "position_s": (*with_units("position"), "position"),
        "bookmark": (*with_units(*_BOOKMARKS), *_BOOKMARKS, "playbackpositionticks"),
        "watched": (
            *("portion", "percentwatched", "watchedpercent", "watchedseconds", "eventvalue", "rating"),
            *("percentcomplete", "watchratio", *with_units("watched", *_TIME_WATCHED), *_TIME_WATCHED),
        ),
        "timestamp": (
            *("eventtime", "watchedat", "ts", "datetime", "time", "createdat", "date"),
            *("timestampms", "timems", "viewedat", "starttime", "datecreated"),
        ),
        "session_id": (),
        "duration_s": DURATION_NAMES,
        "liked": (),
        "disliked": (),
        "audio_language": (),
        "subtitle_language": (),
        "recommendation_id": (),
        "impression": (),
        **dict.fromkeys(_TYPES_OF_FIELD, ()),
    }
    UNLESS: ClassVar[Names] = {
        **dict.fromkeys(("rating", *with_units(*_TIME_WATCHED), *_TIME_WATCHED), ("type", "position_s")),
        **dict.fromkeys(NAMES["bookmark"], ("type", "position_s")),
        "position": ("watched",),
    }
    ESSENTIAL = ("user_id", "video_id", "type", "watched", "position_s", "timestamp")
    DATASET_FILE = r"ratings\..*|.*\.inter"

    def __init__(self, *args: Any, durations: Durations | None) -> None:
        super().__init__(*args)
        self._durations, self._now = durations, time.time()
        self._types = _TYPES | {spelling(theirs): ours for theirs, ours in self.options.types.items()}
        if wrong := set(self._types.values()).difference(_MEANINGS):
            raise OperatorError(f"--type names {min(wrong)!r}, which is none of {', '.join(_MEANINGS)}.")
        if "ITEM_ID" not in self.table.columns and self._is_guessed(column := self.column_of("impression")):
            del self.fields[column]  # outside Personalize it is more often a flag than a list of videos
        column = self.column_of("position_s")
        if spelling(column) in self.NAMES["bookmark"] and not self.column_of("type"):
            self.fields[column] = "bookmark"
        column = self.column_of("bookmark")
        if self._is_guessed(column) and all(map(cells.is_flag, self.sample(column))):
            del self.fields[column]  # it says whether the viewer saved the video
        if not self.column_of("type"):
            self.fields = {
                column: field for column, field in self.fields.items() if field not in _TYPES_OF_FIELD
            }
        if "settings" not in self.sample(self.column_of("type")):
            self.require("video_id")
        self.require("user_id", "anonymous_id")
        # Personalize and RecBole need only a user, an item and a time, which say that the item was watched.
        own_columns = self.spellings - set(map(spelling, self.part.partition))
        self._rows_are_watches = not any(map(self.column_of, _MEASURES)) and (
            "ITEM_ID" in self.table.columns
            or ("itemid" in self.spellings and own_columns <= {"userid", "itemid", "timestamp", ""})
        )
        if not self._rows_are_watches:
            self.require(*_MEASURES)
        self._watched_column, self._watched_unit = "watched", None
        self._check_duration_column()
        self._warn_of_lone_positions()

    def reader(self, field: str, column: str) -> Reader:
        if field.endswith("_id"):
            return self.ids(field, column)
        if field.endswith("_s") or field == "bookmark":
            return self.lengths(column)
        if field == "timestamp":
            return self.times(field, column)
        if field == "watched":
            self._watched_column = column
            self._watched_unit = unit = self.options.watched_unit or self._evident_unit(column)
            self._time_watched = Lengths(column, unit if unit in SECONDS_IN else "s", self.numbers)
            return cells.verbatim  # what it means depends on the row's type and duration
        if field == "type":
            meaning = lru_cache(maxsize=256)(self._meaning)
            return lambda value: meaning(str(value))
        if field in _TYPES_OF_FIELD:
            return cells.verbatim
        if field == "impression":
            return lambda value: list(map(cells.identifier, cells.items(value)))
        return cells.flag if field.endswith("liked") else cells.keyword

    def checked(self, record: Fields) -> tuple[float, list[Fields]] | Skipped:
        kind = record.get("type")
        if kind == "skip":
            return Skipped("of a type that --type skips")
        if not _TYPES_OF_FIELD.keys().isdisjoint(record):
            _read_typed_fields(record)
        if "watched" in record:
            value = record.pop("watched")
            # Personalize gives each type of event a value of its own.
            if kind in (None, "summary") or "eventvalue" not in self.spellings:
                try:
                    record["watched"] = self._share(value, record)
                except (BadRecord, Ambiguous) as error:
                    raise type(error)(f"`{self._watched_column}` is {value!r:.80}, which {error}") from None
        if "bookmark" in record:
            self._watch_up_to(record.pop("bookmark"), record)
        unmeasured = (kind == "summary" or self._rows_are_watches) and "watched" not in record
        if kind == "summary":
            del record["type"]
        if unmeasured:
            record["watched"] = 1.0
            self.tally.remark("without a value, so taken as watched to the end")
        elif kind is None and "position_s" in record:
            record["type"] = "progress"
        if "timestamp" not in record:
            record |= {"timestamp": self.part.modified_at, "undated": True}
            self.tally.remark("without a time, so given the file's")
        shown = record.pop("impression", None)
        event = convert_event(record, self._now)
        impressions = self._impressions(shown, record) if shown else ()
        return event.time, [*impressions, record]

    def check_field(self, field: str, value: Any) -> object:
        record = {"user_id": "any", "video_id": "any", "watched": 1}
        if field == "impression":
            return self._impressions(value, record)
        return convert_event(record | {"position_s" if field == "bookmark" else field: value}, self._now)

    def _impressions(self, shown: list[Any], record: Fields) -> list[Fields]:
        """Personalize lists the videos that were on the screen with the one that was chosen."""
        shared = {
            key: record[key] for key in ("user_id", "anonymous_id", "timestamp", "undated") if key in record
        }
        records = [
            shared | {"type": "impression", "video_id": each} for each in shown if each != record["video_id"]
        ]
        for each in records:
            convert_event(each, self._now)
        return records

    def _meaning(self, theirs: str) -> str:
        ours = self._types.get(spelling(theirs))
        if ours is None:
            raise BadRecord("is no type of ours; --type YOURS=OURS maps it, and --type YOURS=skip drops it")
        return ours

    def _is_guessed(self, column: str) -> bool:
        """Whether the column got its field without --column."""
        return bool(column) and (self.columns.match(column) or ("", 0))[1] >= 0

    def _check_duration_column(self) -> None:
        """In many logs `duration` is how long the viewer stayed, which would make every play a whole one."""
        column, video = self.column_of("duration_s"), self.column_of("video_id")
        vaguely_named = spelling(column).startswith("duration") and column != "duration_s"
        if not (vaguely_named and self._is_guessed(column)):
            return
        reached = self.column_of("bookmark") or self.column_of("watched") or self.column_of("position_s")
        read, first = Lengths(column, "s", self.numbers), {}
        differs, equals = [], []
        for row in self.table.sample:
            with suppress(BadRecord, Ambiguous):
                length, video_id = read(row.get(column)), str(row.get(video))
                if video_id in first:
                    differs.append(abs(length - first[video_id]) > 0.05 * length)
                first.setdefault(video_id, length)
                equals.append(length == read(row.get(reached)))
        # A video's length is the same in each of its rows, and is not always what was watched.
        if _more_than(0.5, differs) or _more_than(0.95, equals):
            del self.fields[column]
            self.tally.note(
                f"`{column}` looks like the time watched, so it was not taken as the video's length; "
                f"--column {column}=watched or =duration_s says which it is"
            )

    def _warn_of_lone_positions(self) -> None:
        """Only the stretch between two positions of a play counts as watched."""
        column = self.column_of("position_s")
        if column and not self.column_of("type") and not self.column_of("watched"):
            keys = self.column_of("user_id") or self.column_of("anonymous_id"), self.column_of("video_id")
            plays = {tuple(str(row.get(key)) for key in keys) for row in self.table.sample}
            if 2 * len(plays) > len(self.table.sample):
                self.tally.note(
                    f"`{column}` was read as heartbeats, and a play with only one covers nothing. "
                    f"If each row is where a viewer stopped, add --column {column}=bookmark"
                )

    def _evident_unit(self, column: str) -> str | None:
        name = spelling(column)
        if name == "rating" and "movieid" in self.spellings:
            return "stars"
        played = self.sample_numbers(column)
        if "%" in column or re.search("percent|pct", name):
            if len(set(played)) < _FEWEST_TO_JUDGE or max(played) > 1:
                return "percent"
            self.tally.note(
                f"`{column}` stays within 1, so was read as fractions; --watched-unit changes that"
            )
            return None
        if unit := unit_in_name(column):
            return unit
        if name == "eventvalue" or re.search("rating|time|duration|bookmark|offset|position", name):
            return None
        too_large = len(played) >= _FEWEST_TO_JUDGE and median(played) > _MOST_TYPICAL_LOOPS
        return None if too_large else "fraction"

    def _share(self, value: Any, record: Fields) -> float:
        unit = self._watched_unit
        if type(value) is str and value.endswith("%"):
            return min(self.numbers.number(value[:-1].strip()) / 100, MAX_LOOPS)
        if unit not in SECONDS_IN:
            try:
                amount = self.numbers.number(value)
            except BadRecord:
                pass  # it may be a time that states its unit, such as 25:00
            else:
                if unit is None and amount > 1:
                    raise Ambiguous(
                        "has no unit. Add --watched-unit with fraction, percent, stars, s, ms or min"
                    )
                if unit == "stars" and amount > 5:
                    raise Ambiguous("is more than 5 stars. Rescale the column")
                share = amount / _WHOLE[unit or "fraction"]
                return min(share, MAX_LOOPS) if self.options.watched_unit and share < math.inf else share
        try:
            seconds = self._time_watched(value)
        except BadRecord:
            raise BadRecord("is neither a number nor a length of time") from None
        if not (duration := self._duration(record)):
            raise BadRecord("is a time, but the video's duration is not known")
        return min(seconds / duration, MAX_LOOPS) if seconds < math.inf else seconds

    def _watch_up_to(self, position: float, record: Fields) -> None:
        """A bookmark is a resume point, and all before it counts as watched unless the row says otherwise."""
        record["position_s"] = position
        if "watched" not in record:
            if duration := self._duration(record):
                record["watched"] = min(position / duration, 1)
            else:
                self.tally.remark("with a bookmark in a video of unknown length, so covering nothing")

    def _duration(self, record: Fields) -> float | None:
        duration, video_id = record.get("duration_s"), record.get("video_id")
        if not duration and self._durations and type(video_id) is str and len(video_id) <= MAX_ID_LENGTH:
            return self._durations(video_id)
        return duration


def _read_typed_fields(record: Fields) -> None:
    for field, kinds in _TYPES_OF_FIELD.items():
        if (value := record.pop(field, None)) is None or record.get("type") not in kinds:
            continue
        if field == "interests":
            record[field] = cells.items(value)
        elif field == "filter":
            record[field] = cells.structure(value) if type(value) is str else value
        else:
            record[field] = cells.keyword(value).lower()


def _more_than(share: float, findings: list[bool]) -> bool:
    return len(findings) >= _FEWEST_TO_JUDGE and sum(findings) > share * len(findings)


def event_rows(
    path: Path, tally: Tally, options: ReadOptions, durations: Durations | None
) -> Iterator[CheckedRow]:
    return table_rows(LogReader, path, tally, options, durations=durations)
