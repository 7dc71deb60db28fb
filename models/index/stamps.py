"""Checksums of what the catalogue says of each video and show. Processes that know the same agree on them."""

from collections.abc import Sequence

import msgspec
import numpy as np
from xxhash import xxh32_intdigest

from ..numerics.arrays import grown
from ..schema.fields import id_key
from ..schema.videos import Analysis, Video
from .store import ItemStore

_SHOW_SLOTS = 2**18  # shows that share a slot only seem to change more often than they do

_encode = msgspec.msgpack.Encoder().encode


class VideoStamps:
    """Make it before the store has any video."""

    def __init__(self, store: ItemStore) -> None:
        self._store = store
        self._videos = np.zeros(len(store.live), np.uint32)
        self._slots = np.zeros(len(store.live), np.int32)  # of each video's show, or 0
        self._shows = np.zeros(_SHOW_SLOTS, np.uint32)  # the exclusive or of their videos' stamps
        store.on_grow.append(self._grow)
        store.on_change.append(self._update)

    def of(self, ids: Sequence[str]) -> int:
        """It changes when any of these videos or shows comes, goes or changes, or a video of their shows."""
        rows, others = [*map(self._store.rows.get, ids)], 0
        if None in rows:
            others = sum(
                self._shows.item(_slot(id_)) for id_, row in zip(ids, rows, strict=True) if row is None
            )
            rows = [row for row in rows if row is not None]
        at = np.array(rows, np.intp)
        return others + sum(self._videos[at].tolist()) + sum(self._shows[self._slots[at]].tolist())

    def _grow(self, capacity: int) -> None:
        self._videos, self._slots = grown(self._videos, capacity), grown(self._slots, capacity)

    def _update(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        if slot := self._slots.item(row):
            self._shows[slot] ^= self._videos[row]
        facts = video, self._store.tags[row], analysis and analysis.previews_s
        self._videos[row] = xxh32_intdigest(_encode(facts)) if video else 0
        self._slots[row] = slot = _slot(video.series_id) if video and video.series_id else 0
        if slot:
            self._shows[slot] ^= self._videos[row]


def _slot(series_id: str) -> int:
    return 1 + id_key(series_id) % (_SHOW_SLOTS - 1)
