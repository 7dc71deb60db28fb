"""Snapshots in the storage: two copies, any damage, and an object store that replaces a file in mid-read."""

import asyncio
import io
import random
import resource
import shutil
import stat
import zipfile
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np
import pytest

from nextreel.streams import problems
from nextreel.streams.channels.watches import Checkpoint
from nextreel.streams.config.settings import Settings
from nextreel.streams.ops.restoring import open_scheduled
from nextreel.streams.roles.replica import read_patiently
from nextreel.streams.state.backup_file import MANIFEST, BackupFile, Manifest, backup_copies, load_snapshot
from nextreel.streams.state.copies import Damaged
from nextreel.streams.state.snapshots import COUNTS, Snapshot, read_snapshot, snapshot_copies
from nextreel.streams.state.storage import Storage, StorageUnavailable
from tests.support.storage import s3_bucket
from tests.support.system import eventually


def snapshot(offset, size=50):
    return Snapshot("cluster", Checkpoint(offset), {"a": np.full(size, offset), "b": np.arange(3)}, [b"more"])


def content_of(snapshot):
    arrays = {name: array.tolist() for name, array in snapshot.arrays.items()}
    return snapshot.cluster, snapshot.checkpoint, arrays, list(snapshot.pending)


def named(path):
    return [problem.kind for problem in problems.current() if str(path) in problem.message]


def damaged_forms(whole, positions):
    for at in positions:
        yield whole[:at]
        yield whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]
        yield whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]


@pytest.fixture
def storage(tmp_path):
    return Storage(Settings(data_dir=tmp_path))


def test_a_damaged_snapshot_is_never_read_as_another():
    snapshot(1).write(file := io.BytesIO())
    refused = 0
    for content in damaged_forms(file.getvalue(), range(file.tell())):
        try:
            assert content_of(read_snapshot(io.BytesIO(content))) == content_of(snapshot(1))
        except Damaged:
            refused += 1
    assert refused > 2 * file.tell()  # the rest is dates and other fields that nothing reads


def test_a_damaged_backup_is_refused_or_whole():
    whole = (Path(__file__).parents[1] / "stored/1/backup.zip").read_bytes()
    manifest = BackupFile(io.BytesIO(whole)).verify()
    refused = 0
    for content in damaged_forms(whole, random.Random(0).sample(range(len(whole)), 15)):
        try:
            assert BackupFile(io.BytesIO(content)).verify() == manifest
        except Damaged:
            refused += 1
    assert refused >= 44


def test_the_previous_copy_serves_and_a_damaged_one_never_displaces_it(storage):
    copies, newest = snapshot_copies(storage, COUNTS), Path(storage.path(COUNTS))
    for offset in (1, 2):
        copies.save(snapshot(offset).write)
    assert {stat.S_IMODE(path.stat().st_mode) for path in newest.parent.iterdir()} == {0o600}
    assert load_snapshot(storage, COUNTS, "another cluster") is None

    newest.write_bytes(newest.read_bytes()[:500])
    assert load_snapshot(storage, COUNTS, "cluster").checkpoint.offset == 1
    assert named(newest) == ["file_damaged"]

    copies.save(snapshot(3).write)
    assert [header.checkpoint.offset for header in copies.headers()] == [3, 1]
    eventually(lambda: not named(newest))


def test_a_save_that_does_not_read_back_changes_nothing(storage):
    copies = snapshot_copies(storage, COUNTS)
    copies.save(snapshot(1).write)
    with pytest.raises(StorageUnavailable, match="does not read back"):
        copies.save(lambda file: file.write(b"half a snapshot"))
    assert (storage.names(), copies.headers()[0].checkpoint.offset) == ([COUNTS], 1)


def test_a_full_disk_is_no_damage_and_leaves_the_copies_whole(storage):
    copies, limits = snapshot_copies(storage, COUNTS), resource.getrlimit(resource.RLIMIT_FSIZE)
    copies.save(snapshot(1).write)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        with pytest.raises(StorageUnavailable, match="too large"):
            copies.save(snapshot(2, size=2**19).write)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (storage.names(), copies.headers()[0].checkpoint.offset) == ([COUNTS], 1)


def test_a_snapshot_that_is_replaced_on_s3_in_mid_read_is_read_again(monkeypatch):
    with s3_bucket(monkeypatch) as bucket:
        storage = Storage(Settings(storage_url=bucket))
        copies, attempts = snapshot_copies(storage, COUNTS), []
        copies.save(snapshot(1, size=1_500_000).write)  # large enough to be uploaded in parts

        def interrupted(file):
            attempts.append(file.read(1))
            if len(attempts) == 1:
                copies.save(snapshot(2, size=1_500_000).write)
            return read_snapshot(file)

        loaded = asyncio.run(read_patiently(lambda: snapshot_copies(storage, COUNTS).read(interrupted)))
        assert (len(attempts), loaded.checkpoint.offset, set(loaded.arrays["a"][::1000])) == (2, 2, {2})
        assert sorted(storage.names(nested=False)) == ["counts.npz", "counts.previous.npz"]
        assert not named("shared/recommender") + named("waits for its snapshot")


def test_a_restore_outlasts_a_backup_that_is_replaced_on_s3(monkeypatch):
    def save(viewers):
        def write(file):
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("filling", bytes([viewers]) * 9 * 2**20)  # more than one request's worth
                archive.writestr(MANIFEST, msgspec.json.encode(Manifest(2, 0, "c", "t", 0, [0], 0, viewers)))

        backup_copies(storage).save(write)

    def interrupted(file, spool, copy=shutil.copyfileobj):
        monkeypatch.setattr(shutil, "copyfileobj", copy)
        spool.write(file.read(1))
        save(2)
        copy(file, spool)

    with s3_bucket(monkeypatch) as bucket, ExitStack() as files:
        storage = Storage(Settings(storage_url=bucket))
        save(1)
        monkeypatch.setattr(shutil, "copyfileobj", interrupted)
        backup = open_scheduled(storage, files)
        save(3)
        assert (backup.manifest.viewers, set(backup.read("filling"))) == (2, {2})
