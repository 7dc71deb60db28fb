"""A backup is one zip file.

| Member | Holds |
|---|---|
| `viewers/SHARD/NUMBER` | A page of viewers, as Redis holds them. Format 1 has no SHARD. |
| `catalog/NUMBER` | A page of the catalogue's entries. |
| `storage/NAME` | The snapshots and, in a backup made by hand, the previews. |
| `watches/NUMBER` | Format 1 only: interactions since the snapshot. Format 2 has them in the snapshot. |
| `manifest.json` | A `Manifest`. |
"""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import msgspec
from aiokafka import TopicPartition

from ..channels.catalog import CatalogFeed
from ..channels.watches import Checkpoint, sequence_at
from ..errors import OperatorError
from ..kafka import wire
from .copies import Copies, Damaged, parsing, verify_checksums
from .snapshots import COUNTS, Snapshot, read_snapshot, snapshot_copies
from .storage import Storage

BACKUP = "backup.zip"  # the scheduled one, in the storage
BACKUP_FORMAT = 2
MANIFEST = "manifest.json"


class Manifest(msgspec.Struct):
    format: int
    time: float  # when the backup began
    cluster: str
    catalog_topic: str
    watches_end: int
    checkpoints: list[int]  # for each shard, the offset of `activity` from which to apply events again
    videos: int
    viewers: int
    members: int = 0  # damage to a zip's directory can hide members without failing any checksum

    def reaches(self, held: list[range]) -> bool:
        """Whether `activity` still holds every record since the backup."""
        return all(at >= offsets.start for at, offsets in zip(self.checkpoints, held, strict=True))

    async def is_of(self, feed: CatalogFeed) -> bool:
        """Whether it was taken from the very topics that this system reads, so that its offsets hold."""
        return (
            (self.cluster, self.catalog_topic) == (await feed.cluster.identity(), feed.topics.catalog)
            and self.watches_end <= await feed.cluster.end(feed.topics.watches)
            and len(self.checkpoints) == await feed.shards()
            and all(
                checkpoint <= held.stop
                for checkpoint, held in zip(self.checkpoints, await held_activity(feed), strict=True)
            )
        )


async def held_activity(feed: CatalogFeed) -> list[range]:
    """For each shard, the offsets that `activity` still holds."""
    partitions = [TopicPartition(feed.topics.activity, shard) for shard in range(await feed.shards())]
    beginnings, ends = await feed.cluster.beginnings(partitions), await feed.cluster.ends(partitions)
    return [range(beginnings[each], ends[each]) for each in partitions]


class BackupFile:
    """Reads one. Blocking, and every method may raise `Damaged`."""

    def __init__(self, file: IO[bytes]) -> None:
        with parsing():
            self._archive = zipfile.ZipFile(file)
            self.manifest = manifest = msgspec.json.decode(self._archive.read(MANIFEST), type=Manifest)
        if manifest.format > BACKUP_FORMAT:
            raise OperatorError(f"A backup is in format {manifest.format}, which needs a newer nextreel.")
        if manifest.members and manifest.members != len(self._archive.namelist()):
            raise Damaged("some of its members are missing")

    def verify(self) -> Manifest:
        verify_checksums(self._archive)
        return self.manifest

    def members(self, folder: str) -> list[str]:
        return [name for name in self._archive.namelist() if name.startswith(f"{folder}/")]

    def read(self, member: str) -> bytes:
        with parsing():
            return self._archive.read(member)

    def pages(self, folder: str, kind: Any) -> Iterator[Any]:
        decode = wire.Decoder(list[kind])
        for member in self.members(folder):
            with parsing():
                page = decode(self._archive.read(member))
            yield page

    def snapshot(self, name: str) -> Snapshot | None:
        manifest, snapshot = self.manifest, None
        if f"storage/{name}" in self.members("storage"):
            snapshot = read_snapshot(io.BytesIO(self.read(f"storage/{name}")))
        if snapshot and snapshot.cluster != manifest.cluster:
            snapshot = None
        if name != COUNTS or manifest.format > 1:
            return snapshot
        sequences = {shard: sequence_at(offset) - 1 for shard, offset in enumerate(manifest.checkpoints)}
        checkpoint = Checkpoint(manifest.watches_end, sequences)
        pending = [self.read(member) for member in self.members("watches")]
        return Snapshot(manifest.cluster, checkpoint, snapshot.arrays if snapshot else {}, pending)


def backup_copies(storage: Storage) -> Copies[Manifest]:
    return Copies(storage, BACKUP, lambda file: BackupFile(file).verify())


def load_snapshot(storage: Storage, name: str, cluster: str) -> Snapshot | None:
    """The newest good one of this Kafka cluster: from its own two copies, or else from a backup's."""

    def ours(snapshot: Snapshot | None) -> Snapshot | None:
        return snapshot if snapshot and snapshot.cluster == cluster else None

    own = snapshot_copies(storage, name).read(lambda file: ours(read_snapshot(file)))
    return own or backup_copies(storage).read(lambda file: ours(BackupFile(file).snapshot(name)))
