"""How kernels are compiled: a kernel is a loop over arrays that numba turns into machine code.

Numba caches a kernel with the constants that it reads, and notices changes to the kernel's own file only.
So a kernel reads no other file's column numbers. It gets records with named fields, or its own `positions`.

A loop over a vector takes its length from the array. With a constant length, it is not vectorised.
"""

from collections import namedtuple
from collections.abc import Collection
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


def positions(names: Collection[str]) -> Any:
    """Each name's position as an attribute, so that a kernel writes `out[F.heat, i]`, and not `out[7, i]`."""
    return namedtuple("Positions", [*names])(*range(len(names)))  # pyright: ignore[reportCallIssue]


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), flag(0), flag(2), flag(1)])

    return numba.void(numba.int64), emit


@inlined
def prefetch(array: np.ndarray, row: int) -> None:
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
