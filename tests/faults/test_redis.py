import asyncio
import contextlib
import time

import pytest
import redis
from aiokafka import AIOKafkaConsumer, TopicPartition

from nextreel.services.local.redis import Redis
from tests.support.servers import Sentinel, redis_cluster
from tests.support.system import System, eventually

pytestmark = pytest.mark.timeout(1200)

ROLES = ("api", "processor")


def client(server):
    return redis.Redis("127.0.0.1", server.port, decode_responses=True, protocol=2)


def test_redis_restarts_loses_writes_fills_up_and_is_flushed(new_settings, own_redis, load):
    with System(new_settings(redis_url=own_redis.url), ROLES) as system:

        def restart():
            client(own_redis).shutdown(save=True)
            answer = system.get("/v1/users/u1/recommendations", tag="t1", k=3)
            assert answer["personal"] is False
            assert {int(item["video_id"][1:]) % 9 for item in answer["items"]} == {1}
            own_redis.start()

        def lose_writes():
            system.wait_until_caught_up()
            own_redis.kill()
            own_redis.start()

        def fill():
            client(own_redis).config_set("maxmemory", 1)

        def make_room():
            eventually(lambda: "maxmemory" in system.roles["processor"].log.read_text())
            assert "Redis is full" in system.command("status").stdout
            client(own_redis).config_set("maxmemory", 0)

        load.run(system, restart, lose_writes, fill, make_room, lambda: client(own_redis).flushall())
        client(own_redis).flushall()  # and again, while idle
        load.check(system)


def test_a_full_redis_does_not_fill_kafka_with_repeats(new_settings, own_redis, kafka):
    settings = new_settings(redis_url=own_redis.url)
    watches = TopicPartition(f"{settings.namespace}.watches", 0)

    async def written():
        async with AIOKafkaConsumer(bootstrap_servers=kafka.address) as consumer:
            return (await consumer.end_offsets([watches]))[watches]

    with System(settings, ROLES) as system:
        system.client.post("/v1/events", json={"user_id": "ann", "video_id": "v0", "watched": 1})
        system.wait_until_caught_up()
        before = asyncio.run(written())
        client(own_redis).config_set("maxmemory", 1)
        system.client.post("/v1/events", json={"user_id": "ann", "video_id": "v1", "watched": 1})
        eventually(lambda: system.roles["processor"].log.read_text().count("Trying again") >= 5)
        assert asyncio.run(written()) - before <= 1
        client(own_redis).config_set("maxmemory", 0)
        system.wait_until_caught_up()
        assert len(system.get("/v1/users/ann")["history"]) == 2


@pytest.mark.long
def test_sentinel_promotes_a_replica_that_is_behind(new_settings, tmp_path, load):
    with contextlib.ExitStack() as stack:
        master = stack.enter_context(Redis(tmp_path / "master", config=["repl-diskless-sync-delay 0"]))
        replica = stack.enter_context(
            Redis(tmp_path / "replica", config=[f"replicaof 127.0.0.1 {master.port}"])
        )
        watch = [
            f"sentinel monitor main 127.0.0.1 {master.port} 1",
            "sentinel down-after-milliseconds main 2000",
        ]
        eventually(lambda: client(replica).info()["master_link_status"] == "up")
        sentinel = stack.enter_context(Sentinel(tmp_path / "sentinel", config=watch))
        eventually(lambda: client(sentinel).sentinel_slaves("main"))
        settings = new_settings(redis_url=f"redis+sentinel://127.0.0.1:{sentinel.port}/main")
        with System(settings, ROLES) as system:

            def cut_off():
                client(master).execute_command("ACL", "SETUSER", "default", "-psync", "-sync")
                client(master).client_kill_filter(_type="replica")

            def fail():
                time.sleep(1)
                master.kill()

            load.run(system, cut_off, fail)
        assert client(replica).info()["role"] == "master"


@pytest.mark.long
def test_redis_cluster(new_settings, tmp_path, load):
    with redis_cluster(tmp_path) as nodes:
        settings = new_settings(redis_url=f"redis+cluster://127.0.0.1:{nodes[0].port}", partitions=6)
        with System(settings, (*ROLES, "learner")) as system:
            load.run(system, nodes[1].start)
            assert len(system.get("/v1/users/u1/recommendations")["items"]) == 10
            eventually(lambda: any(client(node).keys("*:c:*") for node in nodes))
            eventually(lambda: system.command("status").stdout.endswith("All is well.\n"))
        assert all(client(node).dbsize() for node in nodes)
