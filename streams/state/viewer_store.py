"""Viewer states, their stored feeds and the shards' checkpoints in Redis."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any, NamedTuple

from redis.asyncio import Redis

from ...models.schema.fields import id_digest
from ...models.viewers.reducer import ViewerReducer
from ...models.viewers.viewer import HEADER_BYTES, Viewer, account_of
from ..config.settings import Settings
from .redis_client import redis_answering
from .redis_reads import Command, SharedReads
from .viewer_keys import Keys
from .viewer_scan import ViewerScan

_MAX_FEEDS = 200  # stored for one viewer

_COMMIT = f"""
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
local ttl, whole, newest = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
for i = 2, 1 + whole do redis.call('SET', KEYS[i], ARGV[i + 4], 'PX', ttl) end
for i = 2 + whole, 1 + whole + newest do
  if redis.call('PEXPIRE', KEYS[i], ttl) == 1 then
    redis.call('SETRANGE', KEYS[i], {HEADER_BYTES}, ARGV[i + 4])
  end
end
for i = 2 + whole + newest, #KEYS do redis.call('DEL', KEYS[i]) end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""
_KEEP = f"""
for i, key in ipairs(KEYS) do
  if redis.call('HLEN', key) >= {_MAX_FEEDS} then
    redis.call('HDEL', key, redis.call('HRANDFIELD', key))
  end
  redis.call('HSET', key, ARGV[2 * i], ARGV[2 * i + 1])
  if redis.call('TTL', key) < tonumber(ARGV[1]) then redis.call('EXPIRE', key, ARGV[1]) end
end
"""


class Changes(NamedTuple):
    """What a batch writes to one shard, by key."""

    whole: dict[bytes, bytes]
    newest: dict[bytes, bytes]  # only the newest play, written over its slot in the stored viewer
    deleted: list[bytes]


class Found(NamedTuple):
    user_id: str  # the account, if the id asked for was merged
    kept: bytes | None  # the cached list or the stored feed
    digest: bytes
    stored: bytes | None


class ViewerStore:
    def __init__(self, settings: Settings, redis: Redis, shards: int, reducer: ViewerReducer) -> None:
        self.keys = Keys(settings.namespace, shards)
        self._redis = redis
        self.reducer = reducer
        self._ttl_ms = max(round(settings.viewer_retention_days * 86_400_000), 1)
        self._commit: Any = redis.register_script(_COMMIT)
        self._reads = SharedReads(redis)

    async def get(self, user_id: str) -> Viewer | None:
        return self.viewer(await self.lookup(user_id))

    async def lookup(self, user_id: str, cached: str = "", feed: str = "") -> Found:
        """The viewer, not yet decoded, and their cached list or stored feed of this name.

        An empty id is no viewer.
        """
        keys, passed, name = self.keys, set(), cached or feed
        if not user_id:
            return Found("", (await self._reads.read(("GET", keys.shared_list(name))))[0], b"", b"")
        while True:
            passed.add(user_id)
            shard, digest = keys.shard(user_id), id_digest(user_id)
            commands: list[Command] = [("GET", keys.viewer(shard, digest))]
            if name:
                commands.append(("HGET", (keys.lists if cached else keys.feeds)(shard, digest), name))
            stored, *kept = await self._reads.read(*commands)
            if (account := account_of(stored)) is None or account in passed:
                return Found(user_id, kept[0] if kept else None, digest, stored)
            user_id = account

    def viewer(self, found: Found) -> Viewer | None:
        viewer = self.reducer.open(found.digest, found.stored)
        if not viewer.known:
            return None
        viewer.user_id = found.user_id
        return viewer

    async def keep(self, feeds: Iterable[tuple[str, str, bytes]], ttl_s: int) -> None:
        """Store (viewer, name, feed). A viewer's feeds expire together, and go when the viewer is erased."""
        keys, pipeline = self.keys, self._redis.pipeline(transaction=False)
        by_shard: defaultdict[int, tuple[list[bytes], list[str | bytes]]] = defaultdict(lambda: ([], []))
        for user_id, name, blob in feeds:
            if user_id:
                held, values = by_shard[shard := keys.shard(user_id)]
                held.append(keys.feeds(shard, id_digest(user_id)))
                values += name, blob
            else:
                pipeline.set(keys.shared_list(name), blob, ex=ttl_s)
        for held, values in by_shard.values():
            # By its text, because a Cluster's pipelines load no scripts.
            pipeline.execute_command("EVAL", _KEEP, len(held), *held, ttl_s, *values)
        with redis_answering():
            await pipeline.execute()

    async def scan(self) -> AsyncIterator[Viewer]:
        """Every viewer, in no order. One may come twice if Redis resizes its table meanwhile."""
        async for page in ViewerScan(self._redis, self.keys).pages():
            for each in page:
                viewer = self.reducer.open(each.digest, each.stored)
                if viewer.known and viewer.account is None:
                    yield viewer

    async def checkpoints(self, shards: Sequence[int]) -> list[int | None]:
        """For each shard, the next offset of `activity` to apply."""
        with redis_answering():
            stored = await asyncio.gather(*(self._redis.get(self.keys.checkpoint(shard)) for shard in shards))
        return [None if value is None else int(value) for value in stored]

    async def load(self, shard: int, keys: list[bytes]) -> tuple[int | None, list[bytes | None]]:
        """The checkpoint, and the viewers as they stood at it."""
        with redis_answering():
            checkpoint, *stored = await self._redis.mget([self.keys.checkpoint(shard), *keys])
        return None if checkpoint is None else int(checkpoint), stored  # type: ignore

    async def check_writable(self, shard: int) -> None:
        """Raises `Unavailable` if Redis is full or read-only. It writes nothing."""
        with redis_answering():
            await self._redis.setrange(self.keys.checkpoint(shard), 0, "")

    async def commit(self, shard: int, previous: int | None, checkpoint: int, changes: Changes) -> bool:
        """Write the changes and the checkpoint at once, unless Redis is no longer at `previous`."""
        whole, newest, deleted = changes
        head = ["" if previous is None else previous, checkpoint, self._ttl_ms, len(whole), len(newest)]
        with redis_answering():
            keys = [self.keys.checkpoint(shard), *whole, *newest, *deleted]
            return await self._commit(keys, [*head, *whole.values(), *newest.values()]) == 1
