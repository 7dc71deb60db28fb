"""Goes through all the viewers in Redis a page at a time, with a cursor that any process can go on from."""

import re
from base64 import urlsafe_b64decode
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, cast

from redis.asyncio import Redis, RedisCluster

from ...models.schema.fields import BadRecord
from .redis_client import redis_answering
from .viewer_keys import Keys

PAGE_VIEWERS = 1000  # which Redis gives in about a millisecond


class ScannedViewer(NamedTuple):
    key: bytes
    stored: bytes

    @property
    def shard(self) -> int:
        return int(self.key.partition(b"{")[2].partition(b"}")[0])

    @property
    def digest(self) -> bytes:
        return urlsafe_b64decode(self.key.rpartition(b":")[2])


class ViewerScan:
    """Viewers come in no order, and one may come twice if Redis resizes its table meanwhile."""

    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis: Any = redis
        self._keys = keys
        self._pattern = keys.viewer(0, b"").replace(b"{0}", b"{*}") + b"*"

    async def pages(self) -> AsyncIterator[list[ScannedViewer]]:
        cursor = "0-0"
        while cursor:
            page, cursor = await self.page(cursor, PAGE_VIEWERS)
            yield page

    async def page(self, cursor: str | None, size: int) -> tuple[list[ScannedViewer], str | None]:
        """About `size` viewers, and the next cursor or None. Raises `BadRecord` for a made-up cursor."""
        if not (parts := re.fullmatch(r"([0-9]{1,4})-([0-9]{1,18})", cursor or "0-0")):
            raise BadRecord("`cursor` is not one that an earlier page gave")
        node, position = map(int, parts.groups())
        redis, keys = self._redis, []
        with redis_answering():
            clustered = isinstance(redis, RedisCluster)
            nodes = await self._primaries() if clustered else [None]
            while len(keys) <= size // 2 and node < len(nodes):
                if clustered:
                    by_node, found = await redis.scan(position, self._pattern, size, target_nodes=nodes[node])
                    position = cast(dict[str, int], by_node).popitem()[1]
                else:
                    position, found = await redis.scan(position, self._pattern, size)
                keys += found
                node += not position
            values = await (redis.mget_nonatomic if clustered else redis.mget)(keys) if keys else []
        page = [ScannedViewer(key, stored) for key, stored in zip(keys, values, strict=True) if stored]
        return page, f"{node}-{position}" if node < len(nodes) else None

    async def _primaries(self) -> list[Any]:
        """Of a Cluster, in the order of their shards, which a failover does not change."""
        await self._redis.initialize()
        nodes = map(self._redis.get_node_from_key, map(self._keys.checkpoint, range(self._keys.shards)))
        return [*{node.name: node for node in nodes}.values()]
