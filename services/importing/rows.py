"""From a file's rows to checked records. Catalogues and viewing logs each have a subclass of `RowReader`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

import msgspec

from ...models.schema.fields import MAX_RECORD_BYTES, BadRecord
from ...streams.errors import OperatorError
from ..read_options import Ambiguous, ReadOptions
from . import cells
from .columns import Columns, Names, spelling
from .delimited import Skipped
from .lengths import SECONDS_IN, Lengths, unit_in_cell, unit_in_name
from .numbers import Numbers
from .parts import TablePart, table_parts
from .spool import CheckedRow
from .tables import InputTable, open_table
from .tally import Tally, listed
from .times import Times

Fields = dict[str, Any]
Reader = Callable[[Any], Any]

_MAX_COLUMNS = 10_000
_NUMERIC = ("watched", "position_s", "bookmark", "duration_s", "attributes.", "rank", "score")
_WHOLE_FLOAT = re.compile(r"(?:0|[1-9]\d{0,14})\.0")
_LITERAL = ("video_id", "user_id", "title", "description", "attributes.")  # where `NA` may be meant
# With no unit, a typical length above a day is hardly in seconds, nor a typical "runtime" below five minutes.
_LONGEST_TYPICAL_S, _SHORTEST_RUNTIME_S = 86400, 300


class RowReader:
    """Reads one file. A subclass says how each field is read, and checks the whole record."""

    NAMES: ClassVar[Names]
    UNLESS: ClassVar[Names]  # names that may mean something else in a file that has one of these fields
    ESSENTIAL: ClassVar[tuple[str, ...]]  # a bad cell in these refuses its row; any other is only left out
    DATASET_FILE: ClassVar[str]  # the name of this table in a folder of MovieLens or RecBole

    def __init__(
        self, part: TablePart, table: InputTable, columns: Columns, options: ReadOptions, tally: Tally
    ) -> None:
        self.part, self.table, self.columns, self.options, self.tally = part, table, columns, options, tally
        self.fields = columns.fields(table.columns)
        self.spellings = {spelling(column) for column in table.columns}
        numeric = (column for column, field in self.fields.items() if field.startswith(_NUMERIC))
        self.numbers = Numbers(options.decimal, table.separator, (v for c in numeric for v in self.sample(c)))

    def reader(self, field: str, column: str) -> Reader:
        raise NotImplementedError

    def checked(self, record: Fields) -> tuple[float, list[Fields]] | Skipped:
        """The row's time, and the records to send for it. Raises `BadRecord`."""
        raise NotImplementedError

    def check_field(self, field: str, value: Any) -> object:
        """Raises `BadRecord` if the API would refuse the value."""
        raise NotImplementedError

    def column_of(self, field: str) -> str:
        """The column that holds the field, or an empty name."""
        return next((column for column, held in self.fields.items() if held == field), "")

    def sample(self, column: str) -> list[Any]:
        values = (row.get(column) for row in self.table.sample)
        return [value for value in values if value is not None and len(str(value)) < 1000]

    def sample_numbers(self, column: str) -> list[float]:
        """The sample's plain numbers above 0."""
        amounts = []
        for value in self.sample(column):
            with suppress(BadRecord, Ambiguous):
                amounts.append(self.numbers.number(value))
        return [amount for amount in amounts if amount > 0]

    def ids(self, field: str, column: str) -> Reader:
        sample = [value for value in self.sample(column) if value not in ("", *cells.BLANKS)]
        # A data frame writes a column of integers as 1.0, 2.0 if one is missing.
        floats = self.table.separator and sample and all(map(_WHOLE_FLOAT.fullmatch, sample))
        if floats:
            self.tally.note(f"`{column}` was read as whole numbers, {sample[0]} as {sample[0][:-2]}")
        elif field in _LITERAL:
            return cells.identifier

        def read(value: Any) -> Any:
            # As an id, a placeholder would join strangers in one series, session or viewer.
            if field not in _LITERAL and (cells.is_placeholder(value) or value in (-1, "-1")):
                raise cells.Placeholder("stands for no id")
            return cells.identifier(value[:-2] if floats and _WHOLE_FLOAT.fullmatch(value) else value)

        return read

    def times(self, field: str, column: str) -> Times:
        return Times(field, column, self.sample(column), self.options, self.numbers, self.tally)

    def lengths(self, column: str) -> Lengths:
        """Plain numbers are in the unit of the column's name, of the options, or of the other cells."""
        unit = unit_in_name(column) or self.options.duration_unit
        typical = median(self.sample_numbers(column) or [0])
        if unit is None and typical:
            stated = set(map(unit_in_cell, self.sample(column))) - {None}
            unit = stated.pop() if len(stated) == 1 else None
            least = _SHORTEST_RUNTIME_S if "runtime" in spelling(column) else 0
            if unit is None and not least <= typical <= _LONGEST_TYPICAL_S:
                raise OperatorError(
                    f"{self.part.path}: `{column}` is typically {typical:,.0f}, which is hardly in seconds. "
                    "Add --duration-unit with s, ms, min, h or ticks."
                )
            self.tally.note(f"`{column}` was read as {unit or 'seconds'}; --duration-unit changes that")
        elif unit and typical * SECONDS_IN[unit] > _LONGEST_TYPICAL_S:
            self.tally.note(f"`{column}` is typically more than a day: check that it is in {unit}")
        return Lengths(column, unit or "s", self.numbers)

    def require(self, *fields: str) -> None:
        """Stop unless the file has at least one of these."""
        if self.table.columns and not set(fields) & set(self.fields.values()):
            raise OperatorError(
                f"{self.part.path} has no column {' or '.join(f'`{field}`' for field in fields)}: it has "
                f"{listed(self.table.columns)}. Name yours, as in --column YOURS={fields[0]}."
            )

    def rows(self) -> Iterator[CheckedRow]:
        part, table, tally, encode = self.part, self.table, self.tally, msgspec.json.Encoder().encode
        counts = Counter(self.fields[column] for column in table.columns if column in self.fields)
        if table.separator and (twice := [field for field, count in counts.items() if count > 1]):
            raise OperatorError(f"{part.path} has two columns for `{twice[0]}`. Remove one.")
        if ignored := [column for column in table.columns if column and column not in self.fields]:
            tally.note(f"columns not used: {listed(ignored)}; --column YOURS=OURS names one")
        plan = {column: self._step(self.fields.get(column), column) for column in table.columns}
        for number, row in table.entries:
            tally.read += 1
            if tally.on_progress and not tally.read % 4096:
                tally.on_progress(part.share_before + part.share * table.share_read())
            place = f"{part.prefix}{table.counted_in} {number}"
            left_out: dict[str, str] = {}
            try:
                if isinstance(row, BadRecord):
                    raise row
                result = row if isinstance(row, Skipped) else self._read(row, plan, left_out)
                if isinstance(result, Skipped):
                    tally.skipped[result.why] += 1
                    continue
                time, records = result
                encoded = [
                    CheckedRow(time, place, record.get("video_id", ""), encode(record)) for record in records
                ]
                if len(encoded[-1].record) > MAX_RECORD_BYTES:
                    raise BadRecord(f"the record is larger than {MAX_RECORD_BYTES:,} bytes")
            except BadRecord as error:
                tally.refuse(place, "; ".join([*left_out.values(), str(error)]))
            except UnicodeEncodeError:
                tally.refuse(place, "the row holds half of a character")
            except Ambiguous as doubt:
                raise OperatorError(f"{part.path}, {table.counted_in} {number}: {doubt}.") from None
            else:
                for column, reason in left_out.items():
                    tally.leave_out(column, place, reason)
                for what in tally.row_remarks:
                    tally.remarks[what] += 1
                yield from encoded

    def _step(self, field: str | None, column: str) -> tuple[str, Reader, frozenset[str]] | None:
        """How a column is read: its field, its reader, and the texts that mean an empty cell."""
        if field is None:
            return None
        nulls = cells.NULLS if self.table.separator else frozenset({""})
        return field, self.reader(field, column), nulls if field.startswith(_LITERAL) else cells.BLANKS

    def _late_step(self, column: str, plan: dict[str, Any]) -> Any:
        """A JSON object may bring a key that the first ones lacked."""
        if len(plan) >= _MAX_COLUMNS and not self.columns.match(column):
            return None
        plan[column] = self._step(self.columns.fields([*self.fields, column]).get(column), column)
        return plan[column]

    def _read(
        self, row: Fields, plan: dict[str, Any], left_out: dict[str, str], *, each_field: bool = False
    ) -> tuple[float, list[Fields]] | Skipped:
        """`plan` has each column's `_step`. Bad cells that the row can do without are noted in `left_out`."""
        record: Fields = {}
        self.tally.row_remarks.clear()
        for column, value in row.items():
            step = plan[column] if column in plan else self._late_step(column, plan)
            if step is None or value is None:
                continue
            field, read, absent = step
            if (value in absent) if type(value) is str else (value != value):  # a data frame's NaN
                continue
            if each_field and column in left_out:
                continue
            try:
                parsed = read(value)
                if each_field and field not in self.ESSENTIAL:
                    self._check_alone(field, parsed)
                record[field] = parsed
            except (BadRecord, Ambiguous) as error:
                reason = f"`{column}` is {value!r:.80}, which {error}"
                if isinstance(error, Ambiguous) or (
                    field in self.ESSENTIAL and not self.can_spare(field, error)
                ):
                    raise type(error)(reason) from None
                left_out[column] = reason
        try:
            return self.checked(record)
        except BadRecord:
            if each_field:
                raise
        # Checking each field alone is slow, so it is done only to find the cell that spoils a row.
        return self._read(row, plan, left_out, each_field=True)

    def can_spare(self, field: str, error: BadRecord) -> bool:
        """Whether a row is still right without this cell of an essential field."""
        return False

    def _check_alone(self, field: str, value: Any) -> None:
        try:
            self.check_field(field, value)
        except BadRecord as error:
            raise BadRecord(f"is not allowed ({error})") from None


def table_rows(
    kind: type[RowReader], path: Path, tally: Tally, options: ReadOptions, **extras: Any
) -> Iterator[CheckedRow]:
    """The checked rows of a file, or of a folder or an archive that holds a table in parts."""
    columns = Columns(kind.NAMES, kind.UNLESS, options.columns)
    for part in table_parts(path, kind.DATASET_FILE, tally):
        with open_table(part, options.encoding, lambda name: bool(columns.match(name)), tally) as table:
            yield from kind(part, table, columns, options, tally, **extras).rows()
