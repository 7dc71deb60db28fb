"""What a source is asked, and what it answers. docs/extending.md has a worked example."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from ..index.long_history import LongHistory, read_long_history
from ..index.store import ItemStore
from ..numerics.arrays import NO_ROWS, Arrays, cleared, grown
from ..schema.interactions import Interaction, UserSequence
from ..schema.videos import Analysis, Video

T = TypeVar("T")

_SHARES_IN_A_SHORT_LIST = 15  # half of what the sources propose together


class ListRequest(NamedTuple):
    """One viewer's wish for a list."""

    sequence: UserSequence
    history: np.ndarray  # the sequence as HISTORY records, newest first
    seen: np.ndarray  # their rows
    anchor: int | None  # the row that the list is about, for similar videos. It is then all of the history.
    now: float
    k: int  # how many videos are wanted
    eligible: np.ndarray  # by row: whether the list may have the video. Do not change it.
    share: int  # each source proposes a few times this many candidates
    tag_weight: float
    explore: bool
    memo: dict[Any, Any]

    @property
    def longest_short(self) -> int:
        return _SHARES_IN_A_SHORT_LIST * self.share

    @property
    def long(self) -> bool:
        """Whether the usual number of candidates might not fill the list."""
        return self.k > self.longest_short

    def once(self, work: Callable[["ListRequest"], T]) -> T:
        """Keeps a result for the request's later stages. It must not depend on `k` or `eligible`."""
        if work not in self.memo:
            self.memo[work] = work(self)
        return self.memo[work]


@dataclass(slots=True)
class FeatureTable:
    rows: np.ndarray  # the candidates
    values: np.ndarray  # [feature, candidate]
    context: np.ndarray  # [context feature]: the same for all candidates
    positions: Mapping[str, int]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[self.positions[name]]


class Evidence(Struct, gc=False):
    """How far a reason holds of each candidate. The strongest evidence gives the reason."""

    kind: str
    values: np.ndarray  # [candidate] from `explain`, and [candidate, anchor] from `link`
    least: float = 1e-9  # a lower value is not worth a mention
    weight: float = 1.0
    text: str | None = None  # the reason's words, for a kind that `lists/wording.py` does not have
    language: str | None = None


class Source:
    """Override what you need. All replicas must agree, so `count` may use neither the time nor chance."""

    name: ClassVar[str]  # in snapshots, and in the API's `influences`
    # Each feature's name, and its scale: the network sees the logarithm of 1 + the value times the scale.
    features: ClassVar[Mapping[str, float]] = {}
    context: ClassVar[tuple[str, ...]] = ()  # features of the request, which the network takes as they are
    everyday: ClassVar[bool] = True  # False: only the kinds of list that name it ask for its reasons
    # Name your attributes here, and they are looked after. Arrays by row start empty, and grow with zeros.
    counts_by_row: ClassVar[tuple[str, ...]] = ()  # set by `count`: grown, saved, and zeroed with their row
    facts_by_row: ClassVar[tuple[str, ...]] = ()  # set by `put`: grown
    other_counts: ClassVar[tuple[str, ...]] = ()  # arrays of a fixed shape: saved

    def __init__(self, store: ItemStore, sources: Mapping[str, Any]) -> None:
        self.store, self.sources = store, sources
        self.setup()

    def setup(self) -> None:
        """Make the empty state. By now `sources` has those that come earlier in the registry, by name."""

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        """A video has come into memory, has changed or, with None, has gone. Its counts stay.

        Read its `description` and `embedding` now if you need them: they are then cleared, to spare memory.
        """

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        """For a first play, `earlier` has the rows of the viewer's earlier plays, oldest first, or -1."""

    def forget_viewer(self, viewer: int) -> None:
        """Drop all that is held under this `Interaction.viewer`."""

    def install(self, blob: bytes) -> None:
        """Take a published model that has this source's name. Raise `ValueError` to keep the last one."""

    def candidates(self, request: ListRequest) -> np.ndarray:
        """Rows for the ranker to score. Repeats, and rows that are not eligible, are dropped."""
        return NO_ROWS

    def recommend(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        """As a recommender on its own: distinct eligible rows, and their scores, above 0."""
        rows = np.array([*dict.fromkeys(self.candidates(request).tolist())], np.int64)
        rows = rows[request.eligible[rows]]
        return rows, 1 / (1 + np.arange(len(rows)))

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        """Write `out` [feature, candidate] and `context`, zero so far. `table` has earlier features."""

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        """Reasons that name no other video."""
        return ()

    def link(self, anchors: np.ndarray, rows: np.ndarray) -> Evidence | None:
        """A reason that names an anchor: a video that the viewer liked, or that the list is about."""

    def settle(self) -> None:
        """Do now what the first lookup after many uploads would wait for."""

    def warm_up(self, request: ListRequest) -> None:
        """Run any kernel that everyday lists do not, so that no lookup waits for the compiler."""
        self.recommend(request)

    def long_history(self, request: ListRequest) -> LongHistory:
        """All of the viewer's videos, read once for all sources."""
        if LongHistory not in request.memo:
            request.memo[LongHistory] = read_long_history(request.sequence, self.store, request.history)
        return request.memo[LongHistory]

    def grow(self, capacity: int) -> None:
        for name in (*self.counts_by_row, *self.facts_by_row):
            setattr(self, name, grown(getattr(self, name), capacity))

    def forget_rows(self, rows: np.ndarray) -> None:
        """Drop the counts of these rows. Their videos may stay, or the rows may go to other videos."""
        for name in self.counts_by_row:
            getattr(self, name)[rows] = 0

    def dump(self, rows: np.ndarray) -> Arrays:
        """Arrays by row follow `rows`. A row's number means nothing elsewhere: save its place in `rows`."""
        by_row = {name: getattr(self, name)[rows] for name in self.counts_by_row}
        return by_row | {name: getattr(self, name).copy() for name in self.other_counts}

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        """Replaces all counts. `rows` are the rows, in this process, of the videos that `dump` was given."""
        for name in self.counts_by_row:
            setattr(self, name, cleared(getattr(self, name)))
            getattr(self, name)[rows] = arrays[name]
        for name in self.other_counts:
            getattr(self, name)[...] = arrays[name]
