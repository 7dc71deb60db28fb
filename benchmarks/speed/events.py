"""Kafka to Redis: one processor beside a plain Faust agent, and how soon an event is in Redis under load.

    python benchmarks/processing.py [--viewers 50000] [--plays 2] [--beats 12]

The traffic is simulated: heartbeats of many viewers, interleaved, on private servers.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import redis
from confluent_kafka import Producer

from nextreel.services.local.child import Child
from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import free_port
from nextreel.services.local.redis import Redis
from nextreel.services.local.roles import Role, environment_for
from nextreel.streams.settings import Settings

VIDEOS = 20_000
PLAIN_EVENTS = 60_000


def heartbeats(viewers: int, plays: int, beats: int, start: float) -> Iterator[tuple[str, bytes]]:
    """Each viewer reports once in every round, and moves on to another video every `beats` rounds."""
    for step in range(plays * beats):
        for viewer in range(viewers):
            play, beat = divmod(step + viewer % beats, beats)
            record = {
                "user_id": f"viewer-{viewer}",
                "video_id": f"video-{int(VIDEOS * random.Random(viewer * 997 + play).random() ** 3)}",
                "type": "progress" if beat else "start",
                "position_s": 10 * beat,
                "session_id": f"{viewer}-{play}",
                "timestamp": start + 10 * step + viewer / viewers,
            }
            yield record["user_id"], json.dumps(record).encode()


def wait_for(check: Callable[[], bool], limit_s: float = 900) -> None:
    deadline = time.monotonic() + limit_s
    while not check():
        if time.monotonic() > deadline:
            sys.exit("The benchmark gave up waiting.")
        time.sleep(0.1)


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def folded(processor: Role, client: httpx.Client) -> float:
    lines = client.get(f"{processor.url}/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith("nextreel_events_total"))


def rate(pid: int, done: Callable[[], float], total: int) -> float:
    """Events a CPU-second, from the first ones done, so that starting up does not count."""
    wait_for(lambda: done() > 0)
    began, first = cpu_seconds(pid), done()
    wait_for(lambda: done() >= total)
    return (done() - first) / (cpu_seconds(pid) - began)


def freshness(
    settings: Settings, producer: Producer, load: Iterator[tuple[str, bytes]], rate: int
) -> list[float]:
    """Seconds from sending a new viewer's play until their list no longer holds that video."""
    topic, delays = f"{settings.namespace}.playback", []
    began, sent = time.monotonic(), 0
    with httpx.Client(base_url=f"http://127.0.0.1:{settings.port}", trust_env=False) as client:

        def listed(user_id: str) -> list[str]:
            return [
                each["video_id"]
                for each in client.get(f"/v1/users/{user_id}/recommendations").json()["items"]
            ]

        def keep_pace() -> None:
            nonlocal sent
            while sent < (time.monotonic() - began) * rate:
                key, value = next(load)
                producer.produce(topic, value, key)
                sent += 1

        while time.monotonic() - began < 20:
            user_id = f"probe-{len(delays)}"
            video_id, asked = listed(user_id)[0], time.monotonic()
            producer.produce(
                topic, json.dumps({"user_id": user_id, "video_id": video_id, "watched": 1}), user_id
            )
            while video_id in listed(user_id):
                keep_pace()
                time.sleep(0.003)
            delays.append(time.monotonic() - asked)
    producer.flush()
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=50_000)
    parser.add_argument("--plays", type=int, default=2)
    parser.add_argument("--beats", type=int, default=12, help="reports in each play")
    args = parser.parse_args()
    total = args.viewers * args.plays * args.beats

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kafka, server = (
            stack.enter_context(Kafka(folder / "kafka")),
            stack.enter_context(Redis(folder / "redis")),
        )
        settings = Settings.model_validate(
            {
                "kafka_brokers": kafka.address,
                "redis_url": server.url,
                "namespace": "bench",
                "data_dir": folder,
            }
            | {"port": free_port()}
        )
        store, client = redis.Redis.from_url(server.url), stack.enter_context(httpx.Client(trust_env=False))
        producer = Producer(
            {"bootstrap.servers": kafka.address, "queue.buffering.max.messages": 0, "linger.ms": 2}
        )
        with Role("processor", settings, log=folder / "log") as processor:
            for video in range(VIDEOS):
                upload = {"video_id": f"video-{video}", "duration_s": 10 * args.beats}
                producer.produce(
                    "bench.uploads", json.dumps(upload | {"tags": [video % 50, 50 + video % 333]})
                )
            producer.produce("bench.playback", b'{"user_id": 0, "video_id": 0, "watched": 1}')
            producer.flush()
            wait_for(lambda: folded(processor, client) > 0)
            time.sleep(2)
        for key, value in heartbeats(args.viewers, args.plays, args.beats, time.time() - 86400):
            producer.produce("bench.playback", value, key)
        producer.flush()

        empty, redis_began = store.info()["used_memory"], cpu_seconds(server.child.pid)
        processor = stack.enter_context(Role("processor", settings, log=folder / "log"))
        ours = rate(processor.child.pid, lambda: folded(processor, client), total)
        print(f"{total:,} events of {args.viewers:,} viewers")
        print(f"nextreel: {ours:,.0f} events a CPU-second")
        print(f"  its memory: {psutil.Process(processor.child.pid).memory_info().rss / 2**20:,.0f} MB")
        print(
            f"  Redis: {(cpu_seconds(server.child.pid) - redis_began) / total * 1e6:.1f} us an event, ",
            end="",
        )
        print(f"{(store.info()['used_memory'] - empty) / args.viewers:,.0f} bytes a viewer")

        agent = [sys.executable, Path(__file__).with_name("plain_agent.py"), "-L", "uvloop", "worker"]
        plain = Child(agent, env=environment_for(settings), log=folder / "plain.log")
        try:
            updates = lambda: store.info("commandstats").get("cmdstat_hset", {}).get("calls", 0)  # noqa: E731
            theirs = rate(plain.pid, updates, min(total, PLAIN_EVENTS))
        finally:
            plain.kill()
        print(f"plain Faust agent: {theirs:,.0f} events a CPU-second; ours is {ours / theirs:.1f} times that")

        stack.enter_context(Role("api", settings, log=folder / "log"))
        delays = freshness(settings, producer, heartbeats(args.viewers, 99, args.beats, time.time()), 5000)
        cuts = statistics.quantiles(delays, n=100, method="inclusive")
        print(f"event to list at 5,000 events a second ({len(delays)} probes): ", end="")
        print(f"median {cuts[49] * 1000:.0f} ms, 99% {cuts[98] * 1000:.0f} ms")


if __name__ == "__main__":
    main()
