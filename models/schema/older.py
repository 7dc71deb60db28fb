"""The eight bytes that a viewer keeps of each video before their latest ones, as a little-endian integer."""

from typing import Any

import numpy as np

from .fields import id_key
from .ratings import DISLIKED, LIKED

# The highest 48 bits are the video's short key. In a catalogue of a million, one entry in 300 million is
# taken for another video.
STATE_BITS = 16
SHORT_KEY_SHIFT = 14  # from an `id_key`
IS_LIKED, IS_DISLIKED, WAS_FINISHED, WAS_PLAYED, IS_CLIP = 1, 2, 4, 8, 16
HAS_OPINION = IS_LIKED | IS_DISLIKED

# Above the flags: the rating that the play has without its opinion, then the share watched.
_RATING_SHIFT, _RATING_MASK, _LEAST_RATING, _RATING_STEPS = 5, 31, 1.5, 8
_SHARE_SHIFT, _SHARE_MASK, _SHARE_STEPS = 10, 63, 50


def short_key(video_id: str) -> int:
    return id_key(video_id) >> SHORT_KEY_SHIFT


def pack_state(flags: int, rating: float, watched: float) -> int:
    """Both numbers are rounded down, so that a skip stays a skip, and less than half stays less."""
    steps = int((rating - _LEAST_RATING) * _RATING_STEPS + 1e-9)
    return (
        flags | steps << _RATING_SHIFT | min(int(watched * _SHARE_STEPS + 1e-9), _SHARE_MASK) << _SHARE_SHIFT
    )


def opinion_flags(opinion: int) -> int:
    return IS_LIKED if opinion > 0 else IS_DISLIKED if opinion else 0


def opinion_of(entry: int) -> int:
    return 1 if entry & IS_LIKED else -1 if entry & IS_DISLIKED else 0


def share_of(entries: Any) -> Any:
    """Takes one entry or an array."""
    return (entries >> _SHARE_SHIFT & _SHARE_MASK) / _SHARE_STEPS


def share_rating_of(entries: Any) -> Any:
    """The rating without any opinion. Takes one entry or an array."""
    return (entries >> _RATING_SHIFT & _RATING_MASK) / _RATING_STEPS + _LEAST_RATING


_STATES = np.arange(1 << STATE_BITS)
# By an entry's lowest 16 bits, so that thousands of entries are read in one step.
SHARES = share_of(_STATES).astype(np.float32)
RATINGS = np.select(
    [_STATES & IS_DISLIKED > 0, _STATES & IS_LIKED > 0], [DISLIKED, LIKED], share_rating_of(_STATES)
).astype(np.float32)


def keys_and_states(older: bytes | bytearray) -> tuple[np.ndarray, np.ndarray]:
    entries = np.frombuffer(bytes(older), "<u8")
    return (entries >> np.uint64(STATE_BITS)).view(np.int64), entries.view("<u2")[::4]
