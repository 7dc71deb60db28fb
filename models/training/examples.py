"""What the ranker learns from: for each logged play, its video's features and those of some negatives."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Arrays
from ..numerics.kernels import kernel
from ..ranking.features import InputNames, by_name
from ..schema.interactions import NO_VIEWER

CAPACITY = 60_000
LIST_LENGTH = 24  # the played video, and its negatives
# Negatives are drawn by a flattened form of the ranker's own odds, half by each of its two answers. The
# least likely keep some chance.
_TEMPERATURE, _LEAST_ODDS = 0.7, 0.005
_ABSENT = -1000.0  # the correction that takes an unused place out of the softmax
_MAX_SHARE, _FREE_EXAMPLES = 0.05, 100  # of one viewer, after their first hundred
_LABELLED_BACK = 300  # a play labels so many of its viewer's latest examples, which bounds its cost


class LoggedCandidates(NamedTuple):
    """What a viewer could have been shown at one moment."""

    keys: np.ndarray  # [candidate]
    features: np.ndarray  # [feature, candidate]
    context: np.ndarray
    logits: np.ndarray  # [question, candidate], by the ranker of that moment
    length: int  # of the viewer's history


class Examples:
    """The latest CAPACITY examples, numbered from the first ever."""

    def __init__(self, names: InputNames) -> None:
        self.added = self.first = 0
        self._names, self._random = names, np.random.default_rng(0)
        lists = CAPACITY, LIST_LENGTH
        self._columns: Arrays = {
            "features": np.zeros((*lists, len(names.features)), np.float16),
            "context": np.zeros((CAPACITY, len(names.wide_context)), np.float32),
            "corrections": np.zeros(lists, np.float32),  # logQ: the log of how many each negative stands for
            "videos": np.zeros(lists, np.int32),  # the low bits of each one's `id_key`
            "served": np.zeros((CAPACITY, 2, LIST_LENGTH), np.float32),  # that moment's ranker's logits
            "enjoyed": np.zeros(lists, bool),  # the label of taste: the viewer has since enjoyed the video
            "length": np.zeros(CAPACITY, np.int32),  # of the viewer's history
            "completed": np.zeros(CAPACITY, bool),  # the label of the play: it went on to pass half
            "matures_at": np.zeros(CAPACITY),  # when it has had the time to
            "weight": np.zeros(CAPACITY, np.float32),  # 0 where there is no example
            "owner": np.full(CAPACITY, NO_VIEWER),
        }
        self._owned: Counter[int] = Counter()
        # A chain through each viewer's examples: the number of their latest, and of the one before each.
        self._latest: dict[int, int] = {}
        self._previous = np.full(CAPACITY, -1)

    def has_room_for(self, viewer: int) -> bool:
        share = max(_MAX_SHARE, 2 / max(len(self._owned), 1))  # a few viewers must each give more
        return self._owned[viewer] < max(_FREE_EXAMPLES, share * (self.added - self.first))

    def add(
        self, logged: LoggedCandidates, played: int, matures_at: float, weight: float, viewer: int,
        exposure: np.ndarray | None = None,
    ) -> int:  # fmt: skip
        """`exposure` is the log of each candidate's chance of being looked at, where that is known."""
        columns, at = self._columns, self.added % CAPACITY
        if columns["weight"][at]:
            self._owned[owner := int(columns["owner"][at])] -= 1
            if not self._owned[owner]:
                del self._owned[owner], self._latest[owner]
        self._owned[viewer] += 1
        self._chain(viewer, self.added)
        logits = logged.logits
        seen = logits if exposure is None else logits + exposure
        chosen = _sample(seen, played, self._random.random(len(logged.keys)), columns["corrections"][at])
        if exposure is not None:
            columns["corrections"][at] += exposure[chosen] - exposure[played]
        columns["features"][at], columns["served"][at] = logged.features[:, chosen].T, logits[:, chosen]
        columns["videos"][at], columns["length"][at] = logged.keys[chosen], logged.length
        columns["enjoyed"][at] = False
        columns["context"][at], columns["completed"][at], columns["owner"][at] = logged.context, False, viewer
        columns["matures_at"][at], columns["weight"][at] = matures_at, weight
        self.added += 1
        self.first = max(self.first, self.added - CAPACITY)
        return self.added - 1

    def complete(self, number: int) -> None:
        if number >= self.first:
            self._columns["completed"][number % CAPACITY] = True

    def label(self, viewer: int, key: int, enjoyed: bool) -> None:
        """The viewer has enjoyed a video, or has taken that back: so say their examples that hold it."""
        if (latest := self._latest.get(viewer)) is not None:
            columns = self._columns["videos"], self._columns["enjoyed"], self._previous
            _label(*columns, latest, self.first, key, enjoyed)

    def forget_viewer(self, viewer: int) -> None:
        theirs = np.isin(self._columns["owner"], (viewer, NO_VIEWER)) & (self._columns["weight"] > 0)
        for column in self._columns.values():
            column[theirs] = 0
        for owner in (viewer, NO_VIEWER):
            del self._owned[owner]
            self._latest.pop(owner, None)

    def take(self, start: int, stop: int) -> Arrays:
        places = np.arange(max(start, self.first), stop) % CAPACITY
        places = places[self._columns["weight"][places] > 0]
        return {name: column[places] for name, column in self._columns.items()}

    def dump(self, latest: int) -> Arrays:
        return self.take(self.added - latest, self.added) | {"added": np.array(self.added)}

    def restore(self, arrays: Arrays, names: InputNames) -> None:
        arrays = arrays | {
            "features": by_name(arrays["features"], 2, names.features, self._names.features),
            "context": by_name(arrays["context"], 1, names.wide_context, self._names.wide_context),
        }
        self.added = int(arrays["added"])
        self.first = self.added - len(arrays["owner"])
        for name, column in self._columns.items():
            column[np.arange(self.first, self.added) % CAPACITY] = arrays[name]
        self._owned = Counter(arrays["owner"].tolist())
        for number, owner in enumerate(arrays["owner"].tolist(), self.first):
            self._chain(owner, number)

    def _chain(self, viewer: int, number: int) -> None:
        self._previous[number % CAPACITY] = self._latest.get(viewer, -1)
        self._latest[viewer] = number


