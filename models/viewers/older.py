"""A viewer's long memory: the videos before their latest ones, in brief and oldest first."""

from collections.abc import Iterable

import numpy as np

from ..schema.older import (
    HAS_OPINION,
    IS_CLIP,
    IS_DISLIKED,
    SHORT_KEY_SHIFT,
    STATE_BITS,
    WAS_FINISHED,
    WAS_PLAYED,
    keys_and_states,
    pack_state,
    share_of,
    share_rating_of,
    short_key,
)
from ..schema.ratings import COMPLETE, NEUTRAL

MAX_OLDER = 10_000  # 80 KB, and more than the heaviest viewer in the public logs has
TRIMMED_AT_ONCE = 100  # since choosing them means reading every entry


class OlderVideos(bytearray):
    """`schema/older.py` describes an entry."""

    __slots__ = ()

    @classmethod
    def of_format_1(cls, stored: bytes) -> "OlderVideos":
        """Its entries were an `id_key`, a bit for disliked and a bit for finished."""
        entries = np.frombuffer(stored, "<u8")
        finished = pack_state(WAS_PLAYED | WAS_FINISHED, COMPLETE, 1)
        other = pack_state(WAS_PLAYED, NEUTRAL, 0)
        states = np.array([other, finished, other | IS_DISLIKED, finished | IS_DISLIKED], "<u8")[entries & 3]
        older = cls((entries >> (2 + SHORT_KEY_SHIFT) << STATE_BITS | states).tobytes())
        older._trim()
        return older

    def state_of(self, video_id: str) -> int | None:
        start = self._start(short_key(video_id)) if self else -1
        return None if start < 0 else self[start] | self[start + 1] << 8

    def append_state(self, video_id: str, state: int) -> None:
        """For a video that has no entry."""
        self.extend((short_key(video_id) << STATE_BITS | state).to_bytes(8, "little"))
        if len(self) > 8 * MAX_OLDER:
            self._trim()

    def discard(self, video_id: str) -> bool:
        if (start := self._start(short_key(video_id)) if self else -1) >= 0:
            del self[start : start + 8]
        return start >= 0

    def merge(self, other: "OlderVideos", but_for: Iterable[int]) -> int:
        """Add the other's videos, except those with these `id_key`s. Returns how many were new."""
        if not other:
            return 0
        states = dict(self.entries())
        count, left_out = len(states), {key >> SHORT_KEY_SHIFT for key in but_for}
        for key, state in other.entries():
            if key not in left_out:
                states[key] = combined(states[key], state) if key in states else state
        self[:] = np.array([key << STATE_BITS | state for key, state in states.items()], "<u8").tobytes()
        self._trim()
        return len(states) - count

    def keys(self, finished: bool = False, disliked: bool = False, begun: bool = False) -> np.ndarray:
        """The short keys of the videos that are any of these things, or with none named, of all."""
        keys, states = keys_and_states(self)
        if not (finished or disliked or begun):
            return keys
        chosen = states & (WAS_FINISHED * finished | IS_DISLIKED * disliked) != 0
        return keys[chosen | _begun(states) if begun else chosen]

    def entries(self) -> list[tuple[int, int]]:
        """Each video's short key and state."""
        keys, states = keys_and_states(self)
        return list(zip(keys.tolist(), states.tolist(), strict=True))

    def _start(self, key: int) -> int:
        """Where the entry starts, or -1."""
        wanted = key.to_bytes(6, "little")
        at = self.find(wanted)
        while at >= 0 and at % 8 != 2:
            at = self.find(wanted, at + 1)
        return at - 2 if at >= 0 else -1

    def _trim(self) -> None:
        """Drop clips and skips first and opinions last, and of each kind the oldest."""
        if (excess := len(self) // 8 - MAX_OLDER) > 0:
            _, states = keys_and_states(self)
            worth = 2 * (states & HAS_OPINION != 0) + (_begun(states) & (states & IS_CLIP == 0))
            dropped = np.argsort(worth.astype(np.int8), kind="stable")[: excess + TRIMMED_AT_ONCE - 1]
            self[:] = np.delete(np.frombuffer(bytes(self), "<u8"), dropped).tobytes()


def combined(own: int, other: int) -> int:
    """Two states of one video: the greater share, and the first one's opinion if it has one."""
    flags = (own | other) & (WAS_FINISHED | WAS_PLAYED | IS_CLIP) | (own & HAS_OPINION or other & HAS_OPINION)
    rating = max(share_rating_of(own), share_rating_of(other))
    return pack_state(flags, rating, max(share_of(own), share_of(other)))


def _begun(states: np.ndarray) -> np.ndarray:
    return share_rating_of(states) >= NEUTRAL
