"""One question from one viewer: its filters, its scenario and its place in the feed."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.filters import Clause, Clauses, clauses_of
from ..ranking.candidates import Reason
from ..ranking.engine import Engine
from ..ranking.pipeline import Recipe, make_list
from ..reranking.exploration import chances
from ..reranking.progress import ViewerProgress
from ..reranking.rules import RuleReranker
from ..reranking.scenario import DEFAULT
from ..schema.fields import BadRecord, parse_time
from ..schema.interactions import UserSequence, pack_facts
from ..schema.ratings import LIKED
from ..sources.base import ListRequest
from ..sources.show_starts import ShowStarts
from ..viewers.viewer import Viewer
from .declined import declined_rows
from .episode_items import describe, explain_step
from .feed import KEY, MAX_FEED_VIDEOS, Feed
from .narrowing import excluded_rows, feed_so_far, forbidding, read_cursor
from .query import BadQuery, Item, Page, Query
from .recalling import recall_for_list
from .saves import with_saves_as_plays
from .scenarios import Scenarios
from .viewers import ViewerProfile, viewer_profile
from .wording import worded

_NOBODY = Viewer()


class UnknownVideo(LookupError):
    pass


class Lookup:
    """Use it at once: its rows are those of the catalogue as it was when it was made.

    `bounds` is a filter that neither the query nor its cursor can lift. `feed` stands in for the cursor.
    """

    def __init__(
        self, engine: Engine, index: CatalogIndex, scenarios: Scenarios, query: Query, viewer: Viewer | None,
        now: float, bounds: Clauses = (), feed: Feed | None = None,
    ) -> None:  # fmt: skip
        self.engine, self.index, self.query, self.viewer = engine, index, query, viewer or _NOBODY
        choices = self.viewer.choices
        self.settings = settings = choices.settings
        self.personal = bool(self.viewer.plays or settings.interests or choices.saves)
        self.now = now if query.now is None else _time(query.now)
        if feed is None and query.cursor:
            feed = read_cursor(query.cursor)
        self._feed = feed = feed_so_far(index, query, feed)
        name = feed.scenario or DEFAULT
        if name not in scenarios:
            raise BadQuery(f"`scenario` is {name!r}, which is not one of {', '.join(scenarios.names())}")
        user_id = self.viewer.user_id or query.user_id  # the account's, after a merge
        self.scenario, changes_at = scenarios.choose(name, user_id).at(self.now)
        recall_for_list(engine.store, self.viewer, self.scenario, query)
        self.experiment = name if scenarios.is_experiment(name) else None
        self.shares = scenarios.shares.get(name)
        self._lasts = [changes_at]
        self.territory = feed.territory or settings.territory
        # Not a method, or the rules would hold this lookup in a cycle, for the collector to find.
        self.passing = partial(_passing, index, self.territory, self.now, self._lasts)
        self.own_filter = clauses_of(settings.filter)
        bounds += self.scenario.clauses + self.own_filter
        self._bounds = bounds
        self._forbidding = bounds + (forbidding(index, query, feed) if feed.clauses else ())
        # The videos that pass the filters; those to show; and those that a reason may name.
        self.visible = self.allowed = self.nameable = watchable = self.passing(bounds + feed.clauses)
        if query.tag or query.language or query.asset_type:
            self.nameable = watchable = self.passing(self._forbidding)
        asked = _asked_language(feed.clauses)
        # A language that no video has would empty every list.
        if settings.language and not asked and index.has("language", settings.language):
            spoken = (Clause("spoken", "any", (settings.language,)),)
            self.allowed = self.passing(bounds + feed.clauses + spoken)
            watchable = self.passing(self._forbidding + spoken)
        declined: set[int] = set()
        if choices.declines:
            left, declined = declined_rows(index, choices.not_interested())
            self.allowed, self.nameable = self.allowed & left, self.nameable & left
        starts = engine.sources[ShowStarts.name]
        self.progress = ViewerProgress(
            index, self.scenario, self.viewer, user_id, self.now, starts, watchable, declined, asked
        )
        self.pins, self.more = True, False  # whether the next list takes pins; whether the last goes on

        self.chances: dict[str, float] = {}  # of the listed videos that exploration drew
        self._shown: list[int] = []
        self.gone: set[int] = set()  # shown on an earlier page, or left out by the caller
        self.offset = 0
        if feed.served:
            keys = np.frombuffer(feed.served, KEY)
            self.offset = int(np.count_nonzero(keys >= 0))
            self._shown = index.rows_of_keys(keys[keys >= 0])
            self.gone.update(self._shown, index.rows_of_keys(~keys[keys < 0]))
        self._excluded = excluded_rows(index, query) - self.gone
        self.gone |= self._excluded

    @property
    def until(self) -> float:
        """When an availability window, an age limit or a rule's date would change the answer."""
        return self._lasts[0]

    @cached_property
    def language(self) -> str | None:
        """For titles: the call's, or else the viewer's."""
        return _asked_language(self._feed.clauses) or self.viewer.language

    @cached_property
    def request(self) -> ListRequest:
        sequence = self.viewer.sequence()
        if sequence.saved and not sequence.videos:
            sequence = with_saves_as_plays(self.index, sequence, self.viewer.choices.saves)
        return self.engine.request(sequence, self.now, self.query.k)

    @cached_property
    def rules(self) -> RuleReranker:
        return RuleReranker(self.index, self.scenario, self.progress, self.passing, self.gone, self._shown)

    def stranger(self) -> ListRequest:
        """For a list that is not ranked for the viewer, and so gives no personal reason."""
        return self.engine.request(UserSequence(), self.now, self.query.k)

    def about(self, video_id: str) -> ListRequest:
        """As from someone who has liked this one video. A show's most played episode stands for it."""
        if video_id not in self.engine.rows:
            show, plays = self.index.show(video_id), self.engine.store.plays
            if not (rows := [*(show.places or show.members)]):
                raise UnknownVideo(video_id)
            self.rules.leave_out_show(video_id)
            video_id = show.members[max(rows, key=lambda row: (self.nameable[row], plays[row]))].video_id
        sequence = UserSequence([video_id], pack_facts(self.now, 1.0, LIKED), 1)
        return self.engine.request(sequence, self.now, self.query.k, self.engine.rows[video_id])

    def row_for(self, id_: str) -> int | None:
        """The row to show for a video or a show that someone chose by hand, unless the viewer dislikes it."""
        progress = self.progress
        if (row := progress.chosen(id_, self.allowed)) is None or progress.played.disliked(row):
            return None
        series_id = self.index.videos[row].series_id
        return None if series_id and progress.episodes.dropped(self.index.show(series_id)) else row

    def items(
        self,
        recipe: Recipe,
        within: np.ndarray | None = None,
        request: ListRequest | None = None,
        rules: bool = True,
        leaders: Sequence[tuple[int, Reason]] = (),
    ) -> list[Item]:
        """A list by this recipe, of the allowed videos that are also in the mask `within`.

        The rules put the rows of `leaders` first.
        """
        request = (request or self.request)._replace(
            eligible=self.allowed if within is None else self.allowed & within
        )
        pick = partial(self.rules.pick, self.offset if self.pins else None, leaders) if rules else None
        unwatched = request.sequence.saved and not self.viewer.plays  # a reason must not say that they were
        nameable = np.zeros_like(self.nameable) if unwatched else self.nameable
        chosen = make_list(self.engine, recipe, request, pick, nameable)
        self.more = self.rules.more if rules else self.more
        columns = chosen.rows.tolist(), chosen.scores.tolist(), chosen.reasons
        for row, chance in request.memo.pop(chances, {}).items():
            if row in columns[0]:
                self.chances[self.index.videos[row].video_id] = chance
        return [self._item(*each, request.anchor is None) for each in zip(*columns, strict=True)]

    def page(self, items: list[Item]) -> Page:
        if not self.more or self.offset + len(items) >= MAX_FEED_VIDEOS:
            return Page(items, None)
        left_out = [*self._excluded, *self.rules.duplicates]
        keys = self.engine.store.keys[
            left_out + self.index.rows_of([item.video_id for item in items])
        ].astype(KEY)
        if left_out:
            keys[: len(left_out)] ^= -1
        feed = self._feed
        return Page(items, Feed(1, feed.served + keys.tobytes(), feed.clauses, feed.scenario, feed.territory))

    def play_behind(self, video_id: str) -> str:
        """The video whose play keeps this one in continue watching: itself, or the episode before."""
        row, episodes = self.engine.rows.get(video_id), self.progress.episodes
        show = episodes.ordered(video_id if row is None else self.index.videos[row].series_id)
        place = show and (row is None or row in show.places) and episodes.place(show)
        return (place.play or self.index.videos[place.row]).video_id if place else video_id

    def profile(self) -> ViewerProfile:
        """The viewer's profile, as far as it rests on videos that this lookup may show."""
        return viewer_profile(self.index, self.viewer, self.visible)

    def _item(self, row: int, score: float, reason: Reason | None, personal: bool) -> Item:
        assert reason
        videos, other = self.index.videos, self.engine.rows.get(reason.video_id or "")
        video, step = videos[row], None
        if video.series_id is not None and reason.kind not in ("pinned", "saved"):
            step = self.progress.step_to(row, self.allowed)
            if step and step.after is not None:
                reason, other = Reason("next_episode"), step.after
        if other is not None and not self.nameable[other]:
            reason, other = Reason(reason.kind), None
        named = None if other is None else videos[other]
        language = self.language if named and (named.titles or named.show) else None
        item = worded(video.video_id, score, reason, named, personal, language)
        if video.series_id or video.asset_type or video.trailer_of:
            live = self.progress.played.live_state(row, self.now)
            describe(item, video, self.language if video.show and video.show.titles else None, live)
            if item.trailer_of and not self.may_point_to(item.trailer_of):
                item.trailer_of = None
            if step and step.resumed:
                item.position_s = self.progress.resume_at(row)
            if step and step.after is not None:
                explain_step(item, step, self.progress.episodes)
        return item

    def may_point_to(self, id_: str) -> bool:
        """Whether a trailer may name this film or show. A feed of trailers alone may."""
        mask = self.passing(tuple(each for each in self._forbidding if each.field != "asset_type"))
        return self.index.passes(id_, mask) is not False

    def permits(self, id_: str) -> bool:
        """Whether the viewer may learn of this video or show, whatever this one call asks for."""
        return bool(self.index.passes(id_, self.passing(self._bounds)))


def _asked_language(clauses: Clauses) -> str | None:
    for field, test, values, _ in clauses:
        if field == "language" and test == "any" and values:
            return str(values[0])
    return None


def _passing(
    index: CatalogIndex, territory: str | None, now: float, lasts: list[float], clauses: Clauses
) -> np.ndarray:
    selection = index.select(clauses, territory, now)
    lasts[0] = min(lasts[0], selection.until)
    return selection.mask


def _time(value: str | float) -> float:
    try:
        return parse_time(value, "now")[0]
    except BadRecord as error:
        raise BadQuery(str(error)) from None
