"""Keeps an engine in step with a catalogue, and chooses the videos that it holds in memory: the active set.

A catalogue within the bound is held whole. Of a larger one, the set has the videos that have counts (see
`ItemStore.played_row`), and fills up with the latest uploads. That choice rests only on the catalogue and the
interactions, so all replicas make the same one.

Two kinds of video are held beside the chosen ones: those that lookups have lately recalled, such as a
viewer's half-watched film, and the rest of each show that has an episode in the set.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from msgspec.structs import replace

from .catalog import Catalog, Model
from .catalog.database import Freshness
from .catalog.facts import VideoFacts, facts_about
from .index.store import ItemStore
from .ranking.engine import Engine
from .schema.videos import SERIES, Video

_BEFORE_ALL, _AFTER_ALL = (-math.inf, ""), (math.inf, "")
_RECALLED_SHARE, _BESIDE_SHARE = 0.02, 0.25  # of the bound: the most that are recalled; held for shows
_LEAST_BESIDE = 1000  # of each, so that a small bound still serves
_CACHED_FACTS = 1 << 16  # the others are soon worked out again from the videos in memory
_LEAVING_AT_ONCE = 8  # counts are given up in thousands, and a lookup must not wait for all of those videos


def bind(catalog: Catalog, engine: Engine) -> None:
    """Give the engine what the catalogue holds now, and every later change."""

    def on_model(model: Model) -> None:
        if model.name == "ranker" or model.name in engine.sources:
            engine.install(model.name, model.blob)

    store, active = engine.store, ActiveSet(catalog, engine.store)
    store.reserve(min(len(catalog), store.bound))
    store.deleted_episodes, store.archive = catalog.deleted_episodes, active
    active.choose()
    catalog.database.shrink_cache()
    facts = catalog.facts.cached
    facts.read, facts.most = partial(_facts, store, facts.read), min(facts.most, _CACHED_FACTS)
    for model in catalog.models.values():
        on_model(model)
    catalog.video_listeners.insert(0, active.changed)  # first, since the others may ask for facts
    catalog.model_listeners.append(on_model)


def _facts(store: ItemStore, from_disk: Callable[[str], VideoFacts], video_id: str) -> VideoFacts:
    if (row := store.rows.get(video_id)) is None or (video := store.videos[row]) is None:
        return from_disk(video_id)
    return facts_about(video, store.tags[row][len(video.tags) :])


class ActiveSet:
    """The store's `Archive`."""

    def __init__(self, catalog: Catalog, store: ItemStore) -> None:
        self._catalog, self._database, self._store = catalog, catalog.database, store
        self._cutoff: Freshness = _BEFORE_ALL  # unplayed videos are chosen from here on
        self._beside: set[str] = set()  # in memory, and not chosen
        self._for_shows: set[str] = set()  # those of them that are there only to make a show whole
        self._recalled: dict[str, None] = {}  # the latest last
        self._last_recalls: deque[int] = deque(maxlen=3)  # their sizes, since one request may make several
        self._shows: dict[str, set[str]] = {}  # the chosen or recalled videos of each `series_id`
        self._leaving: list[str] = []  # have lost their counts, and may have to go
        self._loaded = False

    @property
    def partial(self) -> bool:
        return self._cutoff is not _BEFORE_ALL

    def whole(self, video_id: str) -> Video | None:
        return self._catalog.listed(video_id)

    def choose(self) -> None:
        store = self._store
        store.shed_coldest()  # a snapshot may be from before the bound was lowered
        if self._loaded and not self.partial:
            return store.release_unused()
        self._cutoff, self._leaving = _BEFORE_ALL, []
        if len(self._catalog) > store.bound:
            room = store.bound - sum(id_ in store.played for _, id_ in self._database.staler(_AFTER_ALL))
            unplayed = (each for each in self._database.staler(_AFTER_ALL) if each[1] not in store.played)
            if first_left_out := next(islice(unplayed, max(room, 0), None), None):
                self._cutoff = _just_after(first_left_out)
        for video_id in [*store.rows]:
            self._review(video_id)
        ids = {video_id: video_id for video_id in store.known}  # to share, in place of a copy each
        for video_id, _ in self._database.scan():
            self._review(ids.get(video_id, video_id), uploaded=not self._loaded)
        self._loaded = True
        store.release_unused()

    def changed(self, video_id: str) -> None:
        self._review(video_id, uploaded=True)
        self._fit()

    def gained_counts(self, video_id: str) -> None:
        if self.partial:
            self._review(video_id)
            self._fit()

    def lost_counts(self, video_ids: list[str]) -> None:
        if self.partial:
            self._leaving += video_ids

    def recall(self, ids: Iterable[str], short_keys: Iterable[int]) -> None:
        """A trailer brings its film."""
        rows, videos = self._store.rows, self._store.videos
        named = [*ids, *(video_id for key in short_keys for video_id in self._database.with_short_key(key))]
        self._recall(named)
        held = (videos[rows[id_]] for id_ in named if id_ in rows)
        self._recall([video.trailer_of for video in held if video and video.trailer_of])

    def _recall(self, ids: list[str]) -> None:
        rows, recalled = self._store.rows, self._recalled
        wanted = [self._stand_in(id_) for id_ in ids if id_ not in rows or id_ in self._beside]
        absent = [video_id for video_id in wanted if video_id and video_id not in recalled]
        for video_id in filter(None, wanted):
            recalled.pop(video_id, None)
            recalled[video_id] = None
        if absent:
            self._last_recalls.append(len(wanted))
            most = max(int(_RECALLED_SHARE * self._store.bound), _LEAST_BESIDE) + sum(self._last_recalls)
            stale = [*islice(recalled, max(len(recalled) - most, 0))]
            for video_id in stale:
                del recalled[video_id]
            for video_id in stale + absent:
                self._review(video_id)

    def _stand_in(self, id_: str) -> str | None:
        """The video itself, or an episode that brings its show. A show need not have a series record."""
        facts = self._catalog.facts.get(id_)
        if facts and facts.asset_type != SERIES:
            return id_
        deleted = self._catalog.deleted_episodes.get(id_)
        return next(iter(self._database.members((deleted and deleted.series_id) or id_)), None)

    def _fit(self) -> None:
        """Move the cutoff until as many videos are chosen as the bound allows."""
        store, leaving = self._store, self._leaving
        for _ in range(min(len(leaving), _LEAVING_AT_ONCE)):
            self._review(leaving.pop())
        if self._room() < 0:
            for place in self._database.fresher(self._cutoff):
                self._cutoff = _just_after(place)
                if place[1] not in store.played:
                    self._review(place[1])
                    if self._room() >= 0:
                        return
        elif self._room() and self.partial:
            for place in self._database.staler(self._cutoff):
                self._cutoff = place
                if place[1] not in store.played:
                    self._review(place[1])
                    if self._room() <= 0:
                        return
            self._cutoff = _BEFORE_ALL

    def _room(self) -> int:
        return self._store.bound - len(self._store.rows) + len(self._beside)

    def _review(self, video_id: str, uploaded: bool = False) -> None:
        """Bring one video in or out, and its show with it. `uploaded`: the catalogue has news of it."""
        store, shows, video = self._store, self._shows, self._catalog.listed(video_id)
        held = store.videos[store.rows[video_id]] if video_id in store.rows else None
        fresh = video is not None and (video.first_uploaded_at or 0, video_id) >= self._cutoff
        chosen = fresh or video_id in store.played
        wanted = video is not None and (chosen or video_id in self._recalled)
        left, show = held and held.series_id, video and video.series_id
        opens = show and wanted and show not in shows
        if left and left in shows:
            shows[left].discard(video_id)
        if show and wanted:
            shows.setdefault(show, set()).add(video_id)

        self._beside.discard(video_id)
        self._for_shows.discard(video_id)
        room = len(self._for_shows) < max(_BESIDE_SHARE * store.bound, _LEAST_BESIDE)
        if video and (wanted or (shows.get(show or "") and (held or room))):
            if uploaded or not held:
                self._put(video_id, video, returning=not held and not (uploaded and fresh))
            if not chosen:
                self._beside.add(video_id)
            if not wanted:
                self._for_shows.add(video_id)
        else:
            store.remove(video_id)

        if left and shows.get(left) == set():
            del shows[left]
            self._review_show(left)
        if show and opens:
            self._review_show(show)

    def _review_show(self, series_id: str) -> None:
        for member in self._database.members(series_id) if self.partial else ():
            if member in self._beside or member not in self._store.rows:
                self._review(member)

    def _put(self, video_id: str, video: Video, returning: bool) -> None:
        catalog = self._catalog
        analysis = catalog.analysis(video_id)
        video = replace(video, video_id=video_id, show=video.show and self._show_of(video))
        video.share_texts()
        usable = analysis if analysis and not analysis.error else None
        self._store.put(video, usable, catalog.visual_tags(video_id), returning)
        video.description = video.embedding = None  # the indexes have read them, and no list needs them

    def _show_of(self, video: Video) -> Video | None:
        """Its series record, as the other episodes already hold it if they do."""
        for other in islice(self._shows.get(video.series_id or "", ()), 2):
            held = self._store.videos[self._store.rows[other]] if other in self._store.rows else None
            if held and held.show == video.show:
                return held.show
        return video.show


def _just_after(place: Freshness) -> Freshness:
    return place[0], place[1] + "\0"
