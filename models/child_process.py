"""Calls a function in another Python process, to keep its libraries, its crashes and its CPU time apart.

`concurrent.futures` will not do. Its workers import the program's main module again, which for a script
without a main guard runs it twice, and they outlive a parent that is killed.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO

_REAP_S = 2  # a process that waits for a dead disk does not end even when killed


class ChildFailed(RuntimeError):
    """The function raised an exception, which the message names. The child has printed the traceback."""


class ChildEnded(ChildFailed):
    """The process crashed, or was killed, before it answered."""

    def __init__(self, status: int | None) -> None:
        super().__init__(f"the child process ended with status {status}")
        self.status = status  # minus the signal's number, if a signal ended it


class ChildProcess:
    """One call at a time. The process starts on first use, and ends with this object or its process."""

    def __init__(self, function: str) -> None:
        """`function` is written `package.module:name`, so that the parent need not import it."""
        self._function = function
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._function],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent, which then closes the pipe
            )
            self._stop = weakref.finalize(self, _stop, self._process)
        return self._process

    def call(self, argument: Any) -> Any:
        """Blocks until the function returns. After `ChildEnded`, the next call starts a new process."""
        process = self.start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(argument, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        except BaseException as error:  # Ctrl-C too, or the next call would get this one's answer
            ended = isinstance(error, BrokenPipeError | EOFError | pickle.UnpicklingError)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_REAP_S * ended)  # for its own status, which our kill must not replace
            self.close()
            if ended:
                raise ChildEnded(process.returncode) from None
            raise
        if isinstance(result, ChildFailed):
            raise result
        return result

    def signal(self, number: int) -> None:
        if process := self._process:
            process.send_signal(number)

    def close(self) -> None:
        """Another thread may call this, to end a call that hangs."""
        if self._process:
            self._process = None
            self._stop()


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(subprocess.TimeoutExpired, BrokenPipeError):
        process.wait(_REAP_S)
        with process:  # closes the pipes
            pass


def _answer(function: str, argument: Any, answers: BinaryIO) -> None:
    try:
        result = pkgutil.resolve_name(function)(argument)
    except Exception as error:
        traceback.print_exc()
        result = ChildFailed(f"{type(error).__name__}: {error}")
    pickle.dump(result, answers, pickle.HIGHEST_PROTOCOL)
    answers.flush()


def _serve(function: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the answers
    with suppress(Exception):  # the first call imports it again, and reports the failure
        pkgutil.resolve_name(function)
    # Calls run on a second thread, so that this one sees the parent die even while a call hangs.
    thread = ThreadPoolExecutor(1)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            call = thread.submit(_answer, function, pickle.load(sys.stdin.buffer), answers)
            call.add_done_callback(lambda call: call.exception() and os._exit(1))
    os._exit(0)


if __name__ == "__main__":
    # Imported by its own name, so that the parent knows the class of a pickled `ChildFailed`.
    pkgutil.resolve_name(f"{__package__}.child_process:_serve")(sys.argv[1])
