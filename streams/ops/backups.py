"""Takes a backup while the system runs.

The checkpoints are read before the viewers, so a recovery applies a few events again, to no effect.
"""

import time
import zipfile
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec
from redis.asyncio import Redis

from ..analytics.follower import Follower
from ..channels.catalog import CatalogFeed
from ..channels.watches import Checkpoint, WatchReader
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka import wire
from ..kafka.topics import ensure_topics
from ..runtime.threads import in_thread
from ..state.atomic_write import PARTIAL, atomic_write
from ..state.backup_file import BACKUP_FORMAT, MANIFEST, Manifest, held_activity, load_snapshot
from ..state.redis_client import connect_redis
from ..state.snapshots import ANALYTICS, COUNTS, TRAINING, Snapshot
from ..state.storage import Storage
from ..state.viewer_dump import ViewerDump
from ..state.viewer_keys import Keys

NOT_RECOVERED = "Redis has lost viewers, and no processor has brought them back yet."

_ENTRIES_A_PAGE = 1000

Advance = Callable[[str], None]  # called after each step with what was worked on, such as "viewers"


class Stores(NamedTuple):
    """Everything that holds a system's state."""

    settings: Settings
    feed: CatalogFeed
    redis: Redis
    storage: Storage

    async def viewer_dump(self) -> ViewerDump:
        return ViewerDump(self.redis, Keys(self.settings.namespace, await self.feed.shards()))


def owed_backups_key(settings: Settings) -> str:
    """The key in Redis that says how many backups to make at once, whatever the schedule says."""
    return f"{settings.namespace}:backups-owed"


@asynccontextmanager
async def connect_stores(settings: Settings) -> AsyncIterator[Stores]:
    await ensure_topics(settings)
    async with connect_redis(settings, timeout_s=30) as redis, CatalogFeed(settings) as feed:
        await feed.catch_up()
        yield Stores(settings, feed, redis, Storage(settings))


async def back_up(settings: Settings, path: Path, advance: Advance) -> Manifest:
    """To a file of the operator's, previews included."""
    async with connect_stores(settings) as stores:
        with atomic_write(path, private=True) as file:
            return await write_backup(stores, file, advance, by_hand=True)


async def write_backup(
    stores: Stores, file: IO[bytes], advance: Advance, *, by_hand: bool, after: Manifest | None = None
) -> Manifest:
    """Raises `Unavailable` if Redis lacks viewers, or is behind the earlier backup `after`.

    One that is made `by_hand` also holds the previews, and all that came since the learner's last save.
    """
    feed, began = stores.feed, time.time()
    dump = await stores.viewer_dump()
    checkpoints = await _checkpoints(feed, dump, after)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        async def add(folder: str, page: list[Any]) -> None:
            name = f"{folder}/{len(archive.filelist):09}"
            await in_thread(archive.writestr, name, wire.encode(page))
            advance(folder.partition("/")[0])

        viewers = 0
        async for shard, page in dump.pages():
            await add(f"viewers/{shard}", page)
            viewers += len(page)
        for shard in range(len(checkpoints)):
            await dump.finish(shard)

        cluster = await feed.cluster.identity()
        watches_end = await _add_snapshots(stores, cluster, archive, advance, catch_up=by_hand)
        if by_hand:
            await in_thread(_add_previews, stores.storage, archive, advance)

        await feed.catch_up()
        entries = feed.catalog.entries()
        while page := [*islice(entries, _ENTRIES_A_PAGE)]:
            await add("catalog", page)
        manifest = Manifest(
            BACKUP_FORMAT,
            began,
            cluster,
            feed.topics.catalog,
            watches_end,
            checkpoints,
            videos=len(feed.catalog),
            viewers=viewers,
            members=len(archive.filelist) + 1,
        )
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    return manifest


async def _checkpoints(feed: CatalogFeed, dump: ViewerDump, after: Manifest | None) -> list[int]:
    found = [await dump.begin(shard) for shard in range(await feed.shards())]
    checkpoints = []
    for shard, (checkpoint, held) in enumerate(zip(found, await held_activity(feed), strict=True)):
        if checkpoint is None:  # no processor has taken the shard up yet, or Redis has lost it
            behind = held.start > 0 or bool(after and (after.viewers or after.checkpoints[shard]))
        else:
            behind = checkpoint < (after.checkpoints[shard] if after else 0)
        if behind:
            raise Unavailable(NOT_RECOVERED)
        checkpoints.append(checkpoint if checkpoint and checkpoint <= held.stop else 0)
    return checkpoints


async def _add_snapshots(
    stores: Stores, cluster: str, archive: zipfile.ZipFile, advance: Advance, *, catch_up: bool
) -> int:
    """Returns the offset of `watches` that the counts reach."""

    def add(name: str, snapshot: Snapshot) -> None:
        with archive.open(f"storage/{name}", "w", force_zip64=True) as member:
            snapshot.write(member)
        advance("counts")

    if training := await in_thread(load_snapshot, stores.storage, TRAINING, cluster):
        await in_thread(add, TRAINING, training)
    if catch_up:
        async with aclosing(Follower(stores.settings, stores.feed, cluster)) as follower:
            await follower.catch_up()
            await in_thread(add, ANALYTICS, await follower.locked(follower.snapshot))
    elif analytics := await in_thread(load_snapshot, stores.storage, ANALYTICS, cluster):
        await in_thread(add, ANALYTICS, analytics)
    counts = await in_thread(load_snapshot, stores.storage, COUNTS, cluster)
    counts = counts or Snapshot(cluster, Checkpoint(), {})
    if catch_up:
        pending = list(counts.pending)
        async with WatchReader(stores.settings, stores.feed.cluster, counts.checkpoint) as reader:
            end = await stores.feed.cluster.end(reader.topic)
            while reader.checkpoint.offset < end:
                pending.append(wire.encode(await reader.poll()))
                advance("counts")
        counts = counts._replace(checkpoint=reader.checkpoint, pending=pending)
    await in_thread(add, COUNTS, counts)
    return min(counts.checkpoint.offset, await stores.feed.cluster.end(stores.feed.topics.watches))


def _add_previews(storage: Storage, archive: zipfile.ZipFile, advance: Advance) -> None:
    for name in storage.names():
        if name.startswith("previews/") and not name.endswith(PARTIAL) and (content := storage.read(name)):
            archive.writestr(f"storage/{name}", content)
            advance("previews")
