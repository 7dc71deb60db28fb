"""Copies viewers out of Redis and back in, while the processors go on working."""

import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any, NamedTuple

from redis.asyncio import Redis

from ..errors import Unavailable
from .redis_client import redis_answering
from .viewer_keys import Keys
from .viewer_scan import PAGE_VIEWERS, ScannedViewer, ViewerScan

_NO_SUCH_KEY = -2  # PTTL's answer
_INCLUDES_BACKUP = b":includes-backup"

# A canary is a key that is written first and looked for last. If it is still there, and the server is the
# same process, then Redis has lost no write in between. Deleting first lets a full Redis take the write.
_SET_CANARY = """
local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)') or ''
redis.call('DEL', KEYS[2])
redis.call('SET', KEYS[2], server, 'EX', 86400)
return redis.call('GET', KEYS[1])
"""
_TAKE_CANARY = """
local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)') or ''
local alive = redis.call('GET', KEYS[2]) == server
redis.call('DEL', KEYS[2])
if alive and ARGV[1] then
  if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
end
return alive and 1 or 0
"""
_PUT = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
for i = 2, #KEYS do redis.call('SET', KEYS[i], ARGV[2 * i - 2], 'PXAT', ARGV[2 * i - 1]) end
return 1
"""


class Dumped(NamedTuple):
    digest: bytes
    stored: bytes
    expiry_ms: int  # Unix time


class ViewerDump:
    """Make one for each backup, restore or recovery, since it has a canary of its own."""

    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis, self.keys = redis, keys
        self._canary = f":canary:{secrets.token_hex(8)}".encode()

    async def begin(self, shard: int) -> int | None:
        """Returns the shard's checkpoint. Whatever is read afterwards is at least that new."""
        checkpoint = await self._run(_SET_CANARY, shard)
        return None if checkpoint is None else int(checkpoint)

    async def finish(self, shard: int) -> None:
        """Raises `Unavailable` if Redis may have lost writes since `begin`."""
        if not await self._run(_TAKE_CANARY, shard):
            raise Unavailable("Redis was restarted or emptied meanwhile.")

    async def finish_at(self, shard: int, previous: int | None, checkpoint: int) -> bool:
        """Move the checkpoint on, unless it has left `previous`, or Redis has lost writes since `begin`."""
        return bool(await self._run(_TAKE_CANARY, shard, "" if previous is None else previous, checkpoint))

    async def checkpoint(self, shard: int) -> int | None:
        with redis_answering():
            checkpoint = await self._redis.get(self.keys.checkpoint(shard))
        return None if checkpoint is None else int(checkpoint)

    async def includes_backup(self, shard: int) -> bool:
        """False once Redis has lost the shard, until the scheduled backup has been loaded into it."""
        with redis_answering():
            return await self._redis.get(self.keys.checkpoint(shard) + _INCLUDES_BACKUP) == b"1"

    async def set_includes_backup(self, shard: int, includes: bool) -> None:
        with redis_answering():
            await self._redis.set(self.keys.checkpoint(shard) + _INCLUDES_BACKUP, int(includes))

    async def pages(self) -> AsyncIterator[tuple[int, list[Dumped]]]:
        """Every viewer, in pages of one shard each. One may come twice if Redis resizes its table."""
        waiting: defaultdict[int, list[ScannedViewer]] = defaultdict(list)
        async for page in ViewerScan(self._redis, self.keys).pages():
            for viewer in page:
                waiting[shard := viewer.shard].append(viewer)
                if len(waiting[shard]) == PAGE_VIEWERS:
                    yield shard, await self._with_expiries(waiting.pop(shard))
        for shard, page in waiting.items():
            yield shard, await self._with_expiries(page)

    async def overwrite(self, shard: int, checkpoint: int | None, page: Sequence[Dumped]) -> bool:
        """Store the viewers, unless the shard has left this checkpoint."""
        keys = [self.keys.checkpoint(shard), *(self.keys.viewer(shard, each.digest) for each in page)]
        values = [value for each in page for value in (each.stored, each.expiry_ms)]
        with redis_answering():
            at = "" if checkpoint is None else checkpoint
            return bool(await self._redis.execute_command("EVAL", _PUT, len(keys), *keys, at, *values))

    async def add_missing(self, viewers: Iterable[tuple[int, Dumped]]) -> list[bytes | None]:
        """Store each (shard, viewer) that Redis lacks. Returns what it then holds for each."""
        pipeline = self._redis.pipeline(transaction=False)
        for shard, (digest, stored, expiry_ms) in viewers:
            key = self.keys.viewer(shard, digest)
            pipeline.set(key, stored, pxat=expiry_ms, nx=True)
            pipeline.get(key)
        with redis_answering():
            return (await pipeline.execute())[1::2]

    async def _with_expiries(self, page: list[ScannedViewer]) -> list[Dumped]:
        pipeline = self._redis.pipeline(transaction=False)
        for viewer in page:
            pipeline.pttl(viewer.key)
        with redis_answering():
            ttls_ms, now_ms = await pipeline.execute(), round(time.time() * 1000)
        return [
            Dumped(viewer.digest, viewer.stored, now_ms + max(ttl_ms, 1))
            for viewer, ttl_ms in zip(page, ttls_ms, strict=True)
            if ttl_ms != _NO_SUCH_KEY
        ]

    async def _run(self, script: str, shard: int, *arguments: str | int) -> Any:
        key = self.keys.checkpoint(shard)
        with redis_answering():
            return await self._redis.execute_command("EVAL", script, 2, key, key + self._canary, *arguments)
