"""All that the API needs of Kafka and Redis."""

import asyncio
import contextlib
import logging
import random
import time
from contextlib import AsyncExitStack
from typing import Any, Self

import msgspec

from ...models.catalog import patches
from ...models.schema.events import Event
from ...models.schema.fields import id_key
from ...models.search.matches import PICTURE_ENCODER
from ...models.viewers.reducer import ViewerReducer
from ..analysis.text_vectors import TextVectors
from ..analytics.results import Results, Stamp
from ..channels.activity import send_activity
from ..channels.catalog import CatalogFeed
from ..channels.dead_letters import DeadLetter, send_dead_letters
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka.errors import Undeliverable
from ..kafka.topics import ensure_topics
from ..metrics import REACHABLE
from ..ops.diagnosis import diagnose, work_in_progress
from ..ops.model_control import ranker_state
from ..ops.progress import Progress
from ..runtime.health import Health
from ..runtime.lifecycle import together, until_available
from ..runtime.reports import forget_losses
from ..state.list_store import ListStore
from ..state.previews import PreviewStore
from ..state.redis_client import connect_redis
from ..state.viewer_scan import ViewerScan
from ..state.viewer_store import ViewerStore
from .replica import Replica, new_engine, open_counts

log = logging.getLogger(__name__)

# Interactions are counted in slices, with a turn for lookups after each. A backlog makes the slices larger.
_LEAST_SLICE, _LARGEST_SLICE, _SLICES = 12, 100, 16
_MAX_SERVED_BYTES = 32 * 2**20  # waiting to be sent
_MAX_DEAD_LETTER_BYTES = 8 * 2**20  # waiting to be sent
_FLUSH_EVERY_S = 0.2
_MONITOR_EVERY_S = 5
_ANALYTICS_PATIENCE_S = 2


