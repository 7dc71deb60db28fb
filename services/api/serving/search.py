"""Keeps a replica's search index in step with the catalogue, and holds the vectors of recent searches."""

import asyncio
import time

import numpy as np

from ....models.search.matches import Matcher, Search
from ....streams.roles.backend import Backend

_WRITTEN_IN_A_TURN = 5, 20  # videos of about 0.1 ms each: usually, and during an import
_IMPORT_FROM = 1000  # videos waiting
_LOOK_EVERY_S = 0.05
_REST_S = 0.25  # after a commit, since each adds a segment that must later be merged
_PLAYS_EVERY_S, _PLAYS_IN_A_TURN = 10, 20_000  # how often all videos' plays are read, and of how many at once
_VECTORS_HELD = 1000


class SearchKeeper:
    def __init__(self, backend: Backend, matcher: Matcher) -> None:
        self._backend, self._matcher = backend, matcher
        self._vectors: dict[str, bytes] = {}
        backend.before_ready.append(lambda: matcher.index.catch_up())

    async def fetch_vector(self, text: str) -> None:
        """If the text may describe a picture, have an analyzer encode it for `search`."""
        if text in self._vectors or not self._matcher.needs_pictures(text):
            return
        if vector := await self._backend.text_vectors.ask(text):
            self._vectors[text] = vector
            if len(self._vectors) > _VECTORS_HELD:
                del self._vectors[next(iter(self._vectors))]

    def search(self, text: str) -> Search:
        return Search(text, self._vectors.get(text))

    async def follow(self) -> None:
        """Runs until it is cancelled."""
        index, plays_due = self._matcher.index, 0.0
        while True:
            if time.monotonic() > plays_due:
                for start in range(0, rows := len(self._backend.engine.videos), _PLAYS_IN_A_TURN):
                    index.note_plays(np.arange(start, min(start + _PLAYS_IN_A_TURN, rows)))
                    await asyncio.sleep(0)
                plays_due = time.monotonic() + _PLAYS_EVERY_S
            if not index.pending:
                await asyncio.sleep(_LOOK_EVERY_S)
                continue
            until = time.monotonic() + _REST_S  # or a long import would keep every upload from being found
            while index.pending and time.monotonic() < until:
                index.write(_WRITTEN_IN_A_TURN[index.pending >= _IMPORT_FROM])
                await asyncio.sleep(0)
            await asyncio.to_thread(index.commit)
            index.reopen()
            await asyncio.sleep(0 if index.pending > max(_WRITTEN_IN_A_TURN) else _REST_S)
