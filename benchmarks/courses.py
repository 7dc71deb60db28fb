"""The ranker beside sequential rules, on a simulated course platform with no metadata.

    python benchmarks/courses.py [--viewers N] [--resolution SECONDS] [--numbered]

Viewers mostly take the next lesson, sometimes skip or go back, and follow a few courses at once. Times are
rounded to the resolution, and a query sees only strictly earlier events. The last fifth of the log is scored.
"""

import argparse
from collections import defaultdict

import numpy as np

from nextreel.models import Recommender

COURSES, SUBJECTS, QUERIES = 120, 12, 3000
WINDOWS, REACHES = (1, 3, 10), (3, 20)


def simulate(viewers: int, resolution: float) -> tuple[int, list[tuple[float, int, int, float]]]:
    """The number of lessons, and each first play: time, viewer, lesson and share watched."""
    random = np.random.default_rng(0)
    ends = np.cumsum(random.integers(10, 60, COURSES))
    starts, appeal = np.append(0, ends[:-1]), random.lognormal(0, 1.2, COURSES)
    plays = []
    for viewer in range(viewers):
        odds = appeal * np.where(np.arange(COURSES) % SUBJECTS == random.integers(SUBJECTS), 30, 1)
        taken = random.choice(COURSES, random.integers(1, 5), replace=False, p=odds / odds.sum())
        at, seen = {course: starts[course] - 1 for course in taken}, set()
        time, skipping = 1.7e9 + random.uniform(0, 90 * 86400), random.beta(1, 4)
        for _ in range(random.geometric(0.15)):
            time += random.exponential(3 * 86400)
            course = random.choice(taken)
            for _ in range(random.geometric(0.25)):
                step = random.choice([2, 3, 5, 9, -2, -4]) if random.random() < skipping else 1
                lesson = at[course] = int(np.clip(at[course] + step, starts[course], ends[course] - 1))
                time += random.uniform(60, 600)
                if lesson not in seen:
                    seen.add(lesson)
                    plays.append((time, viewer, lesson, 1.0 if random.random() < 0.75 else random.random()))
    return int(ends[-1]), [(time // resolution * resolution, *rest) for time, *rest in sorted(plays)]  # pyright: ignore


def gain(shown: list, wanted: object) -> float:
    return 1 / np.log2(shown.index(wanted) + 2) if wanted in shown else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--viewers", type=int, default=1200)
    parser.add_argument("--resolution", type=float, default=1)
    parser.add_argument("--numbered", action="store_true", help="ids count up in the order of the lessons")
    args = parser.parse_args()
    lessons, plays = simulate(args.viewers, args.resolution)
    random = np.random.default_rng(1)
    ids = [f"v{n}" for n in (range(lessons) if args.numbered else random.permutation(lessons))]
    late = [at for at in random.permutation(len(plays)) if at > 0.8 * len(plays) and plays[at][3] >= 0.5]
    queries = sorted(list({plays[at][:2]: at for at in late}.values())[:QUERIES])

    recommender = Recommender()
    recommender.add_videos({"video_id": video_id} for video_id in sorted(ids))
    rules = {reach: np.zeros((lessons, lessons), np.float32) for reach in REACHES}
    popularity, history, gains, fed = np.zeros(lessons), defaultdict(list), defaultdict(list), 0
    for now, asker, wanted, _ in (plays[at] for at in queries):
        while plays[fed][0] < now:
            time, viewer, lesson, watched = plays[fed]
            recommender.observe(
                {"user_id": viewer, "video_id": ids[lesson], "timestamp": time, "watched": watched}
            )
            for reach, counts in rules.items():
                before = history[viewer][: -reach - 1 : -1]
                counts[before, lesson] += 1 / np.arange(1, len(before) + 1)
            history[viewer].append(lesson)
            popularity[lesson] += 1
            fed += 1
        seen = history[asker]
        page = recommender.up_next(asker, now=now, exclude=[ids[lesson] for lesson in seen])
        gains["ours"].append(gain([item.video_id for item in page], ids[wanted]))
        for reach, counts in rules.items():
            for window in WINDOWS:
                recent = seen[: -window - 1 : -1]
                scores = 1 / np.arange(1, len(recent) + 1) @ counts[recent] + 1e-7 * popularity
                scores[seen] = -1
                gains[reach, window].append(gain((-scores).argsort()[:10].tolist(), wanted))
    ours, peer = np.mean(gains.pop("ours")), max(map(np.mean, gains.values()))
    print(f"{len(plays):,} plays. NDCG@10 {ours:.4f}; sequential rules {peer:.4f}; {ours / peer:.2f} times")


if __name__ == "__main__":
    main()
