"""Hands the videos that need analysis to a few decoders, and brings back those that must wait."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NamedTuple

from prometheus_client import Counter

from ...models.child_process import ChildFailed
from ...models.vision.errors import StorageDown
from .. import problems
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..errors import Unavailable
from ..media.decoder import MediaDecoder
from .job import VideoAnalyzer, is_worth_redoing
from .leases import RENEW_EVERY_S, Leases
from .queue import AnalysisQueue
from .retries import Retries

log = logging.getLogger(__name__)

ANALYSES = Counter("nextreel_analyses", "Files that an analyzer took up.", ["outcome"])

_DECODERS = 4  # the last is kept for fresh uploads
# Two videos of a backlog keep the CPU busy: one is decoded while the other is encoded. A job that is slow,
# or hangs, soon stops counting as one of them.
_BACKLOG_AT_ONCE, _SLOW_AFTER_S = 2, 10
# The backlog pauses for a fresh upload, until that turns out slow. A job is paused only while it is
# young, or a run of fresh uploads would use up its time limit and its connection's patience.
_PAUSE_S, _PAUSABLE_S, _PAUSABLE_SHARE = _SLOW_AFTER_S, 20, 0.1
_RETRY_ALL_EVERY_S = 60  # at most, or storage that comes and goes would have every video tried at once


class _Job(NamedTuple):
    since: float
    fresh: bool
    decoder: MediaDecoder


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        feed: CatalogFeed,
        leases: Leases,
        analyzer: VideoAnalyzer,
        encoder: str | None,
    ) -> None:
        self._feed, self._leases, self._analyzer = feed, leases, analyzer
        self._catalog, self._encoder = feed.catalog, encoder
        self._queue = AnalysisQueue()
        self._idle = [MediaDecoder(settings.decode_time_limit_s) for _ in range(_DECODERS)]
        self._running: dict[str, _Job] = {}
        self._pausable_s = min(_PAUSABLE_S, _PAUSABLE_SHARE * settings.decode_time_limit_s)
        self._retries = Retries(settings.storage_patience_s)
        self._retry_all_after = 0.0
        self._to_redo: set[str] = set()
        self._redone = 0
        self._redoing = False
        self._changed = asyncio.Event()

    def allow_redoing(self, allowed: bool) -> None:
        """Only analyzers that have the catalogue's present encoder analyse finished videos again."""
        newly, self._redoing = allowed and not self._redoing, allowed
        if newly:
            for video_id in self._catalog.facts:
                self._consider(video_id)

    async def run(self) -> None:
        decoders = list(self._idle)
        self._catalog.video_listeners.append(self._consider)
        for video_id in self._catalog.pending:
            self._consider(video_id)
        try:
            if self._encoder:
                self._idle[-1].start()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._report())
                while True:
                    self._changed.clear()
                    while (video_id := self._start_next()) is not None:
                        tasks.create_task(self._work(video_id, self._running[video_id].decoder))
                    self._pause_backlog()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._changed.wait(), 0.25)
        finally:
            self._catalog.video_listeners.remove(self._consider)
            self._retries.waiting.clear()
            self._retries.report()
            problems.show_progress("reanalysis", None)
            await asyncio.gather(*(decoder.aclose() for decoder in decoders))

    async def _report(self) -> None:
        while True:
            self._retries.report()
            self._redone = self._redone if self._to_redo else 0
            progress = (
                f"Videos are being analysed again with the encoder {self._encoder}: "
                f"{self._redone:,} of {self._redone + len(self._to_redo):,} are done."
            )
            problems.show_progress("reanalysis", progress if self._to_redo else None)
            await asyncio.sleep(1)

    def _start_next(self) -> str | None:
        if not self._idle:
            return None
        now, video_id = time.monotonic(), self._queue.take(time.time(), fresh_only=True)
        fresh = video_id is not None
        quick = sum(now - job.since < _SLOW_AFTER_S for job in self._running.values())
        if not fresh and len(self._idle) > 1 and quick < _BACKLOG_AT_ONCE:
            video_id = self._queue.take(time.time())
        if video_id is not None:
            self._running[video_id] = _Job(now, fresh, self._idle.pop())
            if self._encoder and not fresh:
                with suppress(OSError):  # the job that needs it will report that
                    self._idle[-1].start()  # so that a fresh upload finds a warm one
        return video_id

    def _pause_backlog(self) -> None:
        now, jobs = time.monotonic(), self._running.values()
        urgent = any(job.fresh and now - job.since < _PAUSE_S for job in jobs)
        for job in jobs:
            job.decoder.pause(urgent and not job.fresh and now - job.since < self._pausable_s)

    def _is_needed(self, video_id: str) -> bool:
        if video_id in self._catalog.pending:
            return True
        analysis = self._catalog.analysis(video_id)
        if analysis is None or self._encoder is None or not self._redoing:
            return False
        return video_id in self._retries.waiting or is_worth_redoing(analysis, self._encoder)

    def _consider(self, video_id: str, after_s: float = 0) -> None:
        if video_id in self._running:
            return
        if self._is_needed(video_id) and (upload := self._catalog.upload_version(video_id)):
            redo, failure = video_id not in self._catalog.pending, self._retries.waiting.get(video_id)
            if redo and not failure:
                self._to_redo.add(video_id)
            # What met a fault of ours may well meet it again, so it goes behind the other videos.
            last = redo or bool(failure and (failure.upload, failure.cause) == (upload, "fault"))
            self._queue.put(video_id, upload[1], redo=last, not_before=after_s and time.time() + after_s)
            self._changed.set()
        else:
            self._queue.discard(video_id)
            self._retries.waiting.pop(video_id, None)
            self._count_as_redone(video_id)

    def _count_as_redone(self, video_id: str) -> None:
        self._redone += video_id in self._to_redo
        self._to_redo.discard(video_id)

    async def _work(self, video_id: str, decoder: MediaDecoder) -> None:
        upload = self._catalog.upload_version(video_id)
        try:
            again_in_s = await self._try(video_id, decoder)
        except Unavailable as error:
            log.warning("%s Trying again.", error)
            await asyncio.sleep(again_in_s := 1)  # holding the decoder, or the queue would spin
        except StorageDown as error:
            ANALYSES.labels("storage down").inc()
            again_in_s = self._retries.note(video_id, upload, "storage", str(error))
            self._count_as_redone(video_id)  # `status` now shows it as a problem, and not as progress
        except Exception as error:  # whatever is wrong with a file has been published, not raised
            log.exception("The analysis of the video %r met a fault, and will be tried again.", video_id)
            ANALYSES.labels("fault").inc()
            reason = str(error) if isinstance(error, ChildFailed) else f"{type(error).__name__}: {error}"
            again_in_s = self._retries.note(video_id, upload, "fault", reason)
        del self._running[video_id]
        decoder.pause(False)
        self._idle.append(decoder)
        self._changed.set()
        if again_in_s is not None:
            self._consider(video_id, again_in_s if upload == self._catalog.upload_version(video_id) else 0)

    async def _try(self, video_id: str, decoder: MediaDecoder) -> float | None:
        """How soon to look at the video again; None if not before it changes."""
        async with self._leases.on_video(video_id) as ours:
            if not ours:
                return RENEW_EVERY_S
            await self._feed.reached_end()  # the last holder may have finished it
            if not self._is_needed(video_id) or (video := self._catalog.video(video_id)) is None:
                return 0
            patient = self._retries.is_patient(video_id, self._catalog.upload_version(video_id))
            ANALYSES.labels(await self._analyzer.analyse(video, decoder, patient)).inc()
        self._count_as_redone(video_id)
        if self._retries.waiting.pop(video_id, None):
            self._retry_all()
        # It stays pending until this process has read back what it has just published.
        return 0.05 if video_id in self._catalog.pending else None

    def _retry_all(self) -> None:
        """One video's trouble is over, so the others' may be too."""
        if self._retries.waiting and time.monotonic() >= self._retry_all_after:
            self._retry_all_after = time.monotonic() + _RETRY_ALL_EVERY_S
            for video_id in list(self._retries.waiting):
                self._queue.discard(video_id)
                self._consider(video_id)
