"""Writes exported lists as CSV, JSON Lines or Parquet."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TextIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ...streams.state.atomic_write import atomic_write
from .lists import ExportedList

Write = Callable[[ExportedList], None]

_SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "rank": pa.int32(),
        "video_id": pa.string(),
        "title": pa.string(),
        "reason": pa.string(),
        "score": pa.float64(),
        "recommendation_id": pa.string(),
    }
)
_ROW_GROUP = 100_000  # rows, which wait in memory
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@＝＋－＠]|\s*-(?!\d+\Z)")


def csv_writer(file: TextIO) -> Write:
    table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(_SCHEMA.names)
    return lambda exported: table.writerows(map(_as_text, row) for row in _rows(exported))


@contextmanager
def _csv(path: Path) -> Iterator[Write]:
    with atomic_write(path, "utf-8-sig") as file:  # the byte order mark tells Excel that the text is UTF-8
        yield csv_writer(file)


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    with atomic_write(path) as file:
        yield lambda exported: file.write(msgspec.json.encode(exported) + b"\n")


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    rows: list[tuple[Any, ...]] = []

    def flush() -> None:
        if rows:
            writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA))
            rows.clear()

    def write(exported: ExportedList) -> None:
        rows.extend(_rows(exported))
        if len(rows) >= _ROW_GROUP:
            flush()

    with atomic_write(path) as file, pq.ParquetWriter(file, _SCHEMA) as writer:
        yield write
        flush()


# By suffix. The file appears only when it is whole, so that half of it is never mailed.
WRITERS: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}


def _rows(exported: ExportedList) -> Iterator[tuple[Any, ...]]:
    for rank, item in enumerate(exported.items, 1):
        yield (
            exported.user_id,
            rank,
            item.video_id,
            item.title,
            item.reason,
            item.score,
            exported.recommendation_id,
        )


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a title such as `=HYPERLINK(...)`. After an apostrophe it is text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
