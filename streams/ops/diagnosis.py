"""Names what is wrong with a running system, and what to do about it."""

import asyncio
import difflib
import re
from collections.abc import AsyncIterator
from typing import get_args

from redis.asyncio import Redis

from .. import problems
from ..channels.catalog import CatalogFeed
from ..config.settings import Settings
from ..errors import Unavailable
from ..kafka.errors import Forbidden, answering
from ..kafka.topics import group_id, wrong_topic_settings
from ..metrics import PROBLEMS
from ..pipeline.formats import input_topics
from ..problems import Problem, ProblemKind
from ..runtime.reports import Roster, read_losses, read_roster
from ..state.redis_client import describe_nodes
from .progress import Progress

_FAR_BEHIND = 10_000  # events
_NEARLY_FULL = 0.9
_LIKELY_TYPO = 0.8  # difflib's ratio between two names
_REMEDIES = {
    "intake": "Look at the processors' logs, then add processors, up to the number of partitions.",
    "fold": "Look at the processors' logs and at Redis, then add processors.",
    "counts": "Give the API more CPU.",
    "learner": "Lists follow every event meanwhile. After a large import it catches up by itself; "
    "otherwise give it more CPU.",
    "catalog": "Give the API more CPU.",
    "analyses": "The videos are recommended by their metadata meanwhile. Add analyzers.",
}


async def diagnose(settings: Settings, feed: CatalogFeed, redis: Redis, progress: Progress) -> list[str]:
    """Each problem with its remedy. It also sets the metric that the alerts read."""
    # At once, so that two servers that do not answer take no longer than one.
    kafka, store, lag = await asyncio.gather(
        _collect(
            _of_kafka(settings, feed),
            "kafka_unavailable",
            "Lookups go on, and writes get a 503. Bring Kafka back, or check `kafka_brokers`.",
        ),
        _collect(
            _of_redis(settings, feed, redis),
            "redis_unavailable",
            "Lists are not personal, and events wait in Kafka. Bring Redis back, or check `redis_url`.",
        ),
        _collect(_of_lag(progress)),
    )
    found = list(dict.fromkeys([*kafka, *store, *problems.current(), *lag]))
    for kind in get_args(ProblemKind):
        PROBLEMS.labels(kind).set(sum(problem.kind == kind for problem in found))
    return [problem.message for problem in found]


async def work_in_progress(settings: Settings, redis: Redis) -> list[str]:
    """Long work that is no problem, such as analysing every video again with another encoder."""
    roster = await read_roster(settings, redis)
    return list(dict.fromkeys(line for _, report in roster.running for line in report.in_progress))


async def _collect(check: AsyncIterator[Problem], outage: str = "", remedy: str = "") -> list[Problem]:
    found = []
    try:
        async for problem in check:
            found.append(problem)
    except Forbidden as error:
        found.append(Problem("kafka_forbids", str(error)))
    except Unavailable as error:
        if outage:
            found.append(Problem(outage, f"{error} {remedy}"))
    return found


async def _of_kafka(settings: Settings, feed: CatalogFeed) -> AsyncIterator[Problem]:
    extra = [source.topic for source in input_topics(settings.inputs)]
    for topic in await feed.cluster.describe([*feed.topics, *extra]):
        if topic["error_code"]:
            remedy = "Check the setting `inputs`" if topic["topic"] in extra else "See `nextreel topics`"
            yield Problem("topic_missing", f"The topic {topic['topic']} is missing or forbidden. {remedy}.")
    for fault in await wrong_topic_settings(settings, feed.cluster):
        yield Problem("topic_setting", fault)
    processors = await feed.cluster.members(group_id(settings))
    if not processors:
        yield Problem(
            "no_processor",
            "No processor is running, so events wait in Kafka. Start `nextreel run processor`.",
        )
    if not len(feed.catalog) and (meant := await _namespace_meant(settings, feed, processors)):
        yield Problem(
            "namespace_empty",
            f"The namespace `{settings.namespace}` has no videos, so its lists are empty, but Kafka holds "
            f"those of `{meant}`. Check the setting `namespace`, or upload videos.",
        )


