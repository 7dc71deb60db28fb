"""Replay a log in time order, and score each list against all that its viewer went on to like.

    python benchmarks/quality/taste.py LOG                 # the dev split, to tune on
    python benchmarks/quality/taste.py LOG --split test    # the figure to report
    python benchmarks/quality/taste.py LOG --peers         # tunes the peers, and writes them to tuned/

`replay.py` asks what is played next, which on a rating site mostly means what stood on the same page.
This asks whether a home page's ten videos suit the viewer. A list is asked for after a viewer's 1st, 2nd,
3rd, 5th ... 300th play. It is right where it holds a video that they later, within the split, watched to 80%.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from replay import SPLITS, Record, Replayable, ReplayLog, beside_best_peer, load, replay, tuned_path

from nextreel.models.evaluation.measures import AFTER_PLAYS, LIKED_SHARE, ndcg

QUERIES = 3000


def questions(folder: Path, split: str) -> tuple[ReplayLog, pd.DataFrame]:
    """The log with this benchmark's queries; and for each, the plays before it and the videos liked later."""
    log = load(folder, split)
    start, end = (int(share * len(log.events)) for share in SPLITS[split])
    plays = pd.DataFrame(log.events[:end]).drop_duplicates(["user_id", "video_id"])
    plays["before"] = plays.groupby("user_id")["timestamp"].rank(method="min").astype(int) - 1
    liked = dict(list(plays[plays["watched"] >= LIKED_SHARE].groupby("user_id")))
    asked = plays[plays["before"].isin(AFTER_PLAYS) & plays["user_id"].isin(liked) & (plays.index >= start)]
    asked = asked.drop_duplicates(["user_id", "timestamp"]).sample(frac=1, random_state=0)
    asked["later"] = [set(liked[user].loc[at:, "video_id"]) for at, user in asked["user_id"].items()]
    asked = asked[asked["later"].map(bool)][:QUERIES].sort_index()
    return ReplayLog(log.videos, log.events, asked.index.tolist()), asked


def score(log: ReplayLog, asked: pd.DataFrame, recommender: Replayable) -> Record:
    shown = replay(log, recommender)["shown"]
    gains = np.array([ndcg(videos, later) for videos, later in zip(shown, asked["later"], strict=True)])
    before = asked["before"].to_numpy()
    figures = {
        "ndcg": gains.mean(),
        "ndcg_up_to_3_plays": gains[before <= 3].mean(),
        "ndcg_over_20_plays": gains[before > 20].mean(),
        "catalogue_coverage": shown.explode().nunique() / len(log.videos),
    }
    return {name: round(float(figure), 4) for name, figure in figures.items()}


def tune_peers(folder: Path) -> Record:
    import peers as p  # loads torch, which cannot share a process with FAISS

    least, splits = [0.0, LIKED_SHARE], {split: questions(folder, split) for split in SPLITS}

    def fitted(model: Callable[..., p.Scorer]) -> Callable[..., Replayable]:
        def make(log: ReplayLog, least: float, **rest: float) -> Replayable:
            every = (log.queries[-1] - log.queries[0]) // p.REFITS + 1
            return p.Fitted(least, 10_000, lambda peer: model(peer, **rest), every)

        return make

    half_lives = [days * p.DAY for days in (0.25, 1, 60, 365)]
    candidates = {
        "popular": (lambda _, **s: p.Popular(**s), p.grid(least=least)),
        "trending": (lambda _, **s: p.Trending(**s), p.grid(least=least, half_life=half_lives)),
        "item-knn": (fitted(p.item_knn), p.grid(least=least, neighbours=[500])),
        "als": (fitted(p.als), p.grid(least=least, factors=[8, 32], regularization=[50.0])),
        "ease": (fitted(p.ease), p.grid(least=least, regularization=[1000.0, 4000.0])),
    }
    table: Record = {"settings": {}, "dev": {}, "test": {}}
    for name, (make, grid) in candidates.items():
        trials = [(score(*splits["dev"], make(splits["dev"][0], **settings)), settings) for settings in grid]
        table["dev"][name], table["settings"][name] = max(trials, key=lambda trial: trial[0]["ndcg"])
        table["test"][name] = score(*splits["test"], make(splits["test"][0], **table["settings"][name]))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--split", choices=SPLITS, default="dev")
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    path = tuned_path(args.data, "taste")
    if args.peers:
        path.write_text(json.dumps(tune_peers(args.data), indent=1) + "\n")
        return

    from nextreel.models import Recommender

    report = score(*questions(args.data, args.split), Recommender())
    print(json.dumps(beside_best_peer(report, path, args.split)))


if __name__ == "__main__":
    main()
