import os

import pytest
import redis
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from nextreel.services.local.kafka import LARGEST_RECORD_BYTES, Kafka
from nextreel.services.local.redis import Redis
from nextreel.streams.errors import OperatorError


def test_kafka_keeps_a_largest_record_through_a_kill_and_makes_no_topic_unasked(tmp_path):
    record = os.urandom(LARGEST_RECORD_BYTES)
    with Kafka(tmp_path / "a folder, été") as kafka:
        client = {"bootstrap.servers": kafka.address, "log_level": 0}
        admin = AdminClient(client)
        admin.create_topics([NewTopic("large", 1)])["large"].result()
        producer = Producer(client | {"message.max.bytes": 2 * LARGEST_RECORD_BYTES})
        producer.list_topics("unasked", timeout=30)
        producer.produce("large", record)
        assert producer.flush(60) == 0

        kafka.kill()
        kafka.start()

        consumer = Consumer(client | {"group.id": "reader", "enable.auto.commit": False})
        consumer.assign([TopicPartition("large", 0, 0)])
        assert consumer.poll(60).value() == record
        assert "unasked" not in consumer.list_topics(timeout=30).topics
        consumer.close()
        kafka.kill()


def test_redis_keeps_its_writes_through_a_kill_and_evicts_nothing(tmp_path):
    with Redis(tmp_path) as server, redis.Redis.from_url(server.url) as client:
        client.set("kept", "yes")
        server.kill()
        server.start()
        assert client.get("kept") == b"yes"
        assert client.config_get("maxmemory-policy") == {"maxmemory-policy": "noeviction"}
    assert not server.running


def test_a_server_that_cannot_start_shows_its_own_reason(tmp_path):
    with pytest.raises(OperatorError, match=r"(?s)private Redis ended while starting.*no-such-directive"):
        Redis(tmp_path, config=["no-such-directive yes"]).start()


def test_each_test_has_a_namespace_and_folder_of_its_own(settings, new_settings):
    other = new_settings()
    assert other.namespace != settings.namespace
    assert other.data_dir != settings.data_dir
