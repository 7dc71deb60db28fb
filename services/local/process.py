"""What private servers and roles have in common: a program that can be started again."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from ...streams.errors import OperatorError
from .child import Child

START_TIMEOUT_S = 180
STOP_GRACE_S = 20


class Process(ABC):
    """`start` after `stop` or `kill` brings it back on the same ports, with the same data."""

    name: str
    log: Path | None = None
    child: Child | None = None

    @abstractmethod
    def spawn(self) -> Child: ...

    @abstractmethod
    def answers(self) -> bool: ...

    def launch(self) -> None:
        """Starts it without waiting."""
        self.kill()
        self.child = self.spawn()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.answers():
            if not self.running:
                raise self.failure("ended while starting")
            if time.monotonic() > deadline:
                raise self.failure(f"did not answer within {START_TIMEOUT_S} s")
            time.sleep(0.05)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    @property
    def running(self) -> bool:
        return self.child is not None and self.child.exit_status is None

    def stop(self) -> None:
        stop_together([self])

    def kill(self) -> None:
        if self.child:
            self.child.kill()

    def failure(self, what: str) -> OperatorError:
        if self.log is None:
            return OperatorError(f"The {self.name} {what}. Its own message is above.")
        last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        return OperatorError(f"The {self.name} {what}. The end of {self.log}:\n{last_lines}")

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def stop_together(processes: Sequence[Process], grace_s: float = STOP_GRACE_S) -> None:
    children = [process.child for process in processes if process.child]
    deadline = time.monotonic() + grace_s
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(deadline - time.monotonic())
