"""A Faust app whose agents get whole fetches. All use of Faust's private methods is in this file.

Stock Faust makes four asyncio tasks for each record, and commits past a record whose agent raised. Here it
keeps the group membership, rebalances, timers and lifecycle, and an offset is committed only once its
agent has asked for the next batch.
"""

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, Protocol

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import (
    ConsumerStoppedError,
    GroupAuthorizationFailedError,
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
    TopicAuthorizationFailedError,
)
from faust.transport.drivers import aiokafka as driver

from .. import problems
from ..config.settings import Settings
from ..errors import Unavailable
from .cluster import Offsets
from .errors import Forbidden
from .options import client_options

log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # Faust logs each start and stop of our subclasses here

Fetch = dict[TopicPartition, list[ConsumerRecord]]

_GATHER_S = 0.008  # lets records gather, since each batch has a fixed cost
_RETRY_S = 0.5
_FORBIDDEN_RETRY_S = 3
_GROUP_REFUSAL_LAPSES_S = 30  # for a processor that joins the group, but is given no partition


class Observer(Protocol):
    def on_poll(self, fetch: Fetch) -> None: ...

    def on_skip(self, partition: TopicPartition, wanted: int | None, beginning: int) -> None:
        """Reading starts at the partition's beginning: `wanted` is not there, or no offset was committed."""


class BatchStream:
    """What an agent iterates over: its topics' share of each poll, even if that is empty."""

    def __init__(self, topics: Iterable[str], agent: Callable[["BatchStream"], Awaitable[None]]) -> None:
        self.topics, self._agent = frozenset(topics), agent
        self.seeks: Offsets = {}
        self.postponed: set[TopicPartition] = set()
        self._retry_at = 0.0
        self._batches: asyncio.Queue[Fetch] = asyncio.Queue()
        self._outcomes: asyncio.Queue[Exception | None] = asyncio.Queue()

    async def __aiter__(self) -> AsyncIterator[Fetch]:
        while True:
            yield await self._batches.get()
            self._outcomes.put_nowait(None)

    def seek(self, offsets: Offsets) -> None:
        """Read these partitions from the given offsets after this batch."""
        self.seeks |= offsets

    def postpone(self, offsets: Offsets) -> None:
        """Like `seek`, but after a short pause, in which other partitions go on."""
        self.seek(offsets)
        self.postponed.update(offsets)

    async def deliver(self, fetch: Fetch) -> None:
        """Returns once the agent is done with the records. If it raises `Unavailable`, they come again."""
        self.seeks, self.postponed = {}, set()
        if not fetch and time.monotonic() < self._retry_at:
            return
        self._batches.put_nowait(fetch)
        if isinstance(error := await self._outcomes.get(), Unavailable):
            log.warning("%s Trying again.", error)
            self._retry_at = time.monotonic() + _RETRY_S
            self.postpone({partition: records[0].offset for partition, records in fetch.items()})
        elif error:
            raise error

    async def supervise(self) -> None:
        """Runs the agent, and starts it again after each exception."""
        while True:
            try:
                await self._agent(self)
                raise RuntimeError("An agent must iterate over its stream for ever.")
            except Exception as error:
                self._outcomes.put_nowait(error)
                await asyncio.sleep(_GATHER_S)


