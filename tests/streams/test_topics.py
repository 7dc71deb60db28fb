"""Creating topics, sending to them, and counting what waits in them."""

import asyncio
import json
import random

import confluent_kafka.admin
import pytest
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from confluent_kafka.admin import AdminClient, ConfigResource

from nextreel.models.schema.events import MERGE, SUMMARY, convert_event
from nextreel.models.viewers.reducer import ViewerReducer
from nextreel.streams import problems
from nextreel.streams.channels.activity import decode_activity, events_in, send_activity
from nextreel.streams.channels.catalog import CatalogFeed
from nextreel.streams.errors import Unavailable
from nextreel.streams.kafka.backlog import BacklogCounter
from nextreel.streams.kafka.cluster import Cluster
from nextreel.streams.kafka.consumer import PartitionConsumer
from nextreel.streams.kafka.producer import Producer
from nextreel.streams.kafka.topics import Topics, ensure_topics, wrong_topic_settings
from nextreel.streams.ops import diagnosis, progress
from nextreel.streams.pipeline.intake import Intake
from nextreel.streams.state.redis_client import connect_redis
from nextreel.streams.state.viewer_store import ViewerStore
from tests.support.system import eventually


def plays(count):
    return [convert_event({"user_id": n, "video_id": "v", "watched": 1}, 1e9) for n in range(count)]


def test_lag_counts_the_events_in_packed_records(settings):
    topic = Topics.of(settings).activity

    async def main():
        await ensure_topics(settings)
        async with Producer(settings) as producer, Cluster(settings) as cluster:
            counter, partitions = BacklogCounter(cluster, events_in), await cluster.partitions([topic])
            done = dict.fromkeys(partitions, 0)
            await send_activity(producer, topic, 3, plays(5000), 1e9)
            assert await counter.count(done, middle := await cluster.ends(partitions)) == 5000
            await send_activity(producer, topic, 3, plays(7), 1e9)
            assert await counter.count(done, ends := await cluster.ends(partitions)) == 5007
            assert await counter.count(middle, ends) == 7
            assert await counter.count(ends, ends) == 0
            # Far more than one fetch holds, so the first answer is an estimate.
            await send_activity(producer, topic, 3, plays(300_000), 1e9)
            assert await counter.count(ends, await cluster.ends(partitions)) == pytest.approx(
                300_000, rel=0.05
            )
            assert 0 < await BacklogCounter(cluster, events_in).at_least(ends, 1) <= 300_000
            assert await counter.at_least(ends, 100) == 300_000

    asyncio.run(main())


def test_intake_puts_a_sign_in_before_the_later_plays_of_a_large_fetch(new_settings):
    settings = new_settings(partitions=1)
    topics = Topics.of(settings)

    def fetched(partition, *records):
        values = [json.dumps({"video_id": "v", "watched": 1} | each).encode() for each in records]
        return TopicPartition(topics.playback, partition), [
            ConsumerRecord(topics.playback, partition, 0, 10**12, 0, None, value, None, 0, 0, ())
            for value in values
        ]

    others = [{"user_id": n, "timestamp": 30} for n in range(2500)]
    anonymous = fetched(0, {"anonymous_id": "tv", "timestamp": 20}, *others)
    signed_in = fetched(1, {"user_id": "ann", "anonymous_id": "tv", "timestamp": 10}, *others)

    async def main():
        await ensure_topics(settings)
        async with CatalogFeed(settings) as feed:
            await Intake(settings, feed, 1).playback(dict([anonymous, signed_in]))
            end, records = await feed.cluster.end(topics.activity), []
        async with PartitionConsumer(settings, topics.activity) as consumer:
            while len(records) < end:
                records += await consumer.poll(1, 100)
        return [event for record in records for event in decode_activity(record.value)]

    events = asyncio.run(main())
    assert [(event.kind, event.time) for event in events if event.user_id == "tv"] == [
        (MERGE, 10),
        (SUMMARY, 20),
    ]
    assert len(events) == 5003


