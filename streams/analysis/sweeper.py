"""Removes the previews of videos that are deleted, or have no file any more."""

import asyncio

from redis.asyncio import Redis

from ..channels.catalog import CatalogFeed
from ..runtime.lifecycle import until_available
from ..state.previews import PreviewStore
from ..state.redis_client import redis_answering
from .leases import Leases


class Sweeper:
    """Make it before the feed reads anything. Redis keeps how far the catalogue has been swept."""

    def __init__(
        self, feed: CatalogFeed, redis: Redis, namespace: str, leases: Leases, previews: PreviewStore
    ) -> None:
        self._feed, self._redis, self._leases, self._previews = feed, redis, leases, previews
        self._key = f"{namespace}:previews-swept"
        # Videos that may have stale previews, each with the offset in `catalog` of its change.
        self._suspects: dict[str, int] = {}
        self._live = False
        feed.catalog.video_listeners.append(self._note)
        feed.catalog.lost_file_listeners.append(self._suspect)

    async def run(self) -> None:
        self._live = True
        await until_available(self._skip_the_swept)
        while True:
            if self._suspects:
                await until_available(self._sweep)
            await asyncio.sleep(0.5)

    def _note(self, video_id: str) -> None:
        video = self._feed.catalog.video(video_id)
        if video and video.uri:
            self._suspects.pop(video_id, None)
        # Any video deleted before we started may have had a file: compaction can remove its upload.
        elif not (video or self._live):
            self._suspect(video_id)

    def _suspect(self, video_id: str) -> None:
        self._suspects[video_id] = self._feed.position

    async def _skip_the_swept(self) -> None:
        with redis_answering():
            swept = int(await self._redis.get(self._key) or 0)
        if swept <= self._feed.position:  # otherwise the topic has been created anew
            self._suspects = {video_id: at for video_id, at in self._suspects.items() if at > swept}

    async def _sweep(self) -> None:
        for video_id in list(self._suspects):
            # Under the lease, no analysis is about to store previews, old or new.
            async with self._leases.on_video(video_id) as ours:
                await self._feed.reached_end()
                if ours and video_id in self._suspects:
                    await self._previews.delete(video_id)
                    self._suspects.pop(video_id, None)
        if not self._suspects:
            with redis_answering():
                await self._redis.set(self._key, self._feed.position)
