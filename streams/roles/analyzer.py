"""The analyzer role: gives each uploaded file its analysis, previews and automatic tags."""

import asyncio
import logging
import os
import secrets
from contextlib import suppress
from functools import partial

from redis.asyncio import Redis

from ...models.catalog import Catalog
from ...models.vision.encoders import encoder_name
from ...models.vision.errors import EncoderError
from ..analysis.dispatcher import Dispatcher
from ..analysis.encoder_runner import EncoderRunner
from ..analysis.failures import FailureMonitor
from ..analysis.job import VideoAnalyzer
from ..analysis.leases import RENEW_EVERY_S, Leases
from ..analysis.retagger import Retagger
from ..analysis.sweeper import Sweeper
from ..analysis.text_vectors import TextVectors
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..errors import OperatorError, Unavailable
from ..media.roots import Roots
from ..runtime.lifecycle import Health, run_role, together
from ..state.previews import PreviewStore
from ..state.redis_client import connect_redis


def run_analyzer(settings: Settings) -> None:
    Roots(settings.media_roots)  # a mistake in either setting stops the start
    try:
        encoder_name(settings.encoder)
    except EncoderError as error:
        raise OperatorError(str(error)) from None
    run_role(settings, "analyzer", partial(_analyse, settings))
    # An ordinary exit would wait for a model that is still being downloaded or fitted.
    logging.shutdown()
    os._exit(0)


async def _analyse(settings: Settings, health: Health) -> None:
    previews = PreviewStore(settings)
    async with connect_redis(settings) as redis, CatalogFeed(settings) as feed:
        leases = Leases(redis, settings.namespace)
        sweeper = Sweeper(feed, redis, settings.namespace, leases, previews)
        await feed.catch_up()
        health.ready = True
        work, monitor = _work(settings, feed, redis, leases, previews), FailureMonitor(feed.catalog)
        await together(feed.follow(), sweeper.run(), work, monitor.run(), _beat(health))


async def _work(
    settings: Settings, feed: CatalogFeed, redis: Redis, leases: Leases, previews: PreviewStore
) -> None:
    if set(settings.media_roots) <= {settings.upload_folder}:
        # Such a system may never see a file, so the model is neither downloaded nor loaded until it does.
        refuser = Dispatcher(settings, feed, leases, VideoAnalyzer(settings, feed, previews, None), None)
        await together(refuser.run(), _until_a_file_is_readable(feed.catalog, Roots(settings.media_roots)))
    runner = await EncoderRunner.load(settings)
    dispatcher = Dispatcher(
        settings, feed, leases, VideoAnalyzer(settings, feed, previews, runner), runner.name
    )
    retagger = Retagger(feed, runner)
    searches = runner.answer_searches(TextVectors(redis, settings.namespace, runner.name))
    await together(
        dispatcher.run(), retagger.run(), searches, _elect(leases, runner.name, dispatcher, retagger)
    )


async def _until_a_file_is_readable(catalog: Catalog, roots: Roots) -> None:
    found = asyncio.Event()

    def look_at(video_id: str) -> None:
        if (video := catalog.video(video_id)) and video.uri and roots.refusal(video.uri) is None:
            found.set()

    for video_id in catalog.facts:
        look_at(video_id)
    catalog.video_listeners.append(look_at)
    await found.wait()
    catalog.video_listeners.remove(look_at)


async def _elect(leases: Leases, encoder: str, dispatcher: Dispatcher, retagger: Retagger) -> None:
    """Elects the catalogue's encoder and the analyzer that publishes tags.

    While analyzers with two encoders overlap, as in a rolling update, the earlier encoder keeps its lease.
    """
    myself = secrets.token_hex(8)
    while True:
        with suppress(Unavailable):
            in_charge = await leases.claim("encoder", encoder)
            dispatcher.allow_redoing(in_charge)
            retagger.allow_publishing(in_charge and await leases.claim("tags", myself))
        await asyncio.sleep(RENEW_EVERY_S)


async def _beat(health: Health) -> None:
    while True:
        health.beat()
        await asyncio.sleep(1)
