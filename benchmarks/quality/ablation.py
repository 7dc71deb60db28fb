"""What each family of features earns: the ranker is trained without it, and scored on the dev split's
next plays.

    python benchmarks/quality/ablation.py LOG

The log is replayed once. The examples that the learner holds when the dev split begins are the training set,
and the candidates of each dev query, with their features, are the test set. Candidates stay the same in every
row of the table, so it measures a family's features and not what its source proposes.
"""

import argparse
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import replay

from nextreel.models import Recommender
from nextreel.models.child_process import ChildProcess
from nextreel.models.numerics.arrays import Arrays
from nextreel.models.ranking.features import InputNames, by_name
from nextreel.models.ranking.network import NEXT_PLAY, RankerNetwork
from nextreel.models.training.learner import training_job

replay.QUERIES = 8000  # more than usual, since the differences are small
LISTS = 120_000  # four rounds' worth, since this training starts from nothing
# Parts of sources. Each whole source is a family too.
PARTS = {
    "popularity: time of day": ("part_of_day_lift", "weekend*", "hour_*", "weekday_*"),
    "popularity: fit to the viewer's": ("popularity_fit_*", "popularity_from_last", "mean_watched_from_last"),
    "metadata: fit of duration": ("duration_*", "patience"),
}

DevQuery = tuple[np.ndarray, np.ndarray, int] | None  # features, context, and the played candidate, if any


def logged(log: replay.ReplayLog, recommender: Recommender) -> tuple[Arrays, list[DevQuery]]:
    engine, times = recommender.engine, np.array([event["timestamp"] for event in log.events])
    examples, queries, seen, fed = {}, [], defaultdict(list), 0
    recommender.add_videos(log.videos)
    for query in (log.events[position] for position in log.queries):
        upto = max(int(np.searchsorted(times, query["timestamp"])), fed)
        batch, fed = log.events[fed:upto], upto
        recommender.observe(batch)
        for event in batch:
            seen[event["user_id"]].append(engine.rows[event["video_id"]])
        if not examples:
            held, recommender.learner.frozen = recommender.learner.logger.examples, True
            examples = held.take(0, held.added)
        if viewer := recommender.audience.viewer(query["user_id"]):
            eligible = engine.store.live.copy()
            eligible[seen[query["user_id"]]] = False
            request = engine.request(viewer.sequence(), query["timestamp"])._replace(
                eligible=eligible, explore=False
            )
            rows = engine.candidates(request).rows
            played = np.flatnonzero(rows == engine.rows[query["video_id"]])
            queries.append(
                (*engine.layout.inputs(engine.features(request, rows)), played[0]) if len(played) else None
            )
    return examples, queries


def scored(network: RankerNetwork, queries: list[DevQuery]) -> tuple[float, float]:
    """NDCG@10 over all queries, and log loss over those whose video was a candidate."""
    gains, losses = [], []
    for features, context, played in filter(None, queries):
        logits = network.logits(features, context)[NEXT_PLAY]
        rank = np.count_nonzero(logits > logits[played])
        gains.append(replay.DISCOUNT[rank] if rank < replay.K else 0)
        losses.append(np.logaddexp.reduce(logits) - logits[played])
    return sum(gains) / len(queries), float(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--seeds", type=int, default=2, help="trainings for each row")
    args = parser.parse_args()
    recommender, trainer = Recommender(), ChildProcess("nextreel.models.training.torch_ranker:train")
    examples, queries = logged(replay.load(args.data, "dev"), recommender)
    names = recommender.engine.layout.names
    families = {
        type(each).__name__: (*each.features, *each.context) for each, *_ in recommender.engine.layout.parts
    }
    print(f"{sum(map(bool, queries)):,} of {len(queries):,} queries have their video among the candidates.\n")
    print("| Without | NDCG@10 | Log loss |\n|---|---|---|")
    for family, patterns in ({"nothing": ()} | families | PARTS).items():
        kept = InputNames(
            *(tuple(n for n in part if not any(fnmatch(n, p) for p in patterns)) for part in names)
        )
        taught = examples | {
            "features": by_name(examples["features"], 2, names.features, kept.features),
            "context": by_name(examples["context"], 1, names.wide_context, kept.wide_context),
        }
        counts = [
            [np.count_nonzero(each[key]) for key in ("features", "context")] for each in (taught, examples)
        ]
        if patterns and counts[0] == counts[1]:
            print(f"| {family} | not in this log | |", flush=True)
            continue
        jobs = (training_job(taught, np.inf, seed) | {"lists": np.array(LISTS)} for seed in range(args.seeds))
        networks = (RankerNetwork(trainer.call(job), kept).realigned(names) for job in jobs)
        ndcg, loss = np.mean([scored(network, queries) for network in networks], 0)
        print(f"| {family} | {ndcg:.4f} | {loss:.3f} |", flush=True)


if __name__ == "__main__":
    main()
