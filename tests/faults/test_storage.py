"""Redis, snapshots and backups are lost after Kafka has deleted the records that could rebuild them."""

import asyncio
import contextlib
import shutil
import stat

import pytest
import redis

from nextreel.services.local.ports import free_port
from nextreel.services.local.redis import Redis
from nextreel.streams.channels.catalog import CatalogFeed
from tests.support.load import load_of
from tests.support.records import summary
from tests.support.storage import content_of, cut_in_half, expire, s3_bucket, stored, unpacked, wait_for_saves
from tests.support.system import System, eventually

pytestmark = pytest.mark.timeout(1200)

ROLES = ("api", "processor", "learner")
OFTEN = {"snapshot_every_s": 0.2, "backup_every_s": 1}
FILES = [
    f"{name}{copy}.{kind}"
    for name, kind in [("backup", "zip"), ("counts", "npz"), ("training", "npz"), ("analytics", "npz")]
    for copy in ("", ".previous")
]


def problems_of(system):
    return "\n".join(system.get("/v1/problems"))


def wait_until_named(system, words):
    eventually(lambda: words in problems_of(system), lambda: problems_of(system) + system.logs())


def wait_until_well(system):
    eventually(lambda: not problems_of(system), lambda: problems_of(system) + system.logs())


def succeeds(system, *arguments):
    done = system.command(*arguments)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def restart(system, name):
    system.roles[name].stop()
    system.roles[name].start()


def flush(system):
    redis.Redis.from_url(system.settings.redis_url.get_secret_value()).flushall()


@pytest.fixture(scope="module")
def load():
    return load_of(3000)


@contextlib.contextmanager
def aged_system(new_settings, folder, load):
    """It holds the load, and Kafka no longer does. `old.zip` is a backup from half way."""
    half = len(load.values) // 2
    with (
        Redis(folder / "redis") as server,
        System(new_settings(redis_url=server.url, **OFTEN), ROLES) as system,
    ):
        load.upload(system)
        load.send(system, load.values[:half])
        wait_for_saves(system)
        old = content_of(system, "backup.zip")
        (system.settings.data_dir / "old.zip").write_bytes(old)
        load.send(system, load.values[half:])
        wait_for_saves(system)
        expire(system, "activity")
        expire(system, "watches")
        yield system


async def viewer_hash(settings, user_id):
    async with CatalogFeed(settings) as feed:
        await feed.catch_up()
        return feed.catalog.hasher.viewer_hash(user_id)


@pytest.fixture(scope="module")
def aged(new_settings, tmp_path_factory, load):
    """Each test leaves it as it found it."""
    with aged_system(new_settings, tmp_path_factory.mktemp("aged"), load) as system:
        yield system


def test_an_emptied_redis_is_filled_again_unasked(aged, load):
    flush(aged)
    load.check(aged)
    wait_until_well(aged)


def test_an_old_backup_changes_nothing_in_a_healthy_system(aged, load):
    succeeds(aged, "restore", aged.settings.data_dir / "old.zip")
    load.check(aged)
    assert "DATA LOST" not in aged.logs()


def test_what_is_erased_leaves_every_copy_and_no_restore_brings_it_back(aged, load):
    aged.post("/v1/videos", [{"video_id": f"private{n}", "title": "A regretted title"} for n in range(8)])
    aged.wait_until_caught_up()
    assert aged.client.patch("/v1/videos/private0", json={"description": "A regretted plot"}).is_success
    aged.post("/v1/events", [summary(f"private{n}", 1, 4000 + n, user="leaving") for n in range(8)])
    wait_for_saves(aged)
    hashed = asyncio.run(viewer_hash(aged.settings, "leaving")).to_bytes(8, "little")
    traces = {b"leaving", hashed, b"regretted title", b"regretted plot"}

    def traces_left():
        contents = [unpacked(content_of(aged, name)) for name in FILES]
        return {trace for trace in traces for content in contents if trace in content}

    assert traces_left() == traces
    (before := aged.settings.data_dir / "before.zip").write_bytes(content_of(aged, "backup.zip"))
    for path in ["users/leaving", *(f"videos/private{n}" for n in range(8))]:
        assert aged.client.delete(f"/v1/{path}").is_success
    wait_for_saves(aged)
    assert traces_left() == set()

    succeeds(aged, "restore", before)
    wait_for_saves(aged)
    assert traces_left() == set()


def test_an_empty_redis_is_not_backed_up_and_the_previous_copies_serve(aged, load):
    wait_for_saves(aged)
    aged.roles["processor"].stop()
    flush(aged)
    wait_until_named(aged, "cannot save a backup")
    assert aged.get("/v1/status")["lag"]
    aged.roles["learner"].stop()
    assert sorted(path.name for path in stored(aged).iterdir()) == sorted(FILES)
    assert {stat.S_IMODE(path.stat().st_mode) for path in stored(aged).iterdir()} == {0o600}
    for name in ("backup.zip", "counts.npz"):
        cut_in_half(stored(aged, name))
    aged.roles["processor"].launch()
    restart(aged, "api")
    load.check(aged)
    for name in ("backup.zip", "counts.npz"):
        wait_until_named(aged, f"{stored(aged, name)} is damaged")

    assert "counts.npz is damaged" in succeeds(aged, "backup", aged.settings.data_dir / "new.zip").stderr
    succeeds(aged, "restore", aged.settings.data_dir / "old.zip")
    eventually(lambda: "counts.npz" not in problems_of(aged))
    aged.roles["learner"].start()
    wait_until_well(aged)
    load.check(aged)


