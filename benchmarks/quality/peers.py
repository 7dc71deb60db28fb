"""Tune the standard recommenders on a log's dev split, score them on both, and write them to tuned/.

    python benchmarks/quality/peers.py LOG [--only als ease]    # takes minutes

Counting models learn from every event. Fitted models are refitted ten times within the split and,
but for `als-batch`, still answer from the viewer's history up to the moment of the query.
"""

import argparse
import itertools
import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from replay import SPLITS, Record, ReplayLog, load, replay, summary, tuned_path
from sasrec import SASRec

from nextreel.models.evaluation import peers
from nextreel.models.evaluation.peers import REFITS

HOUR, DAY = 3600, 86400

Scorer = Callable[[list[int]], np.ndarray]  # a viewer's videos, oldest first -> a score per video


class Pick(NamedTuple):
    video_id: str


class Popular:
    """Most played. Also the base of the other peers, whose ties and blanks it fills."""

    def __init__(self, least: float) -> None:
        self.least = least  # the watched share from which a play counts
        self.history: defaultdict[str, list[int]] = defaultdict(list)
        self.observed = 0

    def add_videos(self, videos: list[Record]) -> None:
        self.ids = [video["video_id"] for video in videos]
        self.row = {video_id: row for row, video_id in enumerate(self.ids)}
        self.plays = np.zeros(len(videos))

    def observe(self, events: list[Record]) -> None:
        self.observed += len(events)
        for event in events:
            if event["watched"] >= self.least:
                history, video = self.history[event["user_id"]], self.row[event["video_id"]]
                self.learn(history, video, event["timestamp"])
                history.append(video)
                self.plays[video] += 1

    def learn(self, history: list[int], video: int, now: float) -> None:
        """Called for each play that counts, before it joins `history`."""

    def scores(self, user_id: str) -> np.ndarray:
        return self.plays

    def recommend(self, user_id: str, *, k: int, now: float, exclude: set[str]) -> list[Pick]:
        scores = self.scores(user_id) + 1e-12 * self.plays
        scores[[self.row[video_id] for video_id in exclude]] = -np.inf
        best = np.argpartition(-scores, k)[:k]
        return [Pick(self.ids[row]) for row in best[np.argsort(-scores[best])]]


class Trending(Popular):
    def __init__(self, least: float, half_life: float) -> None:
        super().__init__(least)
        self.half_life, self.now = half_life, 0.0
        self.heat: np.ndarray | None = None

    def learn(self, history: list[int], video: int, now: float) -> None:
        if self.heat is None:
            self.heat = np.zeros_like(self.plays)
        if now - self.now > self.half_life / 100:
            self.heat *= 0.5 ** ((now - self.now) / self.half_life)
            self.now = now
        self.heat[video] += 1

    def scores(self, user_id: str) -> np.ndarray:
        return self.plays if self.heat is None else self.heat


class TagProfile(Popular):
    """Cosine between IDF-weighted tags and their moving average over the viewer's plays."""

    def __init__(self, least: float, alpha: float) -> None:
        super().__init__(least)
        self.alpha = alpha

    def add_videos(self, videos: list[Record]) -> None:
        super().add_videos(videos)
        names = sorted({tag for video in videos for tag in video.get("tags", [])})
        has = np.array([[name in video.get("tags", []) for name in names] for video in videos], float)
        weighted = has * np.log(len(videos) / (1 + has.sum(0)))
        self.tags = weighted / np.linalg.norm(weighted, axis=1, keepdims=True).clip(1e-9)

    def scores(self, user_id: str) -> np.ndarray:
        newest_first = self.history[user_id][::-1]
        return self.tags @ ((1 - self.alpha) ** np.arange(len(newest_first)) @ self.tags[newest_first])


class SequentialRules(Popular):
    """Counts of "B came n plays after A", weighted 1/n (Ludewig and Jannach, 2018)."""

    def __init__(self, least: float, reach: int, window: int) -> None:
        super().__init__(least)
        self.reach, self.window = reach, window

    def add_videos(self, videos: list[Record]) -> None:
        super().add_videos(videos)
        self.rules = np.zeros((len(videos), len(videos)), np.float32)

    def learn(self, history: list[int], video: int, now: float) -> None:
        before = history[: -self.reach - 1 : -1]
        self.rules[before, video] += 1 / np.arange(1, len(before) + 1)

    def scores(self, user_id: str) -> np.ndarray:
        recent = self.history[user_id][: -self.window - 1 : -1]
        return 1 / np.arange(1, len(recent) + 1) @ self.rules[recent]


class Blend(SequentialRules, Trending):
    """Sequential rules plus trending: the hybrid that an engineer would try next."""

    def __init__(self, least: float, window: int, half_life: float, weight: float) -> None:
        Trending.__init__(self, least, half_life)
        self.reach, self.window, self.weight = 20, window, weight

    def learn(self, history: list[int], video: int, now: float) -> None:
        SequentialRules.learn(self, history, video, now)
        Trending.learn(self, history, video, now)

    def scores(self, user_id: str) -> np.ndarray:
        recent = self.history[user_id][: -self.window - 1 : -1]
        rules = 1 / np.arange(1, len(recent) + 1) / (self.plays[recent] + 3) @ self.rules[recent]
        heat = Trending.scores(self, user_id)
        return rules + self.weight * heat / heat.sum()


