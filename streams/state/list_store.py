"""Writes cached lists to Redis. `ViewerStore.lookup` reads them, with their viewer."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from redis.asyncio import Redis

from .redis_client import redis_answering
from .viewer_keys import Keys
from .viewer_store import Found

MAX_LISTS = 24  # of one viewer

# The field '' has the viewer state that the hash's lists are for. Only a new state gives the hash a new
# lifetime, and empties it, so nothing stays longer than one lifetime. A viewer who is gone, perhaps erased
# since the lookup, gets no list. Returns the bytes that were stored.
_PUT = f"""
local stored = 0
for i = 1, #KEYS, 2 do
  local key, known, state, name, list = KEYS[i], unpack(ARGV, 2 * i, 2 * i + 3)
  if known == '0' or redis.call('EXISTS', KEYS[i + 1]) == 1 then
    if redis.call('HGET', key, '') ~= state then
      redis.call('DEL', key)
      redis.call('HSET', key, '', state, name, list)
      redis.call('PEXPIRE', key, ARGV[1])
      stored = stored + #list
    elseif redis.call('HLEN', key) <= {MAX_LISTS} or redis.call('HEXISTS', key, name) == 1 then
      redis.call('HSET', key, name, list)
      stored = stored + #list
    end
  end
end
return stored
"""


class CachedList(NamedTuple):
    found: Found  # whose it is
    state: bytes  # the viewer's lists of any other state are dropped
    name: str
    blob: bytes


class ListStore:
    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis, self._keys = redis, keys

    async def put(self, lists: Iterable[CachedList], lifetime_s: float) -> int:
        """Returns how many of their bytes were stored."""
        keys, pipeline = self._keys, self._redis.pipeline(transaction=False)
        by_shard: defaultdict[int, tuple[list[bytes], list[str | bytes]]] = defaultdict(lambda: ([], []))
        lifetime_ms, shared_bytes = max(round(1000 * lifetime_s), 1), 0
        for found, state, name, blob in lists:
            if found.user_id:
                held, values = by_shard[shard := keys.shard(found.user_id)]
                held += keys.lists(shard, found.digest), keys.viewer(shard, found.digest)
                values += b"1" if found.stored else b"0", state, name, blob
            else:
                pipeline.set(keys.shared_list(name), blob, px=lifetime_ms)
                shared_bytes += len(blob)
        shared = len(pipeline)
        for held, values in by_shard.values():
            # By its text, because a Cluster's pipelines load no scripts.
            pipeline.execute_command("EVAL", _PUT, len(held), *held, lifetime_ms, *values)
        with redis_answering():
            return shared_bytes + sum((await pipeline.execute())[shared:])
