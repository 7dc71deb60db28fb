"""Which rows have which values, in arrays that numpy reads without a copy."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

# A field with one of its values. None says only that the video has the field.
Entry = tuple[str, str | float | None]

_NO_ROWS, _NO_NUMBERS = array("i"), array("d")
_SWEPT_AT = 8  # a list is swept of its removed rows when they are one in this many, or when it is read


class Postings:
    """Its answers are views, which must be dropped before the next change.

    Finding a row in a list takes as long as the list. So a removal is only noted, and many are swept at once.
    """

    def __init__(self) -> None:
        self._texts: defaultdict[Entry, array] = defaultdict(lambda: array("i"))
        self._numbers: defaultdict[str, tuple[array, array]] = defaultdict(lambda: (array("i"), array("d")))
        self._removed_texts: dict[Entry, set[int]] = {}
        self._removed_numbers: dict[str, set[tuple[int, float]]] = {}

    def add(self, row: int, entries: Iterable[Entry]) -> None:
        """The row must not have them yet."""
        for entry in entries:
            field, value = entry
            if not isinstance(value, float):
                if row in self._removed_texts.get(entry, ()):
                    self._removed_texts[entry].remove(row)
                else:
                    self._texts[entry].append(row)
            elif (row, value) in self._removed_numbers.get(field, ()):
                self._removed_numbers[field].remove((row, value))
            else:
                rows, numbers = self._numbers[field]
                rows.append(row)
                numbers.append(value)

    def remove(self, row: int, entries: Iterable[Entry]) -> None:
        for entry in entries:
            field, value = entry
            if isinstance(value, float | int):
                (pairs := self._removed_numbers.setdefault(field, set())).add((row, value))
                if _SWEPT_AT * len(pairs) >= len(self._numbers[field][0]):
                    self._sweep_numbers(field)
            else:
                (removed := self._removed_texts.setdefault(entry, set())).add(row)
                if _SWEPT_AT * len(removed) >= len(self._texts[entry]):
                    self._sweep_texts(entry)

    def has(self, field: str, value: str | None) -> bool:
        return (field, value) in self._texts

    def size(self, field: str, value: str | None) -> int:
        return len(self._texts.get((field, value), ())) - len(self._removed_texts.get((field, value), ()))

    def sizes(self, field: str) -> Counter[str]:
        """How many rows have each of a field's texts."""
        return Counter(
            {
                text: len(rows) - len(self._removed_texts.get((name, text), ()))
                for (name, text), rows in self._texts.items()
                if name == field and type(text) is str
            }
        )

    def rows(self, field: str, value: str | None) -> np.ndarray:
        if (field, value) in self._removed_texts:
            self._sweep_texts((field, value))
        return np.frombuffer(self._texts.get((field, value), _NO_ROWS), np.int32)

    def numbers(self, field: str) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their numbers. A row with a list of numbers is there once for each."""
        if field in self._removed_numbers:
            self._sweep_numbers(field)
        rows, numbers = self._numbers.get(field, (_NO_ROWS, _NO_NUMBERS))
        return np.frombuffer(rows, np.int32), np.frombuffer(numbers, np.float64)

    def _sweep_texts(self, entry: Entry) -> None:
        removed, rows = self._removed_texts.pop(entry), self._texts[entry]
        _drop(_places(rows, removed), rows)
        if not rows:
            del self._texts[entry]

    def _sweep_numbers(self, field: str) -> None:
        removed, (rows, numbers) = self._removed_numbers.pop(field), self._numbers[field]
        places = _places(rows, {row for row, _ in removed})
        _drop([at for at in places if (rows[at], numbers[at]) in removed], rows, numbers)
        if not rows:
            del self._numbers[field]


def _places(rows: array, wanted: set[int]) -> list[int]:
    if len(rows) < 64 * len(wanted):
        return [at for at, row in enumerate(rows) if row in wanted]
    return np.flatnonzero(np.isin(np.frombuffer(rows, np.int32), np.fromiter(wanted, np.int32))).tolist()


def _drop(places: list[int], *columns: array) -> None:
    for column in columns:
        for place in reversed(places):
            column[place] = column[-1]
            column.pop()
