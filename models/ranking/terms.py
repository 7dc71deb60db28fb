"""Videos as bags of terms (tags, or words), weighed by IDF, and a viewer as a profile over them."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import best, drained, fetch, grown, inlined, kernel
from .history import HORIZONS, LIKING, RECENT, History

BUCKETS = 1 << 19  # terms are hashed, so that no vocabulary grows
MAX_TERMS = 32
_UNINDEXED = 256  # changed videos that are scanned on each lookup, before the index is built anew
_POSTINGS_A_CANDIDATE, _TERMS_FOLLOWED = 50, 8

Chosen = tuple[np.ndarray, np.ndarray]  # some terms, and a hash table of them
Profile = tuple[np.ndarray, np.ndarray, np.ndarray]  # likewise, with their weights by horizon in between


class Terms:
    def __init__(self, minor_weight: float, depth: int, width: int = MAX_TERMS) -> None:
        """A video's minor terms weigh `minor_weight`; a profile looks back `depth` plays."""
        self._minor_weight, self._depth = minor_weight, depth
        self.terms = np.zeros((0, width), np.int32)
        self.sizes = np.zeros((0, 2), np.int8)  # how many terms, and how many of them are major
        self._scales = np.zeros(0, np.float32)  # 1 / the length of the row's vector
        self._frequency = np.zeros(BUCKETS, np.int32)
        self._starts, self._postings = np.zeros(BUCKETS + 1, np.int32), np.zeros(0, np.int32)
        self._changed: dict[int, None] = {}
        self._unindexed: np.ndarray | None = np.zeros(0, np.int64)
        self._indexed = 0
        self.videos = 0  # that have terms

    def grow(self, capacity: int) -> None:
        self.terms, self.sizes = grown(self.terms, capacity), grown(self.sizes, capacity)
        self._scales = grown(self._scales, capacity)

    def put(self, row: int, major: Sequence[int] = (), minor: Sequence[int] = ()) -> None:
        if not (major or minor or self.sizes[row, 0]):
            return
        terms = np.array([*dict.fromkeys((*major, *minor))][: self.terms.shape[1]], np.int32)
        self.videos += _put(self.terms, self.sizes, self._frequency, row, terms, len(set(major)))
        self._changed[row] = None
        self._unindexed = None

    def settle(self) -> np.ndarray:
        """Bring lengths and the index up to date. Returns the rows that the index does not know yet."""
        if self._unindexed is None:
            if len(self._changed) > min(_UNINDEXED, self._indexed // 16):
                self._changed, self._indexed = {}, self.videos
                self._postings = _index(self.terms, self.sizes, self._frequency, self._starts)
            self._unindexed = np.fromiter(self._changed, np.int64, len(self._changed))
            stale = self._unindexed if self._changed else np.arange(len(self.sizes))
            _measure(self.terms, self.sizes, self._frequency, self.videos, stale, self._scales)
        return self._unindexed

    def profile(self, history: History) -> Profile:
        self.settle()
        return _profile(
            self.terms, self.sizes, self._scales, self._frequency, self.videos, self._minor_weight,
            history.rows[: self._depth], history.weights,
        )  # fmt: skip

    def match(self, profile: Profile, rows: np.ndarray, out: np.ndarray) -> None:
        """Each row's mean cosine with the viewer's videos, at every horizon."""
        _match(self.terms, self.sizes, self._scales, self._minor_weight, *profile, rows, out)

    def candidates(self, profile: Profile, n: int, eligible: np.ndarray, scratch: np.ndarray) -> np.ndarray:
        budget = n * _POSTINGS_A_CANDIDATE
        rows, scores = _reach(
            self._starts, self._postings, self._scales, *profile[:2], budget, eligible, scratch
        )
        unindexed = self.settle()
        if len(unindexed):
            unindexed = unindexed[eligible[unindexed]]
            fit = np.empty((len(HORIZONS), len(unindexed)), np.float32)
            self.match(profile, unindexed, fit)
            rows, scores = np.append(rows, unindexed), np.append(scores, fit[RECENT] + fit[LIKING])
        return best(rows, scores, n)

    def cosines(self, sources: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[row, source]"""
        self.settle()
        return _cosines(
            self.terms, self.sizes, self._scales, self._frequency, self.videos, self._minor_weight,
            sources, rows,
        )  # fmt: skip

    def commonest(self, n: int) -> np.ndarray:
        held = np.flatnonzero(self._frequency)
        return best(held, self._frequency[held], n)

    def chosen(self, terms: np.ndarray) -> Chosen:
        held = terms.astype(np.int32)
        return held, _tabled(held)

    def dense(self, rows: np.ndarray, chosen: Chosen, width: int, length: float) -> np.ndarray:
        """The rows' vectors, `length` long, cut down to the chosen terms."""
        self.settle()
        return _dense(
            self.terms, self.sizes, self._scales, self._frequency, self.videos, self._minor_weight,
            rows, *chosen, width, length,
        )  # fmt: skip


@kernel
def idf(videos: int, frequency: int) -> float:
    # Smoothed, so that a tag on every video of a tiny catalogue still weighs something.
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
    cell = term & (len(table) - 1)
    while table[cell] and held[table[cell] - 1] != term:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@kernel
def _tabled(held: np.ndarray) -> np.ndarray:
    table = _table(len(held))
    for at, term in enumerate(held):
        table[_cell(table, held, term)] = at + 1
    return table


@kernel
def _put(
    terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, row: int, new: np.ndarray, major: int
) -> int:
    had = sizes[row, 0]
    for at in range(had):
        frequency[terms[row, at]] -= 1
    for at in range(len(new)):
        terms[row, at] = new[at]
        frequency[new[at]] += 1
    sizes[row, 0], sizes[row, 1] = len(new), min(major, len(new))
    return int(len(new) > 0) - int(had > 0)


@kernel
def _index(terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each term's rows, the highest first, since those tend to be the newest."""
    total = 0
    for term in range(BUCKETS):
        total += frequency[term]
        starts[term] = total
    starts[BUCKETS] = total
    postings = np.empty(total, np.int32)
    for row in range(len(sizes)):
        for at in range(sizes[row, 0]):
            starts[terms[row, at]] -= 1
            postings[starts[terms[row, at]]] = row
    return postings


@kernel
def _measure(
    terms: np.ndarray,
    sizes: np.ndarray,
    frequency: np.ndarray,
    videos: int,
    rows: np.ndarray,
    scales: np.ndarray,
) -> None:
    for row in rows:
        square = 0.0
        for at in range(sizes[row, 0]):
            square += idf(videos, frequency[terms[row, at]]) ** 2
        scales[row] = 1 / math.sqrt(square) if square else 0


@kernel
def _profile(
    terms: np.ndarray, sizes: np.ndarray, scales: np.ndarray, frequency: np.ndarray, videos: int,
    minor: float, seen: np.ndarray, recency: np.ndarray,
) -> Profile:  # fmt: skip
    total = 0
    for row in seen:
        fetch(terms, row)
        total += sizes[row, 0]
    held, weights = np.empty(total, np.int32), np.zeros((total, 4), np.float32)
    table, n = _table(total), 0
    for i, row in enumerate(seen):
        for at in range(sizes[row, 0]):
            cell = _cell(table, held, terms[row, at])
            if not table[cell]:
                held[n] = terms[row, at]
                fetch(frequency, held[n])
                n += 1
                table[cell] = n
            scale = np.float32(scales[row] * (1.0 if at < sizes[row, 1] else minor))
            for horizon in range(4):
                weights[table[cell] - 1, horizon] += scale * recency[i, horizon]
    for i in range(n):
        square = np.float32(idf(videos, frequency[held[i]]) ** 2)  # the candidate's IDF as well
        for horizon in range(4):
            weights[i, horizon] *= square
    return held[:n], weights[:n], table


@kernel
def _match(
    terms: np.ndarray, sizes: np.ndarray, scales: np.ndarray, minor: float, held: np.ndarray,
    weights: np.ndarray, table: np.ndarray, rows: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    for row in rows:
        fetch(terms, row)
        fetch(sizes, row)
        fetch(scales, row)
    if not len(held):
        out[:] = 0
        return
    hits = np.empty((terms.shape[1] + 1, 2), np.int32)
    for i, row in enumerate(rows):
        n = 0
        for at in range(sizes[row, 0]):
            # With no branch on whether the term is held, since that cannot be predicted.
            found = np.int32(table[terms[row, at] & (len(table) - 1)])
            if (found > 0) & (held[found - 1] != terms[row, at]):
                found = np.int32(table[_cell(table, held, terms[row, at])])
            hits[n, 0], hits[n, 1] = found - 1, at
            n += found > 0
        last = recent = long = liked = np.float32(0)
        for hit in range(n):
            found, at = hits[hit, 0], hits[hit, 1]
            scale = np.float32(scales[row] * (1.0 if at < sizes[row, 1] else minor))
            last += scale * weights[found, 0]
            recent += scale * weights[found, 1]
            long += scale * weights[found, 2]
            liked += scale * weights[found, 3]
        out[0, i], out[1, i], out[2, i], out[3, i] = last, recent, long, liked


@kernel
def _reach(
    starts: np.ndarray, postings: np.ndarray, scales: np.ndarray, held: np.ndarray, weights: np.ndarray,
    budget: int, eligible: np.ndarray, scratch: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    pull = np.empty(len(held), np.float32)
    for i in range(len(held)):
        # A term that one video has can only lead back to that video.
        pull[i] = (weights[i, RECENT] + weights[i, LIKING]) * (starts[held[i] + 1] - starts[held[i]] > 1)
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
            fetch(scratch, ahead)
            fetch(scales, ahead)
            if eligible[row]:
                if budget == stop:
                    break
                budget -= 1
                rows[n] = row
                n += scratch[row] == 0
                scratch[row] += pull[i]
        pull[i] = 0
    scores = drained(scratch, rows[:n])
    for i in range(n):
        scores[i] *= scales[rows[i]]
    return rows[:n], scores


@kernel
def _cosines(
    terms: np.ndarray, sizes: np.ndarray, scales: np.ndarray, frequency: np.ndarray, videos: int,
    minor: float, sources: np.ndarray, rows: np.ndarray,
) -> np.ndarray:  # fmt: skip
    cosines = np.zeros((len(rows), len(sources)), np.float32)
    held = np.empty(len(sources) * terms.shape[1], np.int32)
    # The sources that hold one term are chained, through `earlier`, from the term's cell.
    owners, earlier = np.empty(len(held), np.int32), np.empty(len(held), np.int32)
    weights, table, n = np.empty(len(held), np.float32), _table(len(held)), 0
    for j, source in enumerate(sources):
        for at in range(sizes[source, 0]):
            cell = _cell(table, held, terms[source, at])
            held[n], owners[n], earlier[n] = terms[source, at], j, table[cell]
            weights[n] = scales[source] * (1.0 if at < sizes[source, 1] else minor)
            n += 1
            table[cell] = n
    for i, row in enumerate(rows):
        for at in range(sizes[row, 0]):
            found = np.int32(table[_cell(table, held, terms[row, at])])
            if found:
                weight = idf(videos, frequency[terms[row, at]]) ** 2 * scales[row]
                weight *= 1.0 if at < sizes[row, 1] else minor
                while found:
                    cosines[i, owners[found - 1]] += weight * weights[found - 1]
                    found = earlier[found - 1]
    return cosines


@kernel
def _dense(
    terms: np.ndarray, sizes: np.ndarray, scales: np.ndarray, frequency: np.ndarray, videos: int,
    minor: float, rows: np.ndarray, held: np.ndarray, table: np.ndarray, width: int, length: float,
) -> np.ndarray:  # fmt: skip
    dense, rarity = np.zeros((len(rows), width), np.float32), np.zeros(width, np.float32)
    for i, row in enumerate(rows):
        for at in range(sizes[row, 0]):
            column = np.int64(table[_cell(table, held, terms[row, at])]) - 1
            if column >= 0:
                if not rarity[column]:
                    rarity[column] = length * idf(videos, frequency[terms[row, at]])
                dense[i, column] = rarity[column] * scales[row] * (1.0 if at < sizes[row, 1] else minor)
    return dense
