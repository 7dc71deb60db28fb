"""What a viewer's skips and dislikes take from the logits of the videos that are like them.

The ranker learns this only where it has seen many skips, and dislikes are rare everywhere. So it is a rule.
"""

import numpy as np

from ..numerics.kernels import kernel
from ..schema.ratings import DISLIKED, NEUTRAL
from ..sources.base import FeatureTable, ListRequest
from .engine import Engine

# In logits. Where most plays are left early, the ranker has learned what a skip means, and the weight falls
# towards the least.
_FULL_WEIGHT, _LEAST_WEIGHT = 10.0, 0.5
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
    doubt = engine.popularity.completed_share**3 if engine.network else 1.0
    evidence = (table[name] for name in ("tags_against", "tags_for", "words_liked", "looks_liked", "viewers"))
    found = _of_skips(request.history, NEUTRAL, *evidence, doubt)
    if lowest == DISLIKED or declined:
        rows = [row for row in map(engine.rows.get, declined[-_DISLIKES:]) if row is not None]
        disliked = np.array(rows + request.seen[ratings == DISLIKED][:_DISLIKES].tolist(), np.int64)
        found += _of_dislikes(engine, disliked, table)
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
    return _FULL_WEIGHT * alike / (1 + table["tags_for"])  # one bad film does not end a liking for its kind


@kernel
def _of_skips(
    history: np.ndarray, neutral: float, against: np.ndarray, favour: np.ndarray, words: np.ndarray,
    pictures: np.ndarray, viewers: np.ndarray, doubt: float,
) -> np.ndarray:  # fmt: skip
    """history: [play]. The other arrays: [candidate]. `doubt` is how little the ranker knows of skips."""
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
        weight = _LEAST_WEIGHT + (_FULL_WEIGHT - _LEAST_WEIGHT) * (doubt if viewers[i] >= _FEW_VIEWERS else 1)
        found[i] = weight * (tags + others)
    return found
