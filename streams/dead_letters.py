"""Refused records, kept whole with the reason and where they came from."""

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Struct

from .kafka import MAX_KAFKA_RECORD_BYTES, Sender
from .metrics import REFUSED
from .topics import Topics

_MAX_TEXT_BYTES = 2 * 2**20  # JSON may spend six bytes on a character, and base64 never more than 4/3
_MAX_BYTES = MAX_KAFKA_RECORD_BYTES * 2 // 3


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

    @classmethod
    def of(cls, record: ConsumerRecord, reason: str) -> "DeadLetter":
        key = record.key[:4096].decode(errors="replace") if record.key else None
        letter = cls(
            reason[:2000], record.topic, record.partition, record.offset, record.timestamp / 1000, key
        )
        if (value := record.value) is not None:
            text = value[:_MAX_TEXT_BYTES].decode(errors="replace")
            if text.encode() == value:
                letter.record = text
            else:
                letter.record_base64, letter.truncated = value[:_MAX_BYTES], len(value) > _MAX_BYTES
        return letter


async def send_dead_letters(sender: Sender, topics: Topics, letters: list[DeadLetter]) -> None:
    await sender.send(topics.dead_letters, ((0, None, msgspec.json.encode(letter)) for letter in letters))
    for letter in letters:
        REFUSED.labels(letter.topic).inc()
