"""The first stage: check what producers sent, and pass it on to `activity`, `catalog` or the dead letters."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from ...models.schema.events import Event, SentSignIns, decode_event, with_sign_ins
from ...models.schema.fields import BadRecord
from ..channels.activity import EVENTS_AT_ONCE, decode_activity, pack_activity, send_packed_activity
from ..channels.catalog import CatalogFeed
from ..channels.dead_letters import DeadLetter, send_dead_letters
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka.batches import Fetch
from ..kafka.cluster import Offsets
from ..metrics import RECORDS
from ..registry.decoder import RegistryDecoder
from .formats import input_topics
from .preparing import PreparedBatch, Preparer
from .uploads import apply_uploads

log = logging.getLogger(__name__)

_MAX_UNSENT_LETTERS = 1000
_RETRY_LETTERS_S = 2


class Intake:
    """`playback` and `uploads` return where to read again, for partitions whose schemas are not known yet."""

    def __init__(
        self, settings: Settings, feed: CatalogFeed, shards: int, schema_patience_s: float = 1
    ) -> None:
        self._feed, self._shards = feed, shards
        self._inputs = {source.topic: source for source in input_topics(settings.inputs)}
        self.playback_topics = [feed.topics.playback, *self._inputs]
        registry = RegistryDecoder(settings, schema_patience_s) if settings.schema_registry_url else None
        self._preparer = Preparer(registry, feed.topics.uploads, self._inputs)
        self._sign_ins: SentSignIns = {}
        self.unsent_letters: deque[DeadLetter] = deque(maxlen=_MAX_UNSENT_LETTERS)

    async def playback(self, fetch: Fetch) -> Offsets:
        batch = await self._preparer.prepare(fetch)
        if packed := self._packed(self._checked(batch)):
            oldest = min(records[0].timestamp for records in fetch.values()) / 1000
            await send_packed_activity(self._feed.producer, self._feed.topics.activity, packed, oldest)
        return await self._finish(batch)

    async def uploads(self, fetch: Fetch) -> Offsets:
        batch = await self._preparer.prepare(fetch)
        await apply_uploads(self._feed, batch, [record for each in batch.ready.values() for record in each])
        return await self._finish(batch)

    async def retry_dead_letters(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(_RETRY_LETTERS_S)
            if letters := list(self.unsent_letters):
                with suppress(Unavailable):
                    await send_dead_letters(self._feed.producer, self._feed.topics, letters)
                    sent = set(map(id, letters))
                    rest = [each for each in self.unsent_letters if id(each) not in sent]
                    self.unsent_letters = deque(rest, _MAX_UNSENT_LETTERS)

    def _packed(self, slices: Iterator[list[Event]]) -> list[tuple[int, bytes]]:
        """Each slice is packed as it comes, unless a sign-in must be put in order with the whole fetch."""
        packed: list[tuple[int, bytes]] = []
        for some in slices:
            if [event for event in some if event.linked_id or not event.video_id]:
                events = [*chain(*(decode_activity(value) for _, value in packed), some, *slices)]
                return pack_activity(with_sign_ins(events, self._sign_ins), self._shards)
            packed += pack_activity(some, self._shards)
        return packed

    def _checked(self, batch: PreparedBatch) -> Iterator[list[Event]]:
        """The events of the good records, some at a time."""
        events: list[Event] = []
        for partition, records in batch.ready.items():
            source = self._inputs.get(partition.topic)
            for start in range(0, len(records), EVENTS_AT_ONCE):
                for record in records[start : start + EVENTS_AT_ONCE]:
                    try:
                        if source is None:
                            events.append(decode_event(record.value, record.timestamp / 1000))
                        else:
                            events += source.events(record.value, record.timestamp / 1000)
                    except BadRecord as fault:
                        batch.refuse(record, fault)
                if len(events) >= EVENTS_AT_ONCE:
                    yield events
                    events = []
        yield events

    async def _finish(self, batch: PreparedBatch) -> Offsets:
        if letters := self._preparer.dead_letters(batch):
            await self._set_aside(letters)
        for partition, records in batch.fetch.items():
            end = batch.waiting.get(partition)
            read = len(records) if end is None else sum(record.offset < end for record in records)
            RECORDS.labels(partition.topic).inc(read)
        return batch.waiting

    async def _set_aside(self, letters: list[DeadLetter]) -> None:
        """A dead-letter topic that is forbidden or missing must not hold up the good records."""
        if not self.unsent_letters:
            try:
                return await send_dead_letters(self._feed.producer, self._feed.topics, letters)
            except Unavailable:
                # This raises if all of Kafka is down, and then the batch comes again.
                await self._feed.cluster.identity()
        for letter in letters:
            where = f"offset {letter.offset} of {letter.topic}, partition {letter.partition}"
            log.warning("No dead letter could be written yet for %s: %s", where, letter.reason)
        self.unsent_letters += letters
