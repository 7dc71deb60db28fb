"""The whole recommender in one object: the code that the servers run, with no servers."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from .active_set import bind
from .campaigns.audience import AudienceMember, AudienceQuery, AudienceSearch
from .catalog import Catalog
from .lists import (
    Home,
    Item,
    Lists,
    Lookup,
    Page,
    Rulebook,
    ViewerProfile,
    home,
    list_page,
    make_query,
    viewer_profile,
)
from .lists.query import checked_options
from .lists.recalling import recall_history
from .lists.search import search_page
from .lists.served import served_of
from .lists.viewing_history import HistoryPage, history_page
from .ranking.engine import Engine
from .ranking.options import RankingOptions
from .schema.arrival import Clock
from .schema.events import convert_event, settings_event
from .schema.fields import BadRecord
from .schema.ratings import Scale
from .schema.videos import ACTIVE_VIDEOS, convert_video
from .search.matches import Search
from .sources.base import Source
from .training.learner import Learner
from .viewers.audience import Audience
from .viewers.viewer import Viewer

Record = Mapping[str, Any]
Id = str | int
T = TypeVar("T")
Listed = TypeVar("Listed", Page, Home)


class Recommender:
    """`options` tunes the ranking. `sources` are your own, beside the installed ones (docs/extending.md).

    The other arguments are the settings of those names.
    """

    def __init__(
        self,
        *,
        rating_scale: Scale = "linear",
        options: RankingOptions | None = None,
        lists: Record | None = None,
        scenarios: Mapping[str, Record] | None = None,
        experiments: Mapping[str, Record] | None = None,
        sources: Iterable[type[Source]] = (),
        active_videos: int = ACTIVE_VIDEOS,
    ) -> None:
        self.catalog = Catalog(active_videos)
        self.engine = Engine(options, sources, active_videos)
        self.learner = Learner(self.engine)
        self.audience = Audience(self.catalog, rating_scale)
        self.lists = Lists(self.engine, Rulebook(lists or {}, scenarios or {}, experiments or {}))
        self._clock = Clock()
        self._played: set[int] = set()  # rows, since the last search
        bind(self.catalog, self.engine)

    def add_videos(self, videos: Iterable[Record]) -> None:
        """Add, replace or delete videos. Bad records raise `BadRecord`, after the others are applied."""
        checked, refusal = self._check(videos, convert_video)
        for video in checked:
            self.catalog.upload(video, self._clock.now())
        if refusal:
            raise refusal

    def observe(self, events: Iterable[Record]) -> None:
        """Take in playback records. Bad ones raise `BadRecord`, after the others are applied."""
        checked, refusal = self._check(events, convert_event)
        self.learner.learn(interactions := self.audience.observe(checked))
        self._played.update(self.lists.index.rows_of(each.video_id for each in interactions if each.begun))
        if refusal:
            raise refusal

    def update_viewer(self, user_id: Id, **fields: Any) -> None:
        """Set `interests`, `language`, `territory` or `filter` for all of their lists. None clears one."""
        self.learner.learn(self.audience.observe([settings_event(str(user_id), fields, self._clock.now())]))

    # Each list takes the API's parameters as keywords (docs/lists.md), and raises `BadQuery` for a bad one.

    def page(self, kind: str, user_id: Id | None = None, *arguments: object, **options: Any) -> Page:
        """Any kind of list in `lists.LIST_KINDS`."""
        lookup = self._lookup(user_id, **options)
        return self._served(lookup, kind, list_page(lookup, kind, *arguments))

    def recommend(
        self,
        user_id: Id,
        k: int = 10,
        now: float | str | None = None,
        exclude: Iterable[Id] = (),
        **options: Any,
    ) -> Page:
        """What suits the viewer. An unknown viewer gets what newcomers go on to enjoy."""
        return self.page("recommendations", user_id, k=k, now=now, exclude=exclude, **options)

    def up_next(self, user_id: Id, **options: Any) -> Page:
        """What the viewer will play now, for autoplay or a swipe feed. A next episode comes first."""
        return self.page("next", user_id, **options)

    def continue_watching(self, user_id: Id, **options: Any) -> Page:
        return self.page("continue", user_id, **options)

    def saved(self, user_id: Id, **options: Any) -> Page:
        """My list, latest first."""
        return self.page("saved", user_id, **options)

    def discover(self, user_id: Id, **options: Any) -> Page:
        return self.page("discover", user_id, **options)

    def similar(self, video_id: Id, user_id: Id | None = None, **options: Any) -> Page:
        """Raises `UnknownVideo` for a video or show that is not in the catalogue."""
        self.engine.store.recall([str(video_id)])
        return self.page("similar", user_id, str(video_id), **options)

    def trending(self, user_id: Id | None = None, **options: Any) -> Page:
        return self.page("trending", user_id, **options)

    def newest(self, user_id: Id | None = None, **options: Any) -> Page:
        return self.page("new", user_id, **options)

    def search(self, q: str, user_id: Id | None = None, **options: Any) -> Page:
        """Videos by their titles, people, tags or descriptions."""
        index, played, self._played = self.lists.matcher.index, self._played, set()
        index.note_plays(np.fromiter(played, np.intp, len(played)))
        index.catch_up()
        return search_page(self._lookup(user_id, **options), self.lists.matcher, Search(str(q)))

    def home(self, user_id: Id, **options: Any) -> Home:
        lookup = self._lookup(user_id, **options)
        return self._served(lookup, "home", home(lookup))

    def rank(self, user_id: Id | None, video_ids: Iterable[Id], **options: Any) -> list[Item]:
        """Your own candidates in order, less those that are unknown or may not be shown."""
        self.engine.store.recall(named := [*map(str, video_ids)])
        return self.page("rank", user_id, named, **options)

    def audience_for(self, video_id: Id, **options: Any) -> list[AudienceMember]:
        """The `k` viewers most likely to enjoy a video or a show, best first."""
        query = checked_options(options, AudienceQuery)
        search = AudienceSearch(self.lists, str(video_id), query, self.audience.reducer.scale)
        for _ in search.prepare():
            pass
        for user_id, viewer in self.audience.viewers.items():
            viewer.user_id = user_id
            search.offer(viewer, partial(self.audience.viewer, user_id))
        return [*search.worst_first()][::-1]

    def profile(self, user_id: Id, **options: Any) -> ViewerProfile | None:
        """The viewer's history, tags and language. With a list's parameters, only what that list may show."""
        viewer = self.audience.viewer(str(user_id))
        if viewer and options:
            return self._lookup(user_id, **options).profile()
        return viewer and viewer_profile(self.lists.index, viewer)

    def history(
        self, user_id: Id, k: int = 50, cursor: str | None = None, video_id: Id | None = None
    ) -> HistoryPage:
        """A page of all that the viewer has played, newest first. With `video_id`, only that video."""
        viewer = self.audience.viewer(str(user_id)) or Viewer()
        recall_history(self.engine.store, viewer)
        wanted = None if video_id is None else str(video_id)
        return history_page(self.lists.index, viewer, None, make_query(k=k).k, cursor, wanted)

    def _lookup(self, user_id: Id | None, **options: Any) -> Lookup:
        self.engine.similar.expire_stale()  # a list here reflects every call before it
        if user_id is None:
            return self.lists.lookup(make_query(**options), None)
        query = make_query(user_id=str(user_id), **options)
        return self.lists.lookup(query, self.audience.viewer(str(user_id)))

    def _served(self, lookup: Lookup, kind: str, result: Listed) -> Listed:
        """The learner keeps the list, in case a play or a click names its `id`."""
        served = served_of(lookup, kind, result)
        self.learner.show((served,), self.catalog.hasher)
        result.id, result.chances = served.id, served.chances
        return result

    def _check(
        self, records: Iterable[Record], convert: Callable[[Any, float], T]
    ) -> tuple[list[T], BadRecord | None]:
        checked, faults = [], []
        if hasattr(records, "columns"):  # a pandas DataFrame, which would give its columns' names
            records = cast(Any, records).to_dict("records")
        for index, record in enumerate([records] if isinstance(records, Mapping) else records):
            try:
                checked.append(convert(record, self._clock.now()))
            except BadRecord as fault:
                faults.append(f"record {index}: {fault}")
        if not faults:
            return checked, None
        return checked, BadRecord(
            f"{len(faults)} refused and {len(checked)} applied; {'; '.join(faults[:3])}"
        )
