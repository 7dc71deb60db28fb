"""Learned vectors for videos and tags, stepped on every play: who watches a video, beyond its popularity."""

import math

import numpy as np

from ..arrays import Arrays, best, cleared, fetch, grown, inlined, kernel, rough_log
from .history import History
from .neighbours import STRETCH, Neighbours
from .terms import Terms

SIGNALS = {"taste_recent": 1.0, "taste_long": 1.0}

WIDTH = 64  # the first half follows the viewer's last few plays, and the second many
_HALF, _DEPTH = WIDTH // 2, 16
_RECENT_PULL, _LONG_PULL = 0.75 ** np.arange(_DEPTH), 0.95 ** np.arange(_DEPTH)
_TAG_ROWS, _TAGS_USED = 4096, 3
_RIVALS, _REPLAYS = 6, 4
_RIVALS_WITHIN = 2500  # plays
_LIKENESS = 0.04  # how far a play draws its video as a cause towards the same video as an effect
_RATE, _SHRINKING, _FIRST_SIZE = 0.1, 0.018, 0.05
_CAUSE, _EFFECT = 0, 1


class Tastes:
    """A play's video competes with videos that others played at about that time, so popularity cancels."""

    def __init__(self, tags: Terms, pool: Neighbours) -> None:
        self._tags, self._pool = tags, pool
        # Hashed tags come first, then the videos. Both are causes of plays, and videos are effects too.
        self._vectors = np.zeros((_TAG_ROWS, 2, WIDTH), np.float32)
        self._effort = np.zeros((_TAG_ROWS, 2), np.float32)  # squared gradients so far, as in Adagrad
        self._random = np.ones(1, np.int64)

    def grow(self, capacity: int) -> None:
        self._vectors = grown(self._vectors, _TAG_ROWS + capacity)
        self._effort = grown(self._effort, _TAG_ROWS + capacity)

    def count(self) -> None:
        """Learn from the play that the pool has just taken, and again from a few older ones."""
        pool, tags = self._pool, self._tags
        _count(
            self._vectors, self._effort, tags.terms, tags.sizes, pool.stretches, pool.log,
            pool.plays, self._random,
        )  # fmt: skip

    def forget(self, rows: np.ndarray) -> None:
        self._vectors[_TAG_ROWS + rows] = self._effort[_TAG_ROWS + rows] = 0

    def viewer(self, history: History) -> np.ndarray:
        return _viewer(self._vectors, self._tags.terms, self._tags.sizes, history.rows)

    def signals(self, viewer: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        _signals(self._vectors, viewer, rows, out)

    def favoured(self, viewer: np.ndarray, popular: np.ndarray, n: int) -> np.ndarray:
        """The likeliest `n` of these rows, which come most popular first."""
        return best(popular, _favour(self._vectors, viewer, popular), n)

    def cosines(self, rows: np.ndarray) -> np.ndarray:
        effects = self._vectors[_TAG_ROWS + rows, _EFFECT]
        effects /= np.linalg.norm(effects, axis=1, keepdims=True) + 1e-9
        return effects @ effects.T

    def dump(self, rows: np.ndarray) -> Arrays:
        held = np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows)
        return {"vectors": self._vectors[held], "effort": self._effort[held], "random": self._random.copy()}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        held = np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows)
        self._vectors, self._effort = cleared(self._vectors), cleared(self._effort)
        self._vectors[held], self._effort[held] = arrays["vectors"], arrays["effort"]
        self._random[:] = arrays["random"]


@inlined
def _draw(random: np.ndarray, below: int) -> int:
    random[0] = random[0] * 48271 % 2147483647
    return (random[0] * below) >> 31


@inlined
def _pull(back: int, plays: int) -> tuple[float, float]:
    return _RECENT_PULL[back], _LONG_PULL[back] / math.sqrt(math.sqrt(min(plays, _DEPTH)))


