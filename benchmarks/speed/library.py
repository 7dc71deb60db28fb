"""What the engine costs on a large simulated platform: loading, counting, lookups and memory.

    python benchmarks/ranking.py [--videos N] [--plays N] [--width N] [--profile]

Videos have tags, a title, a description and an embedding. Times are CPU time of the calling thread.
"""

import argparse
import cProfile
import pstats
import time
from collections.abc import Callable, Iterator

import numpy as np
import psutil

from nextreel.models.ranking import warm_up
from nextreel.models.ranking.engine import Engine
from nextreel.models.ranking.learner import Learner
from nextreel.models.videos import Video
from nextreel.models.watches import Trail, Watch, pack_facts

TOPICS, START = 500, 1.7e9
random = np.random.default_rng(0)


def skewed(below: int, shape: int | tuple[int, ...]) -> np.ndarray:
    return (below ** random.random(shape)).astype(int) - 1


def catalogue(videos: int, width: int) -> list[Video]:
    centres = random.standard_normal((TOPICS, width), np.float32)
    return [
        Video(
            f"v{i}",
            title=" ".join(f"w{word}" for word in skewed(50_000, 6).tolist()),
            description=" ".join(f"w{word}" for word in skewed(50_000, 40).tolist()),
            tags=(f"topic {i % TOPICS}", *{f"tag {tag}" for tag in skewed(5000, 4).tolist()}),
            duration_s=30.0 + i % 900,
            published_at=START - 600.0 * (videos - i),
            embedding=(centres[i % TOPICS] + random.standard_normal(width, np.float32)).tobytes() or None,
        )
        for i in range(videos)
    ]


def stream(videos: int, plays: int) -> Iterator[Watch]:
    """Trails are of 20 plays on average, and some of 100."""
    told = viewer = 0
    while told < plays:
        viewer, length, trail = viewer + 1, min(random.geometric(1 / 22), 101), Trail()
        topics = random.choice(skewed(TOPICS, 3), length)
        for video in dict.fromkeys((topics + TOPICS * skewed(videos // TOPICS + 1, length)).tolist()):
            told, watched = told + 1, float(random.random())
            now, rating = START + told, 2 + 2.5 * watched
            yield Watch(viewer * 7919, f"v{video}", now, True, True, 0.0, watched, 0.0, rating, trail=trail)
            facts = trail.facts + pack_facts(now, watched, rating)
            trail = Trail([*trail.videos, f"v{video}"], facts, trail.length + 1)


def timed(work: Callable[[], object]) -> float:
    began = time.thread_time()
    work()
    return time.thread_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--videos", type=int, default=100_000)
    parser.add_argument("--plays", type=int, default=200_000)
    parser.add_argument("--width", type=int, default=768, help="of the embeddings; 0 for none")
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    warm_up()
    engine, videos = Engine(), catalogue(args.videos, args.width)
    loading = timed(lambda: [*map(engine.put_video, videos)])
    print(f"Loading {len(videos):,} videos: {loading:.1f} s, and {timed(engine.settle):.1f} s to settle")

    watches, counting, trails = stream(args.videos, args.plays + 6000), 0.0, []
    for _ in range(args.plays // 1000):
        batch = [next(watches) for _ in range(1000)]
        counting += timed(lambda batch=batch: engine.count(batch))
    print(f"Counting: {args.plays / counting:,.0f} plays a CPU-second")
    print(f"Memory: {psutil.Process().memory_info().rss / 1e6:,.0f} MB")
    learner = Learner(engine)
    for watch in watches:
        learner.learn([watch])
        if watch.trail and watch.trail.videos:
            trails.append(watch.trail)
    learner.close()
    assert engine.network, "no ranker was trained"

    now, allowed = START + args.plays + 6000, np.ones(len(engine.videos), bool)
    asked = [
        (trails[at], np.array([engine.rows[v] for v in trails[at].videos])) for at in random.permutation(2000)
    ]

    def look_up(trail: Trail, seen: np.ndarray) -> None:
        ranked = engine.for_viewer(trail, now=now, k=20, allowed=allowed, excluded=seen)
        engine.explain(trail, ranked.rows[:10], now=now)

    costs = [timed(lambda query=query: look_up(*query)) * 1e6 for query in asked]
    print(
        "A lookup with ten reasons: median {:.0f} µs, 99% {:.0f} µs".format(*np.percentile(costs, [50, 99]))
    )
    print(f"A list of 2,000: {timed(lambda: engine.for_viewer(asked[0][0], now=now, k=2000)) * 1e3:.1f} ms")
    if args.profile:
        with cProfile.Profile(time.thread_time) as profile:
            for query in asked[:1000]:
                look_up(*query)
        pstats.Stats(profile).sort_stats("tottime").print_stats(45)


if __name__ == "__main__":
    main()
