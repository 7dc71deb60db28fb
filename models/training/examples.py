"""What the ranker learns from: for each logged play, its video's features and those of some negatives."""

from collections import Counter

import numpy as np

from ..numerics.arrays import Arrays
from ..numerics.kernels import kernel
from ..ranking.features import InputNames, by_name
from ..schema.interactions import NO_VIEWER

CAPACITY = 60_000
LIST_LENGTH = 24  # the played video, and its negatives
# Negatives are drawn by a flattened form of the ranker's own odds, and the least likely keep some chance.
_TEMPERATURE, _LEAST_ODDS = 0.7, 0.005
_ABSENT = -1000.0  # the correction that takes an unused place out of the softmax
_MAX_SHARE, _FREE_EXAMPLES = 0.05, 100  # of one viewer, after their first hundred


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
            "served": np.zeros(lists, np.float32),  # the logits of that moment's ranker
            "completed": np.zeros(CAPACITY, bool),  # the label: the play went on to pass half
            "matures_at": np.zeros(CAPACITY),  # when it has had the time to
            "weight": np.zeros(CAPACITY, np.float32),  # 0 where there is no example
            "owner": np.full(CAPACITY, NO_VIEWER),
        }
        self._owned: Counter[int] = Counter()

    def has_room_for(self, viewer: int) -> bool:
        share = max(_MAX_SHARE, 2 / max(len(self._owned), 1))  # a few viewers must each give more
        return self._owned[viewer] < max(_FREE_EXAMPLES, share * (self.added - self.first))

    def add(
        self, features: np.ndarray, context: np.ndarray, logits: np.ndarray, played: int, matures_at: float,
        weight: float, viewer: int, exposure: np.ndarray | None = None,
    ) -> int:  # fmt: skip
        """`exposure` is the log of each candidate's chance of being looked at, where that is known."""
        columns, at = self._columns, self.added % CAPACITY
        if columns["weight"][at]:
            self._owned[owner := int(columns["owner"][at])] -= 1
            if not self._owned[owner]:
                del self._owned[owner]
        self._owned[viewer] += 1
        seen = logits if exposure is None else logits + exposure
        chosen = _sample(seen, played, self._random.random(len(logits)), columns["corrections"][at])
        if exposure is not None:
            columns["corrections"][at] += exposure[chosen] - exposure[played]
        columns["features"][at], columns["served"][at] = features[:, chosen].T, logits[chosen]
        columns["context"][at], columns["completed"][at], columns["owner"][at] = context, False, viewer
        columns["matures_at"][at], columns["weight"][at] = matures_at, weight
        self.added += 1
        self.first = max(self.first, self.added - CAPACITY)
        return self.added - 1

    def complete(self, number: int) -> None:
        if number >= self.first:
            self._columns["completed"][number % CAPACITY] = True

    def forget_viewer(self, viewer: int) -> None:
        theirs = np.isin(self._columns["owner"], (viewer, NO_VIEWER)) & (self._columns["weight"] > 0)
        for column in self._columns.values():
            column[theirs] = 0
        del self._owned[viewer], self._owned[NO_VIEWER]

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


@kernel
def _sample(logits: np.ndarray, played: int, uniform: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Priority sampling (Duffield et al., JACM 2007). logits, uniform: [candidate]. corrections: [place]."""
    odds, highest = np.empty(len(logits), np.float32), logits[0]
    for logit in logits:
        highest = max(highest, logit)
    for i in range(len(logits)):
        odds[i] = np.exp(np.float32(_TEMPERATURE) * (logits[i] - highest)) + np.float32(_LEAST_ODDS)
    # The played video, the negatives by falling priority, and one more, whose priority is the threshold.
    chosen, priorities = np.full(LIST_LENGTH + 1, played), np.zeros(LIST_LENGTH + 1)
    for i in range(len(logits)):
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
