"""Learned vectors for videos and tags, stepped on every play: who watches a video, beyond its popularity."""

import math

import numpy as np

from .arrays import Arrays, grown, kernel
from .history import History
from .neighbours import STRETCHES, Neighbours
from .terms import Terms

SIGNALS = {"taste_recent": 1.0, "taste_long": 1.0}

WIDTH = 32  # the first half follows the viewer's last few plays, and the second many
_DEPTH = 16
_DECAYS = (0.6, 0.95)
_TAG_ROWS, _TAGS_USED = 4096, 3
_RIVALS, _REPLAYS = 8, 3
_RATE, _SHRINKING, _FIRST_SIZE = 0.1, 0.018, 0.05
_CAUSE, _EFFECT = 0, 1


class Tastes:
    """A play's video competes with videos that others played at about that time, so popularity cancels."""

    def __init__(self, tags: Terms, pool: Neighbours) -> None:
        self._tags, self._pool = tags, pool
        # Hashed tags come first, then the videos. Each has a vector as a cause of plays and one as an effect.
        self._vectors = np.zeros((_TAG_ROWS, 2, WIDTH), np.float32)
        self._effort = np.zeros((_TAG_ROWS, 2), np.float32)  # squared gradients so far, as in Adagrad
        self._random = np.ones(1, np.int64)

    def grow(self, capacity: int) -> None:
        self._vectors = grown(self._vectors, _TAG_ROWS + capacity)
        self._effort = grown(self._effort, _TAG_ROWS + capacity)

    def count(self, viewer: int) -> None:
        """Learn from the viewer's play that the pool has just taken, and again from a few older ones."""
        pool, tags = self._pool, self._tags
        _count(
            self._vectors, self._effort, tags.terms, tags.sizes, pool.stretches, pool.sizes,
            pool.stretch_of(viewer), pool.newest, self._random,
        )  # fmt: skip

    def forget(self, rows: np.ndarray) -> None:
        self._vectors[_TAG_ROWS + rows] = self._effort[_TAG_ROWS + rows] = 0

    def viewer(self, history: History) -> np.ndarray:
        return _viewer(self._vectors, self._tags.terms, self._tags.sizes, history.rows)

    def signals(self, viewer: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        _signals(self._vectors, self._tags.terms, self._tags.sizes, viewer, rows, out)

    def cosines(self, rows: np.ndarray) -> np.ndarray:
        effects = self._vectors[_TAG_ROWS + rows, _EFFECT]
        effects /= np.linalg.norm(effects, axis=1, keepdims=True) + 1e-9
        return effects @ effects.T

    def dump(self, rows: np.ndarray) -> Arrays:
        held = np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows)
        return {"vectors": self._vectors[held], "effort": self._effort[held], "random": self._random.copy()}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        held = np.append(np.arange(_TAG_ROWS), _TAG_ROWS + rows)
        self._vectors[:] = self._effort[:] = 0
        self._vectors[held], self._effort[held] = arrays["vectors"], arrays["effort"]
        self._random[:] = arrays["random"]


@kernel
def _draw(random: np.ndarray, below: int) -> int:
    random[0] = random[0] * 48271 % 2147483647
    return (random[0] * below) >> 31


@kernel
def _gather(
    vectors: np.ndarray, terms: np.ndarray, sizes: np.ndarray, row: int, side: int, out: np.ndarray
) -> None:
    for d in range(WIDTH):
        out[d] = vectors[_TAG_ROWS + row, side, d]
    tags = min(sizes[row, 0], _TAGS_USED)
    for at in range(tags):
        tag, share = terms[row, at] % _TAG_ROWS, np.float32(1 / tags)
        for d in range(WIDTH):
            out[d] += share * vectors[tag, side, d]


@kernel
def _pull(back: int, plays: int) -> tuple[float, float]:
    return _DECAYS[0] ** back, _DECAYS[1] ** back / math.sqrt(min(plays, _DEPTH))


