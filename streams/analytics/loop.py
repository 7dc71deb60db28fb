"""The learner's analytics: it follows the topics, checks on silent plays, and publishes the results.

It is a task of its own, so that reports do not wait for a training.
"""

import asyncio
import time
from collections import defaultdict
from contextlib import aclosing, suppress

from redis.asyncio import Redis

from ...models.analytics.database import expire, trim
from ...models.analytics.join import Join
from ...models.analytics.summaries import arms_of, totals_of
from ...models.viewers.plays import Play
from ...models.viewers.reducer import ViewerReducer
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..errors import Unavailable
from ..runtime.lifecycle import until_available
from ..runtime.threads import in_thread
from ..state.snapshots import ANALYTICS, snapshot_copies
from ..state.storage import Storage
from ..state.viewer_store import ViewerStore
from .follower import RETENTION, Follower
from .results import Results, Stamp, day_field, experiment_field

_POLL_S = 0.1
_PUBLISH_EVERY_S = 0.2
_IDLE_EVERY_S = 1  # how soon an emptied Redis is noticed
_CHECK_EVERY_S = 0.5
_CHECKS_AT_ONCE = 500  # so at most 1,000 viewers a second are read from Redis
_EXPIRE_EVERY_S = 600
_REST = 20  # a summary of experiments, or an early save, waits this many times as long as the last one took


class AnalyticsLoop:
    def __init__(self, settings: Settings, feed: CatalogFeed, redis: Redis, cluster_id: str) -> None:
        self._settings, self._feed, self._redis, self._cluster_id = settings, feed, redis, cluster_id
        self._follower = Follower(settings, feed, cluster_id)
        self._results = Results(settings, redis)
        self._copies = snapshot_copies(Storage(settings), ANALYTICS)
        self._published: tuple[Join, Stamp] | None = None
        self._due: defaultdict[str, float] = defaultdict(float)  # by kind of work
        self._saving = asyncio.Lock()

    async def save(self) -> None:
        """Until both copies are up to date, as the other snapshots are."""
        follower = self._follower
        if not follower.checkpoint.offset:
            return  # there is nothing to save, and a restore may be putting its snapshot in place
        async with self._saving:
            headers = await in_thread(self._copies.headers)
            if not all(header and header.holds(self._cluster_id, follower.checkpoint) for header in headers):
                await in_thread(self._copies.save, (await follower.locked(follower.snapshot)).write)

    async def run(self) -> None:
        feed = self._feed
        while not feed.catalog.hasher.keyed:  # the first processor makes the key that viewers are known by
            await asyncio.sleep(_POLL_S)
        shards = await feed.shards()
        reducer = ViewerReducer(feed.catalog, self._settings.rating_scale)
        viewers = ViewerStore(self._settings, self._redis, shards, reducer)
        async with aclosing(self._follower) as follower:
            while True:
                await until_available(lambda: follower.step(_POLL_S))
                if follower.join.needs_saving and time.monotonic() >= self._due["save"]:
                    await self._save_early()
                with suppress(Unavailable):  # `nextreel status` names the outage, and the work stays due
                    if self._is_due("check", _CHECK_EVERY_S):
                        await self._check_plays(viewers)
                    if self._is_due("publish", _PUBLISH_EVERY_S):
                        await self._publish()

    def _is_due(self, work: str, every_s: float) -> bool:
        if due := time.monotonic() >= self._due[work]:
            self._due[work] = time.monotonic() + every_s
        return due

    async def _save_early(self) -> None:
        """Here and not in the learner's schedule, which waits for a training."""
        began = time.monotonic()
        with suppress(Unavailable):  # the scheduled save tries again, and names the fault
            await self.save()
        self._due["save"] = time.monotonic() + _REST * (time.monotonic() - began)

    async def _check_plays(self, viewers: ViewerStore) -> None:
        follower, hasher = self._follower, self._feed.catalog.hasher
        if follower.has_backlog:
            return
        join = follower.join
        due = await follower.locked(lambda: join.due_for_a_check(time.time(), _CHECKS_AT_ONCE, hasher))
        if not due:
            return

        async def play_of(user_id: str | None, video_id: str) -> Play | None:
            viewer = await viewers.get(user_id) if user_id else None
            return viewer.play_of(video_id) if viewer else None

        plays = await asyncio.gather(*(play_of(user_id, credit.video_id) for credit, user_id in due))
        # A processor sends its interactions before it writes to Redis, so none that these reflect is missed.
        await follower.catch_up()
        checks = [(credit, play) for (credit, _), play in zip(due, plays, strict=True)]
        await follower.locked(lambda: join.add_checks(checks, time.time(), RETENTION.credit_s))

    async def _publish(self) -> None:
        follower, join = self._follower, self._follower.join
        stamp = Stamp(time.time(), follower.checkpoint.offset, sum(follower.offsets.values()))
        published, last = self._published or (None, None)
        if last and (last.watches, last.served) == (stamp.watches, stamp.served):  # noqa: SIM102
            if stamp.time < last.time + _IDLE_EVERY_S and not (join.changed_days or join.changed_arms):
                return
        # Redis has lost writes if it does not hold the last stamp.
        whole = await self._results.stamp() != last or published is not join
        if not follower.has_backlog and self._is_due("expire", _EXPIRE_EVERY_S):
            await follower.locked(lambda: expire(join.db, RETENTION, time.time()))
            await follower.locked(lambda: trim(join.db, RETENTION, time.time()))
            whole = True
        self._published = None  # so that all is written again if this write fails
        fields = await follower.locked(lambda: self._summaries(join, whole))
        await self._results.write(fields, stamp)
        if whole:
            await self._results.keep_only(fields)
        self._published = join, stamp

    def _summaries(self, join: Join, whole: bool) -> dict[str, object]:
        db = join.db
        days = (
            [day for (day,) in db.execute("SELECT DISTINCT day FROM totals")] if whole else join.changed_days
        )
        fields: dict[str, object] = {day_field(day): totals_of(db, day) for day in days}
        join.changed_days.clear()
        if whole or (join.changed_arms and time.monotonic() >= self._due["experiments"]):
            began, arms = time.thread_time(), db.execute("SELECT id, experiment, split FROM arms").fetchall()
            for each in {(name, split) for arm, name, split in arms if whole or arm in join.changed_arms}:
                fields[experiment_field(*each)] = arms_of(db, *each)
            join.changed_arms.clear()
            self._due["experiments"] = time.monotonic() + _REST * (time.thread_time() - began)
        return fields
