"""Loads a backup into a running system. It adds what the system lacks, and takes nothing away."""

import asyncio
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from ...models.catalog import Entry, Erasure, Model, Revision, Setting, entry_key
from ...models.catalog.entries import upgraded
from ...models.viewers.identity import erased_interactions, restoring_events
from ...models.viewers.reducer import ViewerReducer
from ...models.viewers.viewer import Viewer
from ..channels.activity import send_activity
from ..channels.watches import RESTORED_KEY, Checkpoint, parts_of, send_watches
from ..config.settings import Settings
from ..errors import OperatorError
from ..kafka import wire
from ..runtime.reports import forget_losses
from ..state.backup_file import BackupFile, Manifest, backup_copies, held_activity, load_snapshot
from ..state.copies import Damaged
from ..state.previews import preview_stem
from ..state.recovery import is_erased, needs_recovery
from ..state.redis_client import redis_answering
from ..state.snapshots import ANALYTICS, COUNTS, SERVED_OFFSETS, TRAINING, Snapshot, snapshot_copies
from ..state.storage import Storage, StorageUnavailable
from ..state.viewer_dump import Dumped
from .backups import Advance, Stores, connect_stores, owed_backups_key

_NO_SHARD = -1  # the sender of a restore's own records on `watches`
_BATCH_S = 1  # longer than a processor takes from loading a viewer to storing them
_DOWNLOADS = 4  # the learner may make two backups in a row, and each replaces both copies


async def restore(settings: Settings, path: Path | None, advance: Advance) -> Manifest:
    """Into the system that the backup came from, or into a new one. Without a path, the scheduled backup."""
    async with connect_stores(settings) as stores:
        with ExitStack() as files:
            try:
                backup = open_scheduled(stores.storage, files) if path is None else _open(path, files)
                await _Restore(stores, backup, advance).run()
            except Damaged as error:
                raise OperatorError(f"{path or 'It'} is not a whole backup of nextreel: {error}.") from None
    return backup.manifest


def _open(path: Path, files: ExitStack) -> BackupFile:
    try:
        backup = BackupFile(files.enter_context(path.open("rb")))
    except OSError as error:
        raise OperatorError(f"{path} cannot be read: {error.strerror}.") from None
    backup.verify()
    return backup


def open_scheduled(storage: Storage, files: ExitStack) -> BackupFile:
    """A copy of it, because an object store ends the read of a file that the learner replaces."""
    spool = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def download(file: IO[bytes]) -> BackupFile:
        try:
            spool.seek(spool.truncate(0))
            shutil.copyfileobj(file, spool)
            spool.flush()
        except OSError as error:
            folder = tempfile.gettempdir()
            raise OperatorError(
                f"The backup cannot be copied to {folder} (TMPDIR): {error.strerror}."
            ) from None
        (backup := BackupFile(spool)).verify()
        return backup

    for tries_left in reversed(range(_DOWNLOADS)):
        try:
            if backup := backup_copies(storage).read(download):
                return backup
            break
        except StorageUnavailable:
            if not tries_left:
                raise
    raise OperatorError(f"There is no whole backup in {storage.path('')}. Name a file to restore.")


async def merge_viewers(stores: Stores, backup: BackupFile, advance: Advance) -> set[str]:
    """Give each viewer of the backup what Redis lacks of them. Returns the ids of those erased since."""
    feed, dump, backed_up_at = stores.feed, await stores.viewer_dump(), backup.manifest.time
    keys, erased = dump.keys, set()
    reducer = ViewerReducer(feed.catalog, stores.settings.rating_scale)

    async def add_missing(page: list[Dumped]) -> list[Viewer]:
        """Returns the viewers whose state in Redis differs from the backup's."""
        await feed.catch_up()  # or a viewer who is erased during the restore would be put back
        kept = []
        for dumped in page:
            viewer = Viewer.decode(dumped.stored, feed.catalog.facts)
            if is_erased(feed, reducer, dumped, backed_up_at):
                erased.add(viewer.user_id)
            else:
                kept.append((keys.shard(viewer.user_id), dumped))
        held = await dump.add_missing(kept)
        advance("viewers")
        return [
            reducer.decode(dumped.stored)
            for (_, dumped), stored in zip(kept, held, strict=True)
            if stored not in (None, dumped.stored)
        ]

    for page in backup.pages("viewers", Dumped):
        await add_missing(page)
    # A processor may just have written over some, so only a second pass finds all who differ.
    # The processors then join the two histories, as they do when a guest signs in.
    await asyncio.sleep(_BATCH_S)
    for page in backup.pages("viewers", Dumped):
        differing = await add_missing(page)
        merges = [event for each in differing for event in restoring_events(each, each.user_id, backed_up_at)]
        await send_activity(feed.producer, feed.topics.activity, keys.shards, merges, time.time())
    return erased


