"""A snapshot: the learner's arrays, saved with how far into `watches` they have counted.

The file is NumPy's zip of arrays, whose checksums show any damage.
"""

import zipfile
from collections.abc import Sequence
from typing import IO, NamedTuple

import msgspec
import numpy as np

from ..channels.watches import Checkpoint
from ..errors import OperatorError
from .copies import Copies, Damaged, parsing, verify_checksums
from .storage import Storage

COUNTS = "counts.npz"  # every replica starts from this
TRAINING = "training.npz"  # only the learner needs this
ANALYTICS = "analytics.npz"  # and this
SERVED_OFFSETS = "served_offsets"  # the array in it that says how far into `served` it goes

_FORMAT = 2  # 1 had no `members`, `checkpoint.lost` or pending interactions
_HEADER, _PENDING = "_header", "_pending."


class SnapshotHeader(msgspec.Struct):
    format: int
    cluster: str  # offsets mean nothing in another Kafka cluster
    checkpoint: Checkpoint = msgspec.field(name="place")
    members: int = 0  # damage to a zip's directory can hide members without failing any checksum
    pending: int = 0

    def holds(self, cluster: str, checkpoint: Checkpoint) -> bool:
        """Whether saving again at this checkpoint would change nothing."""
        return (self.format, self.cluster, self.checkpoint, self.pending) == (_FORMAT, cluster, checkpoint, 0)


class Snapshot(NamedTuple):
    cluster: str
    checkpoint: Checkpoint
    arrays: dict[str, np.ndarray]
    # Encoded interactions that `arrays` still lack, because `nextreel backup` has no engine to count them.
    pending: Sequence[bytes] = ()

    def write(self, file: IO[bytes]) -> None:
        arrays = self.arrays | {
            f"{_PENDING}{number}": np.frombuffer(batch, np.uint8) for number, batch in enumerate(self.pending)
        }
        header = SnapshotHeader(_FORMAT, self.cluster, self.checkpoint, len(arrays) + 1, len(self.pending))
        arrays[_HEADER] = np.frombuffer(msgspec.json.encode(header), np.uint8)
        np.savez(file, allow_pickle=False, **arrays)


def snapshot_copies(storage: Storage, name: str) -> Copies[SnapshotHeader]:
    return Copies(storage, name, _verify)


def read_snapshot(file: IO[bytes]) -> Snapshot:
    with parsing(), zipfile.ZipFile(file) as archive:
        header = _header(archive)
        arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
        del arrays[_HEADER]
        pending = [arrays.pop(f"{_PENDING}{number}").tobytes() for number in range(header.pending)]
    return Snapshot(header.cluster, header.checkpoint, arrays, pending)


def read_header(file: IO[bytes]) -> SnapshotHeader:
    with parsing(), zipfile.ZipFile(file) as archive:
        return _header(archive)


def _verify(file: IO[bytes]) -> SnapshotHeader:
    with parsing(), zipfile.ZipFile(file) as archive:
        verify_checksums(archive)
        return _header(archive)


def _header(archive: zipfile.ZipFile) -> SnapshotHeader:
    header = msgspec.json.decode(_array(archive, f"{_HEADER}.npy").tobytes(), type=SnapshotHeader)
    if header.format > _FORMAT:
        raise OperatorError(f"A snapshot is in format {header.format}, which needs a newer nextreel.")
    if header.members and header.members != len(archive.namelist()):
        raise Damaged("some of its arrays are missing")
    return header


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is tested only at a member's end
            raise Damaged(f"{name} is longer than its array")
    return array
