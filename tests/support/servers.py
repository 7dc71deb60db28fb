"""The Kafka and Redis that tests run on: the configured ones, or else private ones."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import redis
from confluent_kafka.admin import AdminClient

from nextreel.services.local.child import Child
from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import LOOPBACK, free_port
from nextreel.services.local.programs import redis_program
from nextreel.services.local.redis import Redis
from tests.support.system import eventually


@dataclass(frozen=True)
class KafkaAddress:
    address: str  # as `bootstrap.servers` takes it


@dataclass(frozen=True)
class RedisAddress:
    url: str


def finished(futures):
    """Waits for what a call of Kafka's admin client returns."""
    return [future.result(60) for future in futures.values()]


def remove_namespaces(prefix, kafka, redis_server):
    """Deletes the topics and keys that tests made, so that a configured server is left as it was found."""
    admin = AdminClient({"bootstrap.servers": kafka.address})
    if topics := [topic for topic in admin.list_topics(timeout=30).topics if topic.startswith(prefix)]:
        for deletion in admin.delete_topics(topics).values():
            deletion.result()
    with redis.Redis.from_url(redis_server.url) as client:
        if keys := list(client.scan_iter(f"*{prefix}*", count=10_000)):
            client.unlink(*keys)


@contextmanager
def redis_cluster(folder):
    """Three primaries."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        nodes = [
            stack.enter_context(
                Redis(folder / str(bus), config=["cluster-enabled yes", f"cluster-port {bus}"])
            )
            for bus in buses
        ]
        clients = [redis.Redis("127.0.0.1", node.port, decode_responses=True, protocol=2) for node in nodes]
        for number, client in enumerate(clients):
            client.execute_command(
                "CLUSTER", "ADDSLOTSRANGE", number * 5462, min(number * 5462 + 5461, 16383)
            )
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        eventually(lambda: all(client.cluster("info")["cluster_state"] == "ok" for client in clients))
        yield nodes


class Sentinel(Redis):
    def spawn(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "sentinel.conf"
        file.write_text("\n".join([f"bind {LOOPBACK}", f"port {self.port}", *self.config, ""]))
        return Child([redis_program(), file, "--sentinel"], log=self.log, cwd=self.folder)


def kafka_cluster(folder):
    """Three nodes. `launch` all before waiting for any: none is ready without a majority."""
    nodes = {number: Kafka(folder / str(number)) for number in (1, 2, 3)}
    voters = ",".join(f"{number}@{LOOPBACK}:{node.ports['CONTROLLER']}" for number, node in nodes.items())
    topics = "default", "offsets.topic", "transaction.state.log", "share.coordinator.state.topic"
    for number, node in nodes.items():
        node.cluster_id = nodes[1].cluster_id
        node.properties = {"node.id": number, "controller.quorum.voters": voters}
        node.properties |= {f"{each}.replication.factor": 3 for each in topics}
    return list(nodes.values())
