"""Every list, as pure logic over the engine and a viewer. The API and `Recommender` both come here."""

import time

from ..index.filter_index import CatalogIndex
from ..index.filters import Clauses, Filter, clauses_of
from ..ranking.engine import Engine
from ..search.matches import Matcher
from ..viewers.viewer import Viewer
from .feed import Feed
from .home import home
from .kinds import LIST_KINDS, list_page
from .lookup import Lookup, UnknownVideo
from .narrowing import read_cursor
from .query import BadQuery, Home, HomeRow, Item, Page, Query, make_query
from .rulebook import Rulebook
from .scenarios import BadScenario, Scenarios
from .viewers import ViewerProfile, viewer_profile

__all__ = [
    "LIST_KINDS",
    "BadQuery",
    "BadScenario",
    "Clauses",
    "Feed",
    "Filter",
    "Home",
    "HomeRow",
    "Item",
    "Lists",
    "Lookup",
    "Page",
    "Query",
    "Rulebook",
    "UnknownVideo",
    "ViewerProfile",
    "clauses_of",
    "home",
    "list_page",
    "make_query",
    "read_cursor",
    "viewer_profile",
]


class Lists:
    def __init__(self, engine: Engine, rulebook: Rulebook | None = None) -> None:
        self.rulebook = rulebook or Rulebook({}, {}, {})
        self.engine, self.index = engine, CatalogIndex(engine.store)
        self.matcher = Matcher(engine.store)

    @property
    def scenarios(self) -> Scenarios:
        return self.rulebook.scenarios

    def lookup(
        self, query: Query, viewer: Viewer | None, bounds: Clauses = (), feed: Feed | None = None,
        draft: Scenarios | None = None,
    ) -> Lookup:  # fmt: skip
        """`draft` stands in for the published scenarios."""
        scenarios = draft or self.rulebook.scenarios
        return Lookup(self.engine, self.index, scenarios, query, viewer, time.time(), bounds, feed)
