"""Writes cached lists to Redis a little later, many at once, and within this replica's quota."""

import asyncio
import contextlib
import time
from collections import deque

from ....streams.errors import Unavailable
from ....streams.roles.backend import Backend
from ....streams.state.list_store import CachedList

_MAX_BODY_BYTES = 64 * 1024
_OVERHEAD_BYTES = 450  # measured: what Redis takes for a viewer's first list, besides its value
_WRITE_EVERY_S = 0.1
_MAX_UNWRITTEN = 1000


class CacheWriter:
    """Bytes count for their whole lifetime, even if Redis drops them sooner."""

    def __init__(self, backend: Backend, lifetime_s: float, most_bytes: int) -> None:
        self._backend, self._lifetime_s = backend, lifetime_s
        self._room = most_bytes if lifetime_s else 0
        self._unwritten: dict[tuple[str, str], CachedList] = {}
        self._written = deque[tuple[float, int]]()  # when each write's bytes have left Redis, and how many
        self._wake = asyncio.Event()

    def has_room(self, body: bytes) -> bool:
        while self._written and self._written[0][0] < time.monotonic():
            self._room += self._written.popleft()[1]
        return len(body) <= min(_MAX_BODY_BYTES, self._room) and len(self._unwritten) < _MAX_UNWRITTEN

    def add(self, cached: CachedList) -> None:
        place = cached.found.user_id, cached.name
        if replaced := self._unwritten.pop(place, None):
            self._room += _size(replaced)
        if _size(cached) <= self._room:
            self._room -= _size(cached)
            self._unwritten[place] = cached
            self._wake.set()

    def waiting(self, user_id: str, name: str) -> bytes | None:
        """The entry that Redis does not have yet."""
        cached = self._unwritten.get((user_id, name))
        return cached.blob if cached else None

    async def run(self) -> None:
        while await self._wake.wait():
            await asyncio.sleep(_WRITE_EVERY_S)
            lists, self._unwritten = [*self._unwritten.values()], {}
            self._wake.clear()
            taken = reserved = sum(map(_size, lists))
            with contextlib.suppress(Unavailable):  # a list that is not cached is only made again
                stored = await self._backend.cached_lists.put(lists, self._lifetime_s)
                # Redis refuses one viewer's surplus, so that they cannot use up the room.
                taken = reserved * stored // max(sum(len(each.blob) for each in lists), 1)
            self._room += reserved - taken
            self._written.append((time.monotonic() + self._lifetime_s, taken))


def _size(cached: CachedList) -> int:
    return len(cached.blob) + _OVERHEAD_BYTES
