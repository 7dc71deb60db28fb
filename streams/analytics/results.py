"""The summaries that reports are made from: one hash in Redis, which the learner writes and the API reads."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from redis.asyncio import Redis

from ...models.analytics.summaries import ArmSummary, Total
from ..config.settings import Settings
from ..state.redis_client import redis_answering

_STAMP = "stamp"


class Stamp(Struct):
    """How far the results go."""

    time: float
    watches: int  # the next offset
    served: int  # the sum of the partitions' next offsets


_encode = msgspec.msgpack.Encoder().encode
_decode_totals = msgspec.msgpack.Decoder(list[Total]).decode
_decode_arms = msgspec.msgpack.Decoder(dict[str, ArmSummary]).decode


def day_field(day: int) -> str:
    return f"day:{day}"


def experiment_field(experiment: str, split: str) -> str:
    return f"experiment:{experiment}:{split}"


class Results:
    def __init__(self, settings: Settings, redis: Redis) -> None:
        self._redis: Any = redis
        self._key = f"{settings.namespace}:analytics"

    async def stamp(self) -> Stamp | None:
        (stored,) = await self._read([_STAMP])
        return msgspec.msgpack.decode(stored, type=Stamp) if stored else None

    async def totals(self, days: Sequence[int]) -> list[list[Total]]:
        stored = await self._read([day_field(day) for day in days])
        return [_decode_totals(each) if each else [] for each in stored]

    async def arms(self, experiment: str, split: str) -> dict[str, ArmSummary]:
        (stored,) = await self._read([experiment_field(experiment, split)])
        return _decode_arms(stored) if stored else {}

    async def write(self, fields: Mapping[str, object], stamp: Stamp) -> None:
        encoded = {field: _encode(value) for field, value in {**fields, _STAMP: stamp}.items()}
        with redis_answering():
            await self._redis.hset(self._key, mapping=encoded)

    async def keep_only(self, fields: Collection[str]) -> None:
        with redis_answering():
            held = {field.decode() for field in await self._redis.hkeys(self._key)}
            if stale := held - {*fields, _STAMP}:
                await self._redis.hdel(self._key, *stale)

    async def _read(self, fields: list[str]) -> list[bytes | None]:
        with redis_answering():
            return await self._redis.hmget(self._key, fields)