class Backend:
    """Entering it waits for Kafka, and returns once the engine has caught up."""

    def __init__(self, settings: Settings) -> None:
        self.engine = new_engine(settings)
        self.feed = CatalogFeed(settings)
        self.catalog = self.feed.catalog
        self.previews = PreviewStore(settings)
        self.counted = 0  # the next offset of `watches` to count
        self.health = Health()
        self.before_ready = [self.engine.settle]  # slow work for threads, which no lookup should wait for
        self._settings = settings
        self._served: list[bytes] = []
        self._served_bytes = 0
        self._dead_letters: list[DeadLetter] = []
        self._dead_letter_bytes = 0
        self._open = AsyncExitStack()
        self._following: asyncio.Task[None] | None = None

    @property
    def ready(self) -> bool:
        """False before it has caught up, and after it has failed to keep up: the process should restart."""
        return self._following is not None and not self._following.done()

    def require_ready(self) -> None:
        if not self.ready:
            cause = self.health.waiting_for
            state = f"cannot start, and keeps trying. {cause}" if cause else "is still catching up."
            raise Unavailable(f"This replica {state}")

    async def __aenter__(self) -> Self:
        settings, feed = self._settings, self.feed
        async with AsyncExitStack() as opening:
            self._redis = redis = await opening.enter_async_context(connect_redis(settings, timeout_s=1))

            async def connect() -> None:
                try:
                    await ensure_topics(settings)
                    await opening.enter_async_context(feed)
                except Unavailable as error:
                    self.health.waiting_for = str(error)
                    raise
                self.health.waiting_for = ""

            await until_available(connect)
            reader = await opening.enter_async_context(open_counts(settings, self.engine, feed))
            reducer = ViewerReducer(self.catalog, settings.rating_scale)
            self.viewers = ViewerStore(settings, redis, await feed.shards(), reducer)
            self.cached_lists = ListStore(redis, self.viewers.keys)
            self.viewer_scan = ViewerScan(redis, self.viewers.keys)
            self.text_vectors = TextVectors(redis, settings.namespace, PICTURE_ENCODER)
            self.analytics = Results(settings, redis)
            self._progress = Progress(settings, feed, redis, self.viewers, lambda: self.counted)
            self.counted, end = reader.checkpoint.offset, await feed.cluster.end(reader.topic)
            while self.counted < end:
                await self._count(reader)
            await asyncio.gather(*map(asyncio.to_thread, self.before_ready))
            self._following = asyncio.create_task(self._follow(reader))
            opening.push_async_callback(self._stop, self._following)
            self._open = opening.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    async def send_records(self, topic: str, records: list[tuple[str, bytes]]) -> None:
        """Each record with its key, to `playback` or `uploads`."""
        producer, topic = self.feed.producer, getattr(self.feed.topics, topic)
        count = await producer.partition_count(topic)
        # Our own hash: aiokafka's is slow, and no reader depends on which partition a key is in.
        await producer.send(topic, [(id_key(key) % count, key.encode(), value) for key, value in records])

    async def patch_video(self, video_id: str, fields: dict[str, Any]) -> None:
        """Raises `BadRecord` for a field that cannot be changed so."""
        upload = self.catalog.metadata(video_id)
        await self.feed.publish(patches(video_id, fields, time.time(), upload and upload.version))

    async def send_operation(self, event: Event) -> None:
        feed = self.feed
        await send_activity(
            feed.producer, feed.topics.activity, self.viewers.keys.shards, [event], time.time()
        )

    def send_served(self, record: bytes) -> None:
        """It never holds a lookup up. While Kafka is down, as many records wait as there is room for."""
        if self._served_bytes < _MAX_SERVED_BYTES:
            self._served.append(record)
            self._served_bytes += len(record)

    async def analytics_stamp(self) -> Stamp | None:
        """Waits a moment for the learner's results to reflect every list and play that this replica knows."""
        stamp, watches, cluster = await self.analytics.stamp(), self.counted, self.feed.cluster
        if stamp or await self._progress.learner():
            with contextlib.suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_ANALYTICS_PATIENCE_S):
                    await asyncio.sleep(1.5 * _FLUSH_EVERY_S if self._served else 0)
                    ends = await cluster.ends(await cluster.partitions([self.feed.topics.served]))
                    while not stamp or stamp.watches < watches or stamp.served < sum(ends.values()):
                        await asyncio.sleep(0.05)
                        stamp = await self.analytics.stamp()
        return stamp

    def send_dead_letter(self, topic: str, record: bytes, reason: str) -> None:
        """For a record refused over HTTP. Like `send_served`, it never waits, and is dropped in a flood."""
        if self._dead_letter_bytes < _MAX_DEAD_LETTER_BYTES:
            letter = DeadLetter.over_http(getattr(self.feed.topics, topic), record, reason)
            self._dead_letters.append(letter)
            self._dead_letter_bytes += len(msgspec.json.encode(letter))

    async def status(self, mark: str | None = None) -> dict[str, Any]:
        """With a mark, only whether it was reached. Raises `BadRecord` for one that is no mark."""
        if mark is not None:
            stage, mark = await self._progress.awaited(mark)
            return {"reached": stage is None, "awaits": stage, "mark": mark}
        backlogs, mark = await self._progress.lag()
        learner = await self._progress.learner()
        return {
            "lag": sum(backlogs.values()),
            "videos": len(self.catalog),
            "rejected": await self.feed.cluster.end(self.feed.topics.dead_letters),
            "kafka_brokers": ",".join(self._settings.kafka_brokers),
            "lag_by_stage": backlogs,
            "analyses_pending": backlogs["analyses"],
            "in_progress": await work_in_progress(self._settings, self._redis),
            "mark": mark,
            "ranker": ranker_state(self.catalog),
            "learner": learner and learner.figures,
        }

    async def problems(self) -> list[str]:
        try:
            self.require_ready()
        except Unavailable as error:
            return [str(error)]
        return await diagnose(self._settings, self.feed, self._redis, self._progress)

    async def forget_losses(self) -> None:
        await forget_losses(self._settings, self._redis)

    async def failed(self) -> None:
        """Returns once it has stopped following Kafka."""
        assert self._following
        await asyncio.wait([self._following])

    async def monitor(self) -> None:
        """Keeps the metrics of lag, servers and problems up to date, until it is cancelled."""
        while True:
            try:
                await self._measure()
            except Exception:  # lookups must outlast a fault in a check
                log.exception("The metrics of lag and problems could not be brought up to date.")
            await asyncio.sleep(_MONITOR_EVERY_S)

    async def _measure(self) -> None:
        for server, ask in (("kafka", self.feed.cluster.identity), ("redis", self._progress.learner)):
            try:
                await ask()
                REACHABLE.labels(server).set(1)
            except Unavailable:
                REACHABLE.labels(server).set(0)
        await self.problems()

    async def _follow(self, reader: Replica) -> None:
        async def count() -> None:
            while True:
                await self._count(reader)
                await asyncio.sleep(0.01)  # lets interactions gather

        try:
            await together(self.feed.follow(), count(), self._keep_flushing())
        except Exception:
            log.exception("This replica has stopped following Kafka, and must be restarted.")

    async def _count(self, reader: Replica) -> None:
        interactions = await reader.poll()
        size = min(max(len(interactions) // _SLICES, _LEAST_SLICE), _LARGEST_SLICE)
        for start in range(0, len(interactions), size):
            self.engine.count(interactions[start : start + size])
            await asyncio.sleep(0)
        self.counted = reader.checkpoint.offset

    async def _keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_EVERY_S)
            await self._flush()

    async def _flush(self) -> None:
        if served := self._served[:]:
            # After an outage they are sent again, and the join drops the repeats.
            with contextlib.suppress(Unavailable):
                topic, producer = self.feed.topics.served, self.feed.producer
                partition = random.randrange(await producer.partition_count(topic))
                with contextlib.suppress(Undeliverable):
                    await producer.send(topic, [(partition, None, record) for record in served])
                del self._served[: len(served)]
                self._served_bytes -= sum(map(len, served))
        letters, self._dead_letters, self._dead_letter_bytes = self._dead_letters, [], 0
        if letters:
            with contextlib.suppress(Unavailable):
                await send_dead_letters(self.feed.producer, self.feed.topics, letters)

    async def _stop(self, following: asyncio.Task[None]) -> None:
        following.cancel()
        await asyncio.wait([following])
        await self._flush()
