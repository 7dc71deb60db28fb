import asyncio
import time
from contextlib import suppress

import pytest
import redis

from nextreel.models.schema.fields import id_digest
from nextreel.services.local.redis import Redis
from nextreel.streams.config.settings import Settings
from nextreel.streams.errors import Unavailable
from nextreel.streams.state.redis_client import connect_redis, describe_nodes
from nextreel.streams.state.viewer_dump import ViewerDump
from nextreel.streams.state.viewer_keys import Keys
from nextreel.streams.state.viewer_scan import ViewerScan
from tests.support.servers import redis_cluster


async def command(client):
    await client.incr("n")


async def script(client):
    await client.register_script("return redis.call('INCR', KEYS[1])")(["n"])


async def pipeline(client):
    await client.pipeline(transaction=False).get("n").incr("n").execute()


async def transaction(client):
    await client.pipeline().get("n").incr("n").execute()


@pytest.mark.parametrize("write", [command, script, pipeline, transaction])
def test_after_a_failover_behind_one_address_writes_reach_the_new_primary(tmp_path, write):
    async def copy(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def forward(reader, writer):
        from_redis, to_redis = await asyncio.open_connection("127.0.0.1", behind_the_address[-1].port)
        await asyncio.gather(copy(reader, to_redis), copy(from_redis, writer))

    async def main():
        address = await asyncio.start_server(forward, "127.0.0.1")
        url = f"redis://127.0.0.1:{address.sockets[0].getsockname()[1]}"
        async with connect_redis(Settings(redis_url=url)) as client:
            await write(client)
            behind_the_address.append(new)
            redis.Redis.from_url(old.url).replicaof("127.0.0.1", new.port)
            await write(client)
        address.close()

    with (
        Redis(tmp_path / "old") as old,
        Redis(tmp_path / "new", config=["repl-diskless-sync-delay 0"]) as new,
    ):
        behind_the_address = [old]
        asyncio.run(main())
        assert redis.Redis.from_url(new.url).get("n") == b"1"


def test_a_redis_that_is_too_old_is_named():
    class Claiming:
        def __init__(self, version):
            self.version = version

        async def info(self):
            return {"redis_version": self.version}

    with pytest.raises(Unavailable, match=r"version 6\.0\.16.*6\.2 or later"):
        asyncio.run(describe_nodes(Claiming("6.0.16")))
    for version in ("6.2.0", "10.0.1"):
        assert asyncio.run(describe_nodes(Claiming(version)))


def test_a_scan_of_a_cluster_finds_each_viewer_once_and_a_dump_sorts_them_by_shard(tmp_path):
    keys, digests = Keys("n", 6), [id_digest(str(number)) for number in range(60)]

    async def scan(url):
        async with connect_redis(Settings(redis_url=url)) as cluster:
            for number, digest in enumerate(digests):
                await cluster.set(keys.viewer(number % 6, digest), b"viewer", ex=100)
            found, cursor = await ViewerScan(cluster, keys).page(None, 4)
            while cursor:
                page, cursor = await ViewerScan(cluster, keys).page(cursor, 4)
                found += page
            return found, [each async for each in ViewerDump(cluster, keys).pages()]

    with redis_cluster(tmp_path) as nodes:
        found, dumped = asyncio.run(scan(f"redis+cluster://127.0.0.1:{nodes[0].port}"))
    assert sorted(each.digest for each in found) == sorted(digests)
    assert {shard: {each.digest for each in page} for shard, page in dumped} == {
        shard: set(digests[shard::6]) for shard in range(6)
    }
    assert all(0 < each.expiry_ms / 1000 - time.time() <= 100 for _, page in dumped for each in page)