@kernel
def _viewer(vectors: np.ndarray, terms: np.ndarray, sizes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    viewer, vector = np.zeros(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    for back in range(min(len(seen), _DEPTH)):
        _gather(vectors, terms, sizes, seen[back], np.int64(_CAUSE), vector)
        recent, long = _pull(back, len(seen))
        for d in range(WIDTH):
            viewer[d] += np.float32(recent if d < WIDTH // 2 else long) * vector[d]
    return viewer


@kernel
def _step(
    vectors: np.ndarray, effort: np.ndarray, terms: np.ndarray, sizes: np.ndarray, row: int, side: int,
    gradient: np.ndarray, random: np.ndarray,
) -> None:  # fmt: skip
    square = np.float32(0)
    for d in range(WIDTH):
        square += gradient[d] * gradient[d]
    for at in range(-1, min(sizes[row, 0], _TAGS_USED)):
        held = _TAG_ROWS + row if at < 0 else terms[row, at] % _TAG_ROWS
        if effort[held, side] == 0:
            effort[held, side] = 0.02
            for d in range(WIDTH):
                vectors[held, side, d] = _FIRST_SIZE * (_draw(random, np.int64(2001)) - 1000) / 1000
        # Capped, so that an old video can still follow a changing audience.
        effort[held, side] = min(effort[held, side] + square / WIDTH, 100)
        step = np.float32(_RATE) / np.sqrt(effort[held, side])
        kept = np.float32(1 - _SHRINKING * step)
        for d in range(WIDTH):
            vectors[held, side, d] = kept * vectors[held, side, d] + step * gradient[d]


@kernel
def _count(
    vectors: np.ndarray, effort: np.ndarray, terms: np.ndarray, sizes: np.ndarray, stretches: np.ndarray,
    lengths: np.ndarray, stretch: int, newest: int, random: np.ndarray,
) -> None:  # fmt: skip
    used = STRETCHES if lengths[0] else newest
    seen, rivals = np.empty(_DEPTH, np.int64), np.empty(1 + _RIVALS, np.int64)
    effects, odds = np.empty((1 + _RIVALS, WIDTH), np.float32), np.empty(1 + _RIVALS, np.float32)
    gradient, push = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    at = lengths[stretch] - 1
    for replay in range(1 + _REPLAYS):
        if replay:
            stretch = (newest - _draw(random, used)) % STRETCHES
            at = 1 + _draw(random, np.int64(lengths[stretch] - 1))
        if not 0 < at < lengths[stretch]:
            continue
        plays = 0
        for earlier in range(at - 1, max(at - 1 - _DEPTH, -1), -1):
            seen[plays] = stretches[stretch, earlier] - 1
            plays += seen[plays] >= 0
        rivals[0], n = stretches[stretch, at] - 1, 1
        for _ in range(_RIVALS):
            other = (newest - _draw(random, used)) % STRETCHES
            rivals[n] = stretches[other, _draw(random, np.int64(lengths[other]))] - 1
            n += other != stretch and 0 <= rivals[n] != rivals[0]
        if rivals[0] < 0 or n == 1 or not plays:
            continue
        viewer = _viewer(vectors, terms, sizes, seen[:plays])
        total = np.float32(0)
        for i in range(n):
            _gather(vectors, terms, sizes, rivals[i], np.int64(_EFFECT), effects[i])
            logit = np.float32(0)
            for d in range(WIDTH):
                logit += effects[i, d] * viewer[d]
            odds[i] = np.exp(min(max(logit, np.float32(-30)), np.float32(30)))
            total += odds[i]
        gradient[:] = 0
        for i in range(n):
            error = np.float32((i == 0) - odds[i] / total)
            for d in range(WIDTH):
                gradient[d] += error * effects[i, d]
                push[d] = error * viewer[d]
            _step(vectors, effort, terms, sizes, rivals[i], np.int64(_EFFECT), push, random)
        for back in range(plays):
            recent, long = _pull(back, plays)
            for d in range(WIDTH):
                push[d] = np.float32(recent if d < WIDTH // 2 else long) * gradient[d]
            _step(vectors, effort, terms, sizes, seen[back], np.int64(_CAUSE), push, random)


@kernel
def _signals(
    vectors: np.ndarray, terms: np.ndarray, sizes: np.ndarray, viewer: np.ndarray, rows: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    vector = np.empty(WIDTH, np.float32)
    for i in range(len(rows)):
        _gather(vectors, terms, sizes, rows[i], np.int64(_EFFECT), vector)
        recent = long = np.float32(0)
        for d in range(WIDTH // 2):
            recent += vector[d] * viewer[d]
            long += vector[WIDTH // 2 + d] * viewer[WIDTH // 2 + d]
        out[0, i], out[1, i] = recent, long
