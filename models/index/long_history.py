"""A viewer's whole history as arrays, with how much each video speaks for or against their taste."""

from typing import NamedTuple

import numpy as np

from ..schema.interactions import SEQUENCE_FACTS, UserSequence
from ..schema.older import RATINGS, SHARES, keys_and_states
from ..schema.ratings import DISLIKED, LIKED, NEUTRAL, preference
from .history import rows_of
from .store import ItemStore

SAVED = 3.0  # the rating of a video in My list that has no better one: chosen, but not yet enjoyed


class LongHistory(NamedTuple):
    """Each video that has a row once, oldest first. Videos that were only declined or saved come last."""

    rows: np.ndarray
    weights: np.ndarray  # 1 for a like and -1/3 for a dislike. Otherwise a clip weighs less than a film.
    ratings: np.ndarray
    watched: np.ndarray  # the share, up to 1


def read_long_history(sequence: UserSequence, store: ItemStore) -> LongHistory:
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
    stated = (ratings == LIKED) | (ratings == DISLIKED)
    weights = preference(ratings) * np.where(stated, np.float32(1), store.length_weights[rows])
    return LongHistory(rows, weights, ratings, watched)
