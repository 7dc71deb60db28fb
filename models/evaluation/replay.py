"""The next-play measure: just before a play, every recommender lists what the viewer will play now."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..lists import Item
from ..recommender import Recommender
from ..schema.fields import tag_spelling
from ..sources.activity import SESSION_GAP_S
from .descriptions import Bags, Likeness
from .log import Log, Queries
from .measures import K
from .rivals import Rivals
from .tag_preference import TagPreferences
from .taste import PRODUCT

DEPTH = 50
NEW_BELOW = 5  # earlier plays, of a viewer or a video
SWEEPS = {
    "serendipity": (0.1, 0.3, 0.5, 1.0),
    "diversity": (0.25, 0.5, 0.75, 1.0),
    "lambda": (0.0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0),
}

_ALONE = ("content", "collaborative", "cohort")
_HABIT = 50  # the plays that say what a viewer expects

Key = str | tuple[str, float]  # a recommender's name, or a sweep and its level


class Answers:
    """One recommender's answers, by query. -1 pads a short list."""

    def __init__(self, queries: int) -> None:
        self.top = np.full((queries, K), -1, np.int32)
        self.deep = np.full((queries, DEPTH), -1, np.int32)
        self.surprise = np.zeros((queries, K), np.float32)  # in bits: how few had played each video


class Replay:
    def __init__(
        self,
        recommender: Recommender,
        log: Log,
        queries: Queries,
        tags: Bags,
        likeness: Likeness,
        rivals: Rivals,
    ) -> None:
        self._recommender, self._log = recommender, log
        self._tags, self._vectors, self._rivals, self._past = tags, likeness.vectors, rivals, rivals.past
        self._numbers = {video.video_id: number for number, video in enumerate(log.videos)}
        self._tag_numbers = {name: number for number, name in enumerate(tags.names)}
        self._weighs_content = bool(tags.names) or any(video.embedding for video in log.videos)

        count = len(queries.plays)
        self.lists: dict[Key, Answers] = defaultdict(lambda: Answers(count))
        self.viewers, self.times = log.viewer[queries.plays], log.begun[queries.plays]
        self.upcoming = _upcoming(log, queries)
        self.habits = np.zeros((count, self._vectors.shape[1]), np.float32)
        self.segments = {
            name: np.zeros(count, bool) for name in ("new_viewers", "new_videos", "session_starts")
        }
        self.preferences = TagPreferences(tags, log.video[queries.wanted])

    def ask(self, query: int) -> None:
        log, past, viewer, now = self._log, self._past, self.viewers[query], float(self.times[query])
        seen, favourites = past.seen(viewer), past.favourites(viewer)
        last_active = log.ended[past.plays_of[viewer][-_HABIT:]].max(initial=-np.inf)
        self.segments["new_viewers"][query] = len(seen) < NEW_BELOW
        self.segments["new_videos"][query] = past.audience[self.upcoming[query, 0]] < NEW_BELOW
        self.segments["session_starts"][query] = now - last_active > SESSION_GAP_S
        self.habits[query] = self._vectors[seen[-_HABIT:]].sum(0)

        exclude = [log.videos[video].video_id for video in seen.tolist()]
        asked = {"user_id": log.user_ids[viewer], "now": now, "exclude": exclude}
        for key, deep in (*self._products(asked), *self._rivals.lists(viewer, DEPTH, next_play=True)):
            self.lists[key].deep[query, : len(deep)] = deep
            self._show(key, query, deep[:K])
        # A page of ten need not be the head of a page of fifty.
        self._show(PRODUCT, query, self._numbered(self._recommender.up_next(k=K, **asked)))
        for key, top in self._sweeps(asked):
            self._show(key, query, top)
        if len(seen) >= NEW_BELOW and self.preferences.wants(viewer, self.upcoming[query]):
            predicted = self._tag_preferences(log.user_ids[viewer], query, favourites)
            self.preferences.add(viewer, self.upcoming[query], predicted)

    def _products(self, asked: dict[str, Any]) -> Iterator[tuple[Key, Sequence[int]]]:
        recommender = self._recommender
        yield PRODUCT, self._numbered(recommender.up_next(k=DEPTH, **asked))
        for name in _ALONE:
            yield name, self._numbered(recommender.recommend(k=DEPTH, recommender=name, **asked))
        yield "trending", self._numbered(recommender.trending(k=DEPTH, **asked))

    def _sweeps(self, asked: dict[str, Any]) -> Iterator[tuple[Key, Sequence[int]]]:
        recommender, engine = self._recommender, self._recommender.engine
        for name in ("serendipity", "diversity"):
            for level in SWEEPS[name]:
                yield (name, level), self._numbered(recommender.up_next(k=K, **asked, **{name: level}))
        options = engine.options
        for level in SWEEPS["lambda"] if self._weighs_content else ():
            engine.options = replace(options, tag_weight=level)
            page = recommender.recommend(k=K, recommender="content", **asked)
            engine.options = options
            yield ("lambda", level), self._numbered(page)

    def _tag_preferences(self, user_id: str, query: int, favourites: np.ndarray) -> dict[str, np.ndarray]:
        profile, weights = self._recommender.profile(user_id), np.zeros(len(self._tags.names))
        for tag, weight in profile.tags.items() if profile else ():
            if (number := self._tag_numbers.get(tag_spelling(tag))) is not None:
                weights[number] = weight
        shown = self.lists[PRODUCT].deep[query]
        return {
            PRODUCT: self._tags.table[shown[shown >= 0]].sum(0),
            "tag_profile": weights,
            **{
                name: baseline.tag_preference(favourites) for name, baseline in self._rivals.baselines.items()
            },
            "popularity": self._past.fans @ self._tags.table,
        }

    def _show(self, key: Key, query: int, top: Sequence[int] | np.ndarray) -> None:
        lists, past = self.lists[key], self._past
        lists.top[query] = -1
        lists.top[query, : len(top)] = top
        lists.surprise[query] = np.log2((past.viewers + 1) / (past.audience[lists.top[query]] + 1))

    def _numbered(self, items: Iterable[Item]) -> list[int]:
        return [self._numbers[item.video_id] for item in items]


def _upcoming(log: Log, queries: Queries) -> np.ndarray:
    """For each query: its video, then those that the viewer goes on to want. -1 pads."""
    wanted = np.flatnonzero(queries.wanted)
    wanted = wanted[log.viewer[wanted].argsort(kind="stable")]
    places = np.zeros(len(log.viewer), np.int64)
    places[wanted] = np.arange(len(wanted))
    ahead = places[queries.plays, None] + np.arange(DEPTH)
    plays = wanted[np.minimum(ahead, len(wanted) - 1)]
    same = (ahead < len(wanted)) & (log.viewer[plays] == log.viewer[queries.plays, None])
    return np.where(same, log.video[plays], -1)
