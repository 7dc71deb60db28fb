"""How often each video had been played when it gave up its counts. That much takes only 12 bytes."""

import numpy as np

from ..numerics.arrays import Arrays, best


class PastPlays:
    """By `id_key`. Beyond `most` videos, the least played are forgotten."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._keys, self._plays = np.zeros(0, np.int64), np.zeros(0, np.uint32)

    def __getitem__(self, key: int) -> int:
        at = self._keys.searchsorted(key) if len(self._keys) else 0
        return int(self._plays[at]) if at < len(self._keys) and self._keys[at] == key else 0

    def add(self, keys: np.ndarray, plays: np.ndarray) -> None:
        keys, firsts = np.unique(keys, return_index=True)
        plays, places = plays[firsts].clip(max=2**32 - 1), self._keys.searchsorted(keys)
        held = places < self._keys.searchsorted(keys, "right")
        self._plays[places[held]] = plays[held]
        self._keys = np.insert(self._keys, places[~held], keys[~held])
        self._plays = np.insert(self._plays, places[~held], plays[~held])
        kept = np.sort(best(np.arange(len(self._keys)), self._plays, self._most))
        self._keys, self._plays = self._keys[kept], self._plays[kept]

    def dump(self) -> Arrays:
        return {"keys": self._keys, "plays": self._plays.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._keys = arrays.get("keys", self._keys[:0])
        self._plays = arrays.get("plays", self._plays[:0]).copy()
