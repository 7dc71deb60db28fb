"""The learner's saves: snapshots and backups, each with two good copies in the storage."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

import numpy as np

from .. import problems
from ..channels.watches import Checkpoint
from ..errors import Unavailable
from ..runtime.threads import in_thread
from ..state.atomic_write import PARTIAL
from ..state.backup_file import BackupFile, Manifest, backup_copies, held_activity
from ..state.recovery import needs_recovery
from ..state.redis_client import redis_answering
from ..state.snapshots import Snapshot, snapshot_copies
from ..state.storage import StorageUnavailable
from .backups import NOT_RECOVERED, Advance, Stores, owed_backups_key, write_backup
from .restoring import merge_viewers

_RETRY_S = 5
_WAIT_PER_SAVE_TIME = 10  # so that saving takes a tenth of the learner's time at most
_SET_ASIDE = "backup.other-"


class SaveSchedule:
    """`dumps` gives the arrays for each snapshot's name. They must not change during a call.

    `save_analytics` saves the one snapshot that has a checkpoint of its own.
    """

    def __init__(
        self,
        stores: Stores,
        cluster: str,
        dumps: Mapping[str, Callable[[], dict[str, np.ndarray]]],
        save_analytics: Callable[[], Awaitable[None]],
        advance: Advance,
    ) -> None:
        self._stores, self._storage, self._cluster, self._advance = stores, stores.storage, cluster, advance
        self._snapshots = [(snapshot_copies(stores.storage, name), dump) for name, dump in dumps.items()]
        self._save_analytics = save_analytics
        self._backups = backup_copies(stores.storage)
        self._due = {"snapshot": 0.0, "backup": 0.0}

    @property
    def due(self) -> bool:
        return time.monotonic() >= min(self._due.values())

    async def run_what_is_due(self, checkpoint: Checkpoint) -> None:
        settings = self._stores.settings
        if time.monotonic() >= self._due["snapshot"]:
            await self.save_snapshots(checkpoint)
        if time.monotonic() >= self._due["backup"]:
            every_s = min(settings.snapshot_every_s, settings.backup_every_s / 4)
            await self._round("backup", every_s, lambda: self._back_up(checkpoint))

    async def save_snapshots(self, checkpoint: Checkpoint) -> None:
        every_s = self._stores.settings.snapshot_every_s
        await self._round("snapshot", every_s, lambda: self._save_all(checkpoint))

    async def _round(self, what: str, every_s: float, save: Callable[[], Awaitable[None]]) -> None:
        began, failure = time.monotonic(), None
        try:
            await save()
        except Unavailable as error:
            failure = error
        of_storage = isinstance(failure, StorageUnavailable)
        cause = f"The learner cannot save a {what}. {failure}"
        unwritable = f"{cause} Make room there, or mend `storage_url` or its rights."
        problems.report_if(of_storage, "storage_unwritable", unwritable, about=what)
        failed = f"{cause} It is tried again every few seconds."
        problems.report_if(failure and not of_storage, "backup_failed", failed, about=what)
        took_s = time.monotonic() - began
        if failure:
            wait_s = max(min(every_s, _RETRY_S), took_s)
        else:
            wait_s = max(every_s, _WAIT_PER_SAVE_TIME * took_s if what == "snapshot" else took_s)
        self._due[what] = time.monotonic() + wait_s

    async def _save_all(self, checkpoint: Checkpoint) -> None:
        await in_thread(self._save_snapshots, checkpoint)
        await self._save_analytics()

    def _save_snapshots(self, checkpoint: Checkpoint) -> None:
        # Each round saves one copy, unless both are up to date. On a quiet platform the previous one would
        # otherwise keep an erased viewer for good, and fall behind what `watches` still holds.
        if not checkpoint.offset:
            return  # there is nothing to save, and a restore may be putting its snapshots in place
        for copies, dump in self._snapshots:
            if not all(header and header.holds(self._cluster, checkpoint) for header in copies.headers()):
                copies.save(Snapshot(self._cluster, checkpoint, dump()).write)

    async def _back_up(self, checkpoint: Checkpoint) -> None:
        stores, key = self._stores, owed_backups_key(self._stores.settings)
        manifests = await self._own_backups()
        owed = 0
        with suppress(Unavailable), redis_answering():  # an outage is no problem until a backup is due
            owed = int(await stores.redis.get(key) or 0)
        if owed <= 0 and not await self._is_stale(manifests):
            return
        await self._save_all(checkpoint)  # so that it holds no viewer who is erased
        await self._include_backup(manifests)
        draft = self._backups.draft()
        try:
            with await in_thread(self._storage.create, draft) as file:
                await write_backup(
                    stores, file, self._advance, by_hand=False, after=manifests[0] or manifests[1]
                )
            await in_thread(self._backups.promote)
        finally:
            with suppress(StorageUnavailable):
                await in_thread(self._storage.delete, draft)
        if owed > 0:
            with redis_answering():
                await stores.redis.decr(key)

    async def _include_backup(self, manifests: list[Manifest | None]) -> None:
        """Make sure that Redis holds the viewers of the backup that is about to be replaced.

        A processor that cannot see this storage rebuilds an emptied Redis without them.
        """
        stores, held = self._stores, await held_activity(self._stores.feed)
        dump = await stores.viewer_dump()
        lacking = [shard for shard in range(len(held)) if not await dump.includes_backup(shard)]
        for name, manifest in zip(self._backups.names, manifests, strict=True):
            if lacking and manifest and manifest.viewers:
                if any([needs_recovery(await dump.checkpoint(shard), held[shard]) for shard in lacking]):
                    raise Unavailable(NOT_RECOVERED)
                with self._backups.opened(name) as file:
                    if file:
                        await merge_viewers(stores, await in_thread(BackupFile, file), self._advance)
                        break
        for shard in lacking:
            await dump.set_includes_backup(shard, True)

    async def _is_stale(self, manifests: list[Manifest | None]) -> bool:
        """Whether either copy is missing, too old, or from before the first record of `activity`."""
        held, every_s = await held_activity(self._stores.feed), self._stores.settings.backup_every_s
        return any(
            manifest is None
            or abs(time.time() - manifest.time) >= periods * every_s
            or not manifest.reaches(held)
            for periods, manifest in enumerate(manifests, 1)
        )

    async def _own_backups(self) -> list[Manifest | None]:
        """The manifests of both copies, with None for one that is missing, damaged or of other topics.

        A backup of other topics may be all that is left of a lost Kafka, so it is set aside, not replaced.
        """
        storage, manifests = self._storage, await in_thread(self._backups.headers)
        for number, (name, manifest) in enumerate(zip(self._backups.names, manifests, strict=True)):
            if manifest and not await manifest.is_of(self._stores.feed):
                began = time.strftime("%Y%m%d-%H%M%S", time.gmtime(manifest.time))
                if manifest.viewers or manifest.videos:
                    await in_thread(storage.rename, name, f"{_SET_ASIDE}{began}-{number}.zip")
                manifests[number] = None
        names = await in_thread(lambda: storage.names(nested=False))
        for name in names:
            if name.endswith(PARTIAL):  # a snapshot that was cut short, with viewers in it
                await in_thread(storage.delete, name)
        others = sorted((storage.path(name) for name in names if name.startswith(_SET_ASIDE)), reverse=True)
        problems.report_if(
            others,
            "backup_of_other_system",
            f"The storage holds backups of topics that no longer exist: {', '.join(others)}. "
            "If Kafka was lost, run `nextreel restore` with the first. "
            "Then delete them, because erasures do not reach them.",
        )
        return manifests
