"""What a viewer has shown that they think of each tag: by skipping it, and by rating it above their habit."""

import math

import numpy as np

from ..numerics.kernels import kernel
from ..schema.ratings import DISLIKED, NEUTRAL
from .base import FeatureTable, ListRequest, Source

# Each is a sum, over the viewer's plays, of a weight times the cosine of the tags.
FEATURES: dict[str, float] = dict.fromkeys(("tags_against", "tags_for", "tags_played", "tags_residual"), 5.0)
_DECAY = 0.96  # with each later play, so that a skip is forgiven in time
_DISLIKE = 3.0  # in skips
_PRIOR_RESIDUALS = 20  # plays


class TagOpinions(Source):
    name, features = "opinions", FEATURES

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        if (index := self.store.tag_index).videos:
            index.match(
                index.profile(_weighed(request.history.copy(), NEUTRAL, DISLIKED), None), table.rows, out
            )


@kernel
def _weighed(history: np.ndarray, neutral: float, disliked: float) -> np.ndarray:
    """history: [play]. Puts the features' weights in the place of the four horizons'."""
    habit, recency = 0.0, 1.0
    for play in history:
        habit += play.rating / len(history)
    for play in history:
        play.last = recency * (_DISLIKE if play.rating == disliked else 1.0 * (play.rating < neutral))
        play.recent = recency * max(play.rating - neutral, 0) / 2.5  # 1 for a whole play
        play.long = 1 / (len(history) + 1)
        play.liked = (play.rating - habit) / math.sqrt(len(history) + _PRIOR_RESIDUALS)
        recency *= _DECAY
    return history
