"""The response cache: first pages of lists, held in Redis so that any replica can repeat them."""

import asyncio
import contextlib
import logging
import time
from typing import Literal

import msgspec
from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from ....models.schema.served import Served
from ....streams.config.settings import Settings
from ....streams.errors import Unavailable
from ....streams.roles.backend import Backend
from ....streams.state.viewer_store import Found

CACHED_S = 30
MAX_CACHED_BYTES = 32 * 1024
_STALE_COUNTS_S = 0.5  # how long a list is repeated while other viewers' plays come in
_PROBE_EVERY_S = 0.2
_WRITE_EVERY_S = 0.03  # so that many lists share one round trip
_MAX_UNWRITTEN = 1000

log = logging.getLogger(__name__)


class EncodedList(Struct, array_like=True, gc=False):
    """A response without its id, and what the `served` topic is told of it."""

    body: bytes
    served: Served


class _CacheEntry(Struct, array_like=True, gc=False):
    format: Literal[2]
    viewer_version: int
    catalog_position: int
    watches_position: int
    made_at: float
    until: float  # when a video's availability next changes
    response: EncodedList


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_CacheEntry).decode


class ResponseCache:
    def __init__(self, settings: Settings, backend: Backend) -> None:
        self._backend = backend
        # Replicas with other settings, as in a rolling update, must not answer with each other's lists.
        shaping = settings.lists, settings.scenarios, settings.experiments, settings.ranking
        self._settings = xxh3_128_hexdigest(repr((shaping, settings.rating_scale)).encode())
        self._watches_floor = 0
        self._unwritten: list[tuple[str, str, bytes]] = []
        self._wake = asyncio.Event()
        self._probe: asyncio.Task | None = None  # runs while Redis is down

    def key(self, *request: object) -> str:
        return xxh3_128_hexdigest(repr((self._settings, request)).encode())

    async def read(self, user_id: str, key: str) -> Found | None:
        """The viewer and their entry under this key, in one round trip. None at once while Redis is down."""
        if self._probe is not None:
            return None
        try:
            return await self._backend.viewers.lookup(user_id, key)
        except Unavailable:
            if self._probe is None:
                log.warning("Redis does not answer. Lists are not personal until it does.")
                self._probe = asyncio.create_task(self._await_redis())
            return None

    def hit(self, found: Found) -> EncodedList | None:
        """The cached list, if a fresh one would be the same but for `_STALE_COUNTS_S` of others' plays."""
        if found.kept is None:
            return None
        try:
            entry = _decode(found.kept)
        except msgspec.DecodeError:  # another release wrote it
            return None
        backend, now = self._backend, time.time()
        counts_hold = entry.watches_position == backend.counted or (
            entry.watches_position >= self._watches_floor and 0 <= now - entry.made_at < _STALE_COUNTS_S
        )
        unchanged = entry.viewer_version == found.version and entry.catalog_position == backend.feed.position
        # A viewer's entries expire together in Redis, so one may be there for longer than its own time.
        current = now < min(entry.until, entry.made_at + CACHED_S)
        return entry.response if counts_hold and unchanged and current else None

    def put(self, key: str, found: Found, response: EncodedList, until: float) -> None:
        """Call it in the same turn of the loop that made the list. It does not wait for Redis."""
        if len(response.body) <= MAX_CACHED_BYTES and len(self._unwritten) < _MAX_UNWRITTEN:
            positions = self._backend.feed.position, self._backend.counted
            entry = _CacheEntry(2, found.version, *positions, time.time(), until, response)
            self._unwritten.append((found.user_id, key, _encode(entry)))
            self._wake.set()

    def expire_stale(self) -> None:
        """Whoever has been told the lag must get no list from before the plays that it covered."""
        self._watches_floor = self._backend.counted

    async def write_behind(self) -> None:
        while await self._wake.wait():
            await asyncio.sleep(_WRITE_EVERY_S)
            entries, self._unwritten = self._unwritten, []
            self._wake.clear()
            with contextlib.suppress(Unavailable):  # a list that is not cached is only made again
                await self._backend.viewers.keep(entries, CACHED_S)

    async def _await_redis(self) -> None:
        while True:
            try:
                await self._backend.viewers.lookup("", "probe")
            except Unavailable:
                await asyncio.sleep(_PROBE_EVERY_S)
            else:
                log.info("Redis answers again.")
                self._probe = None
                return
