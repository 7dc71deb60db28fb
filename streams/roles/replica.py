"""An engine that starts from the learner's snapshot and follows Kafka from there."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec

from ...models import warm_up
from ...models.active_set import bind
from ...models.ranking.engine import Engine
from ...models.ranking.options import RankingOptions
from ...models.schema.fields import with_choices
from ...models.schema.interactions import Interaction
from ...models.training.learner import Learner
from .. import problems
from ..channels.catalog import CatalogFeed
from ..channels.watches import Checkpoint, WatchReader
from ..config.settings import Settings
from ..errors import OperatorError, Unavailable
from ..kafka import wire
from ..runtime.lifecycle import until_available
from ..state.backup_file import load_snapshot
from ..state.snapshots import COUNTS, TRAINING, read_header, snapshot_copies
from ..state.storage import Storage, StorageUnavailable

_LOOK_EVERY_S = 2  # for a better snapshot, while the counts lack something

T = TypeVar("T")

_decode_pending = wire.Decoder[list[Interaction]](list[Interaction])


def new_engine(settings: Settings) -> Engine:
    try:
        options = msgspec.convert(settings.ranking, RankingOptions, strict=False)
    except msgspec.ValidationError as error:
        raise OperatorError(
            f"The settings table `ranking` is wrong: {with_choices(error, RankingOptions)}"
        ) from None
    return Engine(options, active_videos=settings.active_videos)


@asynccontextmanager
async def open_counts(
    settings: Settings, engine: Engine, feed: CatalogFeed, learner: Learner | None = None
) -> AsyncIterator["Replica"]:
    """Fill a new engine from the snapshot and the catalogue. Polling the replica gives the rest."""
    await asyncio.to_thread(warm_up)
    replica = Replica(settings, engine, feed, await feed.cluster.identity(), learner)
    await replica.load()  # first, so that its arrays are gone before the catalogue fills the memory
    await feed.catch_up()
    bind(feed.catalog, engine)
    replica.count_pending()
    async with replica.reader:
        yield replica


class Replica:
    """Gives the interactions that the engine has yet to count. Count them before you poll again.

    It loads the snapshot again after a restore, and when the storage has one that lacks fewer records.
    """

    def __init__(
        self, settings: Settings, engine: Engine, feed: CatalogFeed, cluster_id: str, learner: Learner | None
    ) -> None:
        self.topic, self._cluster_id = feed.topics.watches, cluster_id
        self._settings, self._engine, self._cluster, self._learner = settings, engine, feed.cluster, learner
        self._storage = Storage(settings)
        self.reader = WatchReader(settings, feed.cluster, Checkpoint())
        self._pending: Sequence[bytes] = ()
        self._restored_at = -1
        self._known_lost = 0  # lost records that the snapshot already lacked, or that have been reported
        self._look_at = 0.0
        self._version_passed_over: str | None = None  # of a snapshot that was loaded, or found no better

    @property
    def checkpoint(self) -> Checkpoint:
        return self.reader.checkpoint

    async def load(self) -> bool:
        """Whether there was a snapshot to load."""
        cluster, engine, learner = self._cluster_id, self._engine, self._learner
        version = await read_patiently(lambda: self._storage.version(COUNTS))
        if learner and (
            training := await read_patiently(lambda: load_snapshot(self._storage, TRAINING, cluster))
        ):
            learner.restore(training.arrays)
        if snapshot := await read_patiently(lambda: load_snapshot(self._storage, COUNTS, cluster)):
            engine.restore(snapshot.arrays or new_engine(self._settings).dump())
            self._pending = snapshot.pending
            self.reader.checkpoint, self._known_lost = snapshot.checkpoint, snapshot.checkpoint.lost
            problems.clear("counts_incomplete")
            self._version_passed_over = version
        return snapshot is not None

    def count_pending(self) -> None:
        """After `load`, once the engine has the catalogue: it would drop the counts of unknown videos."""
        pending, self._pending = self._pending, ()
        for interactions in map(_decode_pending, pending):
            self._engine.count(interactions)
            if self._learner:
                self._learner.learn([each for each in interactions if each.erased])

    async def poll(self) -> list[Interaction]:
        interactions = await self.reader.poll()
        reload, self._restored_at = self.reader.restored_at > self._restored_at, self.reader.restored_at
        if self.checkpoint.lost and time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _LOOK_EVERY_S
            reload = reload or await self.storage_has_more()
        if reload and await self.load():
            self.count_pending()
            await until_available(lambda: self.reader.seek(self.checkpoint))
            interactions = []
        if (lost := self.checkpoint.lost - self._known_lost) > 0:
            self._report_loss(lost)
        return interactions

    async def storage_has_more(self) -> bool:
        """Whether the newest snapshot has records that these counts lack."""
        if not self.checkpoint.lost:
            return False
        with suppress(Unavailable):
            version = await asyncio.to_thread(self._storage.version, COUNTS)
            if version == self._version_passed_over:
                return False
            header = await asyncio.to_thread(snapshot_copies(self._storage, COUNTS).read, read_header)
            beginning = await self._cluster.beginning(self.topic)
            if header and header.cluster == self._cluster_id and header.checkpoint.offset >= beginning:
                # A replica that skipped records by itself takes the learner's counts, whatever they lack.
                skipped = not self._learner and self.checkpoint.lost > self._known_lost
                if skipped or header.checkpoint.lost < self.checkpoint.lost:
                    return True
            self._version_passed_over = version
        return False

    def _report_loss(self, lost: int) -> None:
        cause = f"retention deleted {lost:,} records of {self.topic} that no snapshot covers"
        if self._learner:
            self._known_lost = self.checkpoint.lost
            problems.report_loss(
                self.topic,
                lost,
                f"DATA LOST: {cause}, so play counts and trends lack them. "
                "If you have a backup from after them, run `nextreel restore` with it.",
            )
        else:
            problems.report(
                "counts_incomplete",
                f"An API replica lacks some play counts: {cause}. It will take them from the next snapshot. "
                "Check that the learner runs and can save, and that all roles share one `storage_url`.",
            )


async def read_patiently(load: Callable[[], T]) -> T:
    """Waits out an outage, and begins again if a file in an object store is replaced in mid-read."""
    while True:
        try:
            loaded = await asyncio.to_thread(load)
        except StorageUnavailable as error:
            message = f"A role waits for its snapshot. {error} Bring it back, or check `storage_url`."
            problems.report("storage_unreadable", message, about="snapshot")
            await asyncio.sleep(1)
        else:
            problems.clear("storage_unreadable", about="snapshot")
            return loaded
