"""Small array tools that the models share."""

from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_njit: Any = numba.njit  # its type stubs lack most options
_compiled: Any = partial(_njit, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
kernel = _compiled(cache=True)
inlined = _compiled(forceinline=True, no_cpython_wrapper=True)  # only kernels can call these

NO_ROWS = np.zeros(0, np.int64)
Arrays = dict[str, np.ndarray]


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
    return rows if len(rows) <= n else rows[scores.argpartition(-n)[-n:]]


@kernel
def top(scores: np.ndarray, k: int, above: float) -> np.ndarray:
    """The positions of the `k` highest scores that are above a floor, best first. The earlier wins a tie."""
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


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), flag(0), flag(2), flag(1)])

    return numba.void(numba.int64), emit


@inlined
def fetch(array: np.ndarray, row: int) -> None:
    """Start loading a row into the cache. In a large catalogue, waiting for memory is most of a lookup."""
    start = np.int64(array.ctypes.data) + row * array.strides[0]
    for line in range(start & -64, start + array.strides[0], 64):
        _prefetch(line)  # pyright: ignore[reportCallIssue]


@inlined
def rough_log(value: np.float32) -> np.float32:
    """To base 2, with straight lines between the powers of two: a float's own bits."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - (127 << 23))) * np.float32(2**-23)


@inlined
def drained(scratch: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sums that have gathered in `scratch` at these rows, which leaves it zero for its next use."""
    sums = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        sums[i], scratch[rows[i]] = scratch[rows[i]], 0
    return sums


@kernel
def distinct(rows: np.ndarray, eligible: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each eligible row once, in order. `place` is -1 throughout, before and after."""
    kept = np.empty(len(rows), np.int64)
    n = 0
    for row in rows:
        if eligible[row] and place[row] < 0:
            place[row] = 0
            kept[n] = row
            n += 1
    for i in range(n):
        place[kept[i]] = -1
    return kept[:n]
