"""The kinds of list, by name. Each says which recipe a lookup follows. docs/extending.md adds one."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from ..ranking.candidates import CandidateSet, Reason
from ..ranking.pipeline import Recipe
from ..ranking.scorers import by_ranker
from ..reranking.serendipity import DISCOVER
from . import recipes
from .lookup import Lookup
from .query import BadQuery, Item, Page


def for_you(lookup: Lookup, within: np.ndarray | None = None, up_next: bool = False) -> list[Item]:
    if not len(lookup.request.seen):
        return lookup.items(recipes.NEWCOMERS, within, lookup.stranger())
    query, scenario = lookup.query, lookup.scenario
    serendipity = scenario.serendipity if query.serendipity is None else query.serendipity
    diversity = scenario.diversity if query.diversity is None else query.diversity
    return lookup.items(
        recipes.personal(query.recommender or scenario.recommender, serendipity, diversity, up_next), within
    )


def trending(lookup: Lookup, within: np.ndarray | None = None) -> list[Item]:
    return lookup.items(recipes.TRENDING, within, lookup.stranger())


def similar(lookup: Lookup, video_id: str) -> list[Item]:
    return lookup.items(recipes.similar(lookup.request), request=lookup.about(video_id))


def continue_watching(lookup: Lookup) -> list[Item]:
    """These are videos that the rules would strike out as seen, so no rule applies."""
    k = lookup.query.k
    rows = [*islice((row for row in lookup.progress.to_continue() if row not in lookup.gone), k + 1)]
    lookup.more = len(rows) > k
    found = CandidateSet.of(rows, 1 / (1 + lookup.offset + np.arange(len(rows))))
    items = lookup.items(
        Recipe(lambda *_: found, reason=Reason("continue")), request=lookup.stranger(), rules=False
    )
    for row, item in zip(rows, items, strict=False):
        item.position_s = lookup.progress.resume_at(row)
    return items


def rank(lookup: Lookup, video_ids: Iterable[str]) -> list[Item]:
    """The caller's candidates, less those that may not be shown. Seen ones stay; only factors apply."""
    known = dict.fromkeys(lookup.index.rows_of(video_ids))
    given = CandidateSet.of([row for row in known if lookup.allowed[row] and row not in lookup.gone])
    recipe = Recipe(lambda *_: given, by_ranker, [lambda _, __, found: lookup.rules.weighed(found)])
    return lookup.items(recipe, request=lookup.request._replace(k=len(given.rows)), rules=False)


LIST_KINDS: dict[str, Callable[..., list[Item]]] = {
    "recommendations": for_you,
    "next": lambda lookup: for_you(lookup, up_next=True),
    "trending": trending,
    "new": lambda lookup: lookup.items(recipes.NEWEST, request=lookup.stranger()),
    "discover": lambda lookup: lookup.items(DISCOVER),
    "similar": similar,
    "continue": continue_watching,
    "rank": rank,
}


def list_page(lookup: Lookup, kind: str, *arguments: object) -> Page:
    if kind not in LIST_KINDS:
        raise BadQuery(f"there is no list {kind!r}, only {', '.join(LIST_KINDS)}")
    return lookup.page(LIST_KINDS[kind](lookup, *arguments))
