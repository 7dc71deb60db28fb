"""A peer: a running Gorse, reached by its address. `watch>=0.5` must be its positive feedback."""

import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil

from .. import http_load
from ..rig import cpu_s, wait_for
from ..simulation import TOPICS, Platform

_VIEWERS = 5000  # it makes every viewer's list in advance, which for a million would take hours
_BATCH = 1000


def run(platform: Platform, url: str) -> None:
    port = urlsplit(url).port
    listening = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
    pid = next((each.pid for each in listening if each.laddr.port == port), None)
    if port is None or pid is None:
        raise SystemExit(f"Nothing on this machine listens at {url}.")
    viewers = platform.askers(_VIEWERS)
    plays = platform.history.filter(np.isin(platform.history["viewer"], viewers)).to_pylist()
    items = [
        {"ItemId": f"video-{n}", "Labels": {"tags": [f"topic{n % TOPICS}"]}, "Timestamp": _iso(platform.now)}
        for n in {play["video"] for play in plays}
    ]
    feedback = [
        {"FeedbackType": "watch", "UserId": f"viewer-{play['viewer']}", "ItemId": f"video-{play['video']}"}
        | {"Value": play["watched"], "Timestamp": _iso(play["timestamp"])}
        for play in plays
    ]
    print(
        f"It gets a slice: {len(viewers):,} viewers, their {len(plays):,} plays, and {len(items):,} videos."
    )
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        _post(client, "/api/items", items)
        before = cpu_s(pid)
        _post(client, "/api/feedback", feedback)
        print(
            f"Events stored, {_BATCH:,} at a time: {len(feedback) / (cpu_s(pid) - before):,.0f} a CPU-second"
        )
        before = cpu_s(pid)
        client.delete("/api/dashboard/config").raise_for_status()  # reloading its settings starts a cycle
    wait_for(lambda: cpu_s(pid) > before + 2)
    wait_for(lambda: _is_idle(pid))
    print(f"One offline cycle took {cpu_s(pid) - before:.0f} CPU-seconds.")
    print(http_load.HEADING)
    paths = [f"/api/recommend/viewer-{n}?n=10" for n in viewers]
    print(http_load.measure(port, pid, paths).line("A list made in advance"))


def _post(client: httpx.Client, path: str, records: list[dict]) -> None:
    for start in range(0, len(records), _BATCH):
        client.post(path, json=records[start : start + _BATCH]).raise_for_status()


def _is_idle(pid: int) -> bool:
    before = cpu_s(pid)
    time.sleep(5)
    return cpu_s(pid) < before + 0.25


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
