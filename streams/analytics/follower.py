"""Reads `served` and `watches` into the join.

A snapshot holds the database together with the offsets that it reflects. So after a crash each record counts
once, whenever the snapshot was taken.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from copy import deepcopy
from typing import TypeVar

import numpy as np
from aiokafka import TopicPartition

from ...models.analytics.database import Retention, open_database, trim
from ...models.analytics.join import Join
from ...models.schema.interactions import Interaction
from ...models.schema.served import Served
from ..channels.catalog import CatalogFeed
from ..channels.served import ServedReader
from ..channels.watches import Checkpoint, WatchReader
from ..config.settings import Settings
from ..errors import Unavailable
from ..runtime.threads import in_thread
from ..state.backup_file import load_snapshot
from ..state.snapshots import ANALYTICS, SERVED_OFFSETS, Snapshot
from ..state.storage import Storage

T = TypeVar("T")

RETENTION = Retention()
_TRIM_EVERY_RECORDS = 50_000
_VIDEOS_A_RECORD = 50  # take as much room as one more list
_IN_STEP_S = 60  # how far one topic may be read ahead of the other, so that lists outlast their plays' wait
_BACKLOG_S = 10


class Follower:
    """It loads the newest snapshot at its first step. The caller keeps `feed` up to date, and closes it."""

    def __init__(self, settings: Settings, feed: CatalogFeed, cluster_id: str) -> None:
        self.join, self.checkpoint = Join(open_database()), Checkpoint()
        self.offsets: dict[int, int] = {}  # in `served`, by partition
        self._settings, self._feed, self._cluster_id = settings, feed, cluster_id
        self._lock = asyncio.Lock()
        self._open = AsyncExitStack()
        self._readers: tuple[ServedReader, WatchReader] | None = None
        self._loaded = False
        self._restored_at = -1
        self._untrimmed = 0
        # When each topic's latest record was sent, or None if its latest poll found nothing.
        self._served_at: float | None = None
        self._watches_at: float | None = None

    @property
    def has_backlog(self) -> bool:
        return any(at and at < time.time() - _BACKLOG_S for at in (self._served_at, self._watches_at))

    async def aclose(self) -> None:
        self._readers = None
        await self._open.aclose()

    async def locked(self, work: Callable[[], T]) -> T:
        """All work on the database goes through here, one piece at a time and off the event loop."""
        async with self._lock:
            return await in_thread(work)

    async def step(self, timeout_s: float) -> None:
        """Take one batch of each topic. After `Unavailable`, the next step reads the same batches again."""
        served, watches = self._readers or await self._connect()
        lead_s = self._served_at - self._watches_at if self._served_at and self._watches_at else 0
        lists, interactions = [], []
        try:
            if lead_s < _IN_STEP_S:
                lists = await served.poll(0 if self._watches_at and not self.has_backlog else timeout_s)
                self._served_at = max((each.timestamp for each in lists), default=None)
            if lead_s > -_IN_STEP_S:
                interactions = await watches.poll(
                    0 if lists and not self.has_backlog else timeout_s, by_time=False
                )
                self._watches_at = None if watches.checkpoint == self.checkpoint else watches.sent_at
        except Unavailable:
            await self.aclose()
            raise
        if watches.restored_at > self._restored_at:
            self._restored_at, self._loaded = watches.restored_at, False
            await self.aclose()
        elif (watches.checkpoint, served.offsets) != (self.checkpoint, self.offsets):
            checkpoint, offsets = deepcopy(watches.checkpoint), dict(served.offsets)
            await self.locked(lambda: self._add(lists, interactions, checkpoint, offsets))

    async def catch_up(self) -> None:
        """Read all that the two topics hold now."""
        cluster, topics = self._feed.cluster, self._feed.topics
        ends = await cluster.ends(await cluster.partitions([topics.served, topics.watches]))

        def read(each: TopicPartition) -> int:
            return (
                self.offsets.get(each.partition, 0) if each.topic == topics.served else self.checkpoint.offset
            )

        while not self._loaded or await cluster.backlog({each: read(each) for each in ends}, ends):
            await self.step(0.05)

    def snapshot(self) -> Snapshot:
        """Call it through `locked`."""
        self.join.needs_saving = False
        arrays = {
            "database": np.frombuffer(self.join.db.serialize(), np.uint8),
            SERVED_OFFSETS: np.array(list(self.offsets.items()), np.int64),
        }
        return Snapshot(self._cluster_id, self.checkpoint, arrays)

    async def _connect(self) -> tuple[ServedReader, WatchReader]:
        if not self._loaded:
            await self.locked(self._load)
        settings, cluster, enter = self._settings, self._feed.cluster, self._open.enter_async_context
        await self.aclose()
        self._readers = (
            await enter(ServedReader(settings, cluster, self.offsets)),
            await enter(WatchReader(settings, cluster, deepcopy(self.checkpoint))),
        )
        return self._readers

    def _load(self) -> None:
        if snapshot := load_snapshot(Storage(self._settings), ANALYTICS, self._cluster_id):
            arrays = snapshot.arrays
            self.join, self.checkpoint = Join(open_database(arrays["database"].data)), snapshot.checkpoint
            self.offsets = dict(arrays[SERVED_OFFSETS].tolist()) if SERVED_OFFSETS in arrays else {}
        self._loaded = True

    def _add(
        self,
        lists: list[Served],
        interactions: list[Interaction],
        checkpoint: Checkpoint,
        offsets: dict[int, int],
    ) -> None:
        self.join.add_lists(lists, self._feed.catalog.hasher)
        self.join.add_interactions(interactions, time.time())
        self.checkpoint, self.offsets = checkpoint, offsets
        self._untrimmed += sum(1 + len(each.video_ids) // _VIDEOS_A_RECORD for each in lists) + len(
            interactions
        )
        if self._untrimmed > _TRIM_EVERY_RECORDS:
            self._untrimmed = 0
            trim(self.join.db, RETENTION, time.time())
