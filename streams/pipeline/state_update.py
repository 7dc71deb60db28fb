"""The second stage: apply the events of `activity` to the viewers in Redis, and send on the effects.

Where a shard goes on from is decided by its checkpoint in Redis, and never by Kafka's committed offset.
"""

import asyncio
import logging
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple, TypeVar

from aiokafka import ConsumerRecord, TopicPartition

from ...models.catalog import Erasure
from ...models.schema.events import Event
from ...models.schema.fields import id_digest
from ...models.schema.interactions import Interaction
from ...models.viewers.reducer import UnknownEventKind
from .. import problems
from ..channels.activity import decode_activity, send_activity, viewers_in
from ..channels.catalog import CatalogFeed
from ..channels.watches import Part, interleaved, parts_of, renumbering, send_watches
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka.batches import Fetch
from ..kafka.cluster import Offsets
from ..metrics import CREDITED_PLAYS, EVENTS, FRESHNESS
from ..state.recovery import Recovery
from ..state.viewer_cache import ViewerCache
from ..state.viewer_store import Changes, ViewerStore

log = logging.getLogger(__name__)

_CHECK_EVERY_S = 1
_BYTES_AT_ONCE = 3_000_000
_CACHED_PLAYS = 1_000_000  # in each generation, over all shards

T = TypeVar("T")


class _Shard:
    def __init__(self, checkpoint: int | None, offset: int, cache: ViewerCache) -> None:
        self.checkpoint = checkpoint  # what Redis holds
        self.offset = offset  # the next record to apply
        self.cache = cache


class _Batch(NamedTuple):
    shard: int
    records: list[ConsumerRecord]
    user_ids: set[str]
    events: int
    next_offset: int


class _Outbox(NamedTuple):
    """The effects of some batches, by the topic that they go to."""

    events: list[Event]
    parts: list[list[Part]]  # of each shard
    erasures: list[Erasure]


