"""Checked rows on disk, so that a file of any size is sorted in constant memory before any of it is sent."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from xxhash import xxh3_128

from ...streams.errors import OperatorError


class CheckedRow(NamedTuple):
    time: float
    place: str  # as a message names it, such as "line 7"
    video_id: str
    record: bytes  # JSON


class Spool:
    def __init__(self, rows: Iterable[CheckedRow]) -> None:
        # Without a name, SQLite keeps the database in a file that goes when the process does.
        self._database = sqlite3.connect("", check_same_thread=False)
        try:
            self._database.execute("PRAGMA journal_mode = OFF")
            self._database.execute("CREATE TABLE rows (time, place, video_id, record)")
            self.count = self._database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", rows).rowcount
        except BaseException as error:
            self._database.close()
            if isinstance(error, sqlite3.OperationalError):
                raise _no_room(error) from None
            raise

    def close(self) -> None:
        self._database.close()

    def in_time_order(self, start: int = 0) -> Iterator[CheckedRow]:
        """Rows of the same time stay in the file's order."""
        return map(
            CheckedRow._make, self._query("SELECT * FROM rows ORDER BY time, rowid LIMIT -1 OFFSET ?", start)
        )

    def digest(self) -> str:
        """The same only for the same records in the same order."""
        digest = xxh3_128()
        for (record,) in self._query("SELECT record FROM rows ORDER BY rowid"):
            digest.update(record)
        return digest.hexdigest()

    def rows_per_video(self) -> Iterator[tuple[str, int]]:
        return self._query("SELECT video_id, count(*) FROM rows WHERE video_id != '' GROUP BY video_id")

    def _query(self, statement: str, *values: int) -> Iterator[Any]:
        try:
            return self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None


def _no_room(error: Exception) -> OperatorError:
    return OperatorError(
        f"The rows cannot be sorted on disk: {error}. Set TMPDIR to a folder with more room."
    )
