"""Fills the system: the catalogue through Kafka, and the history through `nextreel import`."""

import os
import secrets
import subprocess
import time
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from nextreel.services.local.roles import nextreel_command

from .rig import Rig, memory_mb

_SAMPLED_VIEWERS, _PLAYS_EACH = 15_000, 4


def load(rig: Rig) -> None:
    platform = rig.platform
    rig.run("api", "processor", "learner")
    before = rig.cpu_by_process()
    rig.send("uploads", platform.uploads(range(platform.videos)))
    rig.catch_up()
    print(f"{platform.videos:,} uploads. {_costs(rig, before, platform.videos)}")

    rows, log = len(platform.history), rig.folder / "events.csv"
    named = {
        f"{name}_id": pa.compute.binary_join_element_wise(
            column, platform.history[column].cast("string"), "-"
        )
        for name, column in (("user", "viewer"), ("video", "video"))
    }
    pa.csv.write_csv(
        pa.table(named | {name: platform.history[name] for name in ("timestamp", "watched")}), log
    )
    before, began, empty = rig.cpu_by_process(), time.monotonic(), _redis_bytes(rig)
    command = subprocess.Popen([*nextreel_command(), "import", "--url", rig.url, "--events", log])
    most_mb = 0.0
    while not (ended := os.wait4(command.pid, os.WNOHANG))[0]:
        most_mb = max(most_mb, _memory_while_running(command.pid))
        time.sleep(0.2)
    if ended[1]:
        raise SystemExit("The import failed.")
    seconds = time.monotonic() - began
    print(f"import: {rows:,} rows in {seconds:.0f} s, which is {rows / seconds:,.0f} a second")
    print(f"  The command: {rows / sum(ended[2][:2]):,.0f} rows a CPU-second, in {most_mb:.0f} MB")
    rig.catch_up()
    print(f"  The learner caught up after {time.monotonic() - began:.0f} s. {_costs(rig, before, rows)}")
    print(f"Redis: {(_redis_bytes(rig) - empty) / 1e6:,.0f} MB for these {platform.viewers:,} viewers")


def viewer_size(rig: Rig) -> None:
    """Viewers whose plays were reported by heartbeats, which leave more behind than a summary does."""
    rig.run("api", "processor")
    rig.catch_up()
    viewers = min(_SAMPLED_VIEWERS, rig.platform.viewers)
    before, name = _redis_bytes(rig), secrets.token_hex(3)
    for viewer in range(viewers):
        plays = rig.platform.plays(viewer, time.time() - 86400, name)
        rig.send("playback", chain.from_iterable(islice(plays, _PLAYS_EACH)))
    rig.catch_up()
    size = (_redis_bytes(rig) - before) / viewers
    print(
        f"Redis: {size:.0f} bytes for each of {viewers:,} more viewers with {_PLAYS_EACH} plays by heartbeats"
    )


def _costs(rig: Rig, before: dict[str, float], count: int) -> str:
    costs = (f"{name} {(now - before[name]) / count * 1e6:.0f}" for name, now in rig.cpu_by_process().items())
    return f"CPU µs for each: {', '.join(costs)}"


def _redis_bytes(rig: Rig) -> int:
    """Less its buffers for clients and for its log."""
    memory = rig.redis.info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"]


def _memory_while_running(pid: int) -> float:
    try:
        return memory_mb(pid, "VmHWM")
    except IndexError:  # it has just ended
        return 0
