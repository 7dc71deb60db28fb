"""Reads the file that says whom an export is for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ...models.schema.fields import MAX_ID_LENGTH, BadRecord
from ...streams.errors import OperatorError
from ..importing import cells
from ..importing.columns import spelling
from ..importing.delimited import Skipped
from ..importing.parts import table_parts
from ..importing.tables import InputTable, open_table
from ..importing.tally import Tally, listed

# The most trusted first.
_ID_COLUMNS = ("userid", "viewerid", "user", "viewer", "userids", "users", "viewers", "anonymousid", "id")
# A first line that is markup, or the header of some other column.
_NOT_AN_ID = re.compile(r"[\[{#`].*|[a-z]+[_ ]id|(e-?)?mail|name|customer|account", re.IGNORECASE)


def read_viewers(path: Path, encoding: str, tally: Tally) -> list[str]:
    """The ids in order, each once: from a table's `user_id` column, a JSON list, or one on each line."""
    with suppress(OSError, ValueError, LookupError, RecursionError):
        if path.suffix.lower() == ".json":
            listed_ids = msgspec.json.decode(path.read_text(encoding), type=list[str | int])
            return _distinct(path, ((f"item {at}", each) for at, each in enumerate(listed_ids, 1)))

    def found() -> Iterator[tuple[str, Any]]:
        for part in table_parts(path, r"users\..*", tally):
            with open_table(part, encoding, lambda name: spelling(name) in _ID_COLUMNS, tally) as table:
                for number, cell in _id_cells(path, table, tally):
                    yield f"{part.prefix}{table.counted_in} {number}", cell

    return _distinct(path, found())


def _id_cells(path: Path, table: InputTable, tally: Tally) -> Iterator[tuple[int, Any]]:
    known = [name for wanted in _ID_COLUMNS for name in table.columns if spelling(name) == wanted]
    named = [name for name in table.columns if name]
    if not named:
        return
    if not known:
        if len(named) > 1 or table.separator is None or _NOT_AN_ID.fullmatch(named[0]):
            raise OperatorError(
                f"{path} has no column `user_id`, only {listed(named)}. "
                "Give the ids' column that name, or put one id on each line."
            )
        tally.note(f"it has no header `user_id`, so its first line, {named[0]!r}, was read as an id")
        yield 1, named[0]
    for number, row in table.entries:
        if not isinstance(row, Skipped):
            yield number, row if isinstance(row, BadRecord) else row.get((known or named)[0])


def _distinct(path: Path, found: Iterator[tuple[str, Any]]) -> list[str]:
    """A bad row stops the export, since a campaign would silently miss that viewer."""
    user_ids: dict[str, None] = {}
    for place, cell in found:
        if isinstance(cell, BadRecord):
            raise OperatorError(f"{path}, {place}: {cell}.")
        try:
            user_id = cells.identifier(cell)
            if not isinstance(user_id, str) or user_id in cells.NULLS or len(user_id) > MAX_ID_LENGTH:
                raise BadRecord(f"is no id of 1 to {MAX_ID_LENGTH} characters")
        except BadRecord as error:
            raise OperatorError(f"{path}, {place}: `user_id` is {cell!r:.80}, which {error}.") from None
        user_ids[user_id] = None
    if not user_ids:
        raise OperatorError(f"{path} names no viewers.")
    return list(user_ids)
