"""Charts: how many viewers began each video lately, in each territory and in all.

The counts are exact while they fit. Past that a tally sheds its least played videos, and the others lose as
much (Misra and Gries, "Finding Repeated Elements", 1982), which keeps the leaders and their order.
"""

import math
from collections.abc import Iterator
from statistics import median_low

import numpy as np

from ..numerics.arrays import Arrays, from_array, to_array
from ..schema.interactions import Interaction
from .base import Source

_HOUR_S, _DAY_S = 3600, 86400
# A period is the present hour or day, and this many whole ones before it.
PERIODS = {"day": (_HOUR_S, 24), "week": (_DAY_S, 7), "month": (_DAY_S, 30)}
_KEPT = {_HOUR_S: 48, _DAY_S: 32}
MAX_VIDEOS_A_TALLY = 2048  # so a video loses at most one in a thousand of its hour's or day's plays
MAX_COUNTS = 250_000  # in all tallies together
_TALLY_SIZE = 8  # what a tally itself takes, in counts
_LEADERS = 64

_Key = tuple[str | None, int, int]  # the territory or None for all; the length of an hour or a day; which one


class Charts(Source):
    name, everyday = "charts", False

    def setup(self) -> None:
        self._tallies: dict[_Key, dict[int, int]] = {}  # viewers by row
        self._arrays: dict[_Key, tuple[np.ndarray, np.ndarray]] = {}  # of the tallies unchanged since a chart
        self._size, self._hour = 0, -math.inf

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        if not (interaction.first and interaction.begun):  # so that each viewer counts once
            return
        now, territory = self.store.watermark.now, interaction.territory
        if now > self._hour + _HOUR_S:  # never while both are still minus infinity
            self._hour = now - now % _HOUR_S
            self._keep({key: tally for key, tally in self._tallies.items() if self._is_recent(*key[1:])})
        for length in _KEPT:
            if self._is_recent(length, number := int(interaction.time // length)):
                self._add((None, length, number), row)
                if territory:
                    self._add((territory, length, number), row)

    def chart(self, territory: str | None, period: str, now: float, eligible: np.ndarray) -> Iterator[int]:
        """The eligible rows that were played, most viewers first."""
        length, before = PERIODS[period]
        keys = [(territory, length, int(now // length) - ago) for ago in range(before + 1)]
        if not (found := [self._as_arrays(key) for key in keys if key in self._tallies]):
            return
        rows, counts = map(np.concatenate, zip(*found, strict=True))
        viewers = np.bincount(rows, counts * eligible[rows])
        rows = np.flatnonzero(viewers)
        viewers = viewers[rows]
        # Most readers stop early, so the rest is sorted only if it is asked for.
        leading = viewers >= (np.partition(viewers, -_LEADERS)[-_LEADERS] if len(rows) > _LEADERS else 0)
        for part in (leading, ~leading):
            # Keys break ties, since rows differ from one replica to another.
            yield from rows[part][np.lexsort((self.store.keys[rows[part]], -viewers[part]))].tolist()

    def forget_rows(self, rows: np.ndarray) -> None:
        gone = set(rows.tolist())
        self._keep(
            {
                key: {row: n for row, n in tally.items() if row not in gone}
                for key, tally in self._tallies.items()
            }
        )

    def dump(self, rows: np.ndarray) -> Arrays:
        places = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        tallies = [
            (key, [places[row] for row in each], [*each.values()]) for key, each in self._tallies.items()
        ]
        return {"tallies": to_array((tallies, self._hour))}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        tallies, self._hour = from_array(
            arrays["tallies"], tuple[list[tuple[_Key, list[int], list[int]]], float]
        )
        here = rows.tolist()
        self._keep({key: {here[at]: n for at, n in zip(*columns, strict=True)} for key, *columns in tallies})

    def _is_recent(self, length: int, number: int) -> bool:
        return (number + _KEPT[length]) * length > self._hour

    def _add(self, key: _Key, row: int) -> None:
        self._arrays.pop(key, None)
        if (tally := self._tallies.get(key)) is None:
            tally = self._tallies[key] = {}
            self._size += _TALLY_SIZE
        if row in tally:
            tally[row] += 1
            return
        tally[row] = 1
        self._size += 1
        if len(tally) > MAX_VIDEOS_A_TALLY:
            self._tallies[key] = left = _shed(tally) or {row: 1}
            self._size -= len(tally) - len(left)
        if self._size > MAX_COUNTS:
            # The tallies of at least half the mean size hold at least half of all counts.
            large = sum(map(len, self._tallies.values())) / len(self._tallies) / 2
            self._keep(
                {key: _shed(each) if len(each) >= large else each for key, each in self._tallies.items()}
            )

    def _keep(self, tallies: dict[_Key, dict[int, int]]) -> None:
        self._tallies, self._arrays = {key: tally for key, tally in tallies.items() if tally}, {}
        self._size = sum(len(tally) + _TALLY_SIZE for tally in self._tallies.values())

    def _as_arrays(self, key: _Key) -> tuple[np.ndarray, np.ndarray]:
        if key not in self._arrays:
            tally = self._tallies[key]
            self._arrays[key] = (
                np.fromiter(tally, np.int32, len(tally)),
                np.fromiter(tally.values(), np.int32),
            )
        return self._arrays[key]


def _shed(tally: dict[int, int]) -> dict[int, int]:
    """At most half of the videos are left."""
    least = median_low(tally.values())
    return {row: count - least for row, count in tally.items() if count > least}
