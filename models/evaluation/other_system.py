"""Another system's lists, as they stood at each of a replay's queries."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .errors import mean
from .log import Log, NothingToMeasure
from .measures import K
from .taste import PRODUCT, means

OTHER = "other"
_LONGEST = 500  # of one list, so that ten are left of it once the viewer has played many


class ListedVideo(NamedTuple):
    user_id: str
    video_id: str
    time: float  # when its list was made, or -inf
    order: float  # the lowest comes first, and then the earlier in the file


class OtherLists:
    """It keeps one list for each query at most, so a file of any length takes bounded memory."""

    def __init__(self, listed: Iterable[ListedVideo], log: Log, plays: np.ndarray) -> None:
        """`plays` are the queries of both measures."""
        self._moments: dict[int, list[float]] = defaultdict(list)
        for play in np.unique(plays):
            self._moments[int(log.viewer[play])].append(float(log.times[log.position[play]]))
        viewers = {user_id: viewer for viewer, user_id in enumerate(log.user_ids)}
        videos = {video.video_id: number for number, video in enumerate(log.videos)}
        # By viewer, and by the first query that it came in time for: the latest list's time and entries.
        self._lists: dict[tuple[int, int], tuple[float, list[tuple[float, int]]]] = {}
        self.undated, self.unknown_videos = False, 0
        known_viewer = known_video = False
        for user_id, video_id, time, order in listed:
            viewer, video = viewers.get(user_id, -1), videos.get(video_id, -1)
            known_viewer, known_video = known_viewer or viewer >= 0, known_video or video >= 0
            self.undated |= time == -np.inf
            self.unknown_videos += video < 0
            if viewer in self._moments and video >= 0:
                self._keep((viewer, bisect_left(self._moments[viewer], time)), time, (order, video))
        if not (known_viewer and known_video):
            what = "video_id` is in the catalogue" if known_viewer else "user_id` is in the log"
            raise NothingToMeasure(f"No `{what}. Are the ids written alike?")

    def at(self, viewer: int, now: float, eligible: np.ndarray) -> list[int] | None:
        """The viewer's latest list, less what they may not be shown. None if they had none yet."""
        for query in range(bisect_left(self._moments[viewer], now), -1, -1):
            if found := self._lists.get((viewer, query)):
                return [*dict.fromkeys(video for _, video in _in_order(found[1]) if eligible[video])][:K]

    def _keep(self, key: tuple[int, int], time: float, entry: tuple[float, int]) -> None:
        if key not in self._lists or time > self._lists[key][0]:
            self._lists[key] = time, []
        if time == self._lists[key][0]:
            (entries := self._lists[key][1]).append(entry)
            if len(entries) > 2 * _LONGEST:
                entries[:] = _in_order(entries)[:_LONGEST]


class OtherAnswers:
    """Its answers to one measure's queries."""

    def __init__(self, queries: int) -> None:
        self.top, self.answered = np.full((queries, K), -1), np.zeros(queries, bool)

    def add(self, query: int, videos: list[int] | None) -> None:
        if videos is not None:
            self.top[query, : len(videos)], self.answered[query] = videos, True

    def figures(
        self, ours: dict[str, np.ndarray], theirs: dict[str, np.ndarray], viewers: np.ndarray
    ) -> dict[str, Any] | None:
        """Both systems on the queries that this one had a list for. `ours` and `theirs` are by query."""
        if not (among := self.answered).any():
            return None
        scores = {
            name: means({metric: measured[metric][among] for metric in theirs}, viewers[among])
            for name, measured in ((PRODUCT, ours), (OTHER, theirs))
        }
        lead = mean("lead", (ours["ndcg"] - theirs["ndcg"])[among], viewers[among])
        return {
            "queries": int(among.sum()),
            "mean_length": round(float((self.top[among] >= 0).sum(1).mean()), 1),
            "recommenders": scores,
            "best_baseline": {"name": OTHER} | lead,
        }


def _in_order(entries: list[tuple[float, int]]) -> list[tuple[float, int]]:
    return sorted(entries, key=lambda entry: entry[0])
