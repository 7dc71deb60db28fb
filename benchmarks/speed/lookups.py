"""Times each kind of list over HTTP, on a simulated catalogue and simulated viewers.

    python benchmarks/lookups.py [--videos 100000] [--viewers 4000] [--lookups 1500]

It runs a whole system, on private servers unless NEXTREEL_KAFKA_BROKERS and NEXTREEL_REDIS_URL are set.
The rate is lookups a CPU-second of the API process, over 8 connections; latency is over one.
"""

import argparse
import asyncio
import itertools
import json
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

import httpx
import msgspec
import numpy as np
import psutil
import uvloop

from nextreel.services.local.ports import free_port
from nextreel.services.local.system import running_system
from nextreel.streams.settings import load_settings

TOPICS, TAGS, WIDTH, CONNECTIONS = 200, 3000, 64, 8
RULES = {
    "boosts": [{"filter": {"attributes": {"tier": "premium"}}, "factor": 2}],
    "pins": [{"video_id": "v7", "position": 3}],
    "caps": [{"per": "owner", "max": 2}],
}
RARE = quote(json.dumps({"attributes": {"rare": True}}))
COMMON = quote(json.dumps({"attributes": {"age": {"max": 12}}, "duration_s": {"max": 3000}}))

# Each makes a URL from a viewer's number. No URL is asked twice, but that of the kept list.
LISTS: dict[str, Callable[[int], str]] = {
    "empty route": lambda n: "/healthz",
    "kept list": lambda n: f"/v1/users/u{n % 20}/recommendations?k=11",
    "recommendations": lambda n: f"/v1/users/u{n}/recommendations",
    "  filter passing 30%": lambda n: f"/v1/users/u{n}/recommendations?filter={COMMON}",
    "  filter passing 0.1%": lambda n: f"/v1/users/u{n}/recommendations?filter={RARE}",
    "  boost, pin and cap": lambda n: f"/v1/users/u{n}/recommendations?scenario=rules",
    "  diversity 0.5": lambda n: f"/v1/users/u{n}/recommendations?diversity=0.5",
    "continue": lambda n: f"/v1/users/u{n}/continue",
    "trending": lambda n: f"/v1/trending?user_id=u{n}",
    "new": lambda n: f"/v1/new?user_id=u{n}",
    "similar": lambda n: f"/v1/videos/v{n % 1000}/similar?user_id=u{n}",
    "discover": lambda n: f"/v1/users/u{n}/discover",
    "home": lambda n: f"/v1/users/u{n}/home",
}


