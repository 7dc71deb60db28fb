import asyncio

from nextreel.models.catalog import next_upload
from nextreel.models.index import store
from nextreel.models.schema.videos import Video
from nextreel.streams.channels.catalog import CatalogFeed
from nextreel.streams.channels.watches import Checkpoint
from nextreel.streams.kafka import wire
from nextreel.streams.kafka.topics import ensure_topics
from nextreel.streams.roles.replica import new_engine, open_counts
from nextreel.streams.state.snapshots import COUNTS, Snapshot, snapshot_copies
from nextreel.streams.state.storage import Storage
from tests.support.viewing import NOW, crowd


def test_a_backups_uncounted_plays_all_count_in_a_large_catalogue(settings, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNKNOWN_VIDEOS", 10)
    video_ids, engine = [f"v{n}" for n in range(50)], new_engine(settings)
    pending = [wire.encode(crowd(video_id, [2 * n, 2 * n + 1])) for n, video_id in enumerate(video_ids)]

    async def main():
        await ensure_topics(settings)
        async with CatalogFeed(settings) as feed:
            await feed.publish([next_upload(None, Video(video_id), NOW) for video_id in video_ids])
            snapshot = Snapshot(await feed.cluster.identity(), Checkpoint(), {}, pending)
        snapshot_copies(Storage(settings), COUNTS).save(snapshot.write)
        async with CatalogFeed(settings) as feed, open_counts(settings, engine, feed):
            return [engine.plays(video_id) for video_id in video_ids]

    assert asyncio.run(main()) == [2] * 50
