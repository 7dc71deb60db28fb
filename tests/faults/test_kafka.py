import asyncio
import json
import time

import httpx
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions
from redis import Redis

from nextreel.streams.kafka.topics import ensure_topics
from tests.support.records import summary
from tests.support.servers import finished, kafka_cluster
from tests.support.system import System, eventually

pytestmark = pytest.mark.timeout(1200)

ROLES = ("api", "processor", "learner")


def test_the_broker_is_killed_and_comes_back(new_settings, own_kafka, load):
    with System(new_settings(kafka_brokers=own_kafka.address), ROLES) as system:

        def outage():
            own_kafka.kill()
            assert len(system.get("/v1/users/u1/recommendations")["items"]) == 10
            # A refused write may still arrive later, so it is one that the load holds anyway.
            assert system.client.post("/v1/events", json=json.loads(load.values[0])).status_code == 503
            for role in system.roles.values():
                assert httpx.get(f"{role.url}/healthz", trust_env=False).is_success
            own_kafka.start()

        load.run(system, outage)
        assert all(role.running for role in system.roles.values())


@pytest.mark.long
def test_one_broker_of_three_is_lost(new_settings, tmp_path, load):
    nodes = kafka_cluster(tmp_path)
    try:
        for node in nodes:
            node.launch()
        for node in nodes:
            node.wait_until_ready()
        with System(new_settings(kafka_brokers=[node.address for node in nodes]), ROLES) as system:
            load.run(system, nodes[0].kill)
    finally:
        for node in nodes:
            node.kill()


@pytest.mark.long
def test_partitions_are_added(settings, kafka, load):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    topics = [f"{settings.namespace}.{name}" for name in ("playback", "uploads", "activity")]
    with System(settings, ROLES) as system:

        def restart():
            system.roles["processor"].stop()
            system.roles["processor"].start()

        grow = [NewPartitions(topic, 7) for topic in topics]
        load.run(system, lambda: finished(admin.create_partitions(grow)), lambda: None, restart)


@pytest.mark.long
@pytest.mark.parametrize("noticed", [True, False])
def test_the_input_topic_is_created_again(settings, kafka, load, noticed):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    few = len(load.values) // 10  # so that the new topic passes the old one's offsets at once
    with System(settings, ROLES) as system:
        load.upload(system)
        load.send(system, load.values[:few])
        system.wait_until_caught_up()
        finished(admin.delete_topics([f"{settings.namespace}.playback"]))
        time.sleep(12 * noticed)
        eventually(lambda: asyncio.run(ensure_topics(settings)))
        load.send(system, load.values[few:])
        load.check(system)


@pytest.mark.long
@pytest.mark.parametrize("topic", ["activity", "watches"])
def test_an_internal_topic_is_created_again(new_settings, kafka, topic):
    settings, admin = new_settings(partitions=1), AdminClient({"bootstrap.servers": kafka.address})
    with System(settings, ("api", "processor")) as system:
        system.post("/v1/videos", {"video_id": "v"})
        for user in range(4):  # one record each, so that the new topic stays short of the old one's offsets
            system.post("/v1/events", summary("v", 1, 0, user=user))
            system.wait_until_caught_up()
        finished(admin.delete_topics([f"{settings.namespace}.{topic}"]))
        eventually(lambda: asyncio.run(ensure_topics(settings)))
        system.post("/v1/events", summary("v", 1, 0, user="late"))
        eventually(lambda: system.get("/v1/videos/v")["plays"] == 5, system.logs, patience_s=60)
        system.wait_until_caught_up()
        assert system.get("/v1/users/late")["history"]


@pytest.mark.long
def test_a_rebuild_that_retention_has_overtaken_is_reported(new_settings, kafka, own_redis):
    settings = new_settings(redis_url=own_redis.url, partitions=1)
    admin = AdminClient({"bootstrap.servers": kafka.address})
    with System(settings, ("api", "processor")) as system:  # with no learner, there is no backup
        system.post("/v1/events", summary("v", 1, 0, user="early"))
        system.wait_until_caught_up()
        finished(admin.delete_records([TopicPartition(f"{settings.namespace}.activity", 0, 1)]))
        system.post("/v1/events", summary("v", 1, 0, user="late"))
        system.wait_until_caught_up()
        Redis.from_url(own_redis.url).flushall()
        system.wait_until_caught_up()
        eventually(lambda: system.get("/v1/problems"), system.logs)  # each role reports once a second
        status = system.command("status")
        assert (status.returncode, "DATA LOST" in status.stdout, "DATA LOST" in system.logs()) == (
            1,
            True,
            True,
        )
        assert system.get("/v1/users/late")["history"]
