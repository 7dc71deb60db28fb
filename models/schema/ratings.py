"""When a video counts as begun and finished, and its rating from 1 to 5. The five scales are our own."""

import math
from collections.abc import Callable
from typing import Any, Literal

from .interactions import FINISHED, MOSTLY_WATCHED

DISLIKED, NEUTRAL, COMPLETE, LIKED = 1.0, 2.0, 4.5, 5.0
ENJOYED = 4.0  # the least rating of a play that was enjoyed: 80% watched, on the linear scale
QUICK_SKIP = 0.1

# A tenth is too little of a clip to judge by, and too much of a film, so the shares have limits in seconds.
_GLANCE_S = 3  # about how long a viewer of a swipe feed takes to move on
_SAMPLE_S = 120  # whoever stays longer has chosen the video, however long it is
_LAST_MOMENT_S = 2  # a player's last report of a clip often comes this much before its end
_CREDITS_S = 600  # few films' credits run longer

CLIP_S = 120  # a shorter video is a clip
TIMED_WHOLE_S = 1800  # of a live stream, or a video of unknown length, this much counts as a whole play
_FILM_S = 1800  # from this length on, a play has its full weight in a viewer's taste
_LEAST_LENGTH_WEIGHT = 0.05

Scale = Literal["linear", "generous", "strict", "steps", "binary"]

# Each maps a share from 0 to 1 onto the way from NEUTRAL to COMPLETE.
SCALES: dict[Scale, Callable[[float], float]] = {
    "linear": lambda share: share,
    "generous": math.sqrt,
    "strict": lambda share: share * share,
    "steps": lambda share: 1.0 if share >= FINISHED else math.floor(share * 4) / 4,
    "binary": lambda share: float(share >= MOSTLY_WATCHED),
}


def begun_share(duration_s: float | None) -> float:
    """A play of less than this share is a quick skip."""
    if not duration_s or _GLANCE_S <= QUICK_SKIP * duration_s <= _SAMPLE_S:
        return QUICK_SKIP
    return _SAMPLE_S / duration_s if duration_s > _SAMPLE_S else min(_GLANCE_S / duration_s, MOSTLY_WATCHED)


def finished_share(duration_s: float | None) -> float:
    if not duration_s or _LAST_MOMENT_S <= (1 - FINISHED) * duration_s <= _CREDITS_S:
        return FINISHED
    left_s = _CREDITS_S if duration_s > _CREDITS_S else min(_LAST_MOMENT_S, duration_s / 4)
    return 1 - left_s / duration_s


def length_weight(duration_s: float | None) -> float:
    """How much one play of a video says about lasting taste: 1 for a film, 0.13 for half a minute."""
    return max(min(math.sqrt(duration_s / _FILM_S), 1), _LEAST_LENGTH_WEIGHT) if duration_s else 1.0


def rate(watched: float, opinion: int = 0, scale: Scale = "linear", duration_s: float | None = None) -> float:
    if opinion:
        return LIKED if opinion > 0 else DISLIKED
    if watched < MOSTLY_WATCHED and watched < (begun := begun_share(duration_s)):
        return NEUTRAL - 0.5 * (1 - watched / begun)
    if watched > 1:
        return COMPLETE + (LIKED - COMPLETE) * min(watched - 1, 1)
    return NEUTRAL + (COMPLETE - NEUTRAL) * SCALES[scale](watched)


def liked(watched: Any, rating: Any) -> Any:
    """A like, or mostly watched and no dislike. Takes numbers or arrays."""
    return (rating == LIKED) | ((watched >= MOSTLY_WATCHED) & (rating != DISLIKED))


def preference(rating: Any) -> Any:
    """How much a play speaks for its video: 1 for a like, below 0 for a quick skip or a dislike."""
    return (rating - NEUTRAL) / (LIKED - NEUTRAL)