@kernel
def _viewer(vectors: np.ndarray, terms: np.ndarray, sizes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    viewer = np.zeros(WIDTH, np.float32)
    for back in range(min(len(seen), _DEPTH)):
        row = seen[back]
        recent, long = _pull(back, len(seen))
        tags = min(sizes[row, 0], _TAGS_USED)
        for at in range(-1, tags):
            held, share = (_TAG_ROWS + row, 1.0) if at < 0 else (terms[row, at] % _TAG_ROWS, 1 / tags)
            for d in range(_HALF):
                viewer[d] += np.float32(share * recent) * vectors[held, _CAUSE, d]
                viewer[_HALF + d] += np.float32(share * long) * vectors[held, _CAUSE, _HALF + d]
    return viewer


@inlined
def _dots(vectors: np.ndarray, row: int, viewer: np.ndarray) -> tuple[np.float32, np.float32]:
    recent = long = np.float32(0)
    for d in range(_HALF):
        recent += vectors[_TAG_ROWS + row, _EFFECT, d] * viewer[d]
        long += vectors[_TAG_ROWS + row, _EFFECT, _HALF + d] * viewer[_HALF + d]
    return recent, long


@inlined
def _step(
    vectors: np.ndarray, effort: np.ndarray, held: int, side: int, gradient: np.ndarray, random: np.ndarray
) -> None:
    if effort[held, side] == 0:
        effort[held, side] = 0.2
        for d in range(WIDTH):
            vectors[held, side, d] += _FIRST_SIZE * (_draw(random, 2001) - 1000) / 1000
    square = np.float32(0)
    for d in range(WIDTH):
        square += gradient[d] * gradient[d]
    # Capped, so that an old video can still follow a changing audience.
    effort[held, side] = min(effort[held, side] + square / WIDTH, 100)
    step = np.float32(_RATE) / np.sqrt(effort[held, side])
    kept = np.float32(1 - _SHRINKING * step)
    for d in range(WIDTH):
        vectors[held, side, d] = kept * vectors[held, side, d] + step * gradient[d]


@kernel
def _count(
    vectors: np.ndarray, effort: np.ndarray, terms: np.ndarray, sizes: np.ndarray, stretches: np.ndarray,
    log: np.ndarray, logged: int, random: np.ndarray,
) -> None:  # fmt: skip
    oldest = max(logged - len(log), 0)
    seen, rivals = np.empty(_DEPTH, np.int64), np.empty(1 + _RIVALS, np.int64)
    odds = np.empty(1 + _RIVALS, np.float32)
    gradient, push = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    for replay in range(1 + _REPLAYS):
        number = oldest + _draw(random, logged - oldest) if replay else logged - 1
        stretch, at = divmod(log[number % len(log)], STRETCH)
        plays = 0
        for earlier in range(at - 1, max(at - 1 - _DEPTH, -1), -1):
            seen[plays] = stretches[stretch, earlier] - 1
            fetch(vectors, _TAG_ROWS + seen[plays])
            plays += seen[plays] >= 0
        rivals[0], n = stretches[stretch, at] - 1, 1
        low, high = max(number - _RIVALS_WITHIN, oldest), min(number + _RIVALS_WITHIN, logged)
        for _ in range(_RIVALS):
            other, there = divmod(log[(low + _draw(random, high - low)) % len(log)], STRETCH)
            rivals[n] = stretches[other, there] - 1
            fetch(vectors, _TAG_ROWS + rivals[n])
            n += other != stretch and 0 <= rivals[n] != rivals[0]
        if rivals[0] < 0 or n == 1 or not plays:
            continue
        viewer = _viewer(vectors, terms, sizes, seen[:plays])
        total = np.float32(0)
        for i in range(n):
            recent, long = _dots(vectors, rivals[i], viewer)
            odds[i] = np.exp(min(max(recent + long, np.float32(-30)), np.float32(30)))
            total += odds[i]
        gradient[:] = 0
        for i in range(n):
            error = np.float32((i == 0) - odds[i] / total)
            for d in range(WIDTH):
                gradient[d] += error * vectors[_TAG_ROWS + rivals[i], _EFFECT, d]
                push[d] = error * viewer[d]
            _step(vectors, effort, _TAG_ROWS + rivals[i], int(_EFFECT), push, random)
        played = _TAG_ROWS + rivals[0]
        for d in range(WIDTH):
            cause = vectors[played, _CAUSE, d]
            vectors[played, _CAUSE, d] += np.float32(_LIKENESS) * (vectors[played, _EFFECT, d] - cause)
        for back in range(plays):
            row = seen[back]
            to_recent, to_long = _pull(back, plays)
            for d in range(_HALF):
                push[d] = np.float32(to_recent) * gradient[d]
                push[_HALF + d] = np.float32(to_long) * gradient[_HALF + d]
            for tag in range(-1, min(sizes[row, 0], _TAGS_USED)):
                held = _TAG_ROWS + row if tag < 0 else terms[row, tag] % _TAG_ROWS
                _step(vectors, effort, held, int(_CAUSE), push, random)


@kernel
def _favour(vectors: np.ndarray, viewer: np.ndarray, rows: np.ndarray) -> np.ndarray:
    favour = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        recent, long = _dots(vectors, rows[i], viewer)
        favour[i] = recent + long - np.float32(0.4) * rough_log(np.float32(50 + i))  # as popularity falls
    return favour


@kernel
def _signals(vectors: np.ndarray, viewer: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        out[0, i], out[1, i] = _dots(vectors, rows[i], viewer)
