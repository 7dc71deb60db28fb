"""The item store, its sources and the ranker: all that one process knows about videos."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from ..index import store as item_store
from ..index.history import read_history, rows_of
from ..index.ledger import PlayLedger
from ..numerics.arrays import NO_ROWS, Arrays, more_than, prefixed, section
from ..schema.interactions import Interaction, UserSequence
from ..schema.videos import ACTIVE_VIDEOS, Analysis, Video
from ..sources.base import FeatureTable, ListRequest, Source
from ..sources.cohorts import Cohorts
from ..sources.popularity import Popularity
from ..sources.registry import registered_sources
from .candidates import CandidateSet
from .features import FeatureLayout
from .migrations import FORMAT, upgraded_counts
from .network import RankerNetwork
from .options import RankingOptions
from .similar_cache import SimilarCache

log = logging.getLogger(__name__)

CANDIDATES = 300  # about as many as the sources propose together
# In a large catalogue the sources overlap less, so each proposes fewer.
_SHARE, _SHARE_WHEN_LARGE, _LARGE = 10, 5, 30_000
_LONG_LIST_CHOICE = 4  # a long list scores every eligible video, up to this many times its length


class Engine:
    """Not thread-safe. `sources` are added to those of the registry."""

    def __init__(
        self,
        options: RankingOptions | None = None,
        sources: Iterable[type[Source]] = (),
        active_videos: int = ACTIVE_VIDEOS,
    ) -> None:
        self.options = options or RankingOptions()
        store = self.store = item_store.ItemStore(active_videos)
        self.rows, self.videos = store.rows, store.videos
        self.sources: dict[str, Any] = {}
        for kind in dict.fromkeys((*registered_sources(), *sources)):
            if kind.name in (*self.sources, "store", "ledger", "ranker") or not kind.name.isidentifier():
                raise ValueError(
                    f"{kind.__name__} needs another `name` than {kind.name!r}: one word, not taken"
                )
            source = self.sources[kind.name] = kind(store, self.sources)
            source.grow(len(store.live))
            store.on_grow.append(source.grow)
            store.on_change.append(source.put)
            store.on_drop.append(source.forget_rows)
        self.bits = {name: 1 << at for at, name in enumerate(self.sources)}
        self.layout = FeatureLayout(self.sources.values())
        self.popularity: Popularity = self.sources[Popularity.name]
        self.cohorts: Cohorts = self.sources[Cohorts.name]
        self.network: RankerNetwork | None = None
        self._ledger = PlayLedger()
        self.similar = SimilarCache(store, self.popularity)
        self._counting, self._proposing = self._having("count"), self._having("candidates")
        self._proposers = np.array([self.bits[source.name] for source in self._proposing])
        self.explaining, self.linking = self._having("explain"), self._having("link")

    def put_video(
        self, video: Video, analysis: Analysis | None = None, visual_tags: Sequence[str] = ()
    ) -> None:
        self.store.put(video, analysis, visual_tags)

    def remove_video(self, video_id: str) -> None:
        self.store.remove(video_id)

    def plays(self, video_id: str) -> int:
        return self.store.plays_of(video_id)

    def count(
        self, interactions: Iterable[Interaction], before: Callable[[Interaction], None] | None = None
    ) -> None:
        """`before` sees each interaction that the sources count, just before they do."""
        store, sources = self.store, self.sources.values()
        for interaction in interactions:
            if interaction.erased:
                for part in (self._ledger, store.watermark, *sources):
                    part.forget_viewer(interaction.viewer)
                continue
            if interaction.clicked:
                continue
            admitted = self._ledger.admit(interaction, store.watermark.now)
            if admitted and before:
                before(admitted)
            # Past their share, a viewer adds only to play counts, and takes little room for unknown videos.
            if (
                admitted
                or interaction.video_id in store.known
                or store.unknown < item_store.MAX_UNKNOWN_VIDEOS / 10
            ):
                row = store.played_row(interaction.video_id)
                store.plays[row] += interaction.begun
                if admitted:
                    self._count(row, admitted)

    def request(
        self, sequence: UserSequence, now: float, k: int = 0, anchor: int | None = None
    ) -> ListRequest:
        """For any of the catalogue's videos. Narrow it with `_replace(eligible=...)`."""
        history, options = read_history(sequence, self.store.known), self.options
        share = _SHARE if len(self.rows) <= _LARGE else _SHARE_WHEN_LARGE
        return ListRequest(
            sequence, history, history["row"].copy(), anchor, float(now), k, self.store.live, share,
            options.tag_weight, options.explore and anchor is None, {},
        )  # fmt: skip

    def candidates(self, request: ListRequest, only: Collection[str] | None = None) -> CandidateSet:
        """What the sources propose or, where few videos are eligible, all of those."""
        if not more_than(request.eligible, _LONG_LIST_CHOICE * request.k if request.long else CANDIDATES):
            return CandidateSet.of(np.flatnonzero(request.eligible))
        proposals = [
            source.candidates(request)
            if (source.everyday if only is None else source.name in only)
            else NO_ROWS
            for source in self._proposing
        ]
        return CandidateSet.merged(proposals, self._proposers, request.eligible, self.store.places)

    def recommended(self, name: str, request: ListRequest) -> CandidateSet:
        """One source's candidates, with its own scores."""
        rows, scores = self.sources[name].recommend(request)
        return CandidateSet.of(rows, scores, self.bits[name])

    def features(
        self, request: ListRequest, rows: np.ndarray, only: Collection[str] | None = None
    ) -> FeatureTable:
        """`rows` must be distinct."""
        table = self.layout.blank(rows)
        for source, features, context in self.layout.parts:
            if only is None or source.name in only:
                source.fill(request, table, table.values[features], table.context[context])
        return table

    def install(self, name: str, blob: bytes) -> None:
        """Take a published model: the ranker, or a source's. An empty one takes it away."""
        if name != "ranker":
            self.similar.clear()
            try:
                return self.sources[name].install(blob)
            except ValueError as error:
                # During an upgrade the learner may be ahead of this replica, which must go on serving.
                return log.warning("The published model `%s` is passed over: %s.", name, error)
        self.network = RankerNetwork.decode(blob, self.layout) if blob else None
        if blob and not self.network:
            log.warning(
                "The published ranker is of another version. The fixed blend serves until the next one."
            )

    def settle(self) -> None:
        """Do now what the first lookup after many uploads would wait for."""
        for part in (self.store, *self.sources.values()):
            part.settle()

    def dump(self) -> Arrays:
        stored, rows = self.store.dump()
        arrays = (
            {"format": np.array(FORMAT)} | prefixed("store", stored) | prefixed("ledger", self._ledger.dump())
        )
        for name, source in self.sources.items():
            arrays |= prefixed(name, source.dump(rows))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Replaces all counts. A source that is newer than the snapshot starts from nothing."""
        arrays = upgraded_counts(arrays)
        self.similar.clear()
        rows = self.store.restore(section("store", arrays))
        self._ledger.restore(section("ledger", arrays))
        for name, source in self.sources.items():
            if saved := section(name, arrays):
                source.restore(saved, rows)
            else:
                source.forget_rows(np.arange(len(self.videos)))
        if self.store.archive:
            self.store.archive.choose()

    def _having(self, method: str) -> list[Source]:
        """The sources that override it."""
        return [
            each for each in self.sources.values() if getattr(type(each), method) != getattr(Source, method)
        ]

    def _count(self, row: int, interaction: Interaction) -> None:
        earlier = NO_ROWS
        if interaction.first:
            self.store.heat[row] += 1
            self.store.watermark.advance(interaction.viewer, interaction.time)
            interaction = self._ledger.as_arrived(interaction)
            if interaction.sequence:
                earlier = rows_of(interaction.sequence, self.store.played)
        for source in self._counting:
            source.count(row, interaction, earlier)
