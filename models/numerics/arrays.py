"""Growing arrays, choosing the best entries, and the named arrays that snapshots are made of."""

from typing import Any

import msgspec
import numpy as np

from .kernels import kernel

NO_ROWS = np.zeros(0, np.int64)
Arrays = dict[str, np.ndarray]
_MASK_BLOCK = 1024
_ZERO = np.zeros(1, np.float32)


def grown(array: np.ndarray, length: int, fill: float = 0) -> np.ndarray:
    # Zeros take no memory until they are written to.
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    if fill:
        longer[len(array) :] = fill
    return longer


def cleared(array: np.ndarray) -> np.ndarray:
    return grown(array[:0], len(array))


def best(rows: np.ndarray, scores: np.ndarray, n: int) -> np.ndarray:
    """The `n` rows with the highest scores, in no order."""
    if len(rows) <= n:
        return rows
    if scores.dtype == np.float32 and rows.dtype == np.int64:  # as in a lookup
        return _best(rows, scores, n)
    return rows[scores.argpartition(-n)[-n:]]


@kernel
def _best(rows: np.ndarray, scores: np.ndarray, n: int) -> np.ndarray:
    """Finds the lowest score that is kept by bisection, since counting has no branches. Both are [row]."""
    keys = np.empty(len(scores), np.int32)  # in the scores' order. Integers compare many at a time.
    low, high = np.int32(2**31 - 1), np.int32(-(2**31))
    for i in range(len(keys)):
        bits = np.float32(scores[i]).view(np.int32)
        keys[i] = key = np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))
        low, high = min(low, key), max(high, key)
    least, most, above = int(low) - 1, int(high), 0  # `above` rows score more than `most`
    while least + 1 < most and above < n:
        middle, count = np.int32((least + most) >> 1), np.int32(0)
        for i in range(len(keys)):
            count = np.int32(count + (keys[i] > middle))
        least, most, above = (int(middle), most, above) if count > n else (least, int(middle), int(count))
    kept, found, ties = np.empty(n + 1, np.int64), 0, n - above
    for i in range(len(keys)):
        tied = (keys[i] == most) & (ties > 0)
        kept[found] = rows[i]
        found, ties = found + ((keys[i] > most) | tied), ties - tied
    return kept[:n]


@kernel
def places_of(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `rows` is in `among`, or -1. A list's rows are so few that a scan beats a sort."""
    places = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        place = -1
        for j in range(len(among)):
            place = max(place, j if among[j] == row else -1)
        places[i] = place
    return places


def values_of(rows: np.ndarray, among: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` has one for each of `among`. A row that is not there gets 0."""
    return np.concatenate((values, _ZERO))[places_of(rows, among)]


@kernel
def first_eligible(rows: np.ndarray, eligible: np.ndarray, n: int) -> np.ndarray:
    """The first `n` of `rows` that the mask `eligible` has. A row of -1 ends them."""
    kept, found = np.empty(min(n, len(rows)), np.int64), 0
    for row in rows:
        if row < 0 or found == n:
            break
        kept[found] = row
        found += eligible[row]
    return kept[:found]


@kernel
def more_than(mask: np.ndarray, n: int) -> bool:
    """Whether over `n` entries are true. It stops at that, where a count would read the whole catalogue."""
    count = 0
    for start in range(0, len(mask), _MASK_BLOCK):
        block = mask[start : start + _MASK_BLOCK]
        for i in range(len(block)):
            count += block[i]
        if count > n:
            return True
    return False


def descending(scores: np.ndarray) -> np.ndarray:
    """All positions, best first. The earlier wins a tie."""
    return (-scores).argsort(kind="stable")


@kernel
def top(scores: np.ndarray, k: int, above: float) -> np.ndarray:
    """The first `k` of `descending(scores)` that score above a floor. scores: [n]."""
    order, n = np.empty(min(k, len(scores)), np.int64), 0
    for i in range(len(scores) if k else 0):
        if scores[i] > (scores[order[-1]] if n == len(order) else above):
            n += n < len(order)
            at = n - 1
            while at and scores[order[at - 1]] < scores[i]:
                order[at] = order[at - 1]
                at -= 1
            order[at] = i
    return order[:n]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Arrays) -> Arrays:
    return {name.partition(".")[2]: arrays[name] for name in arrays if name.startswith(f"{prefix}.")}


def to_array(value: Any) -> np.ndarray:
    """Dicts, lists and structs as an array of bytes, for a snapshot."""
    return np.frombuffer(msgspec.msgpack.encode(value), np.uint8)


def from_array(array: np.ndarray, kind: Any = Any) -> Any:
    return msgspec.msgpack.decode(array.tobytes(), type=kind)
