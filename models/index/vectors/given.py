"""The vectors as they were given. Lookups use the reduced ones, so these wait in a temporary file."""

import os
import tempfile
import weakref

import numpy as np

from ...schema.embeddings import unpack_embedding


class GivenVectors:
    """Packed embeddings of one width, by row. Any thread may read while one writes."""

    def __init__(self, width: int) -> None:
        self.width, self._size = width, width * np.dtype(np.float16).itemsize
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._descriptor = file.fileno()
        weakref.finalize(self, file.close)

    def __getitem__(self, row: int) -> bytes:
        return os.pread(self._descriptor, self._size, row * self._size)

    def __setitem__(self, row: int, packed: bytes) -> None:
        os.pwrite(self._descriptor, packed, row * self._size)

    def unpacked(self, rows: np.ndarray) -> np.ndarray:
        """[one of `rows`, dimension]"""
        return unpack_embedding(b"".join([self[row] for row in rows.tolist()])).reshape(len(rows), -1)
