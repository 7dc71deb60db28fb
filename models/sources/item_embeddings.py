"""Item embeddings, learned play by play: who plays a video, beyond what its popularity explains.

As in word2vec's CBOW (Mikolov et al., 2013), the input vectors of a viewer's earlier videos and their tags
predict the output vector of the next. The loss is a sampled softmax, stepped by Adagrad. The negatives are
videos that others played at about that time, so that popularity cancels.
"""

import math

import numpy as np

from ..numerics.arrays import Arrays
from ..numerics.kernels import inlined, kernel, positions, prefetch
from ..schema.interactions import Interaction
from .base import FeatureTable, ListRequest, Source

FEATURES = {"taste_recent": 1.0, "taste_long": 1.0}
F = positions(FEATURES)

# The first half of a vector follows the viewer's last few plays, and the second many. Most loops take the
# width from an array: numba unrolls a short loop of a constant length, and then does not vectorise it.
WIDTH = 64
_HALF, _DEPTH = WIDTH // 2, 16
_RECENT_PULL, _LONG_PULL = 0.75 ** np.arange(_DEPTH), 0.95 ** np.arange(_DEPTH)
_TAG_ROWS, _TAGS_USED = 4096, 3  # hashed tags come first in the table, and the videos after them
_INPUT, _OUTPUT = 0, 1
_NEGATIVES, _NEGATIVES_WITHIN = 6, 2500  # drawn from this many plays before and after
_REPLAYS = 4  # older plays that are learned again with each new one, since one pass is too few
_TYING = 0.04  # how far a play draws its video's input vector towards its output vector, which learns sooner
_RATE, _WEIGHT_DECAY, _FIRST_SIZE = 0.1, 0.018, 0.05
# Adagrad's accumulator is capped, so that an old video can still follow a changing audience.
_FIRST_ACCUMULATOR, _MAX_ACCUMULATOR = 0.2, 100


class ItemEmbeddings(Source):
    name, features = "tastes", FEATURES
    counts_by_row, other_counts = ("vectors", "accumulators"), ("seed",)

    def setup(self) -> None:
        self._pool = self.sources["neighbours"]
        self.vectors = np.zeros((0, 2, WIDTH), np.float32)  # [tag or video, input or output, dimension]
        self.accumulators, self.seed = np.zeros((0, 2), np.float32), np.ones(1, np.int64)

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        if len(earlier):
            pool, tags = self._pool, self.store.tag_index
            model = self.vectors, self.accumulators, self.seed
            _learn(*model, tags.terms, tags.sizes, pool.sessions, pool.log, pool.plays)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        _features(self.vectors, self._viewer(request), table.rows, out)

    def cosines(self, rows: np.ndarray) -> np.ndarray:
        outputs = self.vectors[_TAG_ROWS + rows, _OUTPUT]
        outputs /= np.linalg.norm(outputs, axis=1, keepdims=True) + 1e-9
        return outputs @ outputs.T

    def grow(self, capacity: int) -> None:
        super().grow(_TAG_ROWS + capacity)

    def forget_rows(self, rows: np.ndarray) -> None:
        super().forget_rows(_TAG_ROWS + rows)

    def dump(self, rows: np.ndarray) -> Arrays:
        return super().dump(np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows))

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        super().restore(arrays, np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows))

    def _viewer(self, request: ListRequest) -> np.ndarray:
        return _viewer(self.vectors, self.store.tag_index.terms, self.store.tag_index.sizes, request.seen)


@inlined
def _draw(seed: np.ndarray, below: int) -> int:
    """Park and Miller's generator. Its state is in the snapshot, so that all replicas draw alike."""
    seed[0] = seed[0] * 48271 % 2147483647
    return (seed[0] * below) >> 31


@inlined
def _pull(back: int, plays: int) -> tuple[float, float]:
    return _RECENT_PULL[back], _LONG_PULL[back] / math.sqrt(math.sqrt(min(plays, _DEPTH)))


