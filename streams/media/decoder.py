"""Decoding in a child process, which is killed if a file hangs it and replaced if one crashes it."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from subprocess import Popen

from ...models.child_process import ChildEnded, ChildFailed, ChildProcess
from .jobs import Decoded, DecodeJob

_WORKER = f"{__package__}.worker:run_job"
# A file can cause these. Any other end, such as a kill for want of memory, is the machine's trouble.
_CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGFPE, -signal.SIGILL}


class MediaDecoder:
    """One job at a time. The child stays warm between jobs."""

    def __init__(self, time_limit_s: float) -> None:
        self._time_limit_s = time_limit_s
        self._child = ChildProcess(_WORKER)
        self.unpaused = asyncio.Event()
        self.unpaused.set()

    def pause(self, paused: bool) -> None:
        """Stops the child where it is, or lets it go on. The time limit keeps running."""
        if paused and self.unpaused.is_set():
            self._child.signal(signal.SIGSTOP)
            self.unpaused.clear()
        elif not (paused or self.unpaused.is_set()):
            self._child.signal(signal.SIGCONT)
            self.unpaused.set()

    def start(self) -> Popen[bytes]:
        return self._child.start()

    async def run(self, job: DecodeJob) -> Decoded:
        """Raises `ChildFailed` for a fault of ours or of a library's."""
        with suppress(ChildEnded):  # it may have died before this job came
            return await self._call(job)
        try:
            return await self._call(job)
        except ChildEnded as ended:
            if ended.status not in _CRASHES:
                raise
        if (await self._call(None)).error:
            raise ChildFailed("the decoder crashes, and then does not finish its self-test")
        return Decoded(error="it crashes the decoder, which reads other files")

    async def _call(self, job: DecodeJob | None) -> Decoded:
        await self.unpaused.wait()
        self.start()
        thread = ThreadPoolExecutor(1)  # not a shared one, which a few files that hang would use up
        try:
            call = asyncio.wrap_future(thread.submit(self._child.call, job))
            return await asyncio.wait_for(call, self._time_limit_s)
        except TimeoutError:
            await self.aclose()
            return Decoded(
                error=f"it was not decoded within {self._time_limit_s:g} s (NEXTREEL_DECODE_TIME_LIMIT_S)"
            )
        except asyncio.CancelledError:
            await self.aclose()
            raise
        finally:
            thread.shutdown(wait=False)

    async def aclose(self) -> None:
        child, self._child = self._child, ChildProcess(_WORKER)
        await asyncio.to_thread(child.close)
