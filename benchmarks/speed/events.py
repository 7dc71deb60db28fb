"""Heartbeats from Kafka to Redis, beside a plain Faust agent; and how soon a list reflects an event."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from sys import executable

import numpy as np
from confluent_kafka.admin import AdminClient, NewTopic

from nextreel.services.local.child import Child
from nextreel.services.local.roles import environment_for

from .rig import Rig, cpu_s, memory_mb, wait_for
from .simulation import Keyed, keyed

_WATCHING_SHARE, _ROUNDS = 0.05, 30
_PLAIN_EVENTS = 100_000
LIVE_RATE, _LIVE_S = 5000, 30


def throughput(rig: Rig) -> None:
    viewers = rig.platform.askers(int(rig.platform.viewers * _WATCHING_SHARE))
    records = list(islice(rig.platform.heartbeats(viewers, time.time() - 3600), _ROUNDS * len(viewers)))
    begun = sum(b'"start"' in value for _, value in records)
    print(f"{len(records):,} events of {len(viewers):,} interleaved viewers, who begin {begun:,} plays.")
    rig.run("api", "processor")
    rig.catch_up()
    rig.run()
    rig.send("playback", records)
    rig.producer.flush()

    redis_before = cpu_s(rig.pid("Redis"))
    rig.run("processor")
    before = cpu_s(rig.pid("processor"))  # it has read the catalogue, and has only just begun on the events
    wait_for(lambda: rig.folded() >= len(records), every_s=0.25)
    ours = len(records) / (cpu_s(rig.pid("processor")) - before)
    print(f"nextreel: {ours:,.0f} events a CPU-second, in {memory_mb(rig.pid('processor')):,.0f} MB")
    print(f"  Redis: {(cpu_s(rig.pid('Redis')) - redis_before) / len(records) * 1e6:.1f} µs an event")
    rig.run()
    theirs = _plain_agent(rig, records[:_PLAIN_EVENTS])
    print(f"A plain Faust agent: {theirs:,.0f}. nextreel does {ours / theirs:.1f} times that.")


def counting(rig: Rig) -> None:
    """Whole plays, as summaries. The API and the learner do nothing else meanwhile."""
    rig.run("api", "processor", "learner")
    rig.catch_up()
    platform, began = rig.platform, time.time() - 600
    viewers = platform.askers(platform.viewers // 5)
    plays = [
        {"user_id": f"viewer-{viewer}", "video_id": f"video-{video}", "watched": at % 100 / 99}
        | {"timestamp": began + at / 1000}
        for at, (viewer, video) in enumerate(zip(viewers, platform.choices(viewers, int(began)), strict=True))
    ]
    before = rig.cpu_by_process()
    rig.send("playback", (keyed(play["user_id"], play) for play in plays))
    rig.catch_up()
    for name in rig.roles:
        print(f"{name}: {len(plays) / (cpu_s(rig.pid(name)) - before[name]):,.0f} plays a CPU-second")


def freshness(rig: Rig) -> None:
    """From sending a new viewer's play until their list no longer holds that video."""
    rig.run("api", "processor", "learner")
    rig.catch_up()
    keep_pace, delays = paced(rig, live_heartbeats(rig, _LIVE_S)), []

    def listed(user_id: str) -> list[str]:
        items = rig.client.get(f"/v1/users/{user_id}/recommendations").json()["items"]
        return [item["video_id"] for item in items]

    until, before = time.monotonic() + _LIVE_S, _batches_by_delay(rig)
    while time.monotonic() < until:
        user_id = f"probe-{time.time()}"
        video_id, asked = listed(user_id)[0], time.monotonic()
        rig.send("playback", [keyed(user_id, {"user_id": user_id, "video_id": video_id, "watched": 1})])
        while video_id in listed(user_id):
            keep_pace()
            time.sleep(0.003)
        delays.append(time.monotonic() - asked)
    median, slow = 1000 * np.percentile(delays, [50, 99])
    print(
        f"At {LIVE_RATE:,} events a second, {len(delays)} probes: median {median:.0f} ms, 99% {slow:.0f} ms"
    )
    batches = _batches_by_delay(rig) - before
    shares = (
        f"{batches[limit] / batches['+Inf']:.1%} within {limit} s" for limit in ("0.025", "0.05", "0.1")
    )
    print(f"  The processor's part, from Kafka to Redis, for a batch's oldest record: {', '.join(shares)}")


def _batches_by_delay(rig: Rig) -> Counter[str]:
    text = rig.client.get(f"{rig.roles['processor'].url}/metrics").text
    found = re.findall(r'nextreel_freshness_seconds_bucket{le="(.*)"} (.*)', text)
    return Counter({limit: int(float(count)) for limit, count in found})


def live_heartbeats(rig: Rig, seconds: int) -> Iterator[Keyed]:
    viewers = rig.platform.askers(int(rig.platform.viewers * _WATCHING_SHARE))
    # Made beforehand, and from the middle of their plays, so that not everyone begins at once.
    warming = 10 * len(viewers)
    records = rig.platform.heartbeats(viewers, time.time() - 100)
    rig.send("playback", islice(records, warming))
    made = list(islice(records, LIVE_RATE * (seconds + 5)))
    rig.catch_up()
    return iter(made)


def paced(rig: Rig, records: Iterator[Keyed], rate: int = LIVE_RATE) -> Callable[[], None]:
    """Each call sends the records that have fallen due."""
    began, sent = time.monotonic(), 0

    def keep_pace() -> None:
        nonlocal sent
        due = int((time.monotonic() - began) * rate)
        rig.send("playback", islice(records, due - sent))
        sent = due

    return keep_pace


def _plain_agent(rig: Rig, records: list[Keyed]) -> float:
    def updates() -> int:
        return rig.redis.info("commandstats").get("cmdstat_hset", {}).get("calls", 0)

    name = f"plain-{secrets.token_hex(4)}"
    admin = AdminClient({"bootstrap.servers": rig.settings.kafka_brokers[0]})
    topic = NewTopic(f"{rig.settings.namespace}.{name}", rig.settings.partitions)
    admin.create_topics([topic])[topic.topic].result()
    rig.send(name, records)
    rig.producer.flush()
    rig.redis.config_resetstat()
    command = [executable, Path(__file__).parent / "peers/plain_agent.py", "-L", "uvloop", "worker"]
    agent = Child(
        command, env=environment_for(rig.settings) | {"TOPIC": topic.topic}, log=rig.folder / "plain.log"
    )
    try:
        wait_for(updates, every_s=0.05)  # so that starting up does not count
        before, first = cpu_s(agent.pid), updates()
        wait_for(lambda: updates() >= len(records), every_s=0.25)
        return (len(records) - first) / (cpu_s(agent.pid) - before)
    finally:
        agent.kill()
