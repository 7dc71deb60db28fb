"""Finds the rows of videos by their short keys, thousands at once: a hash table with open addressing."""

import numpy as np

from ..numerics.kernels import kernel
from ..schema.older import SHORT_KEY_SHIFT


class ShortKeyTable:
    """It holds only rows, and checks them against `keys`, so a row that is given up needs no removal."""

    def __init__(self) -> None:
        self._slots, self._used = np.zeros(0, np.int32), 0
        self._waiting: list[int] = []

    def add(self, row: int) -> None:
        """It is entered at the next lookup, so a process that never asks pays nothing."""
        if len(self._slots):
            self._waiting.append(row)
            if 2 * (self._used + len(self._waiting)) > len(self._slots):
                self.__init__()

    def rows(self, short_keys: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
        """-1 for a key that no row has. The first `count` rows have their `id_key` in `keys`, or -1."""
        if not len(self._slots):
            self._slots = np.full(4 << count.bit_length(), -1, np.int32)
            self._waiting = [*range(count)]
        if self._waiting:
            _enter(self._slots, keys, SHORT_KEY_SHIFT, np.array(self._waiting, np.int64))
            self._used, self._waiting = self._used + len(self._waiting), []
        return _find(self._slots, keys, SHORT_KEY_SHIFT, np.ascontiguousarray(short_keys, np.int64))


@kernel
def _enter(slots: np.ndarray, keys: np.ndarray, shift: int, rows: np.ndarray) -> None:
    mask = len(slots) - 1
    for row in rows:
        at = (keys[row] >> shift) & mask
        while slots[at] >= 0 and keys[slots[at]] != keys[row]:
            at = (at + 1) & mask
        slots[at] = row


@kernel
def _find(slots: np.ndarray, keys: np.ndarray, shift: int, short_keys: np.ndarray) -> np.ndarray:
    mask, rows = len(slots) - 1, np.empty(len(short_keys), np.int64)
    for i, key in enumerate(short_keys):
        at = key & mask
        while slots[at] >= 0 and keys[slots[at]] >> shift != key:
            at = (at + 1) & mask
        rows[i] = slots[at]
    return rows
