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
_CHOICES = 1 + _NEGATIVES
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
    accumulators[held, side] = min(accumulators[held, side] + mean_square, np.float32(_MAX_ACCUMULATOR))
    step = np.float32(_RATE) / np.sqrt(accumulators[held, side])
    kept = np.float32(1) - np.float32(_WEIGHT_DECAY) * step
    for d in range(WIDTH):
        vectors[held, side, d] = kept * vectors[held, side, d] + step * gradient[d]


@kernel
def _learn(
    vectors: np.ndarray, accumulators: np.ndarray, seed: np.ndarray, terms: np.ndarray, sizes: np.ndarray,
    sessions: np.ndarray, log: np.ndarray, logged: int,
) -> None:  # fmt: skip
    """Learns the newest play of `log` [ring], and a few older ones. sessions: [session, position].

    Each pass asks the memory for what the next one reads, so that all the plays wait for it together.
    """
    oldest, sides = max(logged - len(log), 0), vectors.reshape(-1, WIDTH)
    drawn = np.empty((1 + _REPLAYS, _CHOICES + _DEPTH), np.int64)  # a play, its negatives, what came before
    for replay in range(len(drawn)):
        number = oldest + _draw(seed, logged - oldest) if replay else logged - 1
        low, high = max(number - _NEGATIVES_WITHIN, oldest), min(number + _NEGATIVES_WITHIN, logged)
        for i in range(_CHOICES):
            drawn[replay, i] = log[(low + _draw(seed, high - low) if i else number) % len(log)]
    for rows in drawn:  # from cells to rows, with -1 for none
        session, at = divmod(rows[0], sessions.shape[1])
        for i in range(_CHOICES):
            other, there = divmod(rows[i], sessions.shape[1])
            rows[i] = -1 if i and other == session else sessions[other, there] - 1
        for back in range(_DEPTH):
            rows[_CHOICES + back] = sessions[session, at - 1 - back] - 1 if back < at else -1
    for rows in drawn:
        for i, row in enumerate(rows):
            if row >= 0:
                prefetch(sides, 2 * (_TAG_ROWS + row) + (_OUTPUT if i < _CHOICES else _INPUT))
                prefetch(accumulators, _TAG_ROWS + row)
                if i >= _CHOICES:
                    prefetch(terms, row)
    scratch = np.empty((3, vectors.shape[2]), np.float32)
    for rows in drawn:
        choices, plays = 1, 0
        for i in range(1, _CHOICES):
            rows[choices] = rows[i]
            choices += 0 <= rows[i] != rows[0]
        for i in range(_CHOICES, len(rows)):
            rows[_CHOICES + plays] = rows[i]
            plays += rows[i] >= 0
        if rows[0] >= 0 and choices > 1 and plays:
            seen = rows[_CHOICES : _CHOICES + plays]
            _learn_play(vectors, accumulators, seed, terms, sizes, rows[:choices], seen, scratch)


@inlined
def _learn_play(
    vectors: np.ndarray, accumulators: np.ndarray, seed: np.ndarray, terms: np.ndarray, sizes: np.ndarray,
    choices: np.ndarray, seen: np.ndarray, scratch: np.ndarray,
) -> None:  # fmt: skip
    """choices: the played row, then negatives. seen: earlier rows, newest first. scratch: [3, dimension]."""
    gradient, push, odds, width = scratch[0], scratch[1], scratch[2], vectors.shape[2]
    viewer, total = _viewer(vectors, terms, sizes, seen), np.float32(0)
    for i, row in enumerate(choices):
        recent, long = _dots(vectors, row, viewer)
        odds[i] = np.exp(min(max(recent + long, np.float32(-30)), np.float32(30)))
        total += odds[i]
    gradient[:] = 0
    viewer_square = _mean_square(viewer)
    for i, row in enumerate(choices):
        error = np.float32((i == 0) - odds[i] / total)
        for d in range(width):
            gradient[d] += error * vectors[_TAG_ROWS + row, _OUTPUT, d]
            push[d] = error * viewer[d]
        _step(vectors, accumulators, seed, _TAG_ROWS + row, int(_OUTPUT), push, error * error * viewer_square)
    played = _TAG_ROWS + choices[0]
    for d in range(width):
        apart = vectors[played, _OUTPUT, d] - vectors[played, _INPUT, d]
        vectors[played, _INPUT, d] += np.float32(_TYING) * apart
    for back, row in enumerate(seen):
        to_recent, to_long = _pull(back, len(seen))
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
