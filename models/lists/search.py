"""Search as a list: the matches that this viewer may see, with a show once, in an order that suits them."""

from collections import defaultdict

import numpy as np

from ..numerics.arrays import descending
from ..ranking.candidates import CandidateSet, Reason
from ..ranking.engine import Engine
from ..ranking.pipeline import Recipe
from ..ranking.scorers import by_ranker
from ..search.matches import Matcher, Search
from ..sources.base import ListRequest
from .lookup import Lookup
from .query import BadQuery, Page

MAX_TEXT = 512  # characters
_SPARE = 20  # matches beyond the page, which the viewer's taste may lift onto it
_PERSONAL_TOUCH = 0.25  # the most that taste adds to a score: it orders close matches, and hides no title
_AS_GOOD = 0.7  # episodes whose scores are within this share match alike, but for their popularity
_MANY_EPISODES = 10
_ROUNDS = 5  # of asking again, when the episodes of a few shows fill the matches


def search_page(lookup: Lookup, matcher: Matcher, search: Search) -> Page:
    """Videos that the viewer has watched are found too, and no pin, boost or cap applies."""
    if len(search.text) > MAX_TEXT:
        raise BadQuery(f"`q` has {len(search.text):,} characters, and the limit is {MAX_TEXT}")
    found = _matches(lookup, matcher, search, lookup.query.k + _SPARE)
    lookup.more = len(found.rows) > lookup.query.k

    def by_taste_too(engine: Engine, request: ListRequest, matches: CandidateSet) -> np.ndarray:
        return matches.scores * (1 + _PERSONAL_TOUCH * by_ranker(engine, request, matches))

    recipe = Recipe(lambda *_: found, reason=Reason("search", text="Matches your search"))
    if lookup.personal and len(found.rows) > 1:
        recipe = recipe._replace(score=by_taste_too, rerankers=[_best_first])
    return lookup.page(lookup.items(recipe, rules=False))


def _best_first(_: Engine, __: ListRequest, matches: CandidateSet) -> CandidateSet:
    return matches.take(descending(matches.scores))


def _matches(lookup: Lookup, matcher: Matcher, search: Search, k: int) -> CandidateSet:
    # Earlier pages are matched again and then left out, so that each show is judged the same on every page.
    index, eligible, wanted = lookup.index, lookup.allowed, k + len(lookup.gone)
    scores: dict[int, float] = {}
    for again in range(_ROUNDS):
        found = matcher.matches(search, wanted, eligible, loosely=not again)
        episodes: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for row, score in zip(found.rows.tolist(), found.scores.tolist(), strict=True):
            series_id = index.videos[row].series_id
            (episodes[series_id] if series_id else scores).setdefault(row, score)
        for series_id, matching in episodes.items():
            scores |= _of_show(lookup, series_id, matching)
        if len(scores) >= wanted or len(found.rows) < wanted:
            break
        eligible = eligible.copy()
        eligible[found.rows] = False
        for series_id in episodes:
            eligible[index.holders("series_id", series_id)] = False
    rows = sorted((row for row in scores if row not in lookup.gone), key=lambda row: -scores[row])[:k]
    return CandidateSet.of(rows, np.array([scores[row] for row in rows]))


def _of_show(lookup: Lookup, series_id: str, matching: dict[int, float]) -> dict[int, float]:
    """A text that fits most episodes is about the show, and leads to this viewer's place in it."""
    if not lookup.scenario.series_once:
        return matching
    show, best = lookup.index.show(series_id), max(matching.values())
    alike = {row: score for row, score in matching.items() if score >= _AS_GOOD * best}
    allowed = sum(lookup.allowed[row] for row in show.members)
    if len(alike) < max(2, min(allowed / 2, _MANY_EPISODES)):
        return alike
    row = lookup.progress.chosen(series_id, lookup.allowed)
    return {next(iter(alike)) if row is None else row: best}
