"""A viewer's sequence as an array of records, newest first, with each play's weight at four horizons."""

from collections.abc import Mapping
from itertools import repeat

import numpy as np

from ..numerics.kernels import inlined, kernel
from ..schema.interactions import SEQUENCE_FACTS, UserSequence
from ..schema.ratings import NEUTRAL, liked, preference

# `last` weighs the last play, `recent` the last few, `long` the last few dozen, and `liked` each play by its
# rating, below 0 for a skip or a dislike. At each horizon the weights' sizes add up to 1.
HORIZONS = ("last", "recent", "long", "liked")
_NUMBERS = [(name, "f4") for name in ("watched", "rating", *HORIZONS)]
# `likes` is true for a like, and for a play that was mostly watched and not disliked.
HISTORY = np.dtype([("row", "i8"), ("time", "f8"), *_NUMBERS, ("likes", "?")], align=True)

_liked, _preference = inlined(liked), inlined(preference)
_EMPTY = np.zeros(0, HISTORY)
_RECENT_DECAY, _LONG_DECAY = 0.7, 0.96  # for each play: half-lives of 2 plays and of 17
_FAINTEST_LIKING = 0.05  # a viewer with no stronger preference has only begun videos
_WORTH_OF_BEGINNING = 0.1  # as a share watched


def rows_of(sequence: UserSequence, rows: Mapping[str, int]) -> np.ndarray:
    """Oldest first, with -1 for a video that has no row."""
    return np.fromiter(map(rows.get, sequence.videos, repeat(-1)), np.int64, len(sequence.videos))


def read_history(sequence: UserSequence, rows: Mapping[str, int]) -> np.ndarray:
    """HISTORY records, without the videos that have no row."""
    if not sequence.videos:
        return _EMPTY
    return _weigh(rows_of(sequence, rows), np.frombuffer(sequence.facts, SEQUENCE_FACTS))


@kernel
def _weigh(rows: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """Both are [play], oldest first."""
    history = np.zeros(len(rows), HISTORY)
    n = tied = 0
    recent = long = 1.0
    fondest = 0.0
    for at in range(len(rows) - 1, -1, -1):
        if rows[at] >= 0:
            play, fact = history[n], facts[at]
            play.row, play.time, play.watched, play.rating = (
                rows[at],
                fact.time,
                min(fact.watched, 1),
                fact.rating,
            )
            play.likes, liking = _liked(fact.watched, fact.rating), _preference(fact.rating)
            if tied == n and fact.time >= history[0].time:  # plays of one time are all the last
                tied += 1
                play.last = recent
            play.recent, play.long, play.liked = recent, long, liking * (1 + long) / 2
            recent, long, n = recent * _RECENT_DECAY, long * _LONG_DECAY, n + 1
            fondest = max(fondest, liking)
    last = recent = long = liked = 1e-9
    for play in history[:n]:
        if fondest < _FAINTEST_LIKING and play.rating >= NEUTRAL:
            play.liked = (_WORTH_OF_BEGINNING + play.watched) * play.recent  # they chose it, and stayed
        last, recent, long, liked = (
            last + play.last,
            recent + play.recent,
            long + play.long,
            liked + abs(play.liked),
        )
    for play in history[:n]:
        play.last, play.recent = play.last / last, play.recent / recent
        play.long, play.liked = play.long / long, play.liked / liked
    return history[:n]
