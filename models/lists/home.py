"""A whole home page: which row gets which videos, so that no video and no show comes twice."""

import math
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..ranking.pipeline import Recipe
from ..ranking.shared_scores import SharedScores
from ..reranking.scenario import PageRow, Scenario
from ..sources.base import ListRequest
from .home_rows import make_rows, most_rows, wanted_by
from .lookup import Lookup
from .query import Home, HomeRow, Item

_STANDARD_PAGE = tuple(
    PageRow(kind)
    for kind in ("continue", "for_you", "saved", "because_you_watched", "trending", "new", "discover", "tag")
)
_STRANGERS_PAGE = PageRow("for_you", title="Popular with new viewers"), PageRow("trending"), PageRow("new")
_UNRANKED = ("continue", "saved", "collection", "top")  # no other video could take the place of one of theirs
_TAKE_PINS = ("for_you", "trending", "new", "discover")  # the first of these that the page has


class _RowLookup(Lookup):
    """The page's lookup with one row's filter and length. All rows share its rules, and its scores."""

    def __init__(self, page: Lookup, row: PageRow, scores: SharedScores, taken: set[int], pins: bool) -> None:
        vars(self).update(vars(page), rules=page.rules, request=page.request)
        self.pins, self.gone = pins, page.gone | taken
        self._kind, self._scores = row.kind, scores
        if row.k and row.k < page.query.k:
            self.query, self.request = replace(page.query, k=row.k), page.request._replace(k=row.k)
        if row.clauses:
            self.allowed = page.allowed & page.passing(row.clauses)

    def items(
        self, recipe: Recipe, within: np.ndarray | None = None, request: ListRequest | None = None,
        *more: Any, **options: Any,
    ) -> list[Item]:  # fmt: skip
        if recipe.score and self._kind in ("for_you", "tag"):
            recipe = self._scores.sharing(recipe, self.query.k, with_wanted=self._kind == "tag")
        return super().items(recipe, within, request, *more, **options)


def home(lookup: Lookup) -> Home:
    """Rows that are not ranked choose first, then the one that takes the pins, and then the rest in order."""
    plan = lookup.scenario.rows or (_STANDARD_PAGE if lookup.personal else _STRANGERS_PAGE)
    pinned = _row_for_pins(plan)
    unseen = lookup.allowed.copy()
    unseen[lookup.progress.seen] = False
    scores, taken = SharedScores(unseen, partial(wanted_by, lookup, plan)), set[int]()
    made: dict[int, list[HomeRow]] = {}
    for at in sorted(range(len(plan)), key=lambda at: (plan[at].kind not in _UNRANKED, at != pinned)):
        row = plan[at]
        whole = row.kind == "top"  # a chart with gaps would be wrong, so it alone may repeat a video
        gone = set() if whole else _with_their_shows(lookup, taken) if row.kind == "saved" else taken
        made[at] = make_rows(_RowLookup(lookup, row, scores, gone, at == pinned), row)
        if row.kind in _UNRANKED:
            spared = {
                lookup.row_for(str(pin.video_id)) for pin in lookup.scenario.pins if whole and pin.video_id
            }
            shown = lookup.index.rows_of(item.video_id for each in made[at] for item in each.items)
            lookup.rules.mark_shown([each for each in shown if each not in spared])
            taken.update(shown)
    rows = [row for at in sorted(made) for row in made[at]]
    lookup.more = bool(rows)
    return Home(rows, lookup.page([item for row in rows for item in row.items]).feed)


def lists_in_page(scenario: Scenario) -> int:
    """About how many lists take as long to make as this scenario's home page.

    Rows share the ranker's work, so each is half a list. One with a filter may need a pass of its own.
    """
    plan = scenario.rows or _STANDARD_PAGE
    return math.ceil(sum(most_rows(row) * (1 if row.clauses else 0.5) for row in plan))


def _with_their_shows(lookup: Lookup, rows: set[int]) -> set[int]:
    """My list passes no rule, and may hold another episode of a show that the page has already."""
    if not (lookup.viewer.choices.saves and lookup.scenario.series_once):
        return rows
    index = lookup.index
    return rows.union(*(index.show(index.videos[row].series_id or "").members for row in rows))


def _row_for_pins(plan: tuple[PageRow, ...]) -> int | None:
    """One with no filter if there is one, since a pin must pass its row's filter."""
    able = [at for at, row in enumerate(plan) if row.kind in _TAKE_PINS]
    return min(able, key=lambda at: (bool(plan[at].clauses), _TAKE_PINS.index(plan[at].kind)), default=None)
