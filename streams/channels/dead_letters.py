"""Refused records, kept whole with the reason and where they came from."""

import contextlib
import time
from typing import Self

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Struct

from ..config.settings import Settings
from ..kafka.cluster import Cluster
from ..kafka.consumer import PartitionConsumer
from ..kafka.errors import Undeliverable, answering
from ..kafka.producer import MAX_KAFKA_RECORD_BYTES, Producer
from ..kafka.topics import Topics
from ..metrics import REFUSED
from ..registry.decoder import SCHEMA_HEADER

_MAX_TEXT_BYTES = 2**20  # JSON may spend six bytes on a character, and base64 never more than 4/3
_MAX_BYTES = MAX_KAFKA_RECORD_BYTES * 2 // 3
_EXCERPT_BYTES = 16 * 1024  # enough to recognise a record by, where it is not kept whole


class DeadLetter(Struct, omit_defaults=True):
    reason: str
    topic: str
    partition: int | None = None
    offset: int | None = None
    timestamp: float | None = None
    key: str | None = None
    record: str | None = None
    record_base64: bytes | None = None  # in place of `record`, for one that is huge or not UTF-8
    truncated: bool = False
    number: int | None = None
    via: str | None = None  # "http" for a record that the API refused, and that never reached its topic
    key_base64: bytes | None = None  # beside `key`, for one that is not UTF-8
    schema_header_base64: bytes | None = None  # for a record whose schema's id was in a header

    @classmethod
    def of(cls, record: ConsumerRecord, reason: str) -> Self:
        letter = cls(reason[:2000], record.topic, record.partition, record.offset, record.timestamp / 1000)
        if key := (record.key or b"")[:4096]:
            letter.key = key.decode(errors="replace")
            letter.key_base64 = None if letter.key.encode() == key else key
        letter.schema_header_base64 = dict(record.headers).get(SCHEMA_HEADER)
        return letter.holding(record.value, _MAX_BYTES)

    @classmethod
    def over_http(cls, topic: str, value: bytes, reason: str) -> Self:
        return cls(reason[:2000], topic, timestamp=time.time(), via="http").holding(value, _EXCERPT_BYTES)

    def holding(self, value: bytes | None, most: int) -> Self:
        """Sets the record, cut to `most` bytes."""
        if value is not None:
            kept = value[:most]
            text = kept[:_MAX_TEXT_BYTES].decode(errors="replace")
            self.record, self.record_base64 = (text, None) if text.encode() == kept else (None, kept)
            self.truncated = self.truncated or len(value) > most
        return self

    @property
    def value(self) -> bytes | None:
        return self.record_base64 if self.record is None else self.record.encode()


async def read_dead_letters(
    settings: Settings, latest: int | None = None, before: int | None = None
) -> list[DeadLetter]:
    """The latest ones whose `number` (their offset) is below `before`, or all of those, oldest first."""
    topic = Topics.of(settings).dead_letters
    async with Cluster(settings) as cluster:
        beginning, end = await cluster.beginning(topic), await cluster.end(topic)
    end = end if before is None else min(end, before)
    offset = beginning if latest is None else max(beginning, end - latest)
    if offset >= end:
        return []
    letters = []
    async with PartitionConsumer(settings, topic, offset) as consumer:
        while offset < end:
            async with answering(settings):
                while not (records := await consumer.poll(1, most=end - offset)):
                    pass
            for record in records:
                offset = record.offset + 1
                with contextlib.suppress(msgspec.DecodeError):
                    letters.append(msgspec.json.decode(record.value or b"", type=DeadLetter))
                    letters[-1].number = record.offset
    return letters


async def send_dead_letters(producer: Producer, topics: Topics, letters: list[DeadLetter]) -> None:
    """A letter that is too large for the topic is cut to an excerpt."""

    async def send(some: list[DeadLetter]) -> None:
        await producer.send(topics.dead_letters, [(0, None, msgspec.json.encode(each)) for each in some])

    small = []
    for letter in letters:
        if len(letter.record or letter.record_base64 or "") > _EXCERPT_BYTES:
            try:
                await send([letter])
                continue
            except Undeliverable:
                letter.holding(letter.value, _EXCERPT_BYTES)
        small.append(letter)
    await send(small)
    for letter in letters:
        REFUSED.labels(letter.topic).inc()
