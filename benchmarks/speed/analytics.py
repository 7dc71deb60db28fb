"""What the join of lists and plays costs, and what a search for an audience does to lookups.

    python -m benchmarks.speed.analytics join [--viewers 100000]
    python -m benchmarks.speed.analytics audience [--viewers 1000000]

The join runs in this process: each viewer gets a home page of 90 videos under an experiment, and plays one of
them. The audience runs on private servers, with 10,000 videos and the viewers of `recovery.py`.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from nextreel.models.analytics.database import Retention, open_database, trim
from nextreel.models.analytics.join import Join, split_of
from nextreel.models.analytics.summaries import arms_of
from nextreel.models.catalog.hashing import IdHasher, new_hash_key
from nextreel.models.schema.interactions import Interaction
from nextreel.models.schema.served import Served, ServedRow

from .recovery import fill
from .rig import cpu_s, running_rig
from .simulation import Platform

SHARES = {"a": 0.5, "b": 0.5}
_BATCH = 1000


def join(viewers: int) -> None:
    joined, hasher, now = Join(open_database()), IdHasher([new_hash_key(0)]), time.time()
    rows = tuple(ServedRow(f"row-{r}", tuple(f"video-{10 * r + n}" for n in range(10))) for r in range(9))
    videos = tuple(video for row in rows for video in row.video_ids)
    lists_s = plays_s = 0.0
    for start in range(0, viewers, _BATCH):
        lists = [
            Served(
                f"list-{n}",
                "home",
                "ab"[n % 2],
                "trial",
                f"viewer-{n}",
                now,
                True,
                videos,
                rows,
                shares=SHARES,
            )
            for n in range(start, start + _BATCH)
        ]
        plays = [
            Interaction(
                hasher.viewer_hash(each.viewer_id or ""), videos[45], now, True, True, 0, 1, 0, 4,
                recommendation_id=each.id, watched_s=600,
            )
            for each in lists
        ]  # fmt: skip
        began = time.process_time()
        joined.add_lists(lists, hasher)
        between = time.process_time()
        joined.add_interactions(plays, now)
        lists_s, plays_s = lists_s + between - began, plays_s + time.process_time() - between
        if start % 50_000 == 0:
            trim(joined.db, Retention(), now)
    began = time.process_time()
    arms_of(joined.db, "trial", split_of(SHARES))
    print(f"A home page: {1e6 * lists_s / viewers:.0f} µs. A play: {1e6 * plays_s / viewers:.0f} µs.")
    print(f"The experiment's summary: {time.process_time() - began:.2f} s.")
    (pages,), (size,) = (
        joined.db.execute(f"PRAGMA {name}").fetchone() for name in ("page_count", "page_size")
    )
    (kept,) = joined.db.execute("SELECT count(*) FROM lists").fetchone()
    print(f"The database: {pages * size / 1e6:.0f} MB, with the latest {kept:,} pages.")


def audience(viewers: int) -> None:
    with tempfile.TemporaryDirectory() as folder, running_rig(Platform(10_000, viewers), Path(folder)) as rig:
        fill(rig)
        rig.run("api")

        def lookup_ms(number: int) -> float:
            time.sleep(0.01)
            began = time.perf_counter()
            rig.client.get(f"/v1/users/viewer-{number}/recommendations").raise_for_status()
            return 1000 * (time.perf_counter() - began)

        alone = [lookup_ms(number) for number in range(500)]
        before, began, beside = rig.cpu_by_process(), time.perf_counter(), []
        with ThreadPoolExecutor() as pool:
            search = pool.submit(rig.client.get, "/v1/videos/video-7/audience?k=10000", timeout=600)
            while not search.done():
                beside.append(lookup_ms(500 + len(beside)))
        found = len(search.result().raise_for_status().json()["items"])
        used = ", ".join(f"{name} {cpu_s(rig.pid(name)) - before[name]:.1f} s" for name in ("api", "Redis"))
        print(f"{found:,} in {time.perf_counter() - began:.0f} s. CPU, with {len(beside):,} lookups: {used}")
        for name, times in (("alone", alone), ("during the search", beside)):
            median, slow, slowest = np.percentile(times, [50, 99, 100])
            print(f"Lookups {name}: median {median:.1f} ms, 99% under {slow:.1f}, all under {slowest:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("join", "audience"))
    parser.add_argument("--viewers", type=int, default=100_000)
    args = parser.parse_args()
    {"join": join, "audience": audience}[args.what](args.viewers)
