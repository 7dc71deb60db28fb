"""Decoding in a child process, which is killed if a file hangs it and replaced if one crashes it."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

import msgspec

from .jobs import LENGTH, Job, Outcome, pack


class Decoder:
    """One job at a time. The child stays warm between jobs."""

    def __init__(self, time_limit_s: float) -> None:
        self._time_limit_s = time_limit_s
        self._child: Process | None = None

    async def start(self) -> Process:
        if self._child is None or self._child.returncode is not None:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.worker"), stdin=PIPE, stdout=PIPE, limit=1 << 22
            )
        return self._child

    async def run(self, job: Job) -> Outcome:
        # The child may have been killed from outside, so a file is blamed only for a second crash.
        return await self._try(job) or await self._try(job) or Outcome(error="it crashes the decoder")

    async def _try(self, job: Job) -> Outcome | None:
        child = await self.start()
        assert child.stdin and child.stdout
        try:
            async with asyncio.timeout(self._time_limit_s):
                child.stdin.write(pack(job))
                (length,) = LENGTH.unpack(await child.stdout.readexactly(LENGTH.size))
                return msgspec.msgpack.decode(await child.stdout.readexactly(length), type=Outcome)
        except TimeoutError:
            await self.aclose()
            return Outcome(
                error=f"it was not decoded within {self._time_limit_s:g} s (NEXTREEL_DECODE_TIME_LIMIT_S)"
            )
        except asyncio.IncompleteReadError:
            await self.aclose()
            return None
        except asyncio.CancelledError:
            await self.aclose()
            raise

    async def aclose(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(ProcessLookupError):
                child.kill()
            # A process that waits for a dead disk does not end even when killed.
            with suppress(TimeoutError):
                await asyncio.wait_for(child.communicate(), 2)
