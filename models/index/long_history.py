"""A viewer's whole history as arrays, with how much each video speaks for or against their taste."""

from typing import NamedTuple

import numpy as np

from ..numerics.kernels import inlined, kernel
from ..schema.interactions import SEQUENCE_FACTS, UserSequence
from ..schema.older import RATINGS, SHARES, keys_and_states
from ..schema.ratings import DISLIKED, LIKED, NEUTRAL, preference
from .history import rows_of
from .store import ItemStore

SAVED = 3.0  # the rating of a video in My list that has no better one: chosen, but not yet enjoyed
_preference = inlined(preference)


class LongHistory(NamedTuple):
    """Each video that has a row once, oldest first. Videos that were only declined or saved come last."""

    rows: np.ndarray
    weights: np.ndarray  # 1 for a like and -1/3 for a dislike. Otherwise a clip weighs less than a film.
    ratings: np.ndarray
    watched: np.ndarray  # the share, up to 1


def read_long_history(
    sequence: UserSequence, store: ItemStore, history: np.ndarray | None = None
) -> LongHistory:
    """`history` is the sequence's HISTORY, if it is at hand. For most viewers it is all that there is."""
    if history is not None and not (sequence.older or sequence.declined or sequence.saved):
        return LongHistory(*_oldest_first(history, store.length_weights))
    facts = np.frombuffer(sequence.facts, SEQUENCE_FACTS)
    rows, ratings, watched = rows_of(sequence, store.known), facts["rating"], facts["watched"]
    if sequence.older:
        keys, states = keys_and_states(sequence.older)
        rows = np.concatenate((store.rows_of_short_keys(keys), rows))
        ratings, watched = (
            np.concatenate((RATINGS[states], ratings)),
            np.concatenate((SHARES[states], watched)),
        )
    known = rows >= 0
    rows, ratings, watched = rows[known], ratings[known], np.minimum(watched[known], 1)
    for video_ids, rating in (sequence.declined, DISLIKED), (sequence.saved, SAVED):
        if said := [store.known[video_id] for video_id in video_ids if video_id in store.known]:
            overruled = np.isin(rows, said)
            if rating == SAVED:  # it outweighs a glance, but neither a verdict nor real viewing
                overruled &= (ratings > DISLIKED) & (ratings <= NEUTRAL)
            ratings[overruled] = rating
            added = np.setdiff1d(said, rows)
            rows, watched = np.concatenate((rows, added)), np.pad(watched, (0, len(added)))
            ratings = np.pad(ratings, (0, len(added)), constant_values=rating)
    return LongHistory(rows, _weights(rows, ratings, store.length_weights), ratings, watched)


@kernel
def _weights(rows: np.ndarray, ratings: np.ndarray, length_weights: np.ndarray) -> np.ndarray:
    """rows, ratings: [play]. length_weights: [row]."""
    weights = np.empty(len(rows), np.float32)
    for i, rating in enumerate(ratings):
        weights[i] = _preference(rating) * (1 if rating in (LIKED, DISLIKED) else length_weights[rows[i]])
    return weights


@kernel
def _oldest_first(history: np.ndarray, length_weights: np.ndarray) -> tuple:
    """history: [play]. length_weights: [row]. Returns the fields of a `LongHistory`."""
    rows, ratings = np.empty(len(history), np.int64), np.empty(len(history), np.float32)
    watched = np.empty(len(history), np.float32)
    for i in range(len(history)):
        play = history[len(history) - 1 - i]
        rows[i], ratings[i], watched[i] = play.row, play.rating, play.watched
    return rows, _weights(rows, ratings, length_weights), ratings, watched
