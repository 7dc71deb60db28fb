"""Private servers, the roles on them, and what they use of the machine."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import httpx
import psutil
import redis
from confluent_kafka import Producer

from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import free_port
from nextreel.services.local.process import Process, stop_together
from nextreel.services.local.redis import Redis
from nextreel.services.local.roles import Role
from nextreel.streams.config.settings import Settings
from nextreel.streams.kafka.topics import ensure_topics

from .simulation import Keyed, Platform

RULES = {
    "boosts": [{"filter": {"attributes": {"tier": "premium"}}, "factor": 2}],
    "pins": [{"video_id": "video-7", "position": 3}],
    "caps": [{"per": "owner", "max": 2}],
}


def cpu_s(pid: int) -> float:
    """Of the process alone. The learner's training is a child, with a budget of its own."""
    return sum(psutil.Process(pid).cpu_times()[:2])


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    """`VmHWM` is the most that it has held."""
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def wait_for(check: Callable[[], object], every_s: float = 0.1, limit_s: float = 3600) -> None:
    deadline = time.monotonic() + limit_s
    while not check():
        if time.monotonic() > deadline:
            raise SystemExit("The benchmark gave up waiting.")
        time.sleep(every_s)


class Rig:
    def __init__(self, platform: Platform, folder: Path, kafka: Kafka, server: Redis) -> None:
        self.platform, self.folder = platform, folder
        addresses = {"kafka_brokers": kafka.address, "redis_url": server.url, "port": free_port()}
        self.settings = Settings.model_validate(
            addresses | {"data_dir": folder, "scenarios": {"rules": RULES}}
        )
        self.roles = {
            name: Role(name, self.settings, log=folder / f"{name}.log")
            for name in ("api", "processor", "learner")
        }
        self.processes: dict[str, Process] = {**self.roles, "Kafka": kafka, "Redis": server}
        self.redis = redis.Redis.from_url(server.url)
        self.url = self.roles["api"].url
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.producer = Producer({"bootstrap.servers": kafka.address, "linger.ms": 2, "log_level": 0})

    def run(self, *names: str) -> None:
        """These roles, and no others."""
        stop_together([role for name, role in self.roles.items() if name not in names], grace_s=120)
        starting = [self.roles[name] for name in names if not self.roles[name].running]
        for role in starting:
            role.launch()
        for role in starting:
            role.wait_until_ready()

    def pid(self, name: str) -> int:
        child = self.processes[name].child
        assert child
        return child.pid

    def cpu_by_process(self) -> dict[str, float]:
        return {name: cpu_s(self.pid(name)) for name, each in self.processes.items() if each.running}

    def send(self, topic: str, records: Iterable[Keyed]) -> None:
        """Returns without waiting for Kafka."""
        for key, value in records:
            while len(self.producer) > 50_000:
                self.producer.poll(0.01)
            self.producer.produce(f"{self.settings.namespace}.{topic}", value, key)
        self.producer.poll(0)

    def catch_up(self) -> None:
        self.producer.flush()
        wait_for(lambda: self.client.get("/v1/status").json().get("lag") == 0, every_s=0.5)

    def empty_cache(self) -> None:
        """So that the next lists are fresh ones."""
        time.sleep(0.3)  # until the last lists have been written
        if earlier := [*self.redis.scan_iter(f"{self.settings.namespace}:*:c:*", 100_000)]:
            self.redis.delete(*earlier)

    def folded(self) -> float:
        """How many events the processor has written to Redis since it started."""
        text = self.client.get(f"{self.roles['processor'].url}/metrics").text
        return float(text.partition("\nnextreel_events_total ")[2].split()[0])


@contextlib.contextmanager
def running_rig(platform: Platform, folder: Path) -> Iterator[Rig]:
    with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as server:
        rig = Rig(platform, folder, kafka, server)
        asyncio.run(ensure_topics(rig.settings))
        try:
            yield rig
        finally:
            rig.run()
