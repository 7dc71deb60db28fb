"""The training process, as its parent sees it."""

import contextlib
import json
import os
import subprocess
import sys
import weakref
from io import BufferedIOBase
from typing import IO, cast

import numpy as np

Arrays = dict[str, np.ndarray]


class TrainingFailed(RuntimeError):
    pass


def send(pipe: IO[bytes], arrays: Arrays) -> None:
    header = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    pipe.write(json.dumps(header).encode() + b"\n")
    for array in arrays.values():
        pipe.write(array.reshape(-1).view(np.uint8).data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Arrays | None:
    """None once the other end has gone."""
    header = pipe.readline()
    if not header.endswith(b"\n"):
        return None
    arrays = {name: np.empty(shape, dtype) for name, dtype, shape in json.loads(header)}
    for array in arrays.values():
        if cast(BufferedIOBase, pipe).readinto(array.reshape(-1).view(np.uint8).data) < array.nbytes:
            return None
    return arrays


class Trainer:
    """Starts at the first job, and ends with this object or its process."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def train(self, job: Arrays) -> Arrays:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.training"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent, which then closes the pipe
            )
            self._stop = weakref.finalize(self, _stop, self._process)
        process, weights = self._process, None
        assert process.stdin and process.stdout
        try:
            with contextlib.suppress(BrokenPipeError):
                send(process.stdin, job)
                weights = receive(process.stdout)
        finally:
            if weights is None:
                self.close()
        if weights is None:
            raise TrainingFailed(f"the training process ended with status {process.returncode}")
        return weights

    def close(self) -> None:
        if self._process:
            self._stop()
            self._process = None


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with contextlib.suppress(BrokenPipeError), process:
        pass
