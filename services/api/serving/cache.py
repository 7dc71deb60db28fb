"""The response cache: first pages of lists, held in Redis so that any replica can repeat them.

Nothing is taken out of it when something changes. Each entry says what it depends on, and whoever reads it
checks that against the viewer and the catalogue as they are now. docs/api.md has the rules.
"""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_digest, xxh3_64_intdigest, xxh3_128_hexdigest

from ....models.index.stamps import VideoStamps
from ....models.lists import Clauses, Home, Lists, Lookup, Page
from ....models.lists.dependencies import PlayUnderWay, ids_behind, items_of, play_under_way
from ....models.lists.rulebook import SECTIONS
from ....models.schema.served import Served
from ....models.viewers.plays import Play
from ....models.viewers.viewer import split_stored
from ....streams.config.settings import Settings
from ....streams.errors import Unavailable
from ....streams.ops.model_control import operators_choice
from ....streams.roles.backend import Backend
from ....streams.state.list_store import CachedList
from ....streams.state.viewer_store import Found
from ..http.access import Caller
from ..http.responses import encode
from .cache_writer import CacheWriter

_BRIEFLY_S = 5
_CACHED_BRIEFLY = ("trending", "new")  # others' plays and uploads are what these are about
# The share by which all plays, or the catalogue, may change under a ranking. A young system learns quickly.
_MOST_CHANGE = 0.05
_FEW_VIDEOS = 200  # among so few, any upload may belong on a list
_PROBE_EVERY_S = 0.2

log = logging.getLogger(__name__)


class EncodedList(Struct, array_like=True, gc=False):
    """A response without its id, and what the `served` topic is told of it."""

    body: bytes
    served: Served
    own_filter: Clauses  # the profile's, for `KnownFilters`


class _CacheEntry(Struct, array_like=True, gc=False):
    format: Literal[3]
    made_at: float
    until: float
    rules: int  # `ResponseCache._rules`
    viewer_state: bytes  # `ResponseCache._viewer_state`
    viewer_version: int  # changes with each heartbeat too
    under_way: PlayUnderWay | None
    resuming: list[bytes]  # the items that resume the play under way, as they are in the body
    ids: list[str]
    stamp: int  # of those videos and shows
    catalog_position: int
    catalog_leeway: int  # how many more entries the catalogue may get
    watches_position: int
    first_plays: float
    response: EncodedList


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_CacheEntry).decode


