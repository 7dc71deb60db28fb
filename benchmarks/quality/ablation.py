"""What each source's features earn: the ranker is trained without them, and scored on the dev split.

    python benchmarks/quality/ablation.py LOG

The log is replayed once. The examples that the learner holds when the dev split begins are the training set,
and the candidates of each dev query, with their features, are the test set. Candidates stay the same in every
row of the table, so it measures a source's features and not what it proposes. Nothing is re-ranked.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import replay
import taste

from nextreel.models import Recommender
from nextreel.models.child_process import ChildProcess
from nextreel.models.evaluation.measures import K, ndcg
from nextreel.models.numerics.arrays import Arrays
from nextreel.models.ranking.features import InputNames, by_name
from nextreel.models.ranking.network import NEXT_PLAY, TASTE, RankerNetwork
from nextreel.models.training.learner import training_job

LISTS = 120_000  # four rounds' worth, since this training starts from nothing


class DevQuery(NamedTuple):
    features: np.ndarray
    context: np.ndarray
    rows: np.ndarray
    right: set[int]


def logged(folder: Path, recommender: Recommender) -> tuple[Arrays, dict[int, list[DevQuery]]]:
    """The examples, and each question's queries, less those of viewers with no plays."""
    log, asked = taste.questions(folder, "dev")
    answers = {
        TASTE: asked["later"].to_dict(),
        NEXT_PLAY: {at: {log.events[at]["video_id"]} for at in replay.load(folder, "dev").queries},
    }
    engine, times = recommender.engine, np.array([event["timestamp"] for event in log.events])
    examples, queries, seen, fed = {}, {question: [] for question in answers}, defaultdict(list), 0
    recommender.add_videos(log.videos)
    for position in sorted({*answers[TASTE], *answers[NEXT_PLAY]}):
        user_id, now = log.events[position]["user_id"], log.events[position]["timestamp"]
        upto = int(np.searchsorted(times, now))
        batch, fed = log.events[fed:upto], upto
        recommender.observe(batch)
        for event in batch:
            seen[event["user_id"]].append(engine.rows[event["video_id"]])
        if not examples:
            held, recommender.learner.frozen = recommender.learner.logger.examples, True
            examples = held.take(0, held.added)
        if viewer := recommender.audience.viewer(user_id):
            eligible = engine.store.live.copy()
            eligible[seen[user_id]] = False
            request = engine.request(viewer.sequence(), now)._replace(eligible=eligible, explore=False)
            rows = engine.candidates(request).rows
            inputs = engine.layout.inputs(engine.features(request, rows))
            for question, right in answers.items():
                if position in right:
                    wanted = {engine.rows[video_id] for video_id in right[position]}
                    queries[question].append(DevQuery(*inputs, rows, wanted))
    return examples, queries


def scored(network: RankerNetwork, question: int, queries: list[DevQuery]) -> float:
    """NDCG@10."""
    total = 0.0
    for features, context, rows, right in queries:
        total += ndcg(rows[np.argsort(-network.logits(features, context)[question])[:K]].tolist(), right)
    return total / len(queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="folder with events.csv.gz and videos.csv.gz")
    parser.add_argument("--seeds", type=int, default=2, help="trainings for each row")
    args = parser.parse_args()
    recommender, trainer = Recommender(), ChildProcess("nextreel.models.training.torch_ranker:train")
    examples, queries = logged(args.data, recommender)
    layout = recommender.engine.layout
    names = layout.names
    families = {source.name: {*source.features, *source.context} for source, *_ in layout.parts}
    print("| Without | Taste | Next play |\n|---|---|---|")
    for family, dropped in ({"nothing": set()} | families).items():
        kept = InputNames(*(tuple(name for name in part if name not in dropped) for part in names))
        taught = examples | {
            "features": by_name(examples["features"], 2, names.features, kept.features),
            "context": by_name(examples["context"], 1, names.wide_context, kept.wide_context),
        }
        if dropped and np.count_nonzero(taught["context"]) == np.count_nonzero(examples["context"]):
            print(f"| {family} | not in this log | |", flush=True)
            continue
        jobs = (training_job(taught, np.inf, seed) | {"lists": np.array(LISTS)} for seed in range(args.seeds))
        networks = [RankerNetwork(trainer.call(job), kept).realigned(names) for job in jobs]
        figures = (np.mean([scored(network, *each) for network in networks]) for each in queries.items())
        print(f"| {family} |", *(f"{figure:.4f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
