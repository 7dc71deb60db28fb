"""The lists that were lately served, kept until a play or a click names one.

Only then does a list teach anything: the viewer chose one video and passed over those beside it. A list that
nobody acts on may never have been on a screen, so it teaches nothing.
"""

from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..schema.interactions import Interaction
from ..schema.served import Served
from .position_bias import PLACES, ROWS, PositionBias, position

MAX_VIDEOS = 400_000  # in all the lists together, of which the oldest give way
LISTS_A_VIEWER = 16
_LIST_COST = 6  # a list's own memory, as a number of videos
_ERASURES_KEPT = 1000
# A video that was not shown could still have been found some other way, with this chance beside the first
# place's. With none at all, the ranker would learn nothing of the videos that it never shows.
NOT_SHOWN = 0.0003
_LEAST_LOOKED_AT = 0.01  # so that a rare choice far down the page cannot outweigh the rest


class _HeldList(NamedTuple):
    viewer: int
    kind: str
    rows: tuple[tuple[str, ...], ...]

    @property
    def size(self) -> int:
        return _LIST_COST + sum(map(len, self.rows))


class ShownList(NamedTuple):
    kind: str
    rows: np.ndarray  # the videos, as rows of the engine
    positions: np.ndarray  # [video]


class ShownLists:
    def __init__(self) -> None:
        self.bias, self.used = PositionBias(), 0
        self._lists: OrderedDict[str, _HeldList] = OrderedDict()
        self._of_viewer: dict[int, list[str]] = {}
        self._erased: OrderedDict[int, float] = OrderedDict()
        self._size = 0

    def __len__(self) -> int:
        return len(self._lists)

    def add(self, served: Served, viewer: int) -> None:
        """`viewer` is the keyed hash of the id that the list was for."""
        if served.id in self._lists or served.timestamp <= self._erased.get(viewer, -np.inf):
            return  # a list may be read after the erasure that came after it
        rows = tuple([row.video_ids[: 2 * PLACES] for row in served.rows[: 2 * ROWS]])
        kept = self._lists[served.id] = _HeldList(viewer, served.list, rows)
        self._size += kept.size
        (theirs := self._of_viewer.setdefault(viewer, [])).append(served.id)
        if len(theirs) > LISTS_A_VIEWER:
            self._drop(theirs[0])
        while self._size > MAX_VIDEOS:
            self._drop(next(iter(self._lists)))

    def forget_viewer(self, viewer: int, time: float) -> None:
        for list_id in [*self._of_viewer.get(viewer, ())]:
            self._drop(list_id)
        self._erased[viewer] = time
        if len(self._erased) > _ERASURES_KEPT:
            self._erased.popitem(last=False)

    def named_by(self, it: Interaction, rows: Mapping[str, int]) -> ShownList | None:
        """The viewer's own list that has this video, less those that they have played and so moved past."""
        kept = self._lists.get(it.recommendation_id or "")
        if not (kept and kept.viewer == it.viewer and any(it.video_id in row for row in kept.rows)):
            return None
        played, positions = set(it.sequence.videos if it.sequence else ()), {}
        for number, video_ids in enumerate(kept.rows):
            left = [rows[each] for each in video_ids if each in rows and each not in played]
            for place, row in enumerate(left):
                positions.setdefault(row, position(number, place))
        return ShownList(
            kept.kind, np.array([*positions], np.int64), np.array([*positions.values()], np.int64)
        )

    def exposure(self, shown: ShownList, rows: np.ndarray, logits: np.ndarray, chosen: int) -> np.ndarray:
        """For each candidate, the log of the chance that it was looked at. It also learns from the choice."""
        candidates, videos = (rows[:, None] == shown.rows).nonzero()
        positions, chances = shown.positions[videos], np.full(len(rows), NOT_SHOWN, np.float32)
        chances[candidates] = np.maximum(self.bias.chances(shown.kind)[positions], _LEAST_LOOKED_AT)
        for place in positions[candidates == chosen]:
            self.bias.learn(shown.kind, positions, logits[candidates], place)
        self.used += 1
        return np.log(chances)

    def _drop(self, list_id: str) -> None:
        kept = self._lists.pop(list_id)
        self._size -= kept.size
        self._of_viewer[kept.viewer].remove(list_id)
        if not self._of_viewer[kept.viewer]:
            del self._of_viewer[kept.viewer]
