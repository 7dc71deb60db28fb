"""What the response cache costs in quality: next-play NDCG@10 of cached lists, beside that of fresh ones.

    python benchmarks/quality/cached.py LOG [--split test]

The queries are those of `replay.py`. Two worst cases are measured:

- oldest: the list was made five minutes before the play or, if that is later, when the viewer's last play
  stopped.
- under way: the list was made when the viewer's last play began or, if it got so far, passed half. It is
  shown when that play is about to stop. Only the queries within five minutes of a play count.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from replay import SPLITS, Record, ReplayLog, load

from nextreel.models import Recommender
from nextreel.models.evaluation.measures import DISCOUNT
from nextreel.models.schema.interactions import MOSTLY_WATCHED

LIFETIME_S = 300
LISTS = ("recommendations", "next")


def measure(log: ReplayLog) -> dict[tuple[str, str], list[list[float]]]:
    """By case and list: for each query, the NDCG of the cached list and then of the fresh one."""
    recommender, scores = Recommender(), defaultdict(lambda: defaultdict(list))
    recommender.add_videos(log.videos)

    def ask(case: str, position: int, now: float) -> None:
        query = log.events[position]
        for name in LISTS:
            page = recommender.page(name, query["user_id"], now=now)
            hits = [item.video_id == query["video_id"] for item in page]
            scores[case, name][position].append(float(DISCOUNT[: len(hits)] @ hits))

    times, last_plays, fed = np.array([event["timestamp"] for event in log.events]), _last_plays(log), 0
    # Each step comes after so many events.
    steps = [(int(times.searchsorted(times[query])), 2, times[query], query) for query in log.queries]
    for query, last in last_plays.items():
        made = times[query] - LIFETIME_S
        if last is None or times[last] < made:
            steps.append((int(times.searchsorted(made)), 1, made, query))
        else:
            steps.append((last + 1, 1, times[last], query))
            if not _has_opinion(log.events[last]):
                steps.append((last, 3, times[last], query))
    for upto, kind, now, query in sorted(steps):
        if upto > fed:
            recommender.observe(log.events[fed:upto])
            fed = upto
        if kind < 3:
            ask("oldest", query, float(now))
        elif upto == fed:  # or another query has had this play
            play = log.events[fed]
            report = {name: play[name] for name in ("user_id", "video_id", "timestamp")} | {"position_s": 0}
            half = [play | {"watched": MOSTLY_WATCHED}] if play["watched"] >= MOSTLY_WATCHED else []
            for events in ([report | {"type": "start"}, *half], [play]):
                recommender.observe(events)
                ask("under way", query, float(now))
            recommender.observe([report | {"type": "pause", "timestamp": play["timestamp"] + 0.001}])
            fed += 1
    recommender.learner.close()
    return {key: [*by_query.values()] for key, by_query in scores.items()}


def _last_plays(log: ReplayLog) -> dict[int, int | None]:
    """For each query, its viewer's last strictly earlier event."""
    earlier, queries, found = defaultdict(list), set(log.queries), {}
    for position, event in enumerate(log.events):
        own = earlier[event["user_id"]]
        if position in queries:
            before = (at for at in reversed(own) if log.events[at]["timestamp"] < event["timestamp"])
            found[position] = next(before, None)
        own.append(position)
    return found


def _has_opinion(event: Record) -> bool:
    return bool(event.get("liked") or event.get("disliked"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="dev")
    options = parser.parse_args()
    for (case, name), pairs in sorted(measure(load(options.log, options.split)).items()):
        cached, fresh = np.array(pairs).T
        change, error = (cached - fresh).mean(), (cached - fresh).std() / math.sqrt(len(pairs))
        print(
            f"{case:10} {name:16} {len(pairs):5,} queries: cached {cached.mean():.4f}, "
            f"fresh {fresh.mean():.4f}, "
            f"{change / fresh.mean():+.1%} ± {error / fresh.mean():.1%}"
        )


if __name__ == "__main__":
    main()
