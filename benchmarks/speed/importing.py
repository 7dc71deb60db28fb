"""How fast files and other producers' records are read, and how fast a running system takes an import.

    python benchmarks/importing.py [--rows N]                  simulated, shuffled logs; no servers
    python benchmarks/importing.py --url URL [--data FOLDER]   also imports, into a system that you can spare

FOLDER holds videos.csv.gz and events.csv.gz.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from nextreel.services.importing import Tally, read_events
from nextreel.streams.formats import event_reader, input_topics

FILES = ("events.csv", "events.csv.gz", "events.jsonl", "events.parquet")


def write_logs(folder: Path, rows: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    chance = np.random.default_rng(0)
    table = pa.table(
        {
            "user_id": chance.integers(rows // 10 + 1, size=rows),
            "video_id": chance.zipf(1.2, rows) % 5000,
            "timestamp": 1_700_000_000 + chance.integers(60 * 86400, size=rows),
            "watched": chance.random(rows).round(3),
        }
    )
    pyarrow.csv.write_csv(table, folder / "events.csv")
    pyarrow.parquet.write_table(table, folder / "events.parquet", row_group_size=100_000)
    (folder / "events.csv.gz").write_bytes(gzip.compress((folder / "events.csv").read_bytes(), 1))
    with (folder / "events.jsonl").open("w") as file:
        file.writelines(
            f"{json.dumps(row)}\n" for batch in table.to_batches(10_000) for row in batch.to_pylist()
        )
    videos = "video_id,tags\n" + "".join(f"{number},t{number % 40}\n" for number in range(5000))
    (folder / "videos.csv.gz").write_bytes(gzip.compress(videos.encode()))


def read_log(path: Path) -> str:
    began, process, memory, rows = time.process_time(), psutil.Process(), 0, 0
    for rows, _ in enumerate(read_events(path, Tally()), 1):
        if rows % 50_000 == 1:
            memory = max(memory, process.memory_info().rss)
    rate = rows / (time.process_time() - began)
    return f"{path.name:16} {rate:9,.0f} rows a CPU-second, checked and sorted, in {memory / 1e6:.0f} MB"


def read_records() -> None:
    at = "2026-03-01T20:15:30.000Z"
    entity = "contexts_com_snowplowanalytics_snowplow_media_"
    samples = {
        "segment": (
            {},
            {"type": "track", "event": "Video Content Playing", "userId": "u", "timestamp": at}
            | {"properties": {"session_id": "s", "asset_id": "v", "position": 130, "total_length": 1500}},
        ),
        "snowplow": (
            {"video_id": "player.label"},
            {"user_id": "u", "derived_tstamp": at, "event_name": "ping_event"}
            | {"event_vendor": "com.snowplowanalytics.snowplow.media"}
            | {f"{entity}player_2": [{"currentTime": 130.4, "duration": 1500, "label": "v"}]}
            | {f"{entity}session_1": [{"mediaSessionId": "s", "contentWatched": 90}]},
        ),
        "json": (
            {"fields": {"video_id": "media.id", "position_s": "media.at"}, "units": {"position_s": "ms"}},
            {"user_id": "u", "type": "progress", "timestamp": at, "media": {"id": "v", "at": 130_000}},
        ),
    }
    for name, (options, record) in samples.items():
        read = event_reader(input_topics([{"topic": "t", "format": name, **options}])[0])
        raw, began = json.dumps(record).encode(), time.process_time()
        count = sum(len(read(raw, 0)) for _ in range(50_000))
        print(f"{name:16} {count / (time.process_time() - began):9,.0f} records a CPU-second")


def import_into(url: str, folder: Path) -> None:
    files = ["--videos", folder / "videos.csv.gz", "--events", folder / "events.csv.gz"]
    began, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "nextreel.services", "import", "--url", url, *files], check=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"import: {time.monotonic() - began:.1f} s until reflected, {cpu:.1f} CPU-seconds in the command")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--url")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    # A fresh process for each step, so that its memory is its own.
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as name:
        with fresh:
            fresh.submit(write_logs, Path(name), arguments.rows).result()
            for line in fresh.map(read_log, (Path(name, file) for file in FILES)):
                print(line)
        read_records()
        if arguments.url:
            import_into(arguments.url, arguments.data or Path(name))


if __name__ == "__main__":
    main()
