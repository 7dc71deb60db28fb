import os

import pytest

from nextreel.services.local.kafka import Kafka
from nextreel.services.local.redis import Redis
from tests.support.load import load_of


@pytest.fixture
def load():
    return load_of(int(os.environ.get("FAULT_EVENTS", 20_000)))


@pytest.fixture
def own_kafka(tmp_path):
    with Kafka(tmp_path / "kafka") as server:
        yield server
        server.kill()


@pytest.fixture
def own_redis(tmp_path):
    """It keeps only what the test saves, as if its last writes had not reached the disk."""
    with Redis(tmp_path / "redis", config=["appendonly no"]) as server:
        yield server