@kernel
def _label(
    videos: np.ndarray, labels: np.ndarray, previous: np.ndarray, number: int, first: int, key: int,
    enjoyed: bool,
) -> None:  # fmt: skip
    """videos, labels: [example, place]. previous: [example]."""
    for _ in range(_LABELLED_BACK):
        if number < first:
            break
        at = number % CAPACITY
        for place in range(LIST_LENGTH):
            if videos[at, place] == np.int32(key):
                labels[at, place] = enjoyed
        number = previous[at]


@kernel
def _sample(logits: np.ndarray, played: int, uniform: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Priority sampling (Duffield et al., JACM 2007).

    logits: [question, candidate]. uniform: [candidate]. corrections: [place].
    """
    odds, part = np.zeros(len(uniform), np.float32), np.empty(len(uniform), np.float32)
    for question in range(len(logits)):
        highest, total = logits[question, 0], np.float32(0)
        for i in range(len(odds)):
            highest = max(highest, logits[question, i])
        for i in range(len(odds)):
            part[i] = np.exp(np.float32(_TEMPERATURE) * (logits[question, i] - highest))
            part[i] += np.float32(_LEAST_ODDS)
            total += part[i]
        for i in range(len(odds)):
            odds[i] += part[i] / total
    # The played video, the negatives by falling priority, and one more, whose priority is the threshold.
    chosen, priorities = np.full(LIST_LENGTH + 1, played), np.zeros(LIST_LENGTH + 1)
    for i in range(len(odds)):
        priority, at = odds[i] / (1 - uniform[i]), LIST_LENGTH
        if i != played and priority > priorities[at]:
            while at > 1 and priorities[at - 1] < priority:
                chosen[at], priorities[at] = chosen[at - 1], priorities[at - 1]
                at -= 1
            chosen[at], priorities[at] = i, priority
    corrections[0] = 0
    for at in range(1, LIST_LENGTH):
        corrections[at] = np.log(max(priorities[-1] / odds[chosen[at]], 1)) if priorities[at] else _ABSENT
    return chosen[:LIST_LENGTH]
