"""The processor role: a Faust worker whose agents check what producers send, and update the viewers."""

from functools import partial

from ...models.viewers.reducer import ViewerReducer
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..kafka.batches import BatchApp, BatchStream
from ..kafka.topics import group_id
from ..pipeline.intake import Intake
from ..pipeline.state_update import StateUpdate
from ..pipeline.watchdog import Watchdog
from ..runtime.lifecycle import Health, run_role, together
from ..state.recovery import Recovery
from ..state.redis_client import connect_redis
from ..state.viewer_store import ViewerStore


def run_processor(settings: Settings) -> None:
    run_role(settings, "processor", partial(_process, settings))


async def _process(settings: Settings, health: Health) -> None:
    async with connect_redis(settings, timeout_s=15) as redis, CatalogFeed(settings, repair=True) as feed:
        feed.catalog.video_listeners.append(feed.catalog.facts.get)  # so that no event waits for the disk
        await feed.catch_up()
        shards = await feed.shards()
        reducer = ViewerReducer(feed.catalog, settings.rating_scale)
        intake = Intake(settings, feed, shards)
        watchdog = Watchdog(settings, feed.cluster, health)
        app = BatchApp(settings, group_id(settings), watchdog)
        store = ViewerStore(settings, redis, shards, reducer)
        recovery = Recovery(settings, feed, redis, store, reducer)
        state_update = StateUpdate(settings, feed, store, recovery, app.assigned)

        uploads = app.topic(feed.topics.uploads)
        playback = app.topic(*intake.playback_topics)
        activity = app.topic(feed.topics.activity)

        @app.batch_agent(uploads)  # first, so that a play in the same poll finds its video's duration
        async def check_uploads(stream: BatchStream) -> None:
            """uploads → catalog"""
            async for batch in stream:
                stream.postpone(await intake.uploads(batch))

        @app.batch_agent(playback)
        async def check_playback(stream: BatchStream) -> None:
            """playback and inputs → activity, which is partitioned by viewer"""
            async for batch in stream:
                stream.postpone(await intake.playback(batch))

        @app.batch_agent(activity)
        async def update_viewers(stream: BatchStream) -> None:
            """activity → Redis and watches"""
            async for batch in stream:
                stream.seek(await state_update.handle(batch))

        await together(app.run(), feed.follow(), watchdog.run(app), intake.retry_dead_letters())
