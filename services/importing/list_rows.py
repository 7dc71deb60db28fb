"""Rows of a file of another recommender's lists: one for each listed video, or one for each list."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from ...models.schema.fields import BadRecord, parse_time
from ..read_options import ReadOptions
from . import cells
from .columns import VIDEO_ID_NAMES, Names
from .event_rows import LogReader
from .rows import Fields, Reader, RowReader, table_rows
from .tally import Tally


class ListReader(RowReader):
    NAMES: ClassVar[Names] = {
        "user_id": LogReader.NAMES["user_id"],
        "video_id": VIDEO_ID_NAMES,
        "video_ids": ("itemids", "items", "videos", "recommendations", "recommendeditems"),
        "rank": ("position", "place"),
        "score": ("prediction",),
        "timestamp": ("servedat", "madeat", "generatedat", *LogReader.NAMES["timestamp"]),
    }
    UNLESS: ClassVar[Names] = dict.fromkeys(("score", "prediction"), ("rank",))
    ESSENTIAL = (*NAMES,)
    DATASET_FILE = r"lists\..*"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.require("user_id")
        self.require("video_id", "video_ids")
        self._needed = {*self.fields.values()} - {"video_id", "video_ids"}

    def reader(self, field: str, column: str) -> Reader:
        if field.endswith("_id"):
            return self.ids(field, column)
        if field == "timestamp":
            return self.times(field, column)
        return _video_ids if field == "video_ids" else self._finite

    def checked(self, record: Fields) -> tuple[float, list[Fields]]:
        if missing := self._needed - {*record}:
            raise BadRecord(f"`{self.column_of(min(missing))}` is empty")
        if not (video_ids := record.get("video_ids") or [*filter(None, [record.get("video_id")])]):
            raise BadRecord("it names no video")
        if not all(type(id_) is str for id_ in (record["user_id"], *video_ids)):
            raise BadRecord("an id is neither text nor a whole number")
        time = parse_time(record["timestamp"], "timestamp")[0] if "timestamp" in record else -math.inf
        order = record.get("rank", -record.get("score", 0))
        return time, [{"user_id": record["user_id"], "video_id": id_, "order": order} for id_ in video_ids]

    def _finite(self, value: Any) -> float:
        if not math.isfinite(number := self.numbers.number(value)):
            raise BadRecord("is not a number")
        return number


def _video_ids(value: Any) -> list[Any]:
    """Ids, or objects that have one, as the API's own `items` do."""
    if type(value) is str and value.startswith("[{"):
        value = cells.structure(value)
    if type(value) is list:
        value = [each.get("video_id", each.get("itemId")) if type(each) is dict else each for each in value]
    return [*map(cells.identifier, cells.items(value, r"|,;\s"))]


def read_lists(path: Path, tally: Tally, options: ReadOptions) -> Iterator[tuple[str, str, float, float]]:
    """For each listed video: the viewer, the video, when the list was made or -inf, and its order in it."""
    for row in table_rows(ListReader, path, tally, options):
        record = msgspec.json.decode(row.record)
        yield record["user_id"], record["video_id"], row.time, record["order"]
