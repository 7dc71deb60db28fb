"""The `watches` topic: interactions, in the one order in which the learner and every replica count them.

A record of `activity` that is applied again sends the same parts again, and readers drop the repeats.
"""

import heapq
from contextlib import AsyncExitStack
from operator import attrgetter
from typing import Self

import msgspec
from msgspec import Raw, Struct

from ...models.schema.interactions import Interaction
from .. import problems
from ..config.settings import Settings
from ..kafka import wire
from ..kafka.cluster import Cluster
from ..kafka.consumer import PartitionConsumer
from ..kafka.producer import Producer
from ..kafka.topics import Topics
from .activity import MAX_EVENTS

RESTORED_KEY = b"restored"  # on an empty record that says: a restore has put a snapshot into the storage

_PART_INTERACTIONS = 16  # few enough to fit a record even with the longest ids
_RENUMBERED = -1  # the sequence of an empty part, after which its shard is numbered from 0 again


class Part(Struct, array_like=True, gc=False):
    """Some of the interactions that one record of `activity` caused."""

    shard: int
    sequence: int  # rises within a shard
    interactions: list[Interaction]


class Checkpoint(Struct):
    """How far a reader has come in `watches`."""

    offset: int = 0
    sequences: dict[int, int] = {}  # the last one seen from each shard
    lost: int = 0  # records that retention deleted before they were counted


class _Head(Struct, array_like=True, gc=False):
    """An interaction's first fields."""

    viewer: Raw
    video_id: Raw
    time: Raw
    begun: bool
    first: bool


_decode = wire.Decoder[list[Part]](list[Part])
_skim = wire.Decoder[list[tuple[int, int, list[_Head]]]](list[tuple[int, int, list[_Head]]])


def sequence_at(activity_offset: int) -> int:
    return activity_offset * MAX_EVENTS


def parts_of(shard: int, activity_offset: int, interactions: list[Interaction]) -> list[Part]:
    starts = range(0, len(interactions), _PART_INTERACTIONS)
    return [
        Part(shard, sequence, interactions[start : start + _PART_INTERACTIONS])
        for sequence, start in enumerate(starts, sequence_at(activity_offset))
    ]


def interleaved(shards: list[list[Part]]) -> list[Part]:
    """Each shard's parts in their order, and all in about the order of time, however large the batch."""
    return list(heapq.merge(*shards, key=lambda part: part.interactions[0].time if part.interactions else 0))


def renumbering(shard: int) -> Part:
    """For a shard whose offsets in `activity` have gone back. Readers would take its parts for repeats."""
    return Part(shard, _RENUMBERED, [])


def interactions_in(value: bytes | None) -> int:
    """How many a record holds, which is what lag counts."""
    return len(_heads(value))


def first_plays_in(value: bytes | None) -> int:
    return sum(head.first for head in _heads(value))


def _heads(value: bytes | None) -> list[_Head]:
    try:
        return [head for _, _, heads in _skim(value) for head in heads]
    except msgspec.DecodeError:
        return []


async def send_watches(producer: Producer, topic: str, parts: list[Part]) -> None:
    # One at a time: were a later record to arrive without an earlier one, readers would drop its resend.
    for part, reason in await wire.send_packed(producer, topic, 0, None, parts):
        message = f"DATA LOST: play counts lack some plays. {reason}"
        problems.report_loss(topic, len(part.interactions), message)


class WatchReader:
    """Reads on from `checkpoint`, and keeps it up to date."""

    def __init__(self, settings: Settings, cluster: Cluster, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.topic = Topics.of(settings).watches
        self.restored_at = -1  # the offset of the latest record that announced a restore
        self.sent_at = 0.0  # when the latest record was sent
        self._settings, self._cluster = settings, cluster
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self.seek(self.checkpoint)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    async def seek(self, checkpoint: Checkpoint) -> None:
        await self._open.aclose()
        # A checkpoint past the end is from before the topic was created again.
        self.checkpoint = (
            checkpoint if checkpoint.offset <= await self._cluster.end(self.topic) else Checkpoint()
        )
        self._skip_to(await self._cluster.beginning(self.topic))
        self._consumer = await self._open.enter_async_context(
            PartitionConsumer(self._settings, self.topic, self.checkpoint.offset)
        )

    async def poll(self, timeout_s: float = 1, *, by_time: bool = True) -> list[Interaction]:
        """The interactions that are new. Their order does not depend on where polls begin and end.

        Without `by_time`, a viewer's come in the order in which they were made, late events included.
        """
        checkpoint, interactions = self.checkpoint, []
        for record in await self._consumer.poll(timeout_s, most=100):
            self._skip_to(record.offset)
            checkpoint.offset = record.offset + 1  # it goes back if the topic was created again
            self.sent_at = record.timestamp / 1000
            if record.key == RESTORED_KEY:
                self.restored_at = record.offset
            new = []
            for part in _decode.read(record) or ():
                if part.sequence > checkpoint.sequences.get(part.shard, -1) or part.sequence == _RENUMBERED:
                    checkpoint.sequences[part.shard] = part.sequence
                    new += part.interactions
            # A record holds parts of several shards. It is the same for all readers, so it may be sorted.
            interactions += sorted(new, key=attrgetter("time")) if by_time else new
        return interactions

    def _skip_to(self, offset: int) -> None:
        if offset > self.checkpoint.offset:
            self.checkpoint.lost += offset - self.checkpoint.offset
            self.checkpoint.offset = offset