class Fitted(Popular):
    """Scores the viewer's last `window` plays with a model that is refitted now and then."""

    def __init__(self, least: float, window: int, model: Callable[["Fitted"], Scorer], every: int) -> None:
        super().__init__(least)
        self.window, self.model, self.every = window, model, every
        self.due = 0

    def scores(self, user_id: str) -> np.ndarray:
        if self.observed >= self.due:
            self.scorer, self.due = self.model(self), self.observed + self.every
            self.fitted_length = {user: len(videos) for user, videos in self.history.items()}
        history = self.history[user_id]
        recent = history[-self.window :] if self.window else history[: self.fitted_length.get(user_id, 0)]
        return self.scorer(recent) if recent else self.plays

    def matrix(self) -> sp.csr_matrix:
        return _plays_matrix(list(self.history.values()), len(self.ids))


def _plays_matrix(histories: list[list[int]], videos: int) -> sp.csr_matrix:
    rows = np.repeat(np.arange(len(histories)), [len(history) for history in histories])
    columns = np.fromiter(itertools.chain(*histories), int)
    matrix = sp.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (len(histories), videos))
    return matrix.sign()


def item_knn(peer: Fitted, neighbours: int) -> Scorer:
    model = CosineRecommender(K=neighbours)
    model.fit(peer.matrix().astype(np.float64), show_progress=False)
    return lambda recent: np.asarray(model.similarity[recent].sum(0)).ravel()


def als(peer: Fitted, factors: int, regularization: float) -> Scorer:
    """The implicit library's, since a published comparison should be with a model that is not ours."""
    model = AlternatingLeastSquares(factors, regularization, alpha=5.0, iterations=10, random_state=0)
    model.fit(peer.matrix(), show_progress=False)
    videos = len(peer.ids)
    return lambda recent: model.item_factors @ model.recalculate_user(0, _plays_matrix([recent], videos))


def ease(peer: Fitted, regularization: float) -> Scorer:
    return peers.ease(peer.matrix(), regularization)


def grid(**options: list[Any]) -> list[Record]:
    return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]


LEAST, WINDOWS = [0.0, 0.5], [1, 3, 10, 10_000]
ALS = grid(least=LEAST, factors=[16, 64], regularization=[10.0, 50.0])
COUNTING = {
    "popular": (Popular, grid(least=LEAST)),
    "trending": (Trending, grid(least=LEAST, half_life=[HOUR, 6 * HOUR, DAY, 7 * DAY, 60 * DAY, 365 * DAY])),
    "tag-profile": (TagProfile, grid(least=LEAST, alpha=[0.02, 0.1, 0.4])),
    "sequential-rules": (SequentialRules, grid(least=LEAST, reach=[3, 20], window=[1, 3, 10])),
    "blend": (Blend, grid(least=LEAST, window=[1, 10], half_life=[6 * HOUR, 365 * DAY], weight=[1, 10, 30])),
}
FITTED = {  # a window of 0 is the whole history as of the last refit
    "als-batch": (als, ALS, [0]),
    "als": (als, ALS, WINDOWS),
    "item-knn": (item_knn, grid(least=LEAST, neighbours=[50, 500]), WINDOWS),
    "ease": (ease, grid(least=LEAST, regularization=[100.0, 1000.0]), WINDOWS),
    "sasrec": (SASRec, grid(least=LEAST), [50]),
}


def run(name: str, settings: Record, log: ReplayLog, fits: dict[int, Scorer]) -> Record:
    """Replay one peer. `fits` lets the windows of one model share its fits."""
    if name in COUNTING:
        return summary(log, replay(log, COUNTING[name][0](**settings)))
    rest = {key: value for key, value in settings.items() if key not in ("least", "window")}
    fit = SASRec().refit if name == "sasrec" else FITTED[name][0]

    def model(peer: Fitted) -> Scorer:
        if peer.observed not in fits:
            fits[peer.observed] = fit(peer, **rest)
        return fits[peer.observed]

    every = (log.queries[-1] - log.queries[0]) // REFITS + 1
    return summary(log, replay(log, Fitted(settings["least"], settings["window"], model, every)))


def tune(name: str, log: ReplayLog) -> tuple[Record, Record]:
    trials = []
    for options in (COUNTING | FITTED)[name][1]:
        fits: dict[int, Scorer] = {}
        variants = [options | {"window": w} for w in FITTED[name][2]] if name in FITTED else [options]
        trials += [(settings, run(name, settings, log, fits)) for settings in variants]
    return max(trials, key=lambda trial: trial[1]["ndcg"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*COUNTING, *FITTED], default=[*COUNTING, *FITTED])
    args = parser.parse_args()
    logs = {split: load(args.data, split) for split in SPLITS}
    path = tuned_path(args.data, "replay")
    for name in args.only:
        settings, dev = tune(name, logs["dev"])
        test = run(name, settings, logs["test"], {})
        table = json.loads(path.read_text()) if path.exists() else {"settings": {}, "dev": {}, "test": {}}
        table["settings"][name], table["dev"][name], table["test"][name] = settings, dev, test
        path.write_text(json.dumps(table, indent=1) + "\n")
        print(name, settings, "dev", dev["ndcg"], "test", test, flush=True)


if __name__ == "__main__":
    main()
