"""Goes through all the viewers in Redis a page at a time, with a cursor that any process can go on from."""

import re
from base64 import urlsafe_b64decode
from typing import Any, NamedTuple, cast

from redis.asyncio import Redis, RedisCluster

from ...models.schema.fields import BadRecord
from .redis_client import redis_answering
from .viewer_keys import Keys


class ScannedViewer(NamedTuple):
    key: bytes
    stored: bytes

    @property
    def digest(self) -> bytes:
        return urlsafe_b64decode(self.key.rpartition(b":")[2])


class ViewerScan:
    """Viewers come in no order, and one may come twice if Redis resizes its table meanwhile."""

    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis: Any = redis
        self._pattern = keys.viewer(0, b"").replace(b"{0}", b"{*}") + b"*"

    async def page(self, cursor: str | None, size: int) -> tuple[list[ScannedViewer], str | None]:
        """About `size` viewers, and the next cursor or None. Raises `BadRecord` for a made-up cursor."""
        if not (parts := re.fullmatch(r"([0-9]{1,4})-([0-9]{1,18})", cursor or "0-0")):
            raise BadRecord("`cursor` is not one that an earlier page gave")
        node, place = map(int, parts.groups())
        redis, keys = self._redis, []
        with redis_answering():
            nodes: list[Any] = [None]
            if clustered := isinstance(redis, RedisCluster):
                await redis.initialize()
                nodes = sorted(redis.get_primaries(), key=lambda each: each.name)
            while len(keys) <= size // 2 and node < len(nodes):
                if clustered:
                    places, found = await redis.scan(place, self._pattern, size, target_nodes=nodes[node])
                    place = cast(dict[str, int], places)[nodes[node].name]
                else:
                    place, found = await redis.scan(place, self._pattern, size)
                keys += found
                node += not place
            values = await (redis.mget_nonatomic if clustered else redis.mget)(keys) if keys else []
        page = [ScannedViewer(key, stored) for key, stored in zip(keys, values, strict=True) if stored]
        return page, f"{node}-{place}" if node < len(nodes) else None
