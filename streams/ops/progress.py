"""How far behind lookups are, stage by stage.

A stage passes its work on before it records its progress. So if each stage's progress is read before its
input's end, and the stages are read in order, then no backlog anywhere means that nothing is in flight.

A mark is a set of offsets that a caller can wait for. The API calls the state update `fold`.
"""

import time
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Awaitable, Callable

import msgspec
from aiokafka import TopicPartition
from redis.asyncio import Redis

from ...models.schema.fields import BadRecord
from ..channels.activity import events_in
from ..channels.catalog import CatalogFeed
from ..channels.watches import interactions_in
from ..config.settings import Settings
from ..kafka.backlog import BacklogCounter
from ..kafka.cluster import Offsets
from ..kafka.topics import group_id
from ..metrics import LAG
from ..pipeline.formats import input_topics
from ..state.redis_client import redis_answering
from ..state.viewer_store import ViewerStore

_Mark = tuple[int, list[tuple[str, int, int]]]  # a stage, and the offsets that it must reach
# Longer than a rebalance. The learner stops counting while it trains and saves, so it is given longer.
_STALLED_AFTER_S = {"intake": 45, "fold": 45, "counts": 45, "catalog": 45, "learner": 600}
_LONG_TRANSACTION_S = 300  # Flink keeps one open from each checkpoint to the next


class LearnerReport(msgspec.Struct):
    offset: int  # the next one of `watches`
    figures: dict[str, float]


def learner_key(settings: Settings) -> str:
    return f"{settings.namespace}:learner"


class Progress:
    def __init__(
        self,
        settings: Settings,
        feed: CatalogFeed,
        redis: Redis,
        viewers: ViewerStore,
        counted: Callable[[], int],
    ) -> None:
        self._settings, self._feed, self._redis, self._viewers = settings, feed, redis, viewers
        self._counted = counted
        self._waiting: dict[str, tuple[Offsets, float]] = {}  # each busy stage's offsets, and since when
        topics = feed.topics
        self._inputs = [
            topics.playback,
            topics.uploads,
            *(each.topic for each in input_topics(settings.inputs)),
        ]
        self._stages: dict[str, Callable[[], Awaitable[Offsets]]] = {
            "intake": self._intake,
            "fold": self._state_update,
            "counts": self._counts,
            "learner": self._learned,
            "catalog": self._catalog,
        }
        packed = {"fold": events_in, "counts": interactions_in, "learner": interactions_in}
        self._counters = {name: BacklogCounter(feed.cluster, count).count for name, count in packed.items()}
        self._open_since: dict[tuple[TopicPartition, int], float] = {}  # by where each transaction begins

    async def lag(self) -> tuple[dict[str, int], str]:
        """Each stage's backlog, and a mark for all that was sent before the call."""
        backlogs, mark = {}, ""
        for name, stage in self._stages.items():
            done = await stage()
            analyses = len(self._feed.catalog.pending)  # as of `done`, in the last stage
            ends = await self._feed.cluster.ends(list(done))
            backlogs[name] = await self._counters.get(name, self._feed.cluster.backlog)(done, ends)
            if name == "fold":  # a shard that awaits its backup is behind, even with no record waiting
                backlogs[name] = backlogs[name] or sum(done[each] < ends[each] for each in done)
            backlogs["analyses"] = analyses
            if not backlogs[name]:
                self._waiting.pop(name, None)
            elif name not in self._waiting or self._waiting[name][0] != done:
                self._waiting[name] = done, time.monotonic()
            if name == "intake":
                mark = _encode(0, await self._with_open_transactions(ends))
        for stage, backlog in backlogs.items():
            LAG.labels(stage).set(backlog)
        return backlogs, mark

    async def _with_open_transactions(self, ends: Offsets) -> Offsets:
        """Lag leaves out what no consumer can read yet, but the API's own records may wait behind it."""
        written = await self._feed.cluster.high_watermarks(list(ends))
        self._open_since = {
            (each, end): self._open_since.get((each, end), time.monotonic())
            for each, end in ends.items()
            if end < written[each]
        }
        ours = self._feed.topics.playback, self._feed.topics.uploads
        return {each: written[each] if each.topic in ours else end for each, end in ends.items()}

    def held_by_transactions(self) -> set[str]:
        """The topics in which `lag` has found the same transaction open for minutes."""
        now = time.monotonic()
        return {
            each.topic for (each, _), since in self._open_since.items() if now - since > _LONG_TRANSACTION_S
        }

    def stalled(self, stage: str) -> bool:
        """Whether `lag` has kept finding the stage at the same offsets, with work waiting."""
        waiting = self._waiting.get(stage)
        return waiting is not None and time.monotonic() - waiting[1] > _STALLED_AFTER_S[stage]

    async def awaited(self, mark: str) -> tuple[str | None, str]:
        """The stage that has yet to pass the mark, if any, and the mark to ask with next.

        The mark `now` stands for all that has been sent. No model is awaited.
        """
        # The state update comes twice, because it passes merged viewers' events on to itself.
        names, cluster = ["intake", "fold", "fold", "counts", "catalog"], self._feed.cluster
        if mark == "now":
            written = await cluster.ends(await cluster.partitions(self._inputs))
            mark = _encode(0, await self._with_open_transactions(written))
        number, ends = _decode(mark)
        for at in range(number, len(names)):
            done = await self._stages[names[at]]()
            if at > number:
                ends = await cluster.ends(list(done))
            if await cluster.backlog(done, ends):
                return names[at], _encode(at, ends)
        return None, _encode(len(names), {})

    async def learner(self) -> LearnerReport | None:
        with redis_answering():
            report = await self._redis.get(learner_key(self._settings))
        return msgspec.json.decode(report, type=LearnerReport) if report else None

    async def _intake(self) -> Offsets:
        committed = await self._feed.cluster.committed(group_id(self._settings))
        return {each: committed.get(each, 0) for each in await self._feed.cluster.partitions(self._inputs)}

    async def _state_update(self) -> Offsets:
        checkpoints = await self._viewers.checkpoints(range(self._viewers.keys.shards))
        topic = self._feed.topics.activity
        return {TopicPartition(topic, shard): offset or 0 for shard, offset in enumerate(checkpoints)}

    async def _counts(self) -> Offsets:
        return {TopicPartition(self._feed.topics.watches, 0): self._counted()}

    async def _learned(self) -> Offsets:
        learner = await self.learner()
        return {TopicPartition(self._feed.topics.watches, 0): learner.offset} if learner else {}

    async def _catalog(self) -> Offsets:
        return {TopicPartition(self._feed.topics.catalog, 0): self._feed.position}


def _encode(stage: int, ends: Offsets) -> str:
    mark = (stage, [(*partition, end) for partition, end in ends.items() if end])
    return urlsafe_b64encode(zlib.compress(msgspec.msgpack.encode(mark))).decode()


def _decode(mark: str) -> tuple[int, Offsets]:
    try:
        packed = zlib.decompressobj().decompress(urlsafe_b64decode(mark), 2**20)
        stage, ends = msgspec.msgpack.decode(packed, type=_Mark)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise BadRecord("`mark` is not one that /v1/status gave") from None
    return max(stage, 0), {TopicPartition(topic, partition): end for topic, partition, end in ends}
