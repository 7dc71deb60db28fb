"""Co-visitation: which videos the same viewers play close together, and in which order.

The method is that of Davidson et al., "The YouTube Video Recommendation System", RecSys 2010, with pairs
weighed by 1 / their distance, as in the sequential rules of Ludewig and Jannach, UMUAI 2018.
"""

import math

import numpy as np

from ..numerics.arrays import NO_ROWS, Arrays, best, grown
from ..numerics.kernels import drained, inlined, kernel, positions, prefetch
from ..schema.interactions import Interaction
from .base import Evidence, FeatureTable, ListRequest, Source
from .popularity import T

# A neighbour came straight after a video, within _NEAR plays after or before it, or within _FAR either way.
_RELATIONS, _NEAR, _FAR = ("next", "after", "before", "together"), 20, 60
R, H = positions(_RELATIONS), positions(("last", "recent", "long", "liked"))
FEATURES = {f"{relation}_{horizon}": 300.0 for horizon in H._fields for relation in _RELATIONS}

_ONE = 60  # one viewer's weight, an integer that most small distances divide
_TOGETHER = 4  # what a pair adds to `together`: as much as a distance of 15 adds to `after`
_PRIOR_PLAYS = 3  # added to a video's plays, so that one viewer is not taken for a rule
_BUCKET = 8  # the cells in which a neighbour may be: a set-associative table, as in a CPU's cache
# Candidates come from the latest 12 plays. From up to 30, they come only by what a tenth of viewers play
# next, as when a course is taken up again.
_SEARCHED_WHOLE, _SEARCHED, _USUALLY = 12, 30, 0.1
_BEFORE_WEIGHT = 0.6  # what came before a video is less likely to come next
_SHARES = 9
_REASON_LEAST, _REASON_WEIGHT = 0.03, 3.0  # the share of an anchor's viewers; shares are lower than cosines
_LEAST_LIFT, _PRIOR_PAIRS = 2.0, 0.5  # the prior keeps one viewer from making a reason
# Viewers who play mostly hits give any two hits a lift of 3 to 6. So below this one, the latent factors must
# agree if they know both videos. Their cosine is about 0.25 by chance.
_PLAIN_LIFT, _LEAST_AUDIENCE = 12.0, 0.4


def _width(lines: int) -> int:
    """How many neighbours a video keeps: fewer when many videos have plays, to spare memory."""
    return 512 if lines <= 1 << 14 else 256 if lines <= 1 << 15 else 128


class CoVisitation(Source):
    """Each played video has a line of the table. Nothing depends on rows, which differ between replicas."""

    name, features, facts_by_row = "cowatch", FEATURES, ("_lines",)

    def setup(self) -> None:
        self._lines = np.zeros(0, np.int64)  # by row. Line 0 stays empty.
        self._clear(0)

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        if not interaction.first:
            return
        if not self._lines[row]:
            if self._used + 1 == len(self._table[0]):
                self._table = tuple(grown(array, 2 * len(array)) for array in self._table)
                if self._table[0].shape[1] != _width(len(self._table[0])):
                    self.forget_rows(NO_ROWS)
            self._lines[row] = self._used = self._used + 1
        _count(self._table, self._lines, self.store.keys, row, earlier)

    def candidates(self, request: ListRequest) -> np.ndarray:
        rows, scores = _search(self._table, self._lines, request.history, request.eligible, self.store.sums)
        return best(rows, scores, _SHARES * request.share)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        _features(self._table, self._lines, request.history, table.rows, self.store.places, out)

    def link(self, anchors: np.ndarray, rows: np.ndarray) -> Evidence:
        """Hits are played close to everything, so a pair must also be commoner than popularity explains."""
        popularity = self.sources["trends"]
        fame = popularity.viewers(rows) / (popularity.overall[T.viewers] + 1)
        shares, lifts = _shares(self._table, self._lines[anchors], self.store.keys, rows, fame)
        if shares.any():
            audience = self.sources["factors"].cosines(anchors, rows)
            shares *= (audience == 0) | (audience >= _LEAST_AUDIENCE) | (lifts >= _PLAIN_LIFT)
        return Evidence("together", shares, _REASON_LEAST, _REASON_WEIGHT)

    def forget_rows(self, rows: np.ndarray) -> None:
        kept = np.setdiff1d(np.flatnonzero(self._lines), rows)
        self.restore(self.dump(kept), kept)

    def dump(self, rows: np.ndarray) -> Arrays:
        places, lines = np.full(len(self._lines), -1, np.int32), self._lines[rows]
        places[rows] = np.arange(len(rows))
        sizes, neighbours, weights = _packed(self._table, lines, places)
        return {"sizes": sizes, "neighbours": neighbours, "weights": weights, "plays": self._table[2][lines]}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        played = rows[arrays["plays"] > 0]
        self._clear(len(played))
        self._lines[played] = 1 + np.arange(len(played))
        self._table[2][self._lines[rows]] = arrays["plays"]
        sizes, weights = (np.require(arrays[name], requirements="W") for name in ("sizes", "weights"))
        _unpack(self._table, self._lines[rows], self.store.keys, sizes, rows[arrays["neighbours"]], weights)

    def _clear(self, used: int) -> None:
        lines = max(1 << (used + 1).bit_length(), 64)
        self._lines[:], self._used = 0, used
        self._table: tuple[np.ndarray, ...] = (
            np.zeros((lines, _width(lines)), np.int32),  # neighbours [line, cell]: the row plus 1, or 0
            np.zeros((lines, _width(lines), len(R)), np.uint16),  # weights [line, cell, relation]
            np.zeros(lines, np.float32),  # plays [line], halved whenever the line's weights are
        )


