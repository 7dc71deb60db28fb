"""What "liked" means in a reason."""

from typing import Any

from ..ratings import DISLIKED, LIKED
from ..watches import MOSTLY_WATCHED


def liked(watched: Any, rating: Any) -> Any:
    """A like, or mostly watched and no dislike. Takes numbers or arrays."""
    return (rating == LIKED) | ((watched >= MOSTLY_WATCHED) & (rating != DISLIKED))
