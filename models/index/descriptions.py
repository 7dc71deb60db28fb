"""All that is said of a video in words and numbers, as one sparse vector of hashed terms."""

import math

import numpy as np

from ..numerics.kernels import inlined, kernel
from ..schema.videos import Video
from .tfidf import BUCKETS, MAX_TAGS, MAX_WORDS, idf, term
from .words import MAX_PEOPLE, people

_MAX_NAMES = MAX_PEOPLE + 5
FACTS = np.dtype([("year", "i2"), ("names", "i2"), ("terms", "i4", _MAX_NAMES)])  # year 0 is unknown

# The length of each part of the vector. A ridge regression gives a longer part more freedom.
_WORDS, _TAGS, _YEAR, _TAGS_OF_AN_ERA, _NAME = 1.7, 0.45, 0.55, 0.55, 0.5
# A year is the spans that it falls in, each laid out twice, half a span apart. So near years are alike.
_SPANS, _ERA = (3, 8, 24), 12
_TAGS_WITH_AN_ERA = 6  # the audience of a Western of 1950 is not that of a Western of 2010
MAX_TERMS = MAX_WORDS + MAX_TAGS + 2 * (len(_SPANS) + _TAGS_WITH_AN_ERA) + _MAX_NAMES
_YEAR_S = 365.2425 * 86400


def facts_of(video: Video, duration_s: float | None) -> tuple:
    """A FACTS record."""
    names = people(video)
    doublings = duration_s and round(math.log2(1 + duration_s))
    facts = video.owner_id, video.language, video.asset_type, doublings, bool(names)
    names += [term(f"fact {kind} {fact}") for kind, fact in enumerate(facts) if fact]
    year = 0 if video.published_at is None else 1970 + math.floor(video.published_at / _YEAR_S + 0.01)
    return year, len(names), names + [0] * (_MAX_NAMES - len(names))


@inlined
def _mixed(kind: int, value: int, other: int) -> int:
    return ((kind * 1_000_003 + value) * 1_000_033 + other) * 2_654_435_761 >> 13 & (BUCKETS - 1)


@kernel
def describe(
    words: tuple, tags: tuple, facts: np.ndarray, row: int, terms: np.ndarray, values: np.ndarray
) -> int:
    """Fills `terms` and `values`, of MAX_TERMS each, and returns how far. facts: [row]."""
    n = 0
    for kind, (held, sizes, scales, frequency, videos, minor) in enumerate((words, tags)):
        for at in range(sizes[row, 0]):
            value = idf(videos, frequency[held[row, at]]) * scales[row] * (_TAGS if kind else _WORDS)
            terms[n], values[n] = _mixed(kind, held[row, at], 0), value * (1 if at < sizes[row, 1] else minor)
            n += 1
    mine = facts[row]
    for at in range(mine.names):
        terms[n], values[n], n = _mixed(2, mine.terms[at], 0), _NAME, n + 1
    dated = min(tags[1][row, 0], _TAGS_WITH_AN_ERA)
    for half in range(2 if mine.year else 0):
        for span in _SPANS:
            terms[n] = _mixed(3 + half, span, (2 * mine.year + half * span) // (2 * span))
            values[n], n = _YEAR / math.sqrt(2 * len(_SPANS)), n + 1
        for at in range(dated):
            terms[n] = _mixed(5 + half, tags[0][row, at], (mine.year + half * _ERA // 2) // _ERA)
            values[n], n = _TAGS_OF_AN_ERA / math.sqrt(2 * dated), n + 1
    return n


@kernel
def describe_all(
    words: tuple, tags: tuple, facts: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Terms and values, each [one of `rows`, MAX_TERMS]. Unused places have the value 0."""
    terms, values = np.zeros((len(rows), MAX_TERMS), np.int32), np.zeros((len(rows), MAX_TERMS), np.float32)
    for i, row in enumerate(rows):
        describe(words, tags, facts, row, terms[i], values[i])
    return terms, values
