"""One question from one viewer: its filters, its scenario and its place in the feed."""

from functools import cached_property, partial

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.filters import Clauses
from ..ranking.candidates import Reason
from ..ranking.engine import Engine
from ..ranking.pipeline import Recipe, make_list
from ..reranking.progress import ViewerProgress
from ..reranking.rules import RuleReranker
from ..reranking.scenario import DEFAULT
from ..schema.fields import BadRecord, parse_time
from ..schema.interactions import UserSequence, pack_facts
from ..schema.ratings import LIKED
from ..sources.base import ListRequest
from ..viewers.viewer import Viewer
from .feed import KEY, MAX_FEED_VIDEOS, Feed
from .narrowing import excluded_rows, feed_so_far, forbidding, read_cursor
from .query import BadQuery, Item, Page, Query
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
        self.personal = bool(self.viewer.plays)
        self.now = now if query.now is None else _time(query.now)
        if feed is None and query.cursor:
            feed = read_cursor(query.cursor)
        self._feed = feed = feed_so_far(index, query, feed)
        name = feed.scenario or DEFAULT
        if name not in scenarios:
            raise BadQuery(f"`scenario` is {name!r}, which is not one of {', '.join(scenarios.names())}")
        user_id = self.viewer.user_id or query.user_id  # the account's, after a merge
        self.scenario, changes_at = scenarios.choose(name, user_id).at(self.now)
        self.experiment = name if scenarios.is_experiment(name) else None
        self.shares = scenarios.shares.get(name)
        self._lasts = [changes_at]
        # Not a method, or the rules would hold this lookup in a cycle, for the collector to find.
        self.passing = partial(_passing, index, feed.territory, self.now, self._lasts)
        bounds += self.scenario.clauses
        self.allowed = self.nameable = self.passing(bounds + feed.clauses)  # to show; to name in a reason
        if query.tag or query.language:
            self.nameable = self.passing(bounds + forbidding(index, query, feed))
        self.progress = ViewerProgress(index, self.scenario, self.viewer, user_id, self.allowed)
        self.pins, self.more = True, False  # whether the next list takes pins; whether the last goes on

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
    def request(self) -> ListRequest:
        return self.engine.request(self.viewer.sequence(), self.now, self.query.k)

    @cached_property
    def rules(self) -> RuleReranker:
        return RuleReranker(
            self.index, self.scenario, self.progress, self.passing, self.now, self.gone, self._shown
        )

    def stranger(self) -> ListRequest:
        """For a list that is not ranked for the viewer, and so gives no personal reason."""
        return self.engine.request(UserSequence(), self.now, self.query.k)

    def about(self, video_id: str) -> ListRequest:
        """As from someone who has liked this one video."""
        if video_id not in self.engine.rows:
            raise UnknownVideo(video_id)
        sequence = UserSequence([video_id], pack_facts(self.now, 1.0, LIKED), 1)
        return self.engine.request(sequence, self.now, self.query.k, self.engine.rows[video_id])

    def items(
        self,
        recipe: Recipe,
        within: np.ndarray | None = None,
        request: ListRequest | None = None,
        rules: bool = True,
    ) -> list[Item]:
        """A list by this recipe, of the allowed videos that are also in the mask `within`."""
        request = (request or self.request)._replace(
            eligible=self.allowed if within is None else self.allowed & within
        )
        pick = partial(self.rules.pick, self.offset if self.pins else None) if rules else None
        chosen = make_list(self.engine, recipe, request, pick, self.nameable)
        self.more = self.rules.more if rules else self.more
        columns = chosen.rows.tolist(), chosen.scores.tolist(), chosen.reasons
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
        row = self.engine.rows.get(video_id)
        latest = None if row is None else self.progress.latest_episode(row)
        return video_id if latest is None else self.index.videos[latest].video_id

    def profile(self) -> ViewerProfile:
        """The viewer's profile, as far as it rests on videos that this lookup may show."""
        return viewer_profile(self.index, self.viewer, self.allowed)

    def _item(self, row: int, score: float, reason: Reason | None, personal: bool) -> Item:
        assert reason
        videos, other = self.index.videos, self.engine.rows.get(reason.video_id or "")
        before = None if videos[row].episode is None else self.progress.episode_leading_to(row)
        if before is not None and reason.kind != "pinned":
            reason, other = Reason("next_episode"), before
        if other is not None and not self.nameable[other]:
            reason, other = Reason(reason.kind), None
        return worded(videos[row].video_id, score, reason, None if other is None else videos[other], personal)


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
