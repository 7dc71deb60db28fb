"""From the replay's lists to figures. docs/evaluation.md defines each."""

from typing import Any

import numpy as np

from .errors import Figures, mean, share_shown
from .measures import DISCOUNT, K
from .replay import DEPTH, SWEEPS, Answers, Key, Replay
from .taste import PRODUCT, best_baseline, means


def list_figures(replay: Replay, vectors: np.ndarray) -> dict[str, Any]:
    viewers, catalogue = replay.viewers, len(vectors) - 1
    obvious = np.hstack([replay.lists[name].top for name in ("popularity", "trending")])
    measured = {key: _by_query(lists, replay, obvious, vectors) for key, lists in replay.lists.items()}
    names = [key for key in measured if isinstance(key, str)]
    everyone = np.ones(len(viewers), bool)

    def summary(key: Key, among: np.ndarray) -> Figures:
        figures = means({name: values[among] for name, values in measured[key].items()}, viewers[among])
        lists = replay.lists[key]
        if isinstance(key, str):
            figures |= share_shown("coverage", lists.deep[among], viewers[among], catalogue)
        return figures | share_shown("catalogue_coverage", lists.top[among], viewers[among], catalogue)

    sweeps = {
        name: [
            {"level": level} | summary((name, level), everyone)
            for level in levels
            if (name, level) in measured
        ]
        for name, levels in SWEEPS.items()
    }
    for name in ("serendipity", "diversity"):
        sweeps[name].insert(0, {"level": 0.0} | summary(PRODUCT, everyone))
    return {
        "recommenders": {name: summary(name, everyone) for name in names},
        "best_baseline": best_baseline({name: measured[name]["ndcg"] for name in names}, viewers),
        "segments": {
            segment: {"queries": int(among.sum()), "recommenders": {n: summary(n, among) for n in names}}
            for segment, among in replay.segments.items()
        },
        "precision_recall": {name: _curve(replay.lists[name], replay) for name in names},
        "sweeps": sweeps,
    }


def accuracy(top: np.ndarray, upcoming: np.ndarray) -> dict[str, np.ndarray]:
    """By query. Both are [query, place]."""
    hits, useful = top == upcoming[:, :1], _among(top, upcoming).sum(1)
    return {
        "ndcg": hits @ DISCOUNT,
        "hit_rate": hits.any(1).astype(float),
        "precision": useful / K,
        "recall": useful / (upcoming >= 0).sum(1),
    }


def _by_query(
    lists: Answers, replay: Replay, obvious: np.ndarray, vectors: np.ndarray
) -> dict[str, np.ndarray]:
    """NaN where a figure has no meaning."""
    top, upcoming = lists.top, replay.upcoming
    useful = _among(top, upcoming)
    shown = vectors[top]
    described = shown.any(2)
    count, together = described.sum(1), shown.sum(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        habits = replay.habits / np.linalg.norm(replay.habits, axis=1, keepdims=True)
        strangeness = np.clip(1 - np.einsum("qkd,qd->qk", shown, habits), 0, 1) * described
        alike = np.where(count > 1, ((together**2).sum(1) - count) / (count * (count - 1)), np.nan)
        return accuracy(top, upcoming) | {
            "diversity": np.clip(1 - alike, 0, 1),
            "novelty": (lists.surprise * (top >= 0)).sum(1) / (top >= 0).sum(1),
            "unexpectedness": strangeness.sum(1) / count,
            "serendipity": (strangeness * (useful & ~_among(top, obvious))).sum(1) / K,
        }


def _curve(lists: Answers, replay: Replay) -> list[Figures]:
    found = _among(lists.deep, replay.upcoming).cumsum(1)
    wanted = (replay.upcoming >= 0).sum(1)
    return [
        {"k": k}
        | mean("precision", found[:, k - 1] / k, replay.viewers)
        | mean("recall", found[:, k - 1] / wanted, replay.viewers)
        for k in range(1, DEPTH + 1)
    ]


def _among(lists: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (lists[:, :, None] == others[:, None, :]).any(2) & (lists >= 0)
