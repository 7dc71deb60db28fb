"""What a viewer's skips and dislikes take from the logits of the videos that are like them.

The ranker learns this only where it has seen many skips, and dislikes are rare everywhere. So it is a rule.
"""

import numpy as np

from ..index.history import HORIZONS
from ..numerics.kernels import kernel
from ..schema.ratings import COMPLETE, DISLIKED, NEUTRAL, liked
from ..sources.base import FeatureTable, ListRequest
from .engine import Engine

# In logits. Where most plays are left early, the ranker has learned what a skip means, and the weight falls
# by this power of the share that pass half. It stops at the least only for a viewer who has liked nothing.
_FULL_WEIGHT, _LEAST_WEIGHT, _DOUBT_POWER = 10.0, 1.0, 4
_DECAY = 0.96  # of a verdict's weight with each later play, so that a skip is forgiven in time
_SKIPS_A_DISLIKE = 3.0
_PLAIN = 3.0  # a penalty that one skip of the very same tags exceeds, at the full weight
_FEW_VIEWERS = 5  # the ranker knows little of a video with fewer, so it gets the full weight
_SKIPS_A_PLAY = 4  # so many skips of a topic are outweighed by one whole play of it
_WORDS, _PICTURES = 1.0, 0.5  # what their cosines weigh, beside those of tags
_DISLIKES = 8  # the latest, which are compared with each candidate
# Of a disliked video's cosines: a sequel shares its title's words and its fans, and not just its tags.
_SAME_WORDS, _SAME_TAGS, _SAME_FANS, _FANS_BY_CHANCE = 1.5, 0.3, 0.8, 0.5


def lowered(engine: Engine, request: ListRequest, table: FeatureTable, logits: np.ndarray) -> np.ndarray:
    ratings, declined = request.history["rating"], request.sequence.declined
    lowest = ratings.min(initial=NEUTRAL)
    if lowest >= NEUTRAL and not declined:
        return logits
    history, index = request.history, engine.store.tag_index
    weight = _FULL_WEIGHT * (engine.popularity.completed_share**_DOUBT_POWER if engine.network else 1.0)
    if not liked(history["watched"], ratings).any():
        weight = max(weight, _LEAST_WEIGHT)
    cosines = np.zeros((len(HORIZONS), len(table.rows)), np.float32)
    index.match(
        index.profile(_verdicts(history.copy(), DISLIKED, NEUTRAL, COMPLETE), None), table.rows, cosines
    )
    against, favour = cosines[:2]
    others = table["words_liked"], table["looks_liked"], table["viewers"]
    found = _of_skips(history, NEUTRAL, against, favour, *others, weight)
    if lowest == DISLIKED or declined:
        rows = [row for row in map(engine.rows.get, declined[-_DISLIKES:]) if row is not None]
        disliked = np.array(rows + request.seen[ratings == DISLIKED][:_DISLIKES].tolist(), np.int64)
        # One bad film does not end a liking for its kind.
        found += _of_dislikes(engine, disliked, table) / (1 + favour)
    # However sure the ranker is, plain evidence against a video first takes away its lead over the others.
    if (plain := found > _PLAIN).any() and not plain.all():
        logits = np.minimum(logits, logits[~plain].max())
    return logits - found


def _of_dislikes(engine: Engine, disliked: np.ndarray, table: FeatureTable) -> np.ndarray:
    store = engine.store
    words, tags, fans = (
        index.cosines(disliked, table.rows).max(1, initial=0)
        for index in (store.word_index, store.tag_index, engine.sources["factors"])
    )
    alike = _SAME_WORDS * words + _SAME_TAGS * tags + _SAME_FANS * np.maximum(fans - _FANS_BY_CHANCE, 0)
    return _FULL_WEIGHT * alike


@kernel
def _verdicts(history: np.ndarray, disliked: float, neutral: float, complete: float) -> np.ndarray:
    """history: [play]. Its first horizon is made to count skips, and its second whole plays."""
    recency = 1.0
    for play in history:
        play.last = recency * (_SKIPS_A_DISLIKE if play.rating == disliked else 1.0 * (play.rating < neutral))
        play.recent = recency * max(play.rating - neutral, 0) / (complete - neutral)
        recency *= _DECAY
    return history


@kernel
def _of_skips(
    history: np.ndarray, neutral: float, against: np.ndarray, favour: np.ndarray, words: np.ndarray,
    pictures: np.ndarray, viewers: np.ndarray, weight: float,
) -> np.ndarray:  # fmt: skip
    """history: [play]. The other arrays: [candidate]."""
    skips = negative = 0.0
    for play in history:
        skips += (play.rating < neutral) * play.long / history[0].long
        negative -= min(play.liked, 0)
    found = np.empty(len(against), np.float32)
    for i in range(len(against)):
        # Someone who skips all topics alike has said little against any one.
        focus = min(against[i] / max(skips, 1), 1)
        tags = focus * max(against[i] - _SKIPS_A_PLAY * favour[i], 0) / (0.5 + against[i] + favour[i])
        others = -negative * (_WORDS * min(words[i], 0) + _PICTURES * min(pictures[i], 0))
        found[i] = (weight if viewers[i] >= _FEW_VIEWERS else _FULL_WEIGHT) * (tags + others)
    return found
