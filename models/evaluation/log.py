"""A log as arrays: each viewer's first play of each video, and the plays that the replay asks about."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..schema.events import IMPRESSION, convert_event
from ..schema.interactions import MOSTLY_WATCHED
from ..schema.videos import Video
from ..viewers.plays import Play

# A share of the log's end, and how many queries it must hold. The first that does is tested.
_TESTED = {0.2: 50, 0.5: 1, 1.0: 1}


class NothingToMeasure(ValueError):
    pass


@dataclass(frozen=True)
class Log:
    """All but the first three fields have one entry for each first play, in the order that they began."""

    times: np.ndarray  # of every event
    user_ids: list[str]
    videos: Sequence[Video]
    viewer: np.ndarray
    video: np.ndarray
    position: np.ndarray  # of its first event
    ended: np.ndarray  # from when its outcome is known
    watched: np.ndarray
    opinion: np.ndarray
    enjoyed: np.ndarray  # mostly watched or, where there was no play, liked

    @property
    def begun(self) -> np.ndarray:
        return self.times[self.position]


class Queries(NamedTuple):
    plays: np.ndarray  # in order
    wanted: np.ndarray  # by play: whether a list does well to hold its video
    share: float  # of the log's events, from its end
    start: int  # the first of those events


@dataclass(slots=True)
class _FirstPlay:
    play: Play
    position: int
    ended: float
    over: bool = False


def read_log(records: Iterable[Mapping[str, Any]], videos: Sequence[Video]) -> Log:
    """`records` are in time order. Plays of videos that are not in `videos` are left out."""
    numbers = {video.video_id: number for number, video in enumerate(videos)}
    viewers: dict[str, int] = {}
    firsts: dict[tuple[int, int], _FirstPlay] = {}
    times = []
    for position, record in enumerate(records):
        event = convert_event(record, 0)
        times.append(event.time)
        if event.kind >= IMPRESSION or (video := numbers.get(event.video_id)) is None:
            continue
        key = viewers.setdefault(event.user_id, len(viewers)), video
        if (first := firsts.get(key)) is None:
            play = Play(event.video_id, event.time, duration_s=videos[video].duration_s)
            first = firsts[key] = _FirstPlay(play, position, event.time)
        if first.over:
            continue
        play = first.play
        if event.duration_s and not play.duration_s:
            play.duration_s = event.duration_s
            play.measure()
        was = play.watched, play.opinion
        if (play.earliest is not None) & play.record(event):
            play.watched, play.opinion, first.over = *was, True  # they came back to it, which is another play
        else:
            first.ended = event.time
    if not firsts:
        raise NothingToMeasure("The log holds no play of a video that is in the catalogue.")
    if times[0] == times[-1]:
        raise NothingToMeasure("Every event has the same time, so nothing comes before anything else.")
    plays = [first.play for first in firsts.values()]
    watched, opinion = np.array([play.watched for play in plays]), np.array([play.opinion for play in plays])
    unplayed = np.array([play.earliest is None for play in plays])
    keys = np.array(list(firsts))
    return Log(
        np.array(times),
        list(viewers),
        videos,
        keys[:, 0],
        keys[:, 1],
        np.array([first.position for first in firsts.values()]),
        np.array([first.ended for first in firsts.values()]),
        watched,
        opinion,
        (watched >= MOSTLY_WATCHED) | (unplayed & (opinion > 0)),
    )


def choose_queries(log: Log, most: int) -> Queries:
    """Enjoyed plays near the log's end, by lot, and one at most for a viewer and a moment.

    In a log that never says how much was watched, every play is wanted.
    """
    wanted = log.enjoyed if log.enjoyed.any() else np.ones(len(log.viewer), bool)
    choices = (_queries(log, wanted, share) for share in _TESTED)
    queries = next(choice for choice in choices if len(choice.plays) >= _TESTED[choice.share])
    return queries._replace(plays=np.sort(queries.plays[:most]))


def _queries(log: Log, wanted: np.ndarray, share: float) -> Queries:
    start = int((1 - share) * len(log.times))
    drawn = np.random.RandomState(0).permutation(np.flatnonzero(wanted & (log.position >= start)))
    firsts = np.unique(np.stack([log.viewer[drawn], log.begun[drawn]]), return_index=True, axis=1)[1]
    return Queries(drawn[np.sort(firsts)], wanted, share, start)


class Past:
    """What the log has shown before a moment, which only moves forward."""

    def __init__(self, log: Log, wanted: np.ndarray) -> None:
        self._log, self._wanted, self._begun = log, wanted, log.begun
        self._by_end = log.ended.argsort(kind="stable")
        self._ended = log.ended[self._by_end]
        self._begun_count = self._ended_count = 0
        self.plays_of: list[list[int]] = [[] for _ in log.user_ids]
        self.viewers = 0
        self.audience = np.zeros(len(log.videos))  # how many have begun each video
        self.fans = np.zeros(len(log.videos))  # and how many have enjoyed it
        self.now = -np.inf

    def advance(self, now: float) -> None:
        log, self.now = self._log, now
        begun, ended = int(self._begun.searchsorted(now)), int(self._ended.searchsorted(now))
        for play in range(self._begun_count, begun):
            plays = self.plays_of[log.viewer[play]]
            self.viewers += not plays
            plays.append(play)
        np.add.at(self.audience, log.video[self._begun_count : begun], 1)
        finished = self._by_end[self._ended_count : ended]
        np.add.at(self.fans, log.video[finished], self._wanted[finished])
        self._begun_count, self._ended_count = begun, ended

    def seen(self, viewer: int) -> np.ndarray:
        return self._log.video[self.plays_of[viewer]]

    def favourites(self, viewer: int) -> np.ndarray:
        """The videos that the viewer enjoyed or, failing any, began."""
        plays = np.array(self.plays_of[viewer], np.int64)
        enjoyed = plays[self._wanted[plays] & (self._log.ended[plays] < self.now)]
        return self._log.video[enjoyed if len(enjoyed) else plays]
