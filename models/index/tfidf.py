"""A TF-IDF index: each video is a set of terms (its tags, or its words), weighed by how rare they are."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from ..numerics.arrays import best, grown
from ..numerics.kernels import drained, inlined, kernel, positions, prefetch
from ..schema.fields import tag_spelling

BUCKETS = 1 << 19  # terms are hashed, so that no vocabulary grows
MAX_TAGS, MAX_WORDS = 32, 32  # that count for one video
COSINES = ("last", "recent", "long", "liked")  # what `match` gives: one for each horizon of a history
C = positions(COSINES)

_FIRST_WIDTH = 8  # terms. The table widens once a video has more, which is rare for tags.
_MAX_UNINDEXED = 256  # changed videos that each lookup scans, before the postings take them in
_REMEASURED_ONE_IN = 16  # when so many videos have changed, IDF has drifted enough to measure all anew
# A search follows a profile's strongest terms, reads a bounded number of postings, and at most a third of
# what is left for any one term.
_TERMS_FOLLOWED, _POSTINGS_A_CANDIDATE = 8, 50

_NONE = np.zeros(0, np.float32)
_NO_TAGS = np.zeros(0, np.int32), _NONE

TermProfile = tuple[np.ndarray, np.ndarray, np.ndarray]  # terms, weights [term, cosine], and a hash table


def term(text: str) -> int:
    return crc32(text.encode()) % BUCKETS


@lru_cache(maxsize=65536)
def tag_term(tag: str) -> int:
    return term(tag_spelling(tag))


def name_term(text: str) -> int:
    """For a person, a series or an owner among words. These terms are odd, and words are even."""
    return term(text) | 1


class TfIdfIndex:
    """A video's major terms come first and weigh 1; its minor terms weigh `minor_weight`.

    Two texts often share one word by chance, so a cosine loses the share `chance` of its strongest word.
    """

    def __init__(self, width: int, minor_weight: float, chance: float = 0.0) -> None:
        self._width, self._minor_weight, self._chance = width, minor_weight, chance
        self.terms = np.zeros((0, _FIRST_WIDTH), np.int32)  # [row, position]
        self.sizes = np.zeros((0, 2), np.int8)  # by row: how many terms, and how many of them are major
        self._scales = np.zeros(0, np.float32)  # by row: 1 / the length of its vector
        self.frequency = np.zeros(BUCKETS, np.int32)  # by term: how many videos have it
        self._starts, self._postings = np.zeros(BUCKETS + 1, np.int32), np.zeros(0, np.int32)
        self._changed: dict[int, None] = {}
        self._unindexed: np.ndarray | None = np.zeros(0, np.int64)
        self._indexed = self._since_measured = 0
        self.videos = 0  # that have terms

    def grow(self, capacity: int) -> None:
        self.terms, self.sizes = grown(self.terms, capacity), grown(self.sizes, capacity)
        self._scales = grown(self._scales, capacity)

    def put(self, row: int, major: Sequence[int], minor: Sequence[int]) -> None:
        if not (major or minor or self.sizes[row, 0]):
            return
        terms = np.array([*dict.fromkeys((*major, *minor))][: self._width], np.int32)
        while len(terms) > (width := self.terms.shape[1]):
            self.terms = np.pad(self.terms, ((0, 0), (0, width)))
        self.videos += _put(self.terms, self.sizes, self.frequency, row, terms, len(set(major)))
        self._changed[row] = None
        self._unindexed = None

    def settle(self) -> np.ndarray:
        """Bring lengths and postings up to date. Returns the rows that the postings do not have yet."""
        if self._unindexed is None:
            self._unindexed = changed = np.fromiter(self._changed, np.int64, len(self._changed))
            if len(changed) > min(_MAX_UNINDEXED, self._indexed // _REMEASURED_ONE_IN):
                self._postings = _invert(
                    self.terms, self.sizes, self.frequency, self._starts, self._postings, np.sort(changed)
                )
                self._changed, self._unindexed, self._indexed = {}, changed[:0], self.videos
                self._since_measured += len(changed)
            if self._since_measured > self._indexed // _REMEASURED_ONE_IN:
                changed, self._since_measured = np.arange(len(self.sizes)), 0
            _measure(self._vectors(), changed)
        return self._unindexed

    def profile(self, history: np.ndarray, tags: Mapping[str, float] | None) -> TermProfile:
        """The weighted mean of the history's vectors, at each horizon.

        A tag profile takes the place of `recent`. Where it is empty, `liked` does.
        """
        if not tags:
            profile = _profile(self.vectors(), history, *_NO_TAGS)
            if tags is not None:
                profile[1][:, C.recent] = profile[1][:, C.liked]
            return profile
        terms = np.fromiter(map(tag_term, tags), np.int32, len(tags))
        return _profile(self.vectors(), history, terms, np.fromiter(tags.values(), np.float32, len(tags)))

    def match(
        self, profile: TermProfile, rows: np.ndarray, out: np.ndarray, support: np.ndarray = _NONE
    ) -> None:
        """Each row's mean cosine with the profile's videos. out: [cosine, row].

        Where a row's `support`, if given, is 0, its strongest word is taken as pure chance.
        """
        _match(self._vectors(), self._chance, support, *profile, rows, out)

    def search(self, profile: TermProfile, n: int, eligible: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """About the `n` best matches of the recent and the liked plays."""
        budget = n * _POSTINGS_A_CANDIDATE
        rows, scores = _search(
            self._starts, self._postings, self._scales, *profile[:2], budget, eligible, sums
        )
        if len(unindexed := self.settle()):
            unindexed = unindexed[eligible[unindexed]]
            cosines = np.zeros((len(COSINES), len(unindexed)), np.float32)
            self.match(profile, unindexed, cosines)
            rows, scores = np.append(rows, unindexed), np.append(scores, cosines[C.recent] + cosines[C.liked])
        return best(rows, scores, n)

    def cosines(self, others: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, other]"""
        return _cosines(self.vectors(), self._chance, others, rows)

    def holders(self, term: int) -> np.ndarray:
        """The rows that have this term."""
        unindexed = self.settle()
        rows = self._postings[self._starts[term] : self._starts[term + 1]]
        if not len(unindexed):
            return rows.astype(np.int64)
        held = (self.terms[unindexed] == term) & (np.arange(self.terms.shape[1]) < self.sizes[unindexed, :1])
        return np.append(rows[~np.isin(rows, unindexed)], unindexed[held.any(1)])

    def commonest(self, n: int) -> np.ndarray:
        held = np.flatnonzero(self.frequency)
        return best(held, self.frequency[held], n).astype(np.int32)

    def vectors(self) -> tuple:
        """What the kernels call `vectors`, up to date."""
        self.settle()
        return self._vectors()

    def _vectors(self) -> tuple:
        return self.terms, self.sizes, self._scales, self.frequency, self.videos, self._minor_weight


