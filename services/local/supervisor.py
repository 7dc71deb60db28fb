"""Starts again whatever dies."""

import contextlib
import signal
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Self

from ...streams.errors import OperatorError
from .process import Process

FIRST_DELAY_S = 0.5
LONGEST_DELAY_S = 15.0
STEADY_AFTER_S = 20.0


@dataclass
class Restarts:
    """The back-off of one process: it doubles with each early death, and a steady run resets it."""

    started: float = field(default_factory=time.monotonic)
    delay_s: float = 0.0
    due: float | None = None

    def schedule(self, now: float) -> None:
        earlier = 0.0 if now - self.started > STEADY_AFTER_S else self.delay_s
        self.delay_s = min(max(FIRST_DELAY_S, 2 * earlier), LONGEST_DELAY_S)
        self.due = now + self.delay_s


class Supervisor:
    """Watches from a thread while the `with` block lasts. Stopping the processes is left to their owner."""

    def __init__(self, processes: list[Process]) -> None:
        self._restarts = {process: Restarts() for process in processes}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(0.1):
            for process, restarts in self._restarts.items():
                if not process.running:
                    self._revive(process, restarts)

    def _revive(self, process: Process, restarts: Restarts) -> None:
        now = time.monotonic()
        if restarts.due is None:
            process.kill()  # Its own children may live on.
            restarts.schedule(now)
            see = f" See {process.log}." if process.log else ""
            _say(f"The {process.name} {_ending(process)}. It starts again in {restarts.delay_s:g} s.{see}")
        elif now >= restarts.due:
            restarts.started, restarts.due = now, None
            try:
                process.launch()
            except (OSError, OperatorError) as error:
                _say(f"The {process.name} could not be started: {error}")


def _ending(process: Process) -> str:
    status = (process.child and process.child.exit_status) or 0
    if status < 0:
        return f"was ended by a signal ({signal.strsignal(-status)})"
    return f"ended with status {status}"


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # A closed pipe must not end the watch.
        print(f"nextreel: {message}", file=sys.stderr, flush=True)
