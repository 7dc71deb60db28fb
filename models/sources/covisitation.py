"""Co-visitation: which videos the same viewers play close together, and in which order.

The method is that of Davidson et al., "The YouTube Video Recommendation System", RecSys 2010, with pairs
weighed by 1 / their distance, as in the sequential rules of Ludewig and Jannach, UMUAI 2018.
"""

import math

import numpy as np

from ..numerics.arrays import Arrays, best, grown
from ..numerics.kernels import drained, inlined, kernel, positions, prefetch
from ..schema.interactions import Interaction
from .base import Evidence, FeatureTable, ListRequest, Source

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

# A video's neighbours are its line of the table: one, two or four blocks of cells.
_BLOCKS, _LEAST_WIDTH = 4, 32
_TWO_BLOCKS_FROM, _FOUR_BLOCKS_FROM = 8, 32  # plays. Blocks wider than the least come four at once.


def _width(played: int) -> int:
    """The cells in a block: fewer when many videos have plays, to spare memory."""
    return 128 if played < 1 << 14 else 64 if played < 1 << 15 else _LEAST_WIDTH


class CoVisitation(Source):
    """Only played videos have a line. Nothing depends on rows or blocks, which differ between replicas."""

    name, features = "cowatch", FEATURES

    def setup(self) -> None:
        self._clear(0, _width(0), 0)

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        if interaction.first and (lacking := _count(self._table, self.store.keys, row, earlier)):
            self._widen(row, lacking)
            _count(self._table, self.store.keys, row, earlier)
            self._fit_width()

    def candidates(self, request: ListRequest) -> np.ndarray:
        rows, scores = _search(self._table, request.history, request.eligible, self.store.sums)
        return best(rows, scores, _SHARES * request.share)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        _features(self._table, request.history, table.rows, self.store.places, out)

    def link(self, anchors: np.ndarray, rows: np.ndarray) -> Evidence:
        """Hits are played close to everything, so a pair must also be commoner than popularity explains."""
        popularity = self.sources["trends"]
        fame = popularity.viewers(slice(None)), popularity.all_viewers + 1
        audience = self.sources["factors"].cosines(anchors, rows)
        shares = _shares(self._table, anchors, self.store.keys, rows, *fame, audience)
        return Evidence("together", shares, _REASON_LEAST, _REASON_WEIGHT)

    def warm_up(self, request: ListRequest) -> None:
        super().warm_up(request)
        self.forget_rows(request.seen[:0])

    def grow(self, capacity: int) -> None:
        neighbours, weights, *by_row = self._table
        self._table = neighbours, weights, *(grown(array, capacity) for array in by_row)

    def forget_rows(self, rows: np.ndarray) -> None:
        neighbours, weights, blocks, sizes, plays = self._table
        freed = blocks[rows][blocks[rows] > 0]
        self._free += freed.tolist()
        neighbours[freed] = weights[freed] = blocks[rows] = sizes[rows] = plays[rows] = 0
        self._played = int(np.count_nonzero(sizes))
        gone = np.zeros(len(sizes), bool)
        gone[rows] = True
        _drop_neighbours(self._table, self.store.keys, gone)
        self._fit_width()

    def dump(self, rows: np.ndarray) -> Arrays:
        plays = self._table[-1]
        places = np.full(len(plays), -1, np.int32)
        places[rows] = np.arange(len(rows))
        sizes, neighbours, weights = _packed(self._table, rows, places)
        return {"sizes": sizes, "neighbours": neighbours, "weights": weights, "plays": plays[rows]}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        played = int(np.count_nonzero(arrays["plays"]))
        self._clear(played, _width(played), _BLOCKS * played)
        saved = (
            np.require(arrays[name], requirements="W") for name in ("plays", "sizes", "neighbours", "weights")
        )
        self._used = _unpack(self._table, self.store.keys, rows, *saved)

    def _clear(self, played: int, width: int, blocks: int) -> None:
        blocks, rows = blocks + 256, len(self.store.live)
        self._played, self._used, self._free = played, 1, list[int]()  # block 0 stays empty
        self._table: tuple[np.ndarray, ...] = (
            np.zeros((blocks, width), np.int32),  # neighbours [block, cell]: the row plus 1, or 0
            np.zeros((blocks, width, len(R)), np.uint16),  # weights [block, cell, relation]
            np.zeros((rows, _BLOCKS), np.int32),  # blocks [row, place in its line]
            np.zeros(rows, np.int8),  # sizes [row], in blocks
            np.zeros(rows, np.float32),  # plays [row], halved whenever the line's weights are
        )

    def _widen(self, row: int, more: int) -> None:
        neighbours, weights, blocks, sizes, plays = self._table
        if self._used + more > len(neighbours):
            self._table = (
                grown(neighbours, 2 * self._used),
                grown(weights, 2 * self._used),
                blocks,
                sizes,
                plays,
            )
        size = int(sizes[row])
        for place in range(size, size + more):
            if not self._free:
                self._free.append(self._used)
                self._used += 1
            blocks[row, place] = self._free.pop()
        self._played += size == 0
        _lay_out(self._table, self.store.keys, row, size + more)

    def _fit_width(self) -> None:
        if self._table[0].shape[1] != _width(self._played):
            played = np.flatnonzero(self._table[-1])
            self.restore(self.dump(played), played)