@inlined
def _add(
    neighbours: np.ndarray,
    weights: np.ndarray,
    plays: np.ndarray,
    line: int,
    row: int,
    key: int,
    amounts: tuple,
) -> None:
    """Adds an amount for each relation to the neighbour `row`, whose id hashes to `key`."""
    start, at = key & (neighbours.shape[1] - _BUCKET), -1
    for cell in range(start, start + _BUCKET):
        if neighbours[line, cell] == row + 1:
            at = cell
    if at < 0:
        least = 1 << 30
        for cell in range(start, start + _BUCKET):
            held = int(neighbours[line, cell] > 0)  # so that an empty cell comes first
            for relation in range(len(R)):
                held += weights[line, cell, relation]
            if held < least:
                at, least = cell, held
        # A full bucket's weakest neighbour wears down, so that a newcomer that keeps coming gets in.
        offered = 1 + amounts[R.next] + amounts[R.after] + amounts[R.before] + amounts[R.together]
        kept = 1 - 0.5 * offered / least if offered < least else 0.0
        for relation in range(len(R)):
            weights[line, at, relation] = int(weights[line, at, relation] * kept + 0.5)
        if kept:
            return
        neighbours[line, at] = row + 1
    weights[line, at, R.next] += amounts[R.next]
    weights[line, at, R.after] += amounts[R.after]
    weights[line, at, R.before] += amounts[R.before]
    weights[line, at, R.together] += amounts[R.together]
    if (
        max(weights[line, at, R.after], weights[line, at, R.before], weights[line, at, R.together])
        > 65535 - _ONE
    ):
        plays[line] *= 0.5
        for cell in range(neighbours.shape[1]):
            for relation in range(len(R)):
                weights[line, cell, relation] >>= 1


@kernel
def _count(table: tuple, lines: np.ndarray, keys: np.ndarray, row: int, earlier: np.ndarray) -> None:
    """lines, keys: [row]. earlier: [play], oldest first."""
    neighbours, weights, plays = table
    plays[lines[row]] += 1
    buckets, bucket_weights = neighbours.reshape(-1, _BUCKET), weights.reshape(-1, _BUCKET * len(R))
    width = neighbours.shape[1]
    for other in earlier[-_FAR:]:  # few buckets are in the CPU's cache, so all are asked for at once
        theirs = (lines[other] * width + (keys[row] & (width - 1))) // _BUCKET
        ours = (lines[row] * width + (keys[other] & (width - 1))) // _BUCKET
        for bucket in (theirs, ours):
            prefetch(buckets, bucket)
            prefetch(bucket_weights, bucket)
    for distance in range(1, min(len(earlier), _FAR) + 1):
        other = earlier[len(earlier) - distance]
        if other >= 0 and other != row and lines[other]:
            near = _ONE // distance * (distance <= _NEAR)
            after, before = (near * (distance == 1), near, 0, _TOGETHER), (0, 0, near, _TOGETHER)
            _add(neighbours, weights, plays, lines[other], row, keys[row], after)
            _add(neighbours, weights, plays, lines[row], other, keys[other], before)