def simulated_videos(count: int, now: float) -> Iterator[dict]:
    """Video n is of topic n % TOPICS. A fifth are episodes, and a tenth have a window."""
    chance = np.random.default_rng(0)
    centres = chance.normal(size=(TOPICS, WIDTH))
    for n in range(count):
        video = {
            "video_id": f"v{n}",
            "title": f"Simulated video {n}",
            "tags": [f"topic{n % TOPICS}", *(f"tag{tag % TAGS}" for tag in chance.zipf(1.3, 3))],
            "duration_s": int(chance.integers(30, 6000)),
            "published_at": now - chance.uniform(0, 730 * 86400),
            "owner_id": f"studio{n % 997}",
            "attributes": {
                "age": (0, 6, 12, 16, 18)[n % 5],
                "tier": "premium" if n % 7 == 0 else "free",
                "rare": n % 1000 == 999,
            },
            "embedding": (centres[n % TOPICS] + chance.normal(size=WIDTH)).round(2).tolist(),
        }
        if (shelf := n // TOPICS) % 50 >= 40:
            video |= {"series_id": f"s{n % TOPICS}-{shelf // 50}", "episode": shelf % 50 - 39}
        if n % 10 == 3:
            video["available_until"] = now + chance.uniform(-10, 300) * 86400
        yield video


def simulated_plays(viewers: int, videos: int, now: float) -> list[dict]:
    """Each viewer keeps to three topics. History lengths and popularity are both skewed."""
    chance = np.random.default_rng(1)
    plays = []
    for viewer in range(viewers):
        length = int(min(chance.lognormal(2.5, 1), 300)) + 1
        topics = chance.choice(chance.integers(TOPICS, size=3), length)
        shelves = (max(videos // TOPICS, 1) * chance.random(length) ** 3).astype(int)
        times, shares = now - chance.uniform(60, 7 * 86400, length), chance.random(length) ** 0.5
        plays += [
            {"user_id": f"u{viewer}", "video_id": f"v{video}", "watched": share, "timestamp": time}
            for video, share, time in zip(
                (shelves * TOPICS + topics).tolist(), shares.tolist(), times.tolist(), strict=True
            )
        ]
    return sorted(plays, key=lambda play: play["timestamp"])


def load(client: httpx.Client, path: str, records: Iterator[dict]) -> None:
    while batch := list(itertools.islice(records, 5000)):
        client.post(path, content=msgspec.json.encode(batch)).raise_for_status()
    while not (status := client.get("/v1/status")).is_success or status.json()["lag"]:
        time.sleep(0.5)


async def ask(port: int, urls: Iterator[str]) -> list[float]:
    """Seconds for each answer. A bare socket, so that the client takes little of the machine."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for url in urls:
        began = time.perf_counter()
        writer.write(f"GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        seconds.append(time.perf_counter() - began)
        if not head.startswith(b"HTTP/1.1 200") or b'"degraded":true' in body:
            raise RuntimeError(f"{url} gave {head.split()[1].decode()}: {body[:200].decode()}")
    writer.close()
    return seconds


async def measure(
    port: int, api: psutil.Process, url: Callable[[int], str], count: int
) -> tuple[float, np.ndarray]:
    await ask(port, map(url, range(2 * count, 2 * count + 50)))
    before, urls = sum(api.cpu_times()[:2]), map(url, range(count))
    await asyncio.gather(*(ask(port, urls) for _ in range(CONNECTIONS)))
    await asyncio.sleep(0.3)  # lists are kept, and told to the served topic, after they are answered
    rate = count / (sum(api.cpu_times()[:2]) - before)
    return rate, 1000 * np.percentile(await ask(port, map(url, range(count, 2 * count))), [50, 99])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--videos", type=int, default=100_000)
    parser.add_argument("--viewers", type=int, default=4000)
    parser.add_argument("--lookups", type=int, default=1500, help="for each figure of each list")
    options = parser.parse_args()
    if options.viewers < 2 * options.lookups + 50 or options.videos < 1000:
        parser.error("it needs 1,000 videos, and 50 more viewers than twice the lookups")

    with tempfile.TemporaryDirectory() as folder:
        own = {"namespace": f"lookups-{secrets.token_hex(4)}", "data_dir": Path(folder), "port": free_port()}
        with (
            running_system(load_settings(**own, scenarios={"rules": RULES})) as system,
            httpx.Client(base_url=system.url, timeout=120, trust_env=False) as client,
        ):
            plays = simulated_plays(options.viewers, options.videos, time.time())
            load(client, "/v1/videos", simulated_videos(options.videos, time.time()))
            load(client, "/v1/events", iter(plays))
            print(f"Simulated: {options.videos:,} videos, {options.viewers:,} viewers, {len(plays):,} plays.")
            print(f"Ranker: {client.get('/v1/status').json()['ranker']}")
            child = system.roles["api"].child
            assert child is not None
            api = psutil.Process(child.pid)
            print(f"{'':24}{'a CPU-second':>14}{'median ms':>11}{'99% ms':>9}")
            for name, url in LISTS.items():
                count = options.lookups * {"home": 0.25, "kept list": 5, "empty route": 5}.get(name, 1)
                rate, (median, slowest) = uvloop.run(measure(system.settings.port, api, url, int(count)))
                print(f"{name:24}{rate:14,.0f}{median:11.2f}{slowest:9.2f}", flush=True)
            print(f"The API holds {api.memory_info().rss / 2**20:,.0f} MB.")


if __name__ == "__main__":
    main()
