"""Makes a large system's state without sending its history through the roles, which would take an hour.

- Every video is checked as an upload is, and published to the topic `catalog`.
- An engine in this process counts the plays in order of time. They do not pass the reducer, so a viewer's
  repeats of a video are left out. Popularity and co-visitation, whose size depends on all plays, count them
  all. The other sources count the last million, which fills their pools. Near the end the models are
  trained and published. The counts and the training state are then saved as the learner's snapshots.
- Redis gets a state for every viewer. Those of the first `MODEL_VIEWERS` are made by the reducer from their
  plays. The others are copies of them under other ids.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
from msgspec.structs import replace

from nextreel.models.active_set import bind
from nextreel.models.catalog import Catalog, Model, next_upload
from nextreel.models.schema.embeddings import pack_embedding
from nextreel.models.schema.events import convert_event
from nextreel.models.schema.fields import id_digest
from nextreel.models.schema.interactions import SEQUENCE_FACTS, Interaction, UserSequence
from nextreel.models.schema.ratings import rate
from nextreel.models.schema.videos import Video, convert_video
from nextreel.models.training.learner import Learner
from nextreel.models.viewers.audience import Audience
from nextreel.models.viewers.viewer_fields import MAX_PLAYS
from nextreel.streams.channels.catalog import CatalogFeed, version_now
from nextreel.streams.channels.watches import Checkpoint
from nextreel.streams.roles.replica import new_engine
from nextreel.streams.state.snapshots import COUNTS, TRAINING, Snapshot, snapshot_copies
from nextreel.streams.state.storage import Storage
from nextreel.streams.state.viewer_keys import Keys

from .rig import Rig
from .simulation import Platform

MODEL_VIEWERS = 100_000
_SEEN_BY_ALL, _MOST_TRAINED_ON = 1_000_000, 100_000  # plays


def checked_videos(platform: Platform, numbers: range) -> Iterator[Video]:
    for fields, embedding in platform.described(numbers):
        yield replace(convert_video(fields, time.time()), embedding=pack_embedding(embedding))


async def prefill(rig: Rig) -> None:
    platform, settings, engine = rig.platform, rig.settings, new_engine(rig.settings)
    async with CatalogFeed(settings) as feed:
        await feed.ensure_hash_key()
        keys = Keys(settings.namespace, await feed.shards())
        videos = checked_videos(platform, range(platform.videos))
        while entries := [next_upload(None, video, video.updated_at) for video in islice(videos, 2000)]:
            await feed.publish(entries)
        _say(f"{platform.videos:,} videos are in Kafka")
        _store_viewers(rig, feed.catalog, keys)
        _say(f"{platform.viewers:,} viewers are in Redis")
        cluster = await feed.cluster.identity()
        bind(feed.catalog, engine)
        count, plays = _interactions(platform)
        counting = engine._counting
        engine._counting = [engine.sources["trends"], engine.sources["cowatch"]]
        engine.count(islice(plays, max(count - _SEEN_BY_ALL, 0)))
        engine._counting = counting
        engine.count(islice(plays, max(min(count, _SEEN_BY_ALL) - _MOST_TRAINED_ON, 0)))
        models: dict[str, bytes] = {}
        with closing(Learner(engine)) as learner:
            while "ranker" not in models and (some := [*islice(plays, 1000)]):
                models |= learner.learn(some)
        engine.count(plays)
        _say(f"{count:,} plays are counted, and {len(engine.store.played):,} videos have counts")
        for name, arrays in ((TRAINING, learner.dump()), (COUNTS, engine.dump())):
            snapshot_copies(Storage(settings), name).save(Snapshot(cluster, Checkpoint(), arrays).write)
    async with CatalogFeed(settings) as feed:  # the first has been silent for too long to be trusted
        await feed.publish([Model(name, version_now(), blob) for name, blob in models.items()])
    _say(f"Published: {', '.join(models)}")
    assert "ranker" in models


def _store_viewers(rig: Rig, catalog: Catalog, keys: Keys) -> None:
    platform, audience = rig.platform, Audience(catalog)
    models = min(MODEL_VIEWERS, platform.viewers)
    plays = platform.history.slice(0, platform.lengths[:models].sum()).sort_by("timestamp").to_pylist()
    for play in plays:
        named = {"user_id": f"viewer-{play.pop('viewer')}", "video_id": f"video-{play.pop('video')}"}
        audience.observe([convert_event(play | named, platform.now)])
    pipeline = rig.redis.pipeline(transaction=False)
    for model in range(models):
        viewer, copies = audience.viewers.pop(f"viewer-{model}"), {}
        for number in range(model, platform.viewers, models):
            viewer.user_id = user_id = f"viewer-{number}"
            copies[keys.viewer(keys.shard(user_id), id_digest(user_id))] = viewer.pack()
        pipeline.mset(copies)
        if model % 200 == 0:
            pipeline.execute()
    pipeline.execute()


def _interactions(platform: Platform) -> tuple[int, Iterator[Interaction]]:
    """How many there are, and each play as the reducer would report it."""
    viewers, videos, times, watched = (column.to_numpy() for column in platform.history.columns)
    kept = np.unique(viewers * platform.videos + videos, return_index=True)[1]
    kept = kept[np.lexsort((times[kept], viewers[kept]))]
    viewers, videos, facts = viewers[kept], videos[kept], np.zeros(len(kept), SEQUENCE_FACTS)
    facts["time"], facts["watched"] = times[kept], watched[kept]
    ratings = [rate(share / 1000, 0, "linear", None) for share in range(1001)]
    facts["rating"] = np.array(ratings)[np.rint(1000 * watched[kept]).astype(int)]
    ids = np.array([f"video-{n}" for n in range(platform.videos)], object)[videos].tolist()
    packed, size, firsts = facts.tobytes(), SEQUENCE_FACTS.itemsize, viewers.searchsorted(viewers)

    def in_order() -> Iterator[Interaction]:
        for part in np.array_split(facts["time"].argsort(kind="stable"), 1000):
            columns = part.tolist(), firsts[part].tolist(), viewers[part].tolist(), facts[part].tolist()
            for at, first, viewer, (moment, share, rating) in zip(*columns, strict=True):
                start = max(first, at - MAX_PLAYS)
                before = UserSequence(ids[start:at], packed[start * size : at * size], at - first)
                yield Interaction(
                    viewer, ids[at], moment, True, True, 0, share, 0, rating, 0, before, length=at - first
                )

    return len(kept), in_order()


def _say(news: str) -> None:
    print(f"  {news}, after {time.process_time():.0f} CPU-s")
