import itertools
import os
import secrets
from pathlib import Path

import hypothesis
import pytest

from nextreel.services.local import ports
from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import free_port
from nextreel.services.local.redis import Redis
from nextreel.streams.config.settings import Settings
from tests.support.servers import KafkaAddress, RedisAddress, remove_namespaces
from tests.support.startup import sitecustomize
from tests.support.system import System

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# Only the two addresses are taken from outside; no other setting of the developer's reaches a test.
CONFIGURED = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("NEXTREEL_")}

# A port is chosen some time before it is bound, so parallel workers must not choose among the same ones.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    ports.SERVER_PORTS = ports.SERVER_PORTS[int(worker[2:]) :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])]


def pytest_configure(config):
    """A deprecation that our code causes is an error, here and in every process that a test starts."""
    for message, category in sitecustomize.DEPRECATIONS:
        rule = f"error:{message}:{category.__name__}:{sitecustomize.OUR_MODULES}"
        config.addinivalue_line("filterwarnings", rule)
    folders = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def pytest_collection_modifyitems(items):
    """The shared system takes a sixth of a core even while it idles, so the files that use it run last."""
    last = {item.path for item in items if "system" in item.fixturenames}
    items.sort(key=lambda item: item.path in last)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Shared by all tests. A test that breaks a server starts its own `Kafka` or `Redis`."""
    if address := CONFIGURED.get("NEXTREEL_KAFKA_BROKERS"):
        yield KafkaAddress(address)
    else:
        with Kafka(tmp_path_factory.mktemp("kafka")) as server:
            yield KafkaAddress(server.address)
            server.kill()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    if url := CONFIGURED.get("NEXTREEL_REDIS_URL"):
        yield RedisAddress(url)
    else:
        with Redis(tmp_path_factory.mktemp("redis")) as server:
            yield RedisAddress(server.url)


@pytest.fixture(scope="session")
def new_settings(kafka, redis_server, tmp_path_factory):
    """Makes settings for an empty system on the shared servers; keywords override single settings."""
    prefix = f"test-{secrets.token_hex(4)}-"
    numbers = itertools.count()

    def make(**overrides):
        defaults = {
            "kafka_brokers": kafka.address,
            "redis_url": redis_server.url,
            "namespace": f"{prefix}{next(numbers):04}",
            "data_dir": tmp_path_factory.mktemp("data"),
            "partitions": 3,
            "port": free_port(),
        }
        return Settings(**defaults | overrides)

    yield make
    remove_namespaces(prefix, kafka, redis_server)


@pytest.fixture
def settings(new_settings):
    return new_settings()


@pytest.fixture(scope="session")
def system(new_settings, tmp_path_factory):
    """All four roles, shared by many tests: each uses ids of its own. Uploads may point into `tmp_path`."""
    with System(new_settings(media_roots=[str(tmp_path_factory.getbasetemp())])) as running:
        yield running