class ResponseCache:
    def __init__(self, settings: Settings, backend: Backend, lists: Lists) -> None:
        self._backend, self._lists, self._stamps = backend, lists, VideoStamps(backend.engine.store)
        self._lifetime_s = settings.cache_s
        self.writer = CacheWriter(backend, settings.cache_s, settings.cache_mb * 2**20)
        # Replicas with other settings, as in a rolling update, must not answer with each other's lists.
        shaping = settings.lists, settings.scenarios, settings.experiments, settings.ranking
        self._settings = xxh3_128_hexdigest(repr((shaping, settings.rating_scale)).encode())
        self._scenarios, self._revisions = None, 0
        self._status_at, self._catalog_floor, self._watches_floor = -math.inf, 0, 0
        self._probe: asyncio.Task | None = None  # runs while Redis is down

    def key(self, path: str, caller: Caller) -> str:
        scope = caller.user_id and (caller.user_id, caller.bounds, caller.scenario, caller.territory)
        return xxh3_128_hexdigest(f"{self._settings}{scope!r}{path}".encode())

    async def read(self, user_id: str, key: str = "", feed: str = "") -> Found | None:
        """`ViewerStore.lookup`, but None at once while Redis is down."""
        if self._probe is not None:
            return None
        try:
            return await self._backend.viewers.lookup(user_id, key, feed)
        except Unavailable:
            if self._probe is None:
                log.warning("Redis does not answer. Lists are not personal until it does.")
                self._probe = asyncio.create_task(self._await_redis())
            return None

    def hit(self, key: str, found: Found) -> EncodedList | None:
        """The cached list, if only its ranking has aged. Its resume point is brought up to date."""
        if (blob := self.writer.waiting(found.user_id, key) or found.kept) is None:
            return None
        try:
            entry = _decode(blob)
        except msgspec.DecodeError:  # another release wrote it
            return None
        state, play = self._viewer_state(found)
        if state != entry.viewer_state or not self._holds(entry):
            return None
        if play is None or entry.viewer_version == xxh3_64_intdigest(found.stored or b""):
            return entry.response
        if entry.under_way is None or entry.made_at <= self._status_at:
            return None
        self._backend.viewers.reducer.restamp(play)
        if (position_s := entry.under_way.position_now(play)) is None:
            return None
        for item in entry.resuming:
            moved = item.replace(_position(entry.under_way.position_s), _position(position_s))
            entry.response.body = entry.response.body.replace(item, moved)
        return entry.response

    def put(
        self, key: str, found: Found, lookup: Lookup, result: Page | Home, response: EncodedList,
        about: Sequence[str],
    ) -> None:  # fmt: skip
        """Call it in the turn of the loop that made the list. `about` has the ids in the request's path."""
        if not self.writer.has_room(response.body):
            return
        now, backend, name = time.time(), self._backend, response.served.list
        items, (state, play) = items_of(result), self._viewer_state(found)
        ids = [*ids_behind(lookup, items), *about]
        watching = play is not None and lookup.viewer.plays
        under_way, resuming = play_under_way(lookup, name, items) if watching else (None, [])
        until = now + min(self._lifetime_s, _BRIEFLY_S if name in _CACHED_BRIEFLY else math.inf)
        # A list that has run out has room for any upload.
        videos = len(backend.catalog) if result.feed else 0
        entry = _CacheEntry(
            format=3,
            made_at=now,
            until=min(until, lookup.until) if lookup.query.now is None else until,
            rules=self._rules(),
            viewer_state=state,
            viewer_version=xxh3_64_intdigest(found.stored or b""),
            under_way=under_way,
            resuming=[*map(encode, resuming)],
            ids=ids,
            stamp=self._stamps.of(ids),
            catalog_position=backend.feed.position,
            catalog_leeway=int(_MOST_CHANGE * videos) if videos > _FEW_VIDEOS else 0,
            watches_position=backend.counted,
            first_plays=backend.engine.popularity.all_viewers,
            response=response,
        )
        self.writer.add(CachedList(found, state, key, _encode(entry)))

    def expire_stale(self) -> None:
        """Whoever has been told the lag must get no list from before the records that it covered."""
        self._status_at = time.time()
        self._backend.engine.similar.expire_stale()
        self._catalog_floor, self._watches_floor = self._backend.feed.position, self._backend.counted

    def _holds(self, entry: _CacheEntry) -> bool:
        """Whether all is as it was, but for others' plays and changes to other videos."""
        backend, first_plays = self._backend, self._backend.engine.popularity.all_viewers
        return (
            time.time() < entry.until
            # A floor above the position is from before the topic was created again.
            and entry.catalog_position >= min(self._catalog_floor, backend.feed.position)
            and entry.watches_position >= min(self._watches_floor, backend.counted)
            and abs(backend.feed.position - entry.catalog_position) <= entry.catalog_leeway
            and abs(first_plays - entry.first_plays) <= _MOST_CHANGE * entry.first_plays
            and entry.rules == self._rules()
            and entry.stamp == self._stamps.of(entry.ids)
        )

    def _rules(self) -> int:
        """A checksum of what editors and operators have decided."""
        if self._scenarios is not self._lists.scenarios:
            self._scenarios = self._lists.scenarios
            self._revisions = xxh3_64_intdigest(encode([*map(self._lists.rulebook.tables, SECTIONS)]))
        return xxh3_64_intdigest(_encode(operators_choice(self._backend.catalog)), self._revisions)

    def _viewer_state(self, found: Found) -> tuple[bytes, Play | None]:
        """A checksum of all that heartbeats leave as it is, and the play under way."""
        if not found.stored:
            return b"", None
        past, play = split_stored(found.stored)
        erasure = self._backend.catalog.erasure(found.digest)  # a restored Redis may still have the viewer
        facts = past, erasure and erasure.until, play and (play.video_id, play.opinion, play.dismissed_at)
        return xxh3_64_digest(_encode(facts)), play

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


def _position(position_s: float) -> bytes:
    """As an encoded `Item` has it."""
    return b'"position_s":%b' % encode(position_s)