def test_unwritable_storage_is_named_and_a_replica_takes_the_counts_that_it_missed(aged):
    blocked = stored(aged, "counts.new.npz")  # a folder in the way stops root too
    blocked.mkdir()
    aged.post("/v1/videos", {"video_id": "late"})
    aged.post("/v1/events", [summary("late", 1, 5000, user=f"late{n}") for n in range(9)])
    wait_until_named(aged, "cannot save a snapshot")
    aged.wait_until_caught_up()
    expire(aged, "watches")
    restart(aged, "api")
    wait_until_named(aged, "lacks some play counts")
    assert aged.get("/v1/videos/late")["plays"] == 0
    blocked.rmdir()
    wait_until_well(aged)
    assert aged.get("/v1/videos/late")["plays"] == 9
    for n in range(9):
        assert aged.client.delete(f"/v1/users/late{n}").is_success


@pytest.mark.long
def test_a_restore_mends_a_system_that_has_lost_its_storage_and_redis(new_settings, tmp_path, load):
    with aged_system(new_settings, tmp_path, load) as system:
        succeeds(system, "backup", tmp_path / "own.zip")
        for name in ("learner", "api"):
            system.roles[name].stop()
        shutil.rmtree(stored(system))
        flush(system)
        for name in ("learner", "api"):
            system.roles[name].start()
        wait_until_named(system, "Viewers lack those plays")
        wait_until_named(system, "play counts and trends lack them")
        system.post("/v1/videos", {"video_id": "since"})
        system.post("/v1/events", summary("since", 1, 9000, user="u1"))
        wait_for_saves(system)

        succeeds(system, "restore", tmp_path / "own.zip")
        wait_until_well(system)
        eventually(lambda: system.get("/v1/videos/v1")["plays"] == load.plays["v1"], system.logs)
        wait_for_saves(system)
        flush(system)
        system.wait_until_caught_up()
        assert system.get("/v1/videos/since")["plays"] == 1
        history = {item["video_id"] for item in system.get("/v1/users/u1")["history"]}
        assert history == {"since", *(play[0] for play in load.viewers["u1"][0])}


@pytest.mark.long
def test_a_replica_that_starts_late_has_the_counts_of_one_that_ran(new_settings, load):
    with System(new_settings(**OFTEN), ROLES) as first:
        load.run(first)
        wait_for_saves(first)
        assert first.client.delete("/v1/videos/v1").is_success
        first.wait_until_caught_up()
        first.post("/v1/videos", {"video_id": "v1", "duration_s": 120})
        first.post("/v1/events", [summary(f"v{n % 7}", 1, 9000 - n, user=f"w{n}") for n in range(100)])
        first.wait_until_caught_up()
        with System(first.settings.model_copy(update={"port": free_port()}), ["api"]) as second:
            second.wait_until_caught_up()
            answers = [
                (
                    {video: system.get(f"/v1/videos/{video}")["plays"] for video in load.plays},
                    [(item["video_id"], item["score"]) for item in system.get("/v1/trending", k=30)["items"]],
                )
                for system in (first, second)
            ]
        assert answers[0] == answers[1]
        assert answers[0][0]["v1"] == load.plays["v1"] + 15


@pytest.mark.long
def test_the_backup_of_a_lost_kafka_is_set_aside_and_restores(new_settings, load):
    with System(new_settings(**OFTEN), ROLES) as old:
        load.run(old)
        wait_for_saves(old)
    with System(new_settings(**OFTEN), ROLES[:2]) as new:
        stored(new).mkdir(parents=True)
        shutil.copy(stored(old, "backup.zip"), stored(new))
        new.add("learner").start()
        wait_until_named(new, "topics that no longer exist")
        (aside,) = stored(new).glob("backup.other-*")
        succeeds(new, "restore", aside)
        aside.unlink()
        wait_for_saves(new)
        flush_namespace = redis.Redis.from_url(new.settings.redis_url.get_secret_value())
        flush_namespace.delete(*flush_namespace.scan_iter(f"{new.settings.namespace}:*", count=10_000))
        eventually(lambda: new.client.get("/v1/users/u1").json().get("history"))
        wait_until_well(new)
        load.check(new)


@pytest.mark.long
def test_the_learner_brings_viewers_back_if_the_processors_cannot_see_its_storage(
    new_settings, tmp_path, load
):
    with aged_system(new_settings, tmp_path, load) as system:
        system.roles["processor"].stop()
        flush(system)
        apart = system.settings.model_copy(update={"storage_url": str(tmp_path / "apart")})
        with System(apart, ["processor"]):
            wait_until_named(system, "share one `storage_url`")
            wait_for_saves(system)
            load.check(system)


@pytest.mark.long
def test_recovery_from_an_object_store(new_settings, tmp_path, load, monkeypatch):
    with (
        s3_bucket(monkeypatch) as bucket,
        Redis(tmp_path / "redis") as server,
        System(new_settings(redis_url=server.url, storage_url=bucket, **OFTEN), ROLES) as system,
    ):
        load.run(system)
        wait_for_saves(system)
        expire(system, "activity")
        expire(system, "watches")
        flush(system)
        restart(system, "api")
        load.check(system)
        succeeds(system, "restore")
        wait_until_well(system)