@kernel
def _search(
    table: tuple, lines: np.ndarray, history: np.ndarray, eligible: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """lines, eligible, sums: [row]. history: [play]. Returns the history's neighbours, and their scores."""
    neighbours, weights, plays = table
    rows, n = np.empty(_SEARCHED * neighbours.shape[1] + 1, np.int64), 0
    for i, play in enumerate(history[:_SEARCHED]):
        line = lines[play.row]
        prefetch(neighbours, lines[history[min(i + 1, len(history) - 1)].row])
        pull = (play.recent + play.long) / math.sqrt(plays[line] + _PRIOR_PLAYS)
        least = 0 if i < _SEARCHED_WHOLE else _USUALLY * _ONE * (plays[line] + _PRIOR_PLAYS)
        for cell in range(neighbours.shape[1]):
            row = neighbours[line, cell] - 1
            if row >= 0 and weights[line, cell, R.next] >= least and eligible[row]:
                held = weights[line, cell]
                rows[n] = row
                n += sums[row] == 0
                weight = held[R.next] + held[R.after] + _BEFORE_WEIGHT * held[R.before] + held[R.together]
                sums[row] += pull * (weight + 0.01)  # never 0, which means "not found yet"
    return rows[:n], drained(sums, rows[:n])


@kernel
def _features(
    table: tuple,
    lines: np.ndarray,
    history: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """lines, places: [row]. history: [play]. rows: [candidate]. out: [horizon and relation, candidate]."""
    neighbours, weights, plays = table
    for at, row in enumerate(rows):
        places[row] = at
    sums, pull = np.zeros((len(rows), len(H) * len(R)), np.float32), np.empty(len(H), np.float32)
    hits = np.empty(neighbours.shape[1] + 1, np.int32)
    for i, play in enumerate(history[:_FAR]):
        line = lines[play.row]
        prefetch(neighbours, lines[history[min(i + 1, len(history) - 1)].row])
        each = 1 / (_ONE * (plays[line] + _PRIOR_PLAYS))
        pull[H.last], pull[H.recent] = play.last * each, play.recent * each
        pull[H.long], pull[H.liked] = play.long * each, max(play.liked, 0) * each
        n = 0
        for cell in range(neighbours.shape[1]):
            hits[n] = cell
            n += places[neighbours[line, cell] - 1] >= 0  # an empty cell reads the last row, never a video's
        for cell in hits[:n]:
            at = places[neighbours[line, cell] - 1]
            for horizon in range(len(H)):
                for relation in range(len(R)):
                    weight = np.float32(weights[line, cell, relation])
                    sums[at, len(R) * horizon + relation] += pull[horizon] * weight
    for at, row in enumerate(rows):
        places[row] = -1
        for feature in range(len(H) * len(R)):
            out[feature, at] = sums[at, feature]


@kernel
def _shares(
    table: tuple, lines: np.ndarray, keys: np.ndarray, rows: np.ndarray, fame: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """About what share of the line's viewers played the row close to it, and how many times more than chance.

    Both are [row, line], and 0 where either is too low for a reason. fame: each row's share of all plays.
    """
    neighbours, weights, plays = table
    shares, lifts = (
        np.zeros((len(rows), len(lines)), np.float32),
        np.zeros((len(rows), len(lines)), np.float32),
    )
    for j, line in enumerate(lines):
        pairs = 0
        for i, row in enumerate(rows):
            start = keys[row] & (neighbours.shape[1] - _BUCKET)
            for cell in range(start, start + _BUCKET):
                near = weights[line, cell, R.after] + weights[line, cell, R.before]
                share = near / (_ONE * (plays[line] + _PRIOR_PLAYS))
                if neighbours[line, cell] == row + 1 and share >= _REASON_LEAST:
                    for other in range(0 if pairs else neighbours.shape[1]):
                        pairs += weights[line, other, R.together]
                    lift = weights[line, cell, R.together] / (pairs * fame[i] + _TOGETHER * _PRIOR_PAIRS)
                    if lift >= _LEAST_LIFT:
                        shares[i, j], lifts[i, j] = share, lift
    return shares, lifts


@kernel
def _packed(table: tuple, lines: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sizes [line], the neighbours' `places` [pair], and weights [pair, relation]. places: [row], or -1."""
    neighbours, weights, _ = table
    sizes, others = np.zeros(len(lines), np.int32), np.empty(neighbours.size, np.int32)
    held, n = np.empty((len(others), len(R)), np.uint16), 0
    for i, line in enumerate(lines):
        for cell in range(neighbours.shape[1]):
            place = places[neighbours[line, cell] - 1]
            if place >= 0:
                for relation in range(len(R)):
                    held[n, relation] = weights[line, cell, relation]
                others[n], sizes[i], n = place, sizes[i] + 1, n + 1
    return sizes, others[:n], held[:n]


@kernel
def _unpack(
    table: tuple, lines: np.ndarray, keys: np.ndarray, sizes: np.ndarray, rows: np.ndarray, held: np.ndarray
) -> None:
    """Undoes `_packed`. lines, sizes: [line]. rows: [pair]. held: [pair, relation]."""
    (neighbours, weights, plays), n = table, 0
    for i, line in enumerate(lines):
        for pair in range(n, n + sizes[i] * (line > 0)):
            amounts = held[pair, R.next], held[pair, R.after], held[pair, R.before], held[pair, R.together]
            _add(neighbours, weights, plays, line, rows[pair], keys[rows[pair]], amounts)
        n += sizes[i]
