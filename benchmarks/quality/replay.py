"""Replay a viewing log in time order and ask a recommender what each viewer watches next.

    python benchmarks/quality/replay.py LOG                 # the dev split, to tune on
    python benchmarks/quality/replay.py LOG --split test    # the figure to report

LOG is a folder that `logs.py` has built.

A query is a viewer's first play of a video that they watched at least half of. The recommender has
seen every strictly earlier event and no other, and ranks the whole catalogue, which it gets at the start.
Most MovieLens queries follow another rating within a minute, so session starts are also scored apart.
This scores nextreel's `up_next`. `taste.py` scores `recommend`.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nextreel.models.evaluation.measures import K

QUERIES = 5000
SPLITS = {"dev": (0.6, 0.8), "test": (0.8, 1.0)}
COLD = 5  # fewer earlier events than this makes a viewer or a video new
SESSION_GAP_S = 1800

Record = dict[str, Any]


class Replayable(Protocol):
    """What the replay calls. Each recommendation has a `video_id` attribute."""

    def add_videos(self, videos: list[Record]) -> None: ...
    def observe(self, events: list[Record]) -> None: ...
    def recommend(self, user_id: str, *, k: int, now: float, exclude: set[str]) -> Sequence[Any]: ...


@dataclass(frozen=True)
class ReplayLog:
    videos: list[Record]
    events: list[Record]
    queries: list[int]  # positions in `events`


def load(folder: Path, split: str) -> ReplayLog:
    ids = {"user_id": str, "video_id": str}
    events = pd.read_csv(folder / "events.csv.gz", dtype=ids)
    videos = pd.read_csv(folder / "videos.csv.gz", dtype=ids | {"tags": str, "title": str})
    videos["tags"] = videos["tags"].str.split("|")
    start, end = (int(share * len(events)) for share in SPLITS[split])
    first_play = ~events.duplicated(["user_id", "video_id"])
    asked = events[first_play & (events["watched"] >= 0.5)].loc[start : end - 1]
    asked = asked.sample(frac=1, random_state=0).drop_duplicates(["user_id", "timestamp"])
    return ReplayLog(_records(videos), _records(events), sorted(asked.index[:QUERIES]))


def _records(table: pd.DataFrame) -> list[Record]:
    rows = table.to_dict("records")
    return [{key: value for key, value in row.items() if value == value} for row in rows]  # no NaN


def _in_steps(events: list[Record]) -> list[Record]:
    """Each play as live traffic reports it: begun first, and only then watched."""
    begun = {"watched": 0.0, "liked": 0, "disliked": 0}
    return [step for event in events for step in (event | begun, event)]


def replay(log: ReplayLog, recommender: Replayable, *, steps: bool = False) -> pd.DataFrame:
    """One row for each query: where the watched video ranked, and what was shown."""
    times = np.array([event["timestamp"] for event in log.events])
    seen: defaultdict[str, set[str]] = defaultdict(set)
    plays: Counter[str] = Counter()
    last_play: dict[str, float] = {}
    rows, fed = [], 0
    recommender.add_videos(log.videos)
    for position in log.queries:
        query = log.events[position]
        user, target = query["user_id"], query["video_id"]
        upto = int(np.searchsorted(times, query["timestamp"]))
        if upto > fed:
            batch, fed = log.events[fed:upto], upto
            recommender.observe(_in_steps(batch) if steps else batch)
            for event in batch:
                seen[event["user_id"]].add(event["video_id"])
                plays[event["video_id"]] += 1
                last_play[event["user_id"]] = event["timestamp"]
        answer = recommender.recommend(user, k=K, now=query["timestamp"], exclude=set(seen[user]))
        shown = [item.video_id for item in answer][:K]
        rank = shown.index(target) if target in shown else np.inf
        rows.append(
            {
                "user": user,
                "gain": 1 / np.log2(rank + 2),
                "new_viewer": len(seen[user]) < COLD,
                "new_video": plays[target] < COLD,
                "session_start": query["timestamp"] - last_play.get(user, -np.inf) > SESSION_GAP_S,
                "shown": shown,
            }
        )
    return pd.DataFrame(rows)


def summary(log: ReplayLog, results: pd.DataFrame) -> Record:
    viewers = results.groupby("user")["gain"].agg(["sum", "size"]).to_numpy()
    resampled = viewers[np.random.default_rng(0).integers(len(viewers), size=(500, len(viewers)))].sum(1)
    figures = {
        "ndcg": results["gain"].mean(),
        "ndcg_error": (resampled[:, 0] / resampled[:, 1]).std(),
        "hit_rate": (results["gain"] > 0).mean(),
        "ndcg_new_viewers": results.loc[results["new_viewer"], "gain"].mean(),
        "ndcg_new_videos": results.loc[results["new_video"], "gain"].mean(),
        "ndcg_session_starts": results.loc[results["session_start"], "gain"].mean(),
        "catalogue_coverage": results["shown"].explode().nunique() / len(log.videos),
    }
    return {name: None if np.isnan(x) else round(float(x), 4) for name, x in figures.items()}


def tuned_path(log: Path, benchmark: str) -> Path:
    """The file with the peers' tuned settings and their scores on both splits."""
    return Path(__file__).parent / "tuned" / f"{log.resolve().name}-{benchmark}.json"


def beside_best_peer(report: Record, tuned: Path, split: str) -> Record:
    if not tuned.exists():
        return report
    scores = json.loads(tuned.read_text())[split]
    best = max(scores, key=lambda name: scores[name]["ndcg"])
    return report | {"best_peer": best, "ratio": round(report["ndcg"] / scores[best]["ndcg"], 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--split", choices=SPLITS, default="dev")
    parser.add_argument("--steps", action="store_true", help="report each play as begun, then as watched")
    args = parser.parse_args()

    from nextreel.models import Recommender

    log = load(args.data, args.split)
    began, product = time.perf_counter(), Recommender()
    next_play = SimpleNamespace(
        add_videos=product.add_videos, observe=product.observe, recommend=product.up_next
    )
    report = summary(log, replay(log, next_play, steps=args.steps))
    report["seconds"] = round(time.perf_counter() - began)
    print(json.dumps(beside_best_peer(report, tuned_path(args.data, "replay"), args.split)))


if __name__ == "__main__":
    main()
