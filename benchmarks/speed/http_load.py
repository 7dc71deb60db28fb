"""Load over HTTP, from bare sockets so that the client takes little of the machine."""

import asyncio
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import uvloop

from .rig import cpu_s

CONNECTIONS = 8
HEADING = (
    f"{'':47}{'At half that rate, in ms: evenly spaced':>40}{'at random':>18}\n"
    f"{'':34}{'a CPU-second':>13}{'median':>31}{'99%':>9}{'median':>9}{'99%':>9}"
)
_MOST_A_SECOND = 4000  # beyond this, the client would be what is measured


class Speed(NamedTuple):
    rate: float  # a CPU-second of the server
    even_ms: np.ndarray  # the median and the 99th percentile
    random_ms: np.ndarray

    def line(self, name: str) -> str:
        times = "".join(f"{each:9.1f}" for each in (*self.even_ms, *self.random_ms))
        return f"{name:34}{self.rate:13,.0f}{times:>58}"


def measure(port: int, pid: int, paths: list[str]) -> Speed:
    """Asks for each path once: as fast as they are answered, and then twice at half that rate."""
    warming, *thirds = paths[:50], paths[50::3], paths[51::3], paths[52::3]
    uvloop.run(_ask_all(port, warming))
    rate = rate_of(port, pid, thirds[0])
    gap_s = 1 / min(rate / 2, _MOST_A_SECOND)
    even = uvloop.run(_ask_all(port, thirds[1], np.full(len(paths), gap_s)))
    random = uvloop.run(_ask_all(port, thirds[2], np.random.default_rng(0).exponential(gap_s, len(paths))))
    return Speed(rate, *(1000 * np.percentile(seconds, [50, 99]) for seconds in (even, random)))


def rate_of(port: int, pid: int, paths: list[str]) -> float:
    """Answers a CPU-second, when asked as fast as they are given."""
    before = cpu_s(pid)
    uvloop.run(_ask_all(port, paths))
    time.sleep(0.3)  # a server may finish its work after it has answered
    return len(paths) / (cpu_s(pid) - before)


async def _ask_all(port: int, paths: list[str], gaps_s: np.ndarray | None = None) -> list[float]:
    """With gaps, each request is sent at its time, whether or not earlier ones have been answered."""
    if gaps_s is None:
        moments, connections = [0.0] * len(paths), CONNECTIONS
    else:
        moments, connections = (time.perf_counter() + 0.05 + gaps_s.cumsum()).tolist(), 4 * CONNECTIONS
    schedule = zip(moments, paths, strict=False)
    answers = await asyncio.gather(*(_ask(port, schedule) for _ in range(connections)))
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