@pytest.mark.parametrize("compression", ["snappy", "gzip", "lz4", "zstd", "none"])
def test_an_event_that_never_fits_is_named_and_the_others_arrive(new_settings, compression):
    settings = new_settings(kafka_compression=compression)
    topic, events = Topics.of(settings).activity, plays(50)
    events[20].state = random.Random(0).randbytes(1_500_000)

    async def main():
        async with Producer(settings) as producer, Cluster(settings) as cluster:
            await cluster.admin.create_topics([NewTopic(topic, 1, 1, None, {"max.message.bytes": "1000000"})])
            await send_activity(producer, topic, 1, events, 1e9)
            end, records = await cluster.end(topic), []
        async with PartitionConsumer(settings, topic) as consumer:
            while len(records) < end:
                records += await consumer.poll(1, 100)
        return {event.user_id for record in records for event in decode_activity(record.value)}

    assert asyncio.run(main()) == {str(n) for n in range(50) if n != 20}
    assert "MessageSizeTooLarge" in problems.unsaved_losses().pop(topic)


def test_settings_that_a_managed_kafka_refuses_are_left_out(settings, kafka, monkeypatch):
    create = AIOKafkaAdminClient.create_topics

    async def refusing_segment_ms(admin, topics):
        for config in (topic.topic_configs for topic in topics if "segment.ms" in topic.topic_configs):
            config["segment.ms"] = "not allowed"  # so the refusal is a real broker's
        return await create(admin, topics)

    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", refusing_segment_ms)
    assert len(asyncio.run(ensure_topics(settings))) == len(Topics._fields)
    catalog = ConfigResource("topic", Topics.of(settings).catalog)
    admin = AdminClient({"bootstrap.servers": kafka.address})
    config = admin.describe_configs([catalog])[catalog].result(60)
    assert (config["cleanup.policy"].value, config["max.message.bytes"].value) == ("compact", str(8 * 2**20))


def test_the_replication_factor_is_asked_for_and_checked(settings):
    replicated = settings.model_copy(update={"kafka_replication_factor": 5})
    with pytest.raises(Unavailable, match="replication factor of 5"):  # the broker's words
        asyncio.run(ensure_topics(replicated))
    asyncio.run(ensure_topics(settings))

    async def faults(settings):
        async with Cluster(settings) as cluster:
            return await wrong_topic_settings(settings, cluster)

    assert asyncio.run(faults(settings)) == []
    assert "replication factor of 1" in asyncio.run(faults(replicated))[0]


def test_an_older_catalog_gains_a_compaction_limit_and_keeps_its_other_settings(settings, kafka):
    older = {"cleanup.policy": "compact", "segment.ms": "123456789"}
    catalog, admin = (
        ConfigResource("topic", Topics.of(settings).catalog),
        AdminClient({"bootstrap.servers": kafka.address}),
    )
    admin.create_topics([confluent_kafka.admin.NewTopic(catalog.name, 1, config=older)])[catalog.name].result(
        60
    )

    def own_settings():
        asyncio.run(ensure_topics(settings))
        config = admin.describe_configs([catalog])[catalog].result(60)
        return {name: entry.value for name, entry in config.items() if entry.source == 1}

    eventually(lambda: own_settings() == older | {"max.compaction.lag.ms": "172800000"}, own_settings, 20)


def test_a_topic_that_refuses_every_write_is_named_until_one_succeeds(settings):
    topic = Topics.of(settings).catalog

    async def main():
        await ensure_topics(settings)
        async with Producer(settings) as producer:
            with pytest.raises(Unavailable):
                await producer.send(topic, [(0, None, b"a compacted topic needs a key")])
            assert [each.kind for each in problems.current() if topic in each.message] == ["topic_refuses"]
            await producer.send(topic, [(0, b"key", b"value")])
            assert not [each for each in problems.current() if topic in each.message]

    asyncio.run(main())


def test_a_transaction_that_stays_open_is_named_until_it_ends(settings, kafka, monkeypatch):
    topic = Topics.of(settings).playback
    asyncio.run(ensure_topics(settings))
    producer = confluent_kafka.Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, b"{}", partition=0)
    producer.flush(60)

    async def main():
        async with connect_redis(settings) as redis, CatalogFeed(settings) as feed:
            viewers = ViewerStore(settings, redis, 3, ViewerReducer(feed.catalog))
            stages = progress.Progress(settings, feed, redis, viewers, lambda: 0)

            async def is_named():
                found = await diagnosis.diagnose(settings, feed, redis, stages)
                return any(f"a transaction open on {topic}" in each for each in found)

            assert not await is_named()
            monkeypatch.setattr(progress, "_LONG_TRANSACTION_S", 0)
            assert await is_named()
            producer.commit_transaction(60)
            async with asyncio.timeout(60):
                while await is_named():  # the broker writes its marker a moment later
                    await asyncio.sleep(0.1)

    asyncio.run(main())
