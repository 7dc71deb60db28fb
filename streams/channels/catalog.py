"""Follows the `catalog` topic into a `Catalog`, and publishes to it."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Self

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from ...models.catalog import Catalog, Entry, Erasure, Revision, Setting, Version, entry_key
from ...models.catalog.hashing import is_unkeyed, new_hash_key
from ...models.schema.arrival import CLOCK_TOLERANCE_S
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka import wire
from ..kafka.cluster import Cluster
from ..kafka.consumer import PartitionConsumer
from ..kafka.producer import Producer
from ..kafka.topics import Topics

log = logging.getLogger(__name__)

_LONGEST_PLAY_S = 4 * 3600
_POLLED_AT_ONCE = 200
_APPLIED_IN_A_TURN = 5, 40  # between lookups: usually, and when a full poll shows a backlog

_decode = wire.Decoder[Entry](Entry)


def version_now() -> Version:
    now = time.time()
    return now, now, 0


class CatalogFeed:
    """Entering it opens the `producer` and `cluster` that a role also uses for its other work.

    Compaction keeps each key's last record. With `repair`, the feed sees to it that this is the newest entry,
    or a tombstone where the catalogue has dropped the entry, as it does a deleted video's patches.
    """

    def __init__(self, settings: Settings, *, repair: bool = False) -> None:
        self.catalog = Catalog(settings.active_videos)
        self.position = 0  # the next offset to read
        self.topics = Topics.of(settings)
        self.producer = Producer(settings)
        self.cluster = Cluster(settings)
        self._consumer = PartitionConsumer(settings, self.topics.catalog)
        self._repair = repair
        self._outdated: set[str] = set()  # keys whose last record in the topic is not what should stay
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as opening:
            for connection in (self.producer, self.cluster, self._consumer):
                await opening.enter_async_context(connection)
            self._open = opening.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    async def poll(self, timeout_s: float = 1, *, pausing: bool = False) -> None:
        """`pausing` lets other tasks run between entries, none of which may poll too."""
        records = await self._consumer.poll(timeout_s, most=_POLLED_AT_ONCE)
        for count, record in enumerate(records, 1):
            self.position = record.offset + 1
            entry = None if record.value is None else _decode.read(record)
            if entry is not None:
                self._apply(_arrived(entry, record))
            if self._repair and record.key and (entry or record.value is None):
                held = self.catalog.held(key := record.key.decode(errors="replace"))
                if (held and held.version) == (entry and entry.version):
                    self._outdated.discard(key)
                else:
                    self._outdated.add(key)
            if pausing and count % _APPLIED_IN_A_TURN[len(records) == _POLLED_AT_ONCE] == 0:
                await asyncio.sleep(0)

    async def catch_up(self) -> None:
        """Read all that the topic holds now. Only for a caller that is not also running `follow`."""
        end = await self.cluster.end(self.topics.catalog)
        while self.position < end:
            await self.poll()

    async def reached_end(self) -> None:
        """Wait until `follow` has read all that the topic holds now."""
        end = await self.cluster.end(self.topics.catalog)
        while self.position < end:
            await asyncio.sleep(0.005)

    async def follow(self) -> None:
        while True:
            await self.poll(pausing=True)
            if self._outdated:
                await self._write_again()
            await asyncio.sleep(0)  # a poll with records waiting does not yield

    async def publish(self, entries: Sequence[Entry]) -> None:
        """Returns once Kafka has the entries, and this process's catalogue reflects them."""
        await self._send([(entry_key(entry), entry) for entry in entries])
        for entry in entries:
            self._apply(entry)

    async def propose(self, revisions: Sequence[Revision]) -> bool:
        """Whether all were first with their numbers. Only the topic's order tells, so `follow` must run."""
        await self._send([(entry_key(each), each) for each in revisions])
        await self.reached_end()
        held = [self.catalog.revisions[each.path][each.slot] for each in revisions]
        return [replace(each, offset=None) for each in held] == list(revisions)

    async def shards(self) -> int:
        """How many parts viewers are split into: `activity`'s partitions at first, even if it gains more."""
        if "shards" not in self.catalog.settings:
            count = await self.producer.partition_count(self.topics.activity)
            # If two processes publish at once, the version makes the smaller count win.
            await self.publish([Setting("shards", (-count, 0, 0), str(count).encode())])
        return int(self.catalog.settings["shards"].value)

    async def ensure_hash_key(self) -> None:
        """The key for viewers' hashes lives in the topic, so it needs no setup and outlasts Redis."""
        if not self.catalog.hasher.keyed:
            await self.publish([new_hash_key(time.time())])

    def _apply(self, entry: Entry) -> None:
        changed = self.catalog.apply(entry)
        if self._repair:
            self._outdated.update(changed)

    async def _send(self, entries: Sequence[tuple[str, Entry | None]]) -> None:
        records = [(0, key.encode(), entry and wire.encode(entry)) for key, entry in entries]
        await self.producer.send(self.topics.catalog, records)

    async def _write_again(self) -> None:
        """Once it has read the whole topic, it writes what should stay under each outdated key."""
        try:
            if self.position >= await self.cluster.end(self.topics.catalog):
                held = [(key, self.catalog.held(key)) for key in self._outdated]
                # Tombstones go last, so that an entry that has moved to another key is never missing.
                await self._send([each for each in held if each[1]])
                await self._send([each for each in held if not each[1]])
                self._outdated.difference_update(key for key, _ in held)
        except Unavailable as error:
            log.warning("%s", error)


def _arrived(entry: Entry, record: ConsumerRecord) -> Entry:
    """The entry with what only its record can tell."""
    if isinstance(entry, Revision) and entry.offset is None:
        return replace(entry, offset=record.offset)
    # In format 1, an erasure lasted until the viewer's last play, even if that was dated years ahead.
    arrival = record.timestamp / 1000
    if isinstance(entry, Erasure) and is_unkeyed(entry.digest) and entry.until > arrival + CLOCK_TOLERANCE_S:
        return Erasure(entry.digest, arrival, ((entry.until - _LONGEST_PLAY_S, entry.until),))
    return entry
