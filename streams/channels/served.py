"""The `served` topic: one JSON record for each list that was answered."""

import asyncio
import logging
import time

import msgspec
from aiokafka.errors import TopicAuthorizationFailedError

from ...models.schema.served import Served
from .. import problems
from ..config.settings import Settings
from ..kafka.cluster import Cluster
from ..kafka.connection import KafkaConnection
from ..kafka.errors import Forbidden
from ..kafka.topics import Topics

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 2000
_PARTITIONS_EVERY_S = 10  # how soon a partition that was added is read

_decode = msgspec.json.Decoder(Served).decode


class ServedReader(KafkaConnection):
    """Reads every partition from `offsets`, which it keeps up to date. With None it starts at the end."""

    def __init__(self, settings: Settings, cluster: Cluster, offsets: dict[int, int] | None = None) -> None:
        super().__init__(settings)
        self.topic = Topics.of(settings).served
        self.offsets = dict(offsets or {})  # by partition, the next one to read
        self._cluster, self._from_end = cluster, offsets is None
        self._assigned_at = 0.0

    async def _connect(self) -> None:
        self._reader = await self._consumer(
            auto_offset_reset="earliest", enable_auto_commit=False, max_partition_fetch_bytes=256 * 1024
        )
        if self._from_end:
            self.offsets = await self.ends()
        await self._assign()

    async def ends(self) -> dict[int, int]:
        ends = await self._cluster.ends(await self._cluster.partitions([self.topic]))
        return {each.partition: end for each, end in ends.items()}

    async def poll(self, timeout_s: float = 0) -> list[Served]:
        """Raises `Unavailable` now and then while Kafka is down."""
        if time.monotonic() - self._assigned_at > _PARTITIONS_EVERY_S:
            await self._assign()
        try:
            fetched = await self._reader.getmany(
                timeout_ms=round(timeout_s * 1000), max_records=_RECORDS_AT_ONCE
            )
        except TopicAuthorizationFailedError as error:
            message = str(Forbidden(f"read the topic {self.topic}", error))
            problems.report("kafka_forbids", message, about=f"read {self.topic}", lapses_s=60)
            await asyncio.sleep(timeout_s)
            return []
        lists = []
        for each, records in fetched.items():
            self.offsets[each.partition] = records[-1].offset + 1
            for record in records:
                try:
                    lists.append(_decode(record.value or b""))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    log.warning("Skipped offset %d of %s: %s", record.offset, self.topic, error)
        return lists

    async def _assign(self) -> None:
        self._assigned_at = time.monotonic()
        partitions = await self._cluster.partitions([self.topic])
        for each, beginning in (await self._cluster.beginnings(partitions)).items():
            self.offsets[each.partition] = max(self.offsets.get(each.partition, 0), beginning)
        if set(partitions) != self._reader.assignment():
            self._reader.assign(partitions)
            for each in partitions:
                self._reader.seek(each, self.offsets[each.partition])
