"""The `activity` topic: checked events, packed into a few records for the shard of their viewer."""

from collections import defaultdict
from collections.abc import Iterable

from ..models.events import Event
from ..models.fields import id_key
from . import wire
from .kafka import Sender

MAX_EVENTS = 4096  # in one record

decode_activity = wire.Decoder[list[Event]](list[Event])


def shard_of(user_id: str, shards: int) -> int:
    """Both the viewer's partition of `activity` and the hash tag of their keys in Redis."""
    return id_key(user_id) % shards


async def send_activity(
    sender: Sender, topic: str, shards: int, events: Iterable[Event], received: float
) -> None:
    """`received` is when the oldest of the events reached Kafka, which freshness is measured from."""
    by_shard: defaultdict[int, list[Event]] = defaultdict(list)
    for event in events:
        by_shard[shard_of(event.user_id, shards)].append(event)
    await sender.send(
        topic,
        [
            (shard, b"%.3f" % received, value)
            for shard, batch in by_shard.items()
            for start in range(0, len(batch), MAX_EVENTS)
            for value in wire.packed(batch[start : start + MAX_EVENTS])
        ],
    )
