"""What retention does to topics, and what the learner has saved in the storage."""

import contextlib
import io
import json
import os
import time
import zipfile
from pathlib import Path

import boto3
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from nextreel.services.local.ports import free_port
from nextreel.streams.state.storage import Storage, StorageUnavailable
from tests.support.system import eventually


def expire(system, topic):
    """Deletes every record of `activity` or `watches`, as retention would in time."""
    settings = system.settings
    admin = AdminClient({"bootstrap.servers": ",".join(settings.kafka_brokers)})
    partitions = range(1 if topic == "watches" else settings.partitions)
    ends = [TopicPartition(f"{settings.namespace}.{topic}", number, OFFSET_END) for number in partitions]
    assert sum(deletion.result().low_watermark for deletion in admin.delete_records(ends).values())


def stored(system, name=""):
    return Path(Storage(system.settings).path(name))


def content_of(system, name):
    """Waits for the file, which is missing for a moment between the learner's two renames."""

    def read():
        with contextlib.suppress(StorageUnavailable):  # replaced in mid-read
            return Storage(system.settings).read(name)

    return eventually(read, system.logs)


def point_at_s3_mock(monkeypatch):
    """Gives the port at which this process and its children now look for S3. Nothing listens there yet."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    port = free_port()
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "*",
    }.items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()  # or it would keep an earlier address
    return port


@contextlib.contextmanager
def s3_bucket(monkeypatch):
    """The URL of a folder on a mock of S3, which this process and its children reach."""
    port = point_at_s3_mock(monkeypatch)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        boto3.Session().client("s3").create_bucket(Bucket="shared")
        yield "s3://shared/recommender"
    finally:
        server.stop()


def cut_in_half(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])


def wait_for_saves(system):
    """Until both backups, and so both copies of the snapshots, hold all that was sent."""
    system.wait_until_caught_up()
    eventually(lambda: system.get("/v1/status")["learner"])
    system.wait_until_caught_up()  # which counts the learner's backlog only once it reports
    since = time.time()

    def previous_is_new():
        with zipfile.ZipFile(io.BytesIO(content_of(system, "backup.previous.zip"))) as archive:
            return json.loads(archive.read("manifest.json"))["time"] > since

    eventually(previous_is_new, system.logs)


def unpacked(content):
    """The bytes of a zip's members, and of the zips among them."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # The content too, since a member that only ends in a zip, such as a model, passes for one.
        return content + b"".join(unpacked(archive.read(name)) for name in archive.namelist())
