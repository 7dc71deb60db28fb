"""The learner role: counts interactions, trains and publishes models, and saves snapshots and backups."""

import asyncio
import contextlib
import math
import os
import time
from collections import deque
from functools import partial

import msgspec
from aiokafka import TopicPartition
from redis.asyncio import Redis

from ...models.catalog import Model
from ...models.schema.served import Served
from ...models.training.learner import Learner
from .. import problems
from ..analytics.loop import AnalyticsLoop
from ..channels.catalog import CatalogFeed, version_now
from ..channels.served import ServedReader
from ..channels.watches import first_plays_in
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka.backlog import BacklogCounter
from ..kafka.errors import Undeliverable
from ..metrics import LEARNER
from ..ops.backups import Stores
from ..ops.model_control import PREVIOUS_RANKER, RANKER, is_frozen
from ..ops.progress import LearnerReport, learner_key
from ..ops.schedule import SaveSchedule
from ..runtime.lifecycle import Health, run_role, together, until_available
from ..runtime.threads import in_thread
from ..state.redis_client import connect_redis, redis_answering
from ..state.snapshots import COUNTS, TRAINING
from ..state.storage import Storage
from .replica import Replica, new_engine, open_counts

_REPORT_TTL_S = 15
_LISTS_WAITING = 10_000  # served during a step; the oldest give way, which costs only their negatives
# After a poll of so many interactions, the learner looks ahead, much faster than it goes on itself.
_MANY, _FETCHES_AHEAD = 500, 20
_GATHER_S = 0.05  # between polls, so that interactions come in batches


def run_learner(settings: Settings) -> None:
    os.nice(10)  # on a machine that it shares, events and lookups come first
    run_role(settings, "learner", partial(_learn, settings))


async def _learn(settings: Settings, health: Health) -> None:
    engine, storage = new_engine(settings), Storage(settings)
    async with connect_redis(settings) as redis, CatalogFeed(settings) as feed:
        cluster = await feed.cluster.identity()
        with contextlib.closing(Learner(engine)) as learner:
            async with open_counts(settings, engine, feed, learner) as replica:
                dumps = {TRAINING: learner.dump, COUNTS: engine.dump}
                stores = Stores(settings, feed, redis, storage)
                analytics = AnalyticsLoop(settings, feed, redis, cluster)
                saves = SaveSchedule(stores, cluster, dumps, analytics.save, lambda _: health.beat())
                loop = _LearningLoop(learner, feed, replica, saves)
                health.ready = True
                await together(
                    loop.run(health),
                    analytics.run(),
                    loop.report(redis, learner_key(settings)),
                    until_available(partial(loop.follow_lists, settings)),
                )


class _LearningLoop:
    """Takes one step at a time, because the engine must not change while a thread is using it."""

    def __init__(self, learner: Learner, feed: CatalogFeed, replica: Replica, saves: SaveSchedule) -> None:
        self._learner, self._feed, self._replica, self._saves = learner, feed, replica, saves
        self._report = _report(replica.checkpoint.offset, learner)
        self._counted = replica.checkpoint.offset
        self._backlog = BacklogCounter(feed.cluster, first_plays_in)
        self._moved = asyncio.Event()
        self._lists: deque[Served] = deque(maxlen=_LISTS_WAITING)

    async def run(self, health: Health) -> None:
        try:
            while True:
                health.beat()
                await self._step()
                # A restore may have put a fuller snapshot there, which the next step loads.
                if self._saves.due and not await self._replica.storage_has_more():
                    await self._saves.run_what_is_due(self._replica.checkpoint)
        except asyncio.CancelledError:
            if self._counted == self._replica.checkpoint.offset:
                for _ in range(2):  # both copies, since no later round will bring the previous one up to date
                    await self._saves.save_snapshots(self._replica.checkpoint)
            raise

    async def report(self, redis: Redis, key: str) -> None:
        """Lag counts the learner's backlog only while this is fresh."""
        try:
            while True:
                self._moved.clear()
                with contextlib.suppress(Unavailable), redis_answering():
                    await redis.set(key, msgspec.json.encode(self._report), ex=_REPORT_TTL_S)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(2):
                        await self._moved.wait()
        finally:
            with contextlib.suppress(Unavailable), redis_answering():
                await redis.delete(key)

    async def follow_lists(self, settings: Settings) -> None:
        """From now on only: a play whose list is missed is learned from like any other."""
        async with ServedReader(settings, self._feed.cluster) as reader:
            while True:
                self._lists.extend(await reader.poll(1))

    async def _step(self) -> None:
        began = time.monotonic()
        interactions = await self._replica.poll()
        backlog = await self._plays_waiting() if len(interactions) >= _MANY else 0
        await until_available(self._feed.catch_up)
        self._learner.frozen = self._learner.engine.options.frozen or is_frozen(self._feed.catalog)
        self._learner.show(self._lists, self._feed.catalog.hasher)
        self._lists.clear()
        models = await in_thread(self._learner.learn, interactions, backlog) if interactions else []
        self._counted = self._replica.checkpoint.offset
        for name, blob in models:
            await until_available(partial(self._publish, name, blob))
        if self._report.offset != self._counted:
            self._report = _report(self._counted, self._learner)
            self._moved.set()
            for figure, value in self._report.figures.items():
                LEARNER.labels(figure).set(value)
        await asyncio.sleep(began + _GATHER_S - time.monotonic())

    async def _plays_waiting(self) -> int:
        done = {TopicPartition(self._replica.topic, 0): self._replica.checkpoint.offset}
        with contextlib.suppress(Unavailable):
            return await self._backlog.at_least(done, _FETCHES_AHEAD)
        return 0

    async def _publish(self, name: str, blob: bytes) -> None:
        catalog = self._feed.catalog
        entries = [Model(name, version_now(), blob)]
        if name == RANKER:
            await self._feed.catch_up()  # an operator may have frozen it during the training
            served = catalog.models[RANKER].blob if RANKER in catalog.models else b""
            if is_frozen(catalog):
                return self._learner.engine.install(RANKER, served)
            entries.insert(0, Model(PREVIOUS_RANKER, version_now(), served))
        try:
            await self._feed.publish(entries)
        except Undeliverable as error:  # trying again would hold up the counts and their saves for good
            message = f"The model `{name}` was not published, so the one before it serves on. {error}"
            problems.report("topic_refuses", message, about=name)
        else:
            problems.clear("topic_refuses", about=name)


def _report(offset: int, learner: Learner) -> LearnerReport:
    figures = {name: float(value) for name, value in learner.stats().items() if math.isfinite(value)}
    return LearnerReport(offset, figures)