@inlined
def _size_for(plays: float, width: int) -> int:
    """In blocks. The neighbours of a video with few plays are mostly chance, so it keeps only the nearest."""
    if width > _LEAST_WIDTH or plays >= _FOUR_BLOCKS_FROM:
        return _BLOCKS
    return 2 if plays >= _TWO_BLOCKS_FROM else 1


@inlined
def _bucket(table: tuple, line: int, key: int) -> tuple[int, int]:
    """The block and the first cell of the bucket that a key has in the line of the row `line`."""
    neighbours, _, blocks, sizes, _ = table
    width = neighbours.shape[1]
    cell = np.uint32(key & (max(sizes[line], 1) * width - _BUCKET))
    return blocks[line, cell // np.uint32(width)], key & (width - _BUCKET)


@inlined
def _add(table: tuple, line: int, row: int, key: int, amounts: tuple) -> None:
    """Adds an amount for each relation to the neighbour `row`, whose id hashes to `key`."""
    neighbours, weights, blocks, sizes, plays = table
    (block, start), at = _bucket(table, line, key), -1
    for cell in range(start, start + _BUCKET):
        if neighbours[block, cell] == row + 1:
            at = cell
    if at < 0:
        least = 1 << 30
        for cell in range(start, start + _BUCKET):
            held = int(neighbours[block, cell] > 0)  # so that an empty cell comes first
            for relation in range(len(R)):
                held += weights[block, cell, relation]
            if held < least:
                at, least = cell, held
        # A full bucket's weakest neighbour wears down, so that a newcomer that keeps coming gets in.
        offered = 1 + amounts[R.next] + amounts[R.after] + amounts[R.before] + amounts[R.together]
        kept = 1 - 0.5 * offered / least if offered < least else 0.0
        for relation in range(len(R)):
            weights[block, at, relation] = int(weights[block, at, relation] * kept + 0.5)
        if kept:
            return
        neighbours[block, at] = row + 1
    weights[block, at, R.next] += amounts[R.next]
    weights[block, at, R.after] += amounts[R.after]
    weights[block, at, R.before] += amounts[R.before]
    weights[block, at, R.together] += amounts[R.together]
    most = max(weights[block, at, R.after], weights[block, at, R.before], weights[block, at, R.together])
    if most > 65535 - _ONE:
        plays[line] *= 0.5
        for place in range(sizes[line]):
            for cell in range(neighbours.shape[1]):
                for relation in range(len(R)):
                    weights[blocks[line, place], cell, relation] >>= 1


@inlined
def _amounts(held: np.ndarray, at: int) -> tuple:
    return held[at, R.next], held[at, R.after], held[at, R.before], held[at, R.together]


@kernel
def _count(table: tuple, keys: np.ndarray, row: int, earlier: np.ndarray) -> int:
    """keys: [row]. earlier: [play], oldest first. If the row's line lacks blocks, it only says how many."""
    neighbours, weights, _, sizes, plays = table
    lacking = _size_for(plays[row] + 1, neighbours.shape[1]) - sizes[row]
    if lacking > 0:
        return lacking
    plays[row] += 1
    buckets, bucket_weights = neighbours.reshape(-1, _BUCKET), weights.reshape(-1, _BUCKET * len(R))
    for other in earlier[-_FAR:]:  # few buckets are in the CPU's cache, so all are asked for at once
        for block, start in (_bucket(table, other, keys[row]), _bucket(table, row, keys[other])):
            prefetch(buckets, (block * neighbours.shape[1] + start) // _BUCKET)
            prefetch(bucket_weights, (block * neighbours.shape[1] + start) // _BUCKET)
    for distance in range(1, min(len(earlier), _FAR) + 1):
        other = earlier[len(earlier) - distance]
        if other >= 0 and other != row and sizes[other]:
            near = _ONE // distance * (distance <= _NEAR)
            _add(table, other, row, keys[row], (near * (distance == 1), near, 0, _TOGETHER))
            _add(table, row, other, keys[other], (0, 0, near, _TOGETHER))
    return 0


@kernel
def _lay_out(table: tuple, keys: np.ndarray, line: int, size: int) -> None:
    """Enters a line's neighbours anew in `size` blocks, with no gaps in a bucket, as a restore would."""
    neighbours, weights, blocks, sizes, _ = table
    width, n = neighbours.shape[1], 0
    rows, held = np.empty(_BLOCKS * width, np.int32), np.empty((_BLOCKS * width, len(R)), np.uint16)
    for block in blocks[line, : sizes[line]]:
        for cell in range(width):
            for relation in range(len(R)):
                held[n, relation], weights[block, cell, relation] = weights[block, cell, relation], 0
            rows[n], neighbours[block, cell] = neighbours[block, cell] - 1, 0
            n += rows[n] >= 0
    sizes[line] = size
    for at in range(n):
        _add(table, line, rows[at], keys[rows[at]], _amounts(held, at))


@kernel
def _drop_neighbours(table: tuple, keys: np.ndarray, gone: np.ndarray) -> None:
    """gone: [row]."""
    neighbours, _, blocks, sizes, _ = table
    for line in range(len(sizes)):
        changed = False
        for place in range(sizes[line]):
            for cell in range(neighbours.shape[1]):
                if gone[neighbours[blocks[line, place], cell] - 1] and neighbours[blocks[line, place], cell]:
                    neighbours[blocks[line, place], cell], changed = 0, True
        if changed:
            _lay_out(table, keys, line, np.int64(sizes[line]))


@inlined
def _prefetch_line(table: tuple, line: int) -> None:
    neighbours, _, blocks, sizes, _ = table
    for place in range(sizes[line]):
        prefetch(neighbours, blocks[line, place])


@kernel
def _search(
    table: tuple, history: np.ndarray, eligible: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """eligible, sums: [row]. history: [play]. Returns the history's neighbours, and their scores."""
    neighbours, weights, blocks, sizes, plays = table
    rows, n = np.empty(_SEARCHED * _BLOCKS * neighbours.shape[1] + 1, np.int64), 0
    for i, play in enumerate(history[:_SEARCHED]):
        line = play.row
        _prefetch_line(table, history[min(i + 1, len(history) - 1)].row)
        pull = (play.recent + play.long) / math.sqrt(plays[line] + _PRIOR_PLAYS)
        least = 0 if i < _SEARCHED_WHOLE else _USUALLY * _ONE * (plays[line] + _PRIOR_PLAYS)
        for place in range(sizes[line]):
            block = blocks[line, place]
            for cell in range(neighbours.shape[1]):
                row = neighbours[block, cell] - 1
                if row >= 0 and weights[block, cell, R.next] >= least and eligible[row]:
                    held = weights[block, cell]
                    rows[n] = row
                    n += sums[row] == 0
                    weight = held[R.next] + held[R.after] + _BEFORE_WEIGHT * held[R.before] + held[R.together]
                    sums[row] += pull * (weight + 0.01)  # never 0, which means "not found yet"
    return rows[:n], drained(sums, rows[:n])


@kernel
def _features(
    table: tuple, history: np.ndarray, rows: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """places: [row]. history: [play]. rows: [candidate]. out: [horizon and relation, candidate]."""
    neighbours, weights, blocks, sizes, plays = table
    for at, row in enumerate(rows):
        places[row] = at
    sums, pull = np.zeros((len(rows), len(H) * len(R)), np.float32), np.empty(len(H), np.float32)
    hits = np.empty(neighbours.shape[1] + 1, np.int32)
    for i, play in enumerate(history[:_FAR]):
        line = play.row
        _prefetch_line(table, history[min(i + 1, len(history) - 1)].row)
        each = 1 / (_ONE * (plays[line] + _PRIOR_PLAYS))
        pull[H.last], pull[H.recent] = play.last * each, play.recent * each
        pull[H.long], pull[H.liked] = play.long * each, max(play.liked, 0) * each
        for place in range(sizes[line]):
            block, n = blocks[line, place], 0
            for cell in range(neighbours.shape[1]):
                hits[n] = cell
                n += places[neighbours[block, cell] - 1] >= 0  # an empty cell reads the last row, no video's
            for hit in range(n):
                at = places[neighbours[block, hits[hit]] - 1]
                for horizon in range(len(H)):
                    for relation in range(len(R)):
                        weight = np.float32(weights[block, hits[hit], relation])
                        sums[at, len(R) * horizon + relation] += pull[horizon] * weight
    for at, row in enumerate(rows):
        places[row] = -1
        for feature in range(len(H) * len(R)):
            out[feature, at] = sums[at, feature]


@kernel
def _shares(
    table: tuple, lines: np.ndarray, keys: np.ndarray, rows: np.ndarray, viewers: np.ndarray,
    everyone: float, audience: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """About what share of the line's viewers played the row close to it, or 0 where that is no reason.

    keys, viewers: [row]. audience (the latent factors' cosine) and the result: [one of `rows`, line].
    """
    neighbours, weights, blocks, sizes, plays = table
    shares = np.zeros((len(rows), len(lines)), np.float32)
    for j, line in enumerate(lines):
        pairs = 0
        for i, row in enumerate(rows):
            block, start = _bucket(table, line, keys[row])
            for cell in range(start, start + _BUCKET):
                if neighbours[block, cell] != row + 1:
                    continue
                near = weights[block, cell, R.after] + weights[block, cell, R.before]
                share = near / (_ONE * (plays[line] + _PRIOR_PLAYS))
                if share >= _REASON_LEAST:
                    for place in range(0 if pairs else sizes[line]):
                        for other in range(neighbours.shape[1]):
                            pairs += weights[blocks[line, place], other, R.together]
                    by_chance = pairs * viewers[row] / everyone + _TOGETHER * _PRIOR_PAIRS
                    agreed = audience[i, j] == 0 or audience[i, j] >= _LEAST_AUDIENCE
                    if weights[block, cell, R.together] / by_chance >= (
                        _LEAST_LIFT if agreed else _PLAIN_LIFT
                    ):
                        shares[i, j] = share
    return shares


@kernel
def _packed(table: tuple, lines: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts [line], the neighbours' `places` [pair], and weights [pair, relation]. places: [row], or -1."""
    neighbours, weights, blocks, sizes, _ = table
    counts, others = np.zeros(len(lines), np.int32), np.empty(neighbours.size, np.int32)
    held, n = np.empty((len(others), len(R)), np.uint16), 0
    for i, line in enumerate(lines):
        for block in blocks[line, : sizes[line]]:
            for cell in range(neighbours.shape[1]):
                place = places[neighbours[block, cell] - 1]
                if place >= 0:
                    for relation in range(len(R)):
                        held[n, relation] = weights[block, cell, relation]
                    others[n], counts[i], n = place, counts[i] + 1, n + 1
    return counts, others[:n], held[:n]


@kernel
def _unpack(
    table: tuple, keys: np.ndarray, lines: np.ndarray, played: np.ndarray, counts: np.ndarray,
    others: np.ndarray, held: np.ndarray,
) -> int:  # fmt: skip
    """Undoes `_packed` in an empty table, and returns its first free block. played, counts: [line]."""
    (neighbours, _, blocks, sizes, plays), n, used = table, 0, 1
    for i, line in enumerate(lines):
        if played[i]:
            plays[line], sizes[line] = played[i], _size_for(played[i], neighbours.shape[1])
            for place in range(sizes[line]):
                blocks[line, place], used = used, used + 1
            for pair in range(n, n + counts[i]):
                row = lines[others[pair]]
                _add(table, line, row, keys[row], _amounts(held, pair))
        n += counts[i]
    return used
