"""Load over HTTP, from bare sockets so that the client takes little of the machine."""

import asyncio
import random
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import uvloop

from .rig import cpu_s

CONNECTIONS = 8
HEADING = f"{'':34}{'a CPU-second':>13}{'median ms':>11}{'99% ms':>8}   at half that rate"


class Speed(NamedTuple):
    rate: float  # a CPU-second of the server
    median_ms: float
    slow_ms: float

    def line(self, name: str) -> str:
        return f"{name:34}{self.rate:13,.0f}{self.median_ms:11.2f}{self.slow_ms:8.2f}"


def measure(port: int, pid: int, paths: list[str], most_a_second: float = 4000) -> Speed:
    """Asks for each path once: some to warm up, half as fast as they are answered, and the rest at half that."""
    warming, half = len(paths) // 20, len(paths) // 2
    uvloop.run(_ask_all(port, paths[:warming], None))
    before = cpu_s(pid)
    uvloop.run(_ask_all(port, paths[warming:half], None))
    time.sleep(0.3)  # a server may finish its work after it has answered
    rate = (half - warming) / (cpu_s(pid) - before)
    seconds = uvloop.run(_ask_all(port, paths[half:], min(rate / 2, most_a_second)))
    return Speed(rate, *1000 * np.percentile(seconds, [50, 99]))


async def _ask_all(port: int, paths: list[str], a_second: float | None) -> list[float]:
    """With a rate, requests come at random moments, whether or not earlier ones have been answered."""
    chance, moment, schedule = random.Random(0), time.perf_counter() + 0.05, []
    for path in paths:
        moment += chance.expovariate(a_second) if a_second else 0
        schedule.append((moment if a_second else 0, path))
    shared, connections = iter(schedule), 4 * CONNECTIONS if a_second else CONNECTIONS
    answers = await asyncio.gather(*(_ask(port, shared) for _ in range(connections)))
    return [seconds for each in answers for seconds in each]


async def _ask(port: int, schedule: Iterator[tuple[float, str]]) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for due, path in schedule:
        began = due  # a request that had to wait for a connection counts from when it was due
        if (wait := due - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
            began = time.perf_counter()
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        seconds.append(time.perf_counter() - began)
        if not head.startswith(b"http/1.1 200") or b'"degraded":true' in body:
            raise RuntimeError(f"{path} gave {head.split()[1].decode()}: {body[:200].decode()}")
    writer.close()
    return seconds
