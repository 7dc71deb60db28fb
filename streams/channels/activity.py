"""The `activity` topic: checked events, packed into a few records for the shard of their viewer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from aiokafka import ConsumerRecord

from ...models.schema.events import Event
from ...models.schema.fields import id_key
from .. import problems
from ..kafka import wire
from ..kafka.errors import Undeliverable
from ..kafka.producer import Producer

MAX_EVENTS = 4096  # in one record
EVENTS_AT_ONCE = 1000  # that are made, packed and freed while the CPU's cache still holds them


class _OfViewer(msgspec.Struct, array_like=True, gc=False):
    """An event's first field."""

    user_id: str


decode_activity = wire.Decoder[list[Event]](list[Event])
_decode_ids = wire.Decoder[list[_OfViewer]](list[_OfViewer])
_split = wire.Decoder[list[msgspec.Raw]](list[msgspec.Raw])


def shard_of(user_id: str, shards: int) -> int:
    """Both the viewer's partition of `activity` and the hash tag of their keys in Redis."""
    return id_key(user_id) % shards


def viewers_in(record: ConsumerRecord) -> list[str]:
    """Each event's `user_id`."""
    return [event.user_id for event in _decode_ids.read(record) or ()]


def events_in(value: bytes | None) -> int:
    with suppress(msgspec.DecodeError):
        return len(_split(value))
    return 0


def pack_activity(events: Sequence[Event], shards: int) -> list[tuple[int, bytes]]:
    """Records, each with its shard."""
    packed = []
    for start in range(0, len(events), EVENTS_AT_ONCE):
        by_shard: defaultdict[int, list[Event]] = defaultdict(list)
        for event in events[start : start + EVENTS_AT_ONCE]:
            by_shard[shard_of(event.user_id, shards)].append(event)
        packed += [(shard, value) for shard, part in by_shard.items() for value in wire.packed(part)]
    return packed


async def send_activity(
    producer: Producer, topic: str, shards: int, events: Iterable[Event], received: float
) -> None:
    await send_packed_activity(producer, topic, pack_activity([*events], shards), received)


async def send_packed_activity(
    producer: Producer, topic: str, packed: list[tuple[int, bytes]], received: float
) -> None:
    """`received` is when the oldest of the events reached Kafka, which freshness is measured from."""
    key = b"%.3f" % received
    try:
        await producer.send(topic, [(shard, key, value) for shard, value in packed])
    except Undeliverable:  # all again, in order and in smaller records: a repeat changes nothing
        for shard, value in packed:
            for _, reason in await wire.send_packed(producer, topic, shard, key, decode_activity(value)):
                problems.report_loss(
                    topic, 1, f"DATA LOST: one viewer's event or merge was left out. {reason}"
                )
