"""Encodes the text of a search. Only an analyzer has the encoder, so the API asks it through Redis."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis

from ...models.schema.fields import id_digest
from ..errors import Unavailable
from ..state.redis_client import redis_answering

_MOST_WAITING = 10  # texts: about a second's work. Past that, a search goes without the pictures.
_PATIENCE_S = 2
_ASK_EVERY_S = 0.02
_LISTEN_S, _LISTENER_LAPSES_S = 1, 10
_KEPT_S = 600


class TextVectors:
    def __init__(self, redis: Redis, namespace: str, encoder: str) -> None:
        self._redis: Any = redis
        self._prefix = f"{namespace}:texts:{encoder}:"
        self._asked, self._listener = f"{self._prefix}asked", f"{self._prefix}listener"

    async def ask(self, text: str) -> bytes | None:
        """A packed embedding, or nothing where no analyzer gives one in time."""
        redis, key, until = self._redis, self._key(text), time.monotonic() + _PATIENCE_S
        with suppress(Unavailable), redis_answering():
            if (vector := await redis.get(key)) is not None or not await redis.exists(self._listener):
                return vector
            if await redis.llen(self._asked) >= _MOST_WAITING:
                return None
            await redis.rpush(self._asked, text)
            await redis.expire(self._asked, _PATIENCE_S)
            while time.monotonic() < until:
                await asyncio.sleep(_ASK_EVERY_S)
                if (vector := await redis.get(key)) is not None:
                    return vector
        return None

    async def answer(self, encode: Callable[[str], Awaitable[bytes]]) -> None:
        """Runs until it is cancelled."""
        await encode("")  # loads the model, which no search should wait for
        while True:
            try:
                with redis_answering():
                    await self._answer_one(encode)
            except Unavailable:
                await asyncio.sleep(_LISTEN_S)

    async def _answer_one(self, encode: Callable[[str], Awaitable[bytes]]) -> None:
        redis = self._redis
        await redis.set(self._listener, 1, ex=_LISTENER_LAPSES_S)
        if asked := await redis.blpop([self._asked], _LISTEN_S):
            text = asked[1].decode()
            if not await redis.exists(self._key(text)):
                await redis.set(self._key(text), await encode(text), ex=_KEPT_S)

    def _key(self, text: str) -> str:
        return self._prefix + id_digest(text).hex()
