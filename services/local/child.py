"""A child process that cannot outlive this one."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# A shell that leads the child's process group. Its input ends when this process does, even by `kill -9`,
# and it then kills the whole group.
GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]
LOG_ROTATION_BYTES = 10_000_000


class Child:
    """Has its own process group, so that Ctrl-C reaches only the parent, which stops things in order.

    Whatever the child has started ends with it. Output goes to `log`, or without one to the parent's.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        log: Path | None = None,
        cwd: Path | None = None,
    ) -> None:
        if log and log.exists() and log.stat().st_size > LOG_ROTATION_BYTES:
            log.replace(log.with_suffix(".old.log"))
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        with log.open("ab") if log else contextlib.nullcontext() as output:
            self._process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._guard.pid,
            )
        self.pid = self._process.pid

    @property
    def exit_status(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._process.poll()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def wait_or_kill(self, grace_s: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self.kill()

    def kill(self) -> None:
        if self._guard.returncode is None:
            # The group's id cannot have been reused: its leader is not reaped yet.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self._process.wait()