class _Restore:
    """Every step can be repeated, so an interrupted restore is simply run again."""

    def __init__(self, stores: Stores, backup: BackupFile, advance: Advance) -> None:
        self._stores, self._feed, self._backup, self._advance = stores, stores.feed, backup, advance
        self._manifest = backup.manifest

    async def run(self) -> None:
        settings, feed, redis, _ = self._stores
        same = await self._manifest.is_of(feed)  # whether the backup was taken from this very system
        if not same and await feed.cluster.end(feed.topics.watches):
            raise OperatorError(
                "The backup is of another system, and this one has already counted plays, which a restore "
                "would overwrite. Restore into a new data folder or NEXTREEL_NAMESPACE."
            )
        await self._restore_catalog(same)
        erased = await self._restore_viewers(same)
        self._restore_previews()
        await (self._mend_snapshots() if same else self._adopt_snapshots())
        await self._erase_from_counts(erased)
        with redis_answering():  # both scheduled backups are from before the restore
            await redis.set(owed_backups_key(settings), 2)

    async def _restore_catalog(self, same: bool) -> None:
        catalog = self._feed.catalog

        def is_wanted(entry: Entry) -> bool:
            if isinstance(entry, Setting) and entry.name == "shards":
                return False  # this system's own number stands
            if isinstance(entry, Model | Setting | Erasure | Revision):
                return not same or catalog.held(entry_key(entry)) is None
            return not same or catalog.metadata(entry.video_id) is None

        for entries in self._backup.pages("catalog", Entry):
            await self._feed.publish(list(filter(is_wanted, map(upgraded, entries))))
            self._advance("catalog")

    async def _restore_viewers(self, same: bool) -> set[str]:
        settings, feed, redis, _ = self._stores
        dump = await self._stores.viewer_dump()
        checkpoints = [await dump.begin(shard) for shard in range(await feed.shards())]
        erased = await merge_viewers(self._stores, self._backup, self._advance)
        held = await held_activity(feed)
        for shard, checkpoint in enumerate(checkpoints):
            if same and needs_recovery(checkpoint, held[shard]):  # no processor has taken the shard up
                covered = max(checkpoint or 0, self._manifest.checkpoints[shard])
                await dump.finish_at(shard, checkpoint, covered)
            else:
                await dump.finish(shard)
        if same and self._manifest.reaches(held):
            await forget_losses(settings, redis, feed.topics.activity)
        return erased

    async def _erase_from_counts(self, user_ids: set[str]) -> None:
        """The backup's snapshots hold these viewers, and `watches` may have dropped their erasures."""
        feed, now = self._feed, time.time()
        reducer = ViewerReducer(feed.catalog)
        erasures = [each for user_id in user_ids for each in erased_interactions(reducer, user_id, now)]
        if erasures:
            await send_watches(feed.producer, feed.topics.watches, parts_of(_NO_SHARD, int(now), erasures))

    def _restore_previews(self) -> None:
        storage, held = self._stores.storage, set(self._stores.storage.names())
        live = set(map(preview_stem, self._feed.catalog.facts))
        for member in self._backup.members("storage/previews"):
            name = member.removeprefix("storage/")
            stem, _, index = name.rpartition("-")
            if name not in held and stem in live and "/" not in index:
                storage.write(name, self._backup.read(member))
                self._advance("previews")

    async def _mend_snapshots(self) -> None:
        """Replace damaged copies with the best that there is, which need not be the backup's."""
        storage, cluster = self._stores.storage, self._manifest.cluster
        beginning, announce = await self._feed.cluster.beginning(self._feed.topics.watches), False
        for name in (TRAINING, ANALYTICS, COUNTS):
            held, saved = load_snapshot(storage, name, cluster), self._backup.snapshot(name)
            if saved and (held is None or (name != TRAINING and _is_fuller(saved, held, beginning))):
                self._save(name, saved)
                announce |= name == ANALYTICS and held is not None  # the learner has loaded a worse one
                if name == COUNTS and saved.checkpoint.offset >= beginning and not saved.checkpoint.lost:
                    await forget_losses(self._stores.settings, self._stores.redis, self._feed.topics.watches)
            elif held and None in snapshot_copies(storage, name).headers():
                self._save(name, held)
        if announce:
            await self._announce()

    async def _adopt_snapshots(self) -> None:
        """The counts of another system become this one's start."""
        cluster = await self._feed.cluster.identity()
        for name in (TRAINING, ANALYTICS, COUNTS):
            if saved := self._backup.snapshot(name):
                saved.arrays.pop(SERVED_OFFSETS, None)
                self._save(name, saved._replace(cluster=cluster, checkpoint=Checkpoint()))
        await self._announce()

    async def _announce(self) -> None:
        """Tell the running roles to load their snapshots again."""
        await self._feed.producer.send(self._feed.topics.watches, [(0, RESTORED_KEY, wire.encode([]))])

    def _save(self, name: str, snapshot: Snapshot) -> None:
        copies = snapshot_copies(self._stores.storage, name)
        for _ in copies.names:
            copies.save(snapshot.write, "restored")
            self._advance("counts")


def _is_fuller(saved: Snapshot, held: Snapshot, beginning: int) -> bool:
    """Whether `saved`, with the records that `watches` still has, lacks fewer than `held` does."""

    def lacking(checkpoint: Checkpoint) -> int:
        return checkpoint.lost + max(0, beginning - checkpoint.offset)

    recent = saved.checkpoint.offset >= min(beginning, held.checkpoint.offset)
    return recent and lacking(saved.checkpoint) < lacking(held.checkpoint)
