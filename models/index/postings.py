"""Which rows have which values, in arrays that numpy reads without a copy."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

# A field with one of its values. None says only that the video has the field.
Entry = tuple[str, str | float | None]

_NO_ROWS, _NO_NUMBERS = array("i"), array("d")


class Postings:
    """Its answers are views, which must be dropped before the next change."""

    def __init__(self) -> None:
        self._texts: defaultdict[Entry, array] = defaultdict(lambda: array("i"))
        self._numbers: defaultdict[str, tuple[array, array]] = defaultdict(lambda: (array("i"), array("d")))

    def add(self, row: int, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry[1], float):
                rows, numbers = self._numbers[entry[0]]
                rows.append(row)
                numbers.append(entry[1])
            else:
                self._texts[entry].append(row)

    def remove(self, row: int, entries: Iterable[Entry]) -> None:
        for entry in entries:
            field, value = entry
            if isinstance(value, float | int):
                place = np.argmax((self.numbers(field)[0] == row) & (self.numbers(field)[1] == value))
                for column in self._numbers[field]:
                    _drop(column, int(place))
                if not self._numbers[field][0]:
                    del self._numbers[field]
            else:
                _drop(self._texts[entry], int(np.argmax(self.rows(field, value) == row)))
                if not self._texts[entry]:
                    del self._texts[entry]

    def has(self, field: str, value: str | None) -> bool:
        return (field, value) in self._texts

    def sizes(self, field: str) -> Counter[str]:
        """How many rows have each of a field's texts."""
        texts = self._texts.items()
        return Counter(
            {text: len(rows) for (name, text), rows in texts if name == field and type(text) is str}
        )

    def rows(self, field: str, value: str | None) -> np.ndarray:
        return np.frombuffer(self._texts.get((field, value), _NO_ROWS), np.int32)

    def numbers(self, field: str) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their numbers. A row with a list of numbers is there once for each."""
        rows, numbers = self._numbers.get(field, (_NO_ROWS, _NO_NUMBERS))
        return np.frombuffer(rows, np.int32), np.frombuffer(numbers, np.float64)


def _drop(column: array, place: int) -> None:
    column[place] = column[-1]
    column.pop()