class _Thread(driver.AIOKafkaConsumerThread):
    """The methods here run in Faust's consumer thread, through `call_thread`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.moved: Offsets = {}  # the positions that the last poll changed
        self.forbidden: dict[str, float] = {}  # until when each topic counts as one that we may not read
        self._positions: Offsets = {}
        self._assignment: Any = None

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        app: Any = self.app
        return AIOKafkaConsumer(
            **client_options(app.settings),
            group_id=app.conf.id,
            enable_auto_commit=False,
            isolation_level="read_committed",
            auto_offset_reset="none",  # aiokafka's own reset would hide that records were lost
            max_poll_records=30_000,
            # In a backlog a poll then holds many heartbeats of few viewers, each of whom is written once.
            max_partition_fetch_bytes=4 * 2**20,
            fetch_max_bytes=16 * 2**20,
            fetch_max_wait_ms=50,  # a partition with records can wait this long behind idle ones
            session_timeout_ms=10_000,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=30_000,
            metadata_max_age_ms=5000,  # how soon added partitions are noticed
        )

    async def _fetch_records(self, consumer: Any, *args: Any, **kwargs: Any) -> Any:
        fetched = {}
        try:
            fetched = await super()._fetch_records(consumer, *args, **kwargs)
        except NoOffsetForPartitionError:
            new = list(consumer.assignment() - self._valid_positions(consumer).keys())
            committed = await asyncio.gather(*map(consumer.committed, new))
            await self._reset(
                consumer, {tp: None for tp, at in zip(new, committed, strict=True) if at is None}
            )
        except OffsetOutOfRangeError as error:
            await self._reset(consumer, error.args[0])
        except (TopicAuthorizationFailedError, GroupAuthorizationFailedError) as error:
            self._name_refusal(consumer, error)
        # The position also passes transaction markers and aborted records, which no fetch shows.
        positions = self._valid_positions(consumer)
        self.moved = dict(positions.items() - self._positions.items())
        self._positions = positions
        return fetched

    def _valid_positions(self, consumer: Any) -> Offsets:
        subscription = consumer._subscription.subscription
        assignment = subscription and subscription.assignment
        if assignment is not self._assignment:
            self._assignment, self._positions = assignment, {}
        states = ((TopicPartition(*tp), assignment.state_value(tp)) for tp in consumer.assignment())
        return {partition: state.position for partition, state in states if state.has_valid_position}

    async def _reset(self, consumer: Any, wanted: dict[TopicPartition, int | None]) -> None:
        app: Any = self.app
        beginnings = await consumer.beginning_offsets(list(wanted)) if wanted else {}
        for partition in beginnings.keys() & consumer.assignment():
            app.observer.on_skip(partition, wanted[partition], beginnings[partition])
        await self.seek_assigned(beginnings)

    def _name_refusal(self, consumer: Any, error: KafkaError) -> None:
        if isinstance(error, GroupAuthorizationFailedError):
            message = Forbidden(f"join the group {self.app.conf.id}", error)
            problems.report("kafka_forbids", str(message), about="group", lapses_s=_GROUP_REFUSAL_LAPSES_S)
        elif isinstance(topic := error.args[0], str):  # else it is about topics that we cannot even see
            lapses_s = 2 * _FORBIDDEN_RETRY_S  # long enough for the next try to be refused too
            self.forbidden[topic] = time.monotonic() + lapses_s
            message = Forbidden(f"read the topic {topic}", error)
            problems.report("kafka_forbids", str(message), about=f"read {topic}", lapses_s=lapses_s)
            partitions = [tp for tp in consumer.assignment() if tp.topic == topic]
            self._pause(consumer, partitions, _FORBIDDEN_RETRY_S)

    async def check_errors(self) -> None:
        """aiokafka stops trying to join the group until its error is collected, which Faust never does."""
        consumer: Any = self._ensure_consumer()
        try:
            consumer._coordinator.check_errors()
        except (TopicAuthorizationFailedError, GroupAuthorizationFailedError) as error:
            self._name_refusal(consumer, error)
        else:
            if consumer.assignment():
                problems.clear("kafka_forbids", about="group")

    def _pause(self, consumer: Any, partitions: Iterable[TopicPartition], seconds: float) -> None:
        paused = consumer.assignment() & set(partitions)
        consumer.pause(*paused)
        asyncio.get_running_loop().call_later(
            seconds, lambda: consumer.resume(*paused & consumer.assignment())
        )

    async def seek_assigned(self, offsets: Offsets, postponed: Iterable[TopicPartition] = ()) -> None:
        consumer = self._ensure_consumer()
        for partition in offsets.keys() & consumer.assignment():
            consumer.seek(partition, offsets[partition])
            self._positions.pop(partition, None)
        self._pause(consumer, postponed, _RETRY_S)

    async def commit_assigned(self, offsets: Offsets) -> None:
        consumer = self._ensure_consumer()
        if assigned := {tp: offsets[tp] for tp in offsets.keys() & consumer.assignment()}:
            await asyncio.wait_for(consumer.commit(assigned), 5)


class _Consumer(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._uncommitted: Offsets = {}

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, fetcher: Any) -> None:
        app: Any = self.app
        thread: Any = self._thread
        try:
            while not (self.should_stop or fetcher.should_stop):
                began = time.monotonic()
                fetched, _ = await self._wait_next_records(timeout=0.5)
                moved, thread.moved = thread.moved, {}
                # Handled even during a rebalance: a repeat is harmless, and a dropped fetch would be a hole.
                fetch = {TopicPartition(*tp): records for tp, records in (fetched or {}).items() if records}
                app.observer.on_poll(fetch)
                for stream in app.batch_streams:
                    await stream.deliver({tp: fetch[tp] for tp in fetch if tp.topic in stream.topics})
                    self._uncommitted |= {tp: moved[tp] for tp in moved if tp.topic in stream.topics}
                    await self.seek_all(stream.seeks, stream.postponed)
                await asyncio.sleep(max(0, began + _GATHER_S - time.monotonic()))
        except (ConsumerStoppedError, asyncio.CancelledError):
            if not app.should_stop:
                raise

    async def seek_all(self, offsets: Offsets, postponed: Iterable[TopicPartition] = ()) -> None:
        thread: Any = self._thread
        if offsets:
            self._uncommitted |= offsets
            await thread.call_thread(thread.seek_assigned, offsets, postponed)

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        thread: Any = self._thread
        offsets, self._uncommitted = self._uncommitted, {}
        try:
            if offsets:
                await thread.call_thread(thread.commit_assigned, offsets)
        except (KafkaError, IllegalStateError, TimeoutError) as error:
            log.debug("The commit will be tried again: %r", error)
            self._uncommitted = offsets | self._uncommitted
            return False
        return bool(offsets)

    async def perform_seek(self) -> None:
        pass  # aiokafka starts a new assignment at its committed offsets by itself

    def verify_event_path(self, now: float, tp: Any) -> None:
        pass  # it watches Faust's streams, and there are none


class _IdleProducer(driver.Producer):
    async def on_start(self) -> None:
        pass  # never connects: we send with a producer whose failures reach the sender


class BatchApp(faust.App):
    consumer: Any

    def __init__(self, settings: Settings, group: str, observer: Observer) -> None:
        self.settings, self.observer = settings, observer
        self.batch_streams: list[BatchStream] = []
        # Faust insists on a folder, and writes nothing to it.
        self._folder = tempfile.TemporaryDirectory(prefix="nextreel-faust-")
        super().__init__(
            group,
            broker=[f"kafka://{broker}" for broker in settings.kafka_brokers],
            datadir=self._folder.name,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            broker_commit_interval=0.1,  # `lag` reads these commits
            stream_recovery_delay=0,
        )

    def batch_agent(self, topic: faust.TopicT) -> Callable[[Callable[[BatchStream], Awaitable[None]]], None]:
        """Like `agent`, but its stream yields batches. Agents take each poll in their order."""
        self.topics.add(topic)
        return lambda agent: self.batch_streams.append(BatchStream(topic.topics, agent))

    def assigned(self) -> set[TopicPartition]:
        """This worker's partitions, without those of topics that it has no right to read."""
        forbidden, now = self.consumer._thread.forbidden, time.monotonic()
        return {TopicPartition(*tp) for tp in self.consumer.assignment() if forbidden.get(tp.topic, 0) < now}

    async def rewind(self, offsets: Offsets) -> None:
        """From outside an agent: read these partitions again from the given offsets."""
        await self.consumer.seek_all(offsets)

    async def run(self) -> None:
        """Until cancelled. Raises whatever crashed the worker."""
        tasks = [asyncio.create_task(stream.supervise()) for stream in self.batch_streams]
        tasks.append(asyncio.create_task(self._check_errors()))
        try:
            await self.start()
            await self.wait_until_stopped()
            if self._crash_reason:
                raise self._crash_reason
        except KafkaError as error:
            raise Unavailable(f"The worker lost Kafka ({error}).") from error
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait([asyncio.ensure_future(self.stop())], timeout=10)
            self._folder.cleanup()

    async def _check_errors(self) -> None:
        while True:
            await asyncio.sleep(1)
            if self.started and (thread := self.consumer._thread)._consumer:
                try:
                    await thread.call_thread(thread.check_errors)
                except KafkaError as error:
                    log.warning("The consumer group failed (%s). Trying again.", error)

    def _new_transport(self) -> Any:
        transport: Any = super()._new_transport()
        transport.Consumer, transport.Producer = _Consumer, _IdleProducer
        return transport