@kernel
def _viewer(vectors: np.ndarray, terms: np.ndarray, sizes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """seen: [play], newest first. Returns [dimension]: a sum of its videos' and tags' input vectors."""
    viewer = np.zeros(WIDTH, np.float32)
    for back in range(min(len(seen), _DEPTH)):
        row = seen[back]
        recent, long = _pull(back, len(seen))
        tags = min(sizes[row, 0], _TAGS_USED)
        for at in range(-1, tags):
            held, share = (_TAG_ROWS + row, 1.0) if at < 0 else (terms[row, at] % _TAG_ROWS, 1 / tags)
            by_recent, by_long = np.float32(share * recent), np.float32(share * long)
            for d in range(vectors.shape[2]):
                viewer[d] += (by_recent if d < _HALF else by_long) * vectors[held, _INPUT, d]
    return viewer


@inlined
def _dots(vectors: np.ndarray, row: int, viewer: np.ndarray) -> tuple[np.float32, np.float32]:
    recent = long = np.float32(0)
    for d in range(vectors.shape[2]):
        product = vectors[_TAG_ROWS + row, _OUTPUT, d] * viewer[d]
        recent += product if d < _HALF else np.float32(0)
        long += np.float32(0) if d < _HALF else product
    return recent, long


@inlined
def _mean_square(vector: np.ndarray) -> np.float32:
    square = np.float32(0)
    for d in range(len(vector)):
        square += vector[d] * vector[d]
    return square / np.float32(WIDTH)


@inlined
def _step(
    vectors: np.ndarray, accumulators: np.ndarray, seed: np.ndarray, held: int, side: int,
    gradient: np.ndarray, mean_square: np.float32,
) -> None:  # fmt: skip
    if accumulators[held, side] == 0:
        accumulators[held, side] = _FIRST_ACCUMULATOR
        for d in range(WIDTH):
            vectors[held, side, d] += _FIRST_SIZE * (_draw(seed, 2001) - 1000) / 1000
    accumulators[held, side] = min(accumulators[held, side] + mean_square, _MAX_ACCUMULATOR)
    step = np.float32(_RATE) / np.sqrt(accumulators[held, side])
    kept = np.float32(1 - _WEIGHT_DECAY * step)
    for d in range(WIDTH):
        vectors[held, side, d] = kept * vectors[held, side, d] + step * gradient[d]


@kernel
def _learn(
    vectors: np.ndarray, accumulators: np.ndarray, seed: np.ndarray, terms: np.ndarray, sizes: np.ndarray,
    sessions: np.ndarray, log: np.ndarray, logged: int,
) -> None:  # fmt: skip
    """Learns the newest play of `log` [ring], and a few older ones. sessions: [session, position]."""
    oldest, width, sides = max(logged - len(log), 0), vectors.shape[2], vectors.reshape(-1, WIDTH)
    seen, choices = np.empty(_DEPTH, np.int64), np.empty(1 + _NEGATIVES, np.int64)  # the played video first
    odds = np.empty(1 + _NEGATIVES, np.float32)
    gradient, push = np.empty(width, np.float32), np.empty(width, np.float32)
    for replay in range(1 + _REPLAYS):
        number = oldest + _draw(seed, logged - oldest) if replay else logged - 1
        session, at = divmod(log[number % len(log)], sessions.shape[1])
        plays = 0
        for earlier in range(at - 1, max(at - 1 - _DEPTH, -1), -1):
            seen[plays] = sessions[session, earlier] - 1
            prefetch(sides, 2 * (_TAG_ROWS + seen[plays]) + _INPUT)
            prefetch(accumulators, _TAG_ROWS + seen[plays])
            prefetch(terms, seen[plays])
            plays += seen[plays] >= 0
        choices[0], n = sessions[session, at] - 1, 1
        prefetch(vectors, _TAG_ROWS + choices[0])
        low, high = max(number - _NEGATIVES_WITHIN, oldest), min(number + _NEGATIVES_WITHIN, logged)
        for _ in range(_NEGATIVES):
            other, there = divmod(log[(low + _draw(seed, high - low)) % len(log)], sessions.shape[1])
            choices[n] = sessions[other, there] - 1
            prefetch(sides, 2 * (_TAG_ROWS + choices[n]) + _OUTPUT)
            prefetch(accumulators, _TAG_ROWS + choices[n])
            n += other != session and 0 <= choices[n] != choices[0]
        if choices[0] < 0 or n == 1 or not plays:
            continue
        viewer, total = _viewer(vectors, terms, sizes, seen[:plays]), np.float32(0)
        for i in range(n):
            recent, long = _dots(vectors, choices[i], viewer)
            odds[i] = np.exp(min(max(recent + long, np.float32(-30)), np.float32(30)))
            total += odds[i]
        gradient[:] = 0
        for i in range(n):
            error = np.float32((i == 0) - odds[i] / total)
            for d in range(width):
                gradient[d] += error * vectors[_TAG_ROWS + choices[i], _OUTPUT, d]
                push[d] = error * viewer[d]
            _step(vectors, accumulators, seed, _TAG_ROWS + choices[i], int(_OUTPUT), push, _mean_square(push))
        played = _TAG_ROWS + choices[0]
        for d in range(width):
            apart = vectors[played, _OUTPUT, d] - vectors[played, _INPUT, d]
            vectors[played, _INPUT, d] += np.float32(_TYING) * apart
        for back in range(plays):
            row = seen[back]
            to_recent, to_long = _pull(back, plays)
            for d in range(width):
                push[d] = (np.float32(to_recent) if d < _HALF else np.float32(to_long)) * gradient[d]
            mean_square = _mean_square(push)
            for tag in range(-1, min(sizes[row, 0], _TAGS_USED)):
                held = _TAG_ROWS + row if tag < 0 else terms[row, tag] % _TAG_ROWS
                _step(vectors, accumulators, seed, held, int(_INPUT), push, mean_square)


@kernel
def _features(vectors: np.ndarray, viewer: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """viewer: [dimension]. out: [feature, candidate]."""
    for i in range(len(rows)):
        out[F.taste_recent, i], out[F.taste_long, i] = _dots(vectors, rows[i], viewer)
