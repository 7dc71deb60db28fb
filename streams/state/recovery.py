"""Loads a shard's viewers from the scheduled backup, when Redis has lost more than Kafka can replay."""

import asyncio
from collections.abc import Iterator, Sequence

from redis.asyncio import Redis

from ...models.viewers.reducer import ViewerReducer
from .. import problems
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..errors import Unavailable
from .backup_file import BackupFile, backup_copies, held_activity
from .storage import Storage, StorageUnavailable
from .viewer_dump import Dumped, ViewerDump
from .viewer_store import ViewerStore

_WAIT_S = 2  # then the processor polls again, or Kafka would take it for dead
_OUTAGE_LAPSES_S = 120  # with no try for this long, the shards have moved to another processor


def needs_recovery(checkpoint: int | None, held: range) -> bool:
    return checkpoint is None or checkpoint < held.start


def is_erased(feed: CatalogFeed, reducer: ViewerReducer, viewer: Dumped, dumped_at: float) -> bool:
    """Whether a backup's copy of a viewer is from before their erasure."""
    erasure = feed.catalog.erasure(viewer.digest)
    return erasure is not None and (
        erasure.until >= dumped_at or reducer.open(viewer.digest, viewer.stored).empty
    )


class Recovery:
    """For a processor, which recovers the shards that it owns."""

    def __init__(
        self, settings: Settings, feed: CatalogFeed, redis: Redis, store: ViewerStore, reducer: ViewerReducer
    ) -> None:
        self._feed, self._redis, self._store, self._reducer = feed, redis, store, reducer
        self._backups = backup_copies(Storage(settings))
        self._running: asyncio.Task[None] | None = None

    async def starts(self, shards: Sequence[int]) -> list[tuple[int, int]]:
        """For each shard, its checkpoint in Redis and the offset of `activity` to apply next.

        Raises `Unavailable` while any of them is being recovered, which goes on in the background.
        """
        while True:
            if self._running:
                await asyncio.wait([self._running], timeout=_WAIT_S)
                if not self._running.done():
                    raise Unavailable("Viewers are being loaded from the backup.")
                finished, self._running = self._running, None
                finished.result()
            checkpoints = dict(zip(shards, await self._store.checkpoints(shards), strict=True))
            held = await held_activity(self._feed)
            lacking = [shard for shard in shards if needs_recovery(checkpoints[shard], held[shard])]
            if not lacking:
                problems.clear("storage_unreadable", about="backup")
                # A checkpoint past the end is from before the topic was created again.
                return [
                    (checkpoint, checkpoint if checkpoint <= held[shard].stop else held[shard].start)
                    for shard, checkpoint in checkpoints.items()
                    if checkpoint is not None
                ]
            self._running = asyncio.create_task(self._recover(lacking, held))

    async def _recover(self, shards: list[int], held: list[range]) -> None:
        dump = ViewerDump(self._redis, self._store.keys)
        checkpoints = {shard: await dump.begin(shard) for shard in shards}
        waiting = {shard: at for shard, at in checkpoints.items() if needs_recovery(at, held[shard])}
        try:
            for name in self._backups.names:
                with self._backups.opened(name) as file:
                    if file and waiting:
                        await self._load(await asyncio.to_thread(BackupFile, file), dump, waiting, held)
        except StorageUnavailable as error:
            # Going on without the backup would lose viewers, where waiting loses nothing.
            problems.report(
                "storage_unreadable",
                f"Events wait in Kafka, because a processor must look for a backup of the viewers. {error} "
                "Bring it back, or check `storage_url`.",
                about="backup",
                lapses_s=_OUTAGE_LAPSES_S,
            )
            raise
        finally:
            problems.clear("recovering")
        for shard, checkpoint in waiting.items():
            if checkpoint is not None:  # the learner may have a backup that this processor cannot see
                await dump.set_includes_backup(shard, False)
            await self._finish(dump, shard, checkpoint, checkpoint or 0, held[shard])

    async def _load(
        self, backup: BackupFile, dump: ViewerDump, waiting: dict[int, int | None], held: list[range]
    ) -> None:
        """Takes each shard that it recovers out of `waiting`."""
        manifest = backup.manifest
        if not await manifest.is_of(self._feed):
            return
        for shard, checkpoint in list(waiting.items()):
            if checkpoint is not None and checkpoint >= manifest.checkpoints[shard]:
                continue  # Redis is the newer of the two
            pages: Iterator[list[Dumped]] = backup.pages(f"viewers/{shard}", Dumped)
            while (page := await asyncio.to_thread(next, pages, None)) is not None:
                problems.report(
                    "recovering",
                    "Redis has lost viewers, and they are being loaded from the backup. Their lists are "
                    "not personal meanwhile, and events wait in Kafka. Nothing needs doing.",
                )
                page = [
                    each for each in page if not is_erased(self._feed, self._reducer, each, manifest.time)
                ]
                if not await dump.overwrite(shard, checkpoint, page):
                    break  # another processor has recovered it
            await dump.set_includes_backup(shard, True)
            await self._finish(dump, shard, checkpoint, manifest.checkpoints[shard], held[shard])
            del waiting[shard]

    async def _finish(
        self, dump: ViewerDump, shard: int, previous: int | None, covered: int, held: range
    ) -> None:
        """Redis now reflects the shard's records before `covered`: move its checkpoint, and report a gap."""
        if await dump.finish_at(shard, previous, max(covered, held.start)) and covered < held.start:
            topic = self._feed.topics.activity
            problems.report_loss(
                topic,
                held.start - covered,
                f"DATA LOST: Redis needs {topic} partition {shard} from offset {covered}, but retention has "
                f"deleted all before {held.start}, and no backup in {self._backups.storage.path('')} covers "
                "that. Check that all roles share one `storage_url`. Viewers lack those plays until you run "
                "`nextreel restore` with a backup, or import them again.",
            )
