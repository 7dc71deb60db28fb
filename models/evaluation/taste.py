"""The taste measure: a home page's list, against all that its viewer went on to like."""

from collections import defaultdict
from typing import Any

import numpy as np

from ..lists import Item
from ..recommender import Recommender
from .errors import Figures, mean
from .log import Log, Queries
from .measures import AFTER_PLAYS, LIKED_SHARE, K, ndcg
from .rivals import Rivals

PRODUCT = "nextreel"
_SAMPLED_AFTER, _SAMPLES_EACH, _PLAYS_SHOWN = (1, 3, 10, 50), 2, 10


class TasteReplay:
    """A query is the moment of a play, and `later` has what its viewer liked from that play on."""

    def __init__(
        self, recommender: Recommender, log: Log, queries: Queries, rivals: Rivals, most: int
    ) -> None:
        self._recommender, self._log, self._rivals = recommender, log, rivals
        self._numbers = {video.video_id: number for number, video in enumerate(log.videos)}
        # A like counts whatever was watched. A log that never says how much was watched has only plays.
        liked = (log.opinion >= 0) & (log.watched >= LIKED_SHARE - 1e-6) | (log.opinion > 0)
        self._liked = liked = liked if liked.any() else queries.wanted
        self._plays_of = np.split(log.viewer.argsort(kind="stable"), np.bincount(log.viewer).cumsum()[:-1])
        begun, asked = log.begun, {}
        for plays in self._plays_of:
            last_liked = plays[liked[plays]].max(initial=-1)
            for before in AFTER_PLAYS:
                if before >= len(plays) or plays[before] > last_liked:
                    break
                play = plays[before]
                if log.position[play] >= queries.start and begun[play] > begun[plays[before - 1]]:
                    asked[play] = before
        self.plays = np.sort(np.random.RandomState(0).permutation(np.array([*asked], np.int64))[:most])
        self.viewers, self.times = log.viewer[self.plays], begun[self.plays]
        self._before = np.array([asked[play] for play in self.plays], np.int64)
        self.lists: dict[str, np.ndarray] = defaultdict(lambda: np.full((len(self.plays), K), -1))
        self._sampled = self._choose_samples()
        self._reasons: dict[int, list[str]] = {}

    def later(self, query: int) -> set[int]:
        plays = self._plays_of[self.viewers[query]][self._before[query] :]
        return set(self._log.video[plays[self._liked[plays]]].tolist())

    def ask(self, query: int) -> None:
        log, viewer = self._log, self.viewers[query]
        exclude = [log.videos[video].video_id for video in self._rivals.past.seen(viewer).tolist()]
        asked: Any = {"user_id": log.user_ids[viewer], "now": float(self.times[query]), "exclude": exclude}
        page = self._recommender.recommend(k=K, **asked)
        if query in self._sampled:
            self._reasons[query] = [item.reason for item in page]
        ours = {PRODUCT: page, "trending": self._recommender.trending(k=K, **asked)}
        for name, items in ours.items():
            self.lists[name][query, : len(items)] = self._numbered(items)
        for name, videos in self._rivals.lists(viewer, K, next_play=False):
            self.lists[name][query, : len(videos)] = videos

    def measured(self, lists: np.ndarray) -> dict[str, np.ndarray]:
        """By query. lists: [query, place]."""
        gains, hits = np.zeros((2, len(lists)))
        for query, shown in enumerate(lists.tolist()):
            later = self.later(query)
            gains[query], hits[query] = ndcg(shown, later), len(later.intersection(shown))
        return {"ndcg": gains, "precision": hits / K}

    def figures(self) -> dict[str, Any] | None:
        if not len(self.plays):
            return None
        measured = {name: self.measured(lists) for name, lists in self.lists.items()}
        gains = {name: each["ndcg"] for name, each in measured.items()}
        return {
            "queries": len(self.plays),
            "recommenders": {name: means(each, self.viewers) for name, each in measured.items()},
            "best_baseline": best_baseline(gains, self.viewers),
        }

    def samples(self) -> list[dict[str, Any]]:
        """Some viewers' lists, drawn by lot and not by how well they did. They name no viewer."""
        log, samples = self._log, []

        def title(video: Any) -> str:
            return log.videos[video].title or log.videos[video].video_id

        for query in self._sampled:
            before, later = int(self._before[query]), self.later(query)
            plays = self._plays_of[self.viewers[query]][:before][::-1][:_PLAYS_SHOWN]
            played = [{"title": title(log.video[play]), "liked": bool(self._liked[play])} for play in plays]
            lists = {
                name: [{"title": title(video), "liked": video in later} for video in row if video >= 0]
                for name, row in ((name, lists[query].tolist()) for name, lists in self.lists.items())
            }
            for item, reason in zip(lists[PRODUCT], self._reasons[query], strict=True):
                item["reason"] = reason
            samples.append({"after_plays": before, "played": played, "lists": lists})
        return samples

    def _choose_samples(self) -> list[int]:
        drawn = np.random.RandomState(0).permutation(len(self.plays))
        return [
            int(q) for after in _SAMPLED_AFTER for q in drawn[self._before[drawn] == after][:_SAMPLES_EACH]
        ]

    def _numbered(self, items: list[Item]) -> list[int]:
        return [self._numbers[item.video_id] for item in items]


def means(measured: dict[str, np.ndarray], viewers: np.ndarray) -> Figures:
    return {
        key: value for name, values in measured.items() for key, value in mean(name, values, viewers).items()
    }


def best_baseline(gains: dict[str, np.ndarray], viewers: np.ndarray) -> dict[str, Any]:
    """The best of the others, and the product's lead over it on the same queries."""
    rival = max((name for name in gains if name != PRODUCT), key=lambda name: gains[name].mean())
    return {"name": rival} | mean("lead", gains[PRODUCT] - gains[rival], viewers)