class StateUpdate:
    def __init__(
        self,
        settings: Settings,
        feed: CatalogFeed,
        store: ViewerStore,
        recovery: Recovery,
        assigned: Callable[[], set[TopicPartition]],
    ) -> None:
        self._feed, self._store, self._recovery, self._assigned = feed, store, recovery, assigned
        self._topic = feed.topics.activity
        self._scenarios = {"default", *settings.scenarios}
        # A cached viewer must not outlive their key.
        self._cache_age_s = min(600, settings.viewer_retention_days * 86400 / 4)
        self._shards: dict[int, _Shard] = {}
        self._checked = 0.0
        self._retrying = False

    async def handle(self, fetch: Fetch) -> Offsets:
        """Apply the records. Returns where to seek, for shards that Redis has at another place."""
        fetch = {tp: records for tp, records in fetch.items() if tp.partition < self._store.keys.shards}
        try:
            seeks = await self._align(fetch)
            waiting = {tp.partition: records for tp, records in fetch.items() if tp not in seeks}
            for piece in _in_slices(waiting):
                batches = [self._batch(*each) for each in piece.items() if each[0] in self._shards]
                if batches := [batch for batch in batches if batch]:
                    await self._update(batches)
                    FRESHNESS.observe(time.time() - min(_received(records[0]) for records in piece.values()))
            return seeks
        except BaseException as error:
            self._shards.clear()  # the cache may be ahead of Redis
            self._retrying = True
            if isinstance(error, UnknownEventKind):
                message = f"{self._topic} holds {error}. Its events wait until you upgrade every processor."
                problems.report("unknown_event", message)
                raise Unavailable(message) from None
            raise

    async def _align(self, fetch: Fetch) -> Offsets:
        """Take up each shard that is new here, or is not at its checkpoint. An idle one is checked too."""
        unaligned = [
            tp.partition
            for tp, records in fetch.items()
            if tp.partition not in self._shards or not _reaches(records, self._shards[tp.partition].offset)
        ]
        if time.monotonic() - self._checked > _CHECK_EVERY_S:
            owned = [tp.partition for tp in self._assigned() if tp.topic == self._topic]
            owned = [shard for shard in owned if shard < self._store.keys.shards]
            checkpoints = dict(zip(owned, await self._store.checkpoints(owned), strict=True))
            self._shards = {
                number: shard
                for number, shard in self._shards.items()
                if number in checkpoints and shard.checkpoint == checkpoints[number]
            }
            unaligned = list({*unaligned, *(number for number in owned if number not in self._shards)})
            self._checked = time.monotonic()
        if not unaligned:
            return {}
        await self._feed.reached_end()  # for the erasures that the last owner published
        await self._feed.ensure_hash_key()
        partitions = [TopicPartition(self._topic, number) for number in unaligned]
        seeks = {}
        for tp, (checkpoint, offset) in zip(partitions, await self._recovery.starts(unaligned), strict=True):
            cache = ViewerCache(_CACHED_PLAYS // self._store.keys.shards, self._cache_age_s)
            self._shards[tp.partition] = _Shard(checkpoint, offset, cache)
            if tp not in fetch or not _reaches(fetch[tp], offset):
                seeks[tp] = offset
        return seeks

    def _batch(self, number: int, records: list[ConsumerRecord]) -> _Batch | None:
        """Only the ids are read here. Each record's events are decoded just before they are applied."""
        offset = self._shards[number].offset
        if records[-1].offset < offset:  # a large fetch is sliced, and the first may be all repeats
            return None
        new, user_ids, events = [record for record in records if record.offset >= offset], set(), 0
        for record in new:
            user_ids.update(ids := viewers_in(record))
            events += len(ids)
        return _Batch(number, new, user_ids, events, records[-1].offset + 1)

    async def _update(self, batches: list[_Batch]) -> None:
        feed, shards = self._feed, self._store.keys.shards
        if self._retrying:  # or each try would send the effects again, for as long as Redis is full
            await _all(self._store.check_writable(batch.shard) for batch in batches)
        loaded = await _all(self._load(batch) for batch in batches)
        batches = [batch for batch, current in zip(batches, loaded, strict=True) if current]
        outbox, changes = _Outbox([], [], []), []
        for batch in batches:
            self._apply(batch, outbox)
            changes.append(self._changes(batch))  # at once, while the viewers are in the CPU's cache
        # Kafka comes before Redis: after a crash the batch is applied again and its effects are sent again,
        # where the other order would lose them. Erasure records come last, because a second try finds an
        # erased viewer empty, and no longer knows their merged ids.
        if outbox.events:
            await send_activity(feed.producer, self._topic, shards, outbox.events, time.time())
        if parts := interleaved(outbox.parts):
            await send_watches(feed.producer, feed.topics.watches, parts)
        if outbox.erasures:
            await feed.publish(outbox.erasures)
        await _all(map(self._commit, batches, changes))
        self._retrying = False
        self._count_plays_from_lists(parts)

    async def _load(self, batch: _Batch) -> bool:
        """Bring the batch's viewers into the cache. False if the shard has left our checkpoint."""
        shard, keys = self._shards[batch.shard], self._store.keys
        shard.cache.age()
        missing = shard.cache.missing(batch.user_ids)
        if not missing:
            return True
        digests = [id_digest(user_id) for user_id in missing]
        viewer_keys = [keys.viewer(batch.shard, digest) for digest in digests]
        checkpoint, stored = await self._store.load(batch.shard, viewer_keys)
        if checkpoint != shard.checkpoint:
            self._drop(batch.shard)
            return False
        for user_id, digest, key, value in zip(missing, digests, viewer_keys, stored, strict=True):
            shard.cache.add(user_id, (self._store.reducer.open(digest, value), key))
        return True

    def _apply(self, batch: _Batch, outbox: _Outbox) -> None:
        shard = self._shards[batch.shard]
        apply, viewers = self._store.reducer.apply, shard.cache.young
        outbox.parts.append(parts := [])
        if shard.offset < (shard.checkpoint or 0):  # the topic was created again
            parts.append(renumbering(batch.shard))
        for record in batch.records:
            interactions: list[Interaction] = []
            for event in decode_activity.read(record) or ():
                for effect in apply(viewers[event.user_id][0], event):
                    if isinstance(effect, Interaction):
                        interactions.append(effect)
                    elif isinstance(effect, Event):
                        outbox.events.append(effect)
                    else:
                        outbox.erasures.append(effect)
            parts += parts_of(batch.shard, record.offset, interactions)

    def _changes(self, batch: _Batch) -> Changes:
        shard, changes = self._shards[batch.shard], Changes({}, {}, [])
        viewers = shard.cache.young
        for user_id in batch.user_ids:
            viewer, key = viewers[user_id]
            if (newest := viewer.encode_newest()) is not None:
                changes.newest[key] = newest
                continue
            if viewer.emptied:
                viewer.emptied = False
                keys, digest = self._store.keys, id_digest(user_id)
                changes.deleted.extend((keys.lists(batch.shard, digest), keys.feeds(batch.shard, digest)))
            if viewer.empty:
                changes.deleted.append(key)
            else:
                viewer.user_id = user_id
                changes.whole[key] = viewer.pack()
                shard.cache.grew()
        return changes

    async def _commit(self, batch: _Batch, changes: Changes) -> None:
        shard = self._shards[batch.shard]
        if await self._store.commit(batch.shard, shard.checkpoint, batch.next_offset, changes):
            shard.checkpoint = shard.offset = batch.next_offset
            EVENTS.inc(batch.events)
        else:
            self._drop(batch.shard)

    def _drop(self, number: int) -> None:
        """Another worker has moved on, or Redis has lost writes. The next poll takes the shard up again."""
        log.info("Shard %d is not where Redis has it; going on from Redis's checkpoint.", number)
        del self._shards[number]
        self._checked = 0

    def _count_plays_from_lists(self, parts: list[Part]) -> None:
        for part in parts:
            for interaction in part.interactions:
                if interaction.recommendation_id:
                    scenario = interaction.recommendation_id.rpartition(".")[0]
                    known = (
                        scenario in self._scenarios or f"scenarios.{scenario}" in self._feed.catalog.revisions
                    )
                    CREDITED_PLAYS.labels(scenario if known else "unknown").inc()


def _reaches(records: list[ConsumerRecord], offset: int) -> bool:
    """Whether they hold this offset. If they all lie before it, the topic may have been created again."""
    return records[0].offset <= offset <= records[-1].offset


def _in_slices(waiting: dict[int, list[ConsumerRecord]]) -> Iterator[dict[int, list[ConsumerRecord]]]:
    """A backlog arrives in fetches of so many viewers that their state would take gigabytes at once."""
    while waiting:
        share = _BYTES_AT_ONCE // len(waiting)
        counts = {
            shard: 1 + bisect_left([*accumulate(len(record.value or b"") for record in records)], share)
            for shard, records in waiting.items()
        }
        yield {shard: waiting[shard][:count] for shard, count in counts.items()}
        waiting = {shard: rest for shard, count in counts.items() if (rest := waiting[shard][count:])}


def _received(record: ConsumerRecord) -> float:
    try:
        return float(record.key or "")
    except ValueError:
        return record.timestamp / 1000


async def _all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but none is still running when a failure is raised."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results  # type: ignore