@kernel
def idf(videos: int, frequency: int) -> float:
    """Smoothed, so that a tag on every video of a tiny catalogue still weighs something."""
    return math.log((videos + 1) / (frequency + 0.5))


@inlined
def _table(terms: int) -> np.ndarray:
    """An empty hash table for positions in a list of terms, from 1: small enough to stay in the cache."""
    size = 256
    while size < 16 * terms and size < 1 << 14:
        size *= 2
    return np.zeros(size, np.uint16)


@inlined
def _cell(table: np.ndarray, held: np.ndarray, term: int) -> int:
    """Where the term is in the table, or would go."""
    cell = term & (len(table) - 1)
    while table[cell] and held[table[cell] - 1] != term:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@kernel
def _put(
    terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, row: int, new: np.ndarray, major: int
) -> int:
    """new: [term]. Returns the change in the number of videos that have terms."""
    had = sizes[row, 0]
    for at in range(had):
        frequency[terms[row, at]] -= 1
    for at in range(len(new)):
        terms[row, at] = new[at]
        frequency[new[at]] += 1
    sizes[row, 0], sizes[row, 1] = len(new), min(major, len(new))
    return int(len(new) > 0) - int(had > 0)


@kernel
def _invert(
    terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, starts: np.ndarray, before: np.ndarray,
    changed: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Each term's rows, from `starts[term]` on: the changed ones, and then the others as they were `before`.

    Of the changed rows the highest come first, since those tend to be the newest.
    """
    stale = np.zeros(len(sizes), np.bool_)
    stale[changed] = True
    postings = np.empty(frequency.sum(), np.int32)
    end, old_end, starts[BUCKETS] = len(postings), len(before), len(postings)
    for term in range(BUCKETS - 1, -1, -1):
        at, old_start = end, starts[term]
        for old in range(old_end - 1, old_start - 1, -1):
            if not stale[before[old]]:
                at -= 1
                postings[at] = before[old]
        starts[term], end, old_end = at, end - frequency[term], old_start
    for row in changed:
        for at in range(sizes[row, 0]):
            starts[terms[row, at]] -= 1
            postings[starts[terms[row, at]]] = row
    return postings


@kernel
def _measure(vectors: tuple, rows: np.ndarray) -> None:
    """rows: [n]. Sets their scales."""
    terms, sizes, scales, frequency, videos, _ = vectors
    for row in rows:
        square = 0.0
        for at in range(sizes[row, 0]):
            square += idf(videos, frequency[terms[row, at]]) ** 2
        scales[row] = 1 / math.sqrt(square) if square else 0


@kernel
def _profile(vectors: tuple, history: np.ndarray, given: np.ndarray, amounts: np.ndarray) -> TermProfile:
    """history: [play]. given, amounts: [term], a vector without IDF."""
    terms, sizes, scales, frequency, videos, minor = vectors
    total = len(given)
    for play in history:
        prefetch(terms, play.row)
        total += sizes[play.row, 0]
    held, weights = np.empty(total, np.int32), np.zeros((total, len(C)), np.float32)
    table, n, square = _table(total), 0, 1e-30
    for at, term in enumerate(given):
        if frequency[term]:
            cell = _cell(table, held, term)
            if not table[cell]:
                held[n], n = term, n + 1
                table[cell] = n
            weights[table[cell] - 1, C.recent] += amounts[at]
    for i in range(n):
        square += (weights[i, C.recent] * idf(videos, frequency[held[i]])) ** 2
    for i in range(n):
        weights[i, C.recent] /= math.sqrt(square)
    for play in history:
        row = play.row
        for at in range(sizes[row, 0]):
            cell = _cell(table, held, terms[row, at])
            if not table[cell]:
                held[n] = terms[row, at]
                prefetch(frequency, held[n])
                n += 1
                table[cell] = n
            i, scale = table[cell] - 1, np.float32(scales[row] * (1.0 if at < sizes[row, 1] else minor))
            weights[i, C.last] += scale * play.last
            weights[i, C.recent] += 0 if len(given) else scale * play.recent
            weights[i, C.long] += scale * play.long
            weights[i, C.liked] += scale * play.liked
    for i in range(n):
        rarity = np.float32(idf(videos, frequency[held[i]]) ** 2)  # the candidate's IDF as well
        for cosine in range(len(C)):
            weights[i, cosine] *= rarity
    return held[:n], weights[:n], table


@kernel
def _match(
    vectors: tuple, chance: float, support: np.ndarray, held: np.ndarray, weights: np.ndarray,
    table: np.ndarray, rows: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """out: [cosine, row], zero at first."""
    terms, sizes, scales, _, _, minor = vectors
    for row in rows:
        prefetch(terms, row)
        prefetch(sizes, row)
        prefetch(scales, row)
    hits = np.empty((terms.shape[1] + 1, 2), np.int32)
    for i in range(len(rows) if len(held) else 0):
        row, n = rows[i], 0
        for at in range(sizes[row, 0]):
            # With no branch on whether the term is held, since that cannot be predicted.
            found = np.int32(table[terms[row, at] & (len(table) - 1)])
            if (found > 0) & (held[found - 1] != terms[row, at]):
                found = np.int32(table[_cell(table, held, terms[row, at])])
            hits[n, 0], hits[n, 1] = found - 1, at
            n += found > 0
        last = recent = long = liked = strongest = np.float32(0)
        doubted, doubt = -1, 1.0 if len(support) and not support[i] else chance
        for hit in range(n if chance else 0):
            if not held[hits[hit, 0]] & 1 and weights[hits[hit, 0], C.long] > strongest:
                doubted, strongest = hit, weights[hits[hit, 0], C.long]
        for hit in range(n):
            found = hits[hit, 0]
            scale = np.float32(scales[row] * (1.0 if hits[hit, 1] < sizes[row, 1] else minor))
            scale *= np.float32(1 - doubt * (hit == doubted))
            last, recent = last + scale * weights[found, C.last], recent + scale * weights[found, C.recent]
            long, liked = long + scale * weights[found, C.long], liked + scale * weights[found, C.liked]
        out[C.last, i], out[C.recent, i], out[C.long, i], out[C.liked, i] = last, recent, long, liked


@kernel
def _search(
    starts: np.ndarray, postings: np.ndarray, scales: np.ndarray, held: np.ndarray, weights: np.ndarray,
    budget: int, eligible: np.ndarray, sums: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """eligible, sums: [row]. Returns at most `budget` rows, and their partial cosines."""
    pull = np.empty(len(held), np.float32)
    for i in range(len(held)):
        # A term that one video has can only lead back to that video.
        pull[i] = (weights[i, C.recent] + weights[i, C.liked]) * (starts[held[i] + 1] - starts[held[i]] > 1)
    rows, n = np.empty(budget + 1, np.int64), 0
    for _ in range(min(_TERMS_FOLLOWED, len(held))):
        i = 0
        for other in range(len(held)):
            i = other if pull[other] > pull[i] else i
        if pull[i] < 1e-12:
            break
        stop = budget - budget // 3
        for at in range(starts[held[i]], starts[held[i] + 1]):
            row, ahead = postings[at], postings[min(at + 12, len(postings) - 1)]
            prefetch(sums, ahead)
            prefetch(scales, ahead)
            if eligible[row]:
                if budget == stop:
                    break
                budget -= 1
                rows[n] = row
                n += sums[row] == 0
                sums[row] += pull[i]
        pull[i] = 0
    scores = drained(sums, rows[:n])
    for i in range(n):
        scores[i] *= scales[rows[i]]
    return rows[:n], scores


@kernel
def _cosines(vectors: tuple, chance: float, others: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Returns [row, other]."""
    terms, sizes, scales, frequency, videos, minor = vectors
    cosines, doubts = np.zeros((len(rows), len(others)), np.float32), np.zeros(len(others), np.float32)
    held = np.empty(len(others) * terms.shape[1], np.int32)
    # The others that hold one term are chained, through `earlier`, from the term's cell.
    owners, earlier = np.empty(len(held), np.int32), np.empty(len(held), np.int32)
    weights, table, n = np.empty(len(held), np.float32), _table(len(held)), 0
    for j, other in enumerate(others):
        for at in range(sizes[other, 0]):
            cell = _cell(table, held, terms[other, at])
            held[n], owners[n], earlier[n] = terms[other, at], j, table[cell]
            weights[n] = scales[other] * (1.0 if at < sizes[other, 1] else minor)
            n += 1
            table[cell] = n
    for i, row in enumerate(rows):
        for at in range(sizes[row, 0]):
            found = np.int32(table[_cell(table, held, terms[row, at])])
            if found:
                weight = idf(videos, frequency[terms[row, at]]) ** 2 * scales[row]
                weight *= 1.0 if at < sizes[row, 1] else minor
                while found:
                    j, part = owners[found - 1], weight * weights[found - 1]
                    cosines[i, j] += part
                    doubts[j] = max(doubts[j], part * (1 - (terms[row, at] & 1)))
                    found = earlier[found - 1]
        for j in range(len(others)):
            # A word that is all of both texts is no chance, as in "Lesson 1" and "Lesson 2".
            cosines[i, j], doubts[j] = cosines[i, j] - chance * doubts[j] * (1 - doubts[j] ** 8), 0
    return cosines