async def _namespace_meant(settings: Settings, feed: CatalogFeed, processors: int) -> str | None:
    """Another namespace with uploads. While processors run in ours, its name must look like a typo."""
    ours = settings.namespace
    async with answering(settings):
        topics = await feed.cluster.admin.list_topics()
    others = [name.removesuffix(".uploads") for name in topics if name.endswith(".uploads")]
    # Names that differ only in their digits were numbered on purpose.
    others = [name for name in others if re.sub(r"\d", "", name) != re.sub(r"\d", "", ours)]
    for name in difflib.get_close_matches(ours, others, 20, _LIKELY_TYPO if processors else 0):
        if any((await feed.cluster.ends(await feed.cluster.partitions([f"{name}.uploads"]))).values()):
            return name
    return None


async def _of_redis(settings: Settings, feed: CatalogFeed, redis: Redis) -> AsyncIterator[Problem]:
    for info in await describe_nodes(redis):
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            yield Problem("redis_evicts", "Redis may evict viewers. Set its maxmemory-policy to noeviction.")
        if info.get("maxmemory") and info["used_memory"] > _NEARLY_FULL * info["maxmemory"]:
            yield Problem(
                "redis_full",
                "Redis is full, or nearly. Events wait in Kafka once it is. Raise its maxmemory.",
            )
    for loss in await read_losses(settings, redis):
        yield Problem("data_lost", f"{loss} Afterwards, run `nextreel status --dismiss-losses`.")
    analyses_wanted = bool(settings.media_roots or feed.catalog.pending)
    for problem in problems_of_roles(await read_roster(settings, redis), analyses_wanted):
        yield problem


def problems_of_roles(roster: Roster, analyses_wanted: bool) -> list[Problem]:
    found = []
    for _, report in roster.running:
        found += report.problems
        name = f"The {report.role} on {report.where},"
        if report.waiting_for:
            found.append(
                Problem("role_waiting", f"{name} cannot start, and keeps trying. {report.waiting_for}")
            )
        if not report.alive:
            found.append(Problem("role_stuck", f"{name} has been stuck for two minutes. Restart it."))
    learners = [(heard, report) for heard, report in roster.running if report.role == "learner"]
    # One that was killed and started again leaves a last report, from before the new one's first.
    latest_start = max((report.started or heard for heard, report in learners), default=0)
    if len(both := sorted(report.where for heard, report in learners if heard > latest_start)) > 1:
        message = f"{len(both)} learners are running, on {' and on '.join(both)}. Stop all but one."
        found.append(Problem("several_learners", message))
    running = {report.role for _, report in roster.running}
    if roster.complete and not learners:
        message = (
            "The learner is not running, so no snapshot or backup is saved. Start `nextreel run learner`."
        )
        found.append(Problem("no_learner", message))
    if roster.complete and "analyzer" not in running and (analyses_wanted or "analyzer" in roster.vanished):
        message = "No analyzer is running, so uploaded files wait. Start `nextreel run analyzer`."
        found.append(Problem("no_analyzer", message))
    return found


async def _of_lag(progress: Progress) -> AsyncIterator[Problem]:
    for stage, backlog in (await progress.lag())[0].items():
        waiting = f"{backlog:,} {'videos' if stage == 'analyses' else 'events'}"
        if progress.stalled(stage):
            yield Problem(
                "stalled", f"The {stage} stage has stopped, with {waiting} waiting. {_REMEDIES[stage]}"
            )
        elif backlog > _FAR_BEHIND:
            yield Problem("far_behind", f"The {stage} stage is {waiting} behind. {_REMEDIES[stage]}")
    for topic in sorted(progress.held_by_transactions()):
        yield Problem(
            "open_transaction",
            f"A producer has kept a transaction open on {topic} for minutes, and later records wait. "
            "Have it commit, or find and abort it with kafka-transactions.",
        )
