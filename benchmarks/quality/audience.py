"""Score `audience` against picking the most active viewers.

    python benchmarks/quality/audience.py LOG                 # the dev split, to tune on
    python benchmarks/quality/audience.py LOG --split test

Each case hides some plays, and asks for the audience of each video with enough hidden fans: viewers who
watched 80% of it. All methods leave out those who are known to have seen it.

| Case | Hidden |
|---|---|
| new | Every play of some videos, up to the split's end |
| known | Half of the plays of other videos |
| later | The plays within the split, of viewers who began before it |
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from replay import SPLITS, load

from nextreel.models import Recommender
from nextreel.models.evaluation.measures import LIKED_SHARE

K = 20
VIDEOS = 150  # in each case
LEAST_FANS = {"new": 10, "known": 5, "later": 2}

Case = tuple[str, Recommender, pd.DataFrame, dict[str, set[str]]]  # the known plays; each video's hidden fans


def cases(folder: Path, split: str) -> Iterator[Case]:
    log = load(folder, split)
    start, end = (int(share * len(log.events)) for share in SPLITS[split])
    plays = pd.DataFrame(log.events[:end])

    def knowing(known: pd.DataFrame) -> Recommender:
        recommender = Recommender()
        recommender.add_videos(log.videos)
        for at in range(0, len(known), 2000):
            recommender.observe([log.events[number] for number in known.index[at : at + 2000]])
        return recommender

    def fans(hidden: pd.DataFrame, known: pd.DataFrame, case: str) -> dict[str, set[str]]:
        liked = hidden[(hidden["watched"] >= LIKED_SHARE) & hidden["user_id"].isin(known["user_id"])]
        found = liked.groupby("video_id")["user_id"].agg(set)
        return found[found.map(len) >= LEAST_FANS[case]].sample(frac=1, random_state=0)[:VIDEOS].to_dict()

    counts = plays[plays["watched"] >= LIKED_SHARE]["video_id"].value_counts().sort_index()
    chosen = counts[counts >= LEAST_FANS["new"]].sample(frac=1, random_state=0).index
    new = plays["video_id"].isin(chosen[:VIDEOS])
    halved = plays["video_id"].isin(chosen[VIDEOS : 2 * VIDEOS]) & (
        np.random.default_rng(0).random(end) < 0.5
    )
    recommender = knowing(known := plays[~new & ~halved])
    yield "new", recommender, known, fans(plays[new], known, "new")
    yield "known", recommender, known, fans(plays[halved], known, "known")
    yield "later", knowing(known := plays[:start]), known, fans(plays[start:], known, "later")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--split", choices=SPLITS, default="dev")
    args = parser.parse_args()
    for case, recommender, known, fans in cases(args.data, args.split):
        now, seen = known["timestamp"].max(), known.groupby("video_id")["user_id"].agg(set)
        plays = known.groupby("user_id")
        orders = {
            "most plays": plays.size(),
            "most likes": plays["watched"].agg(lambda shares: (shares >= LIKED_SHARE).sum()),
            "latest play": plays["timestamp"].max(),
        }
        rows = []
        for video_id, liked in fans.items():
            picks = {"audience": [each.user_id for each in recommender.audience_for(video_id, k=K, now=now)]}
            for name, order in orders.items():
                picks[name] = order.drop(list(seen.get(video_id, ()))).nlargest(K).index
            rows.append({name: len(liked.intersection(users)) / K for name, users in picks.items()})
        table = pd.DataFrame(rows)
        print(f"{case}: the share of fans among {K} viewers, over {len(table)} videos")
        for name in table:
            lead = table["audience"] - table[name]
            print(f"  {name:12} {table[name].mean():.3f}, {lead.mean():.3f} ± {1.96 * lead.sem():.3f} behind")


if __name__ == "__main__":
    main()
