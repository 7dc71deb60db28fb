"""A query's filters, exclusions and cursor, brought together."""

from collections.abc import Collection, Container

from ..index.filter_index import CatalogIndex, spelled_tag
from ..index.filters import Clauses, any_of, clauses_of
from ..reranking.scenario import DEFAULT
from ..schema.filters import MAX_TESTS, MAX_VALUES
from .feed import Feed
from .query import BadQuery, Query


def read_cursor(cursor: str) -> Feed:
    try:
        return Feed.decode(cursor)
    except ValueError:
        raise BadQuery("`cursor` is not one that a list gave: pass it on unchanged") from None


def feed_so_far(index: CatalogIndex, query: Query, earlier: Feed | None) -> Feed:
    """A cursor keeps its first page's filters, so that leaving them out of a later call lifts none."""
    clauses = clauses_of(query.filter) + _narrowing(index, query)
    territory = query.territory and query.territory.upper()
    if earlier is None:
        return Feed(1, b"", _bounded(clauses), query.scenario, territory)
    for name, asked, kept in (
        ("scenario", query.scenario, earlier.scenario or DEFAULT),
        ("territory", territory, earlier.territory or ""),
    ):
        if asked is not None and asked != kept:
            raise BadQuery(f"`cursor` belongs to a list with another `{name}`")
    clauses = _bounded(tuple(dict.fromkeys(earlier.clauses + clauses)))
    return Feed(1, earlier.served, clauses, earlier.scenario, earlier.territory)


def excluded_rows(index: CatalogIndex, query: Query) -> set[int]:
    """A show's id stands for all its videos."""
    rows = set(index.rows_of([query.after])) if query.after else set()
    for id_ in comma_separated(query.exclude, index.store.rows) if query.exclude else ():
        row = index.store.rows.get(id_)
        rows.update(index.show(id_).members if row is None else [row])
    return rows


def forbidding(index: CatalogIndex, query: Query, feed: Feed) -> Clauses:
    """The clauses that hold in reasons too. `tag`, `language` and `asset_type` only choose a subject."""
    narrowing = _narrowing(index, query)
    return tuple(each for each in feed.clauses if each not in narrowing or each in clauses_of(query.filter))


def _narrowing(index: CatalogIndex, query: Query) -> Clauses:
    clauses: Clauses = ()
    if query.tag:
        known = {tag for tag in query.tag if len(index.holders("topics", spelled_tag(tag)))}
        clauses += (any_of("topics", comma_separated(query.tag, known)),)
    if query.language:
        clauses += (any_of("language", comma_separated(query.language, ())),)
    if query.asset_type:
        clauses += (any_of("asset_type", comma_separated(query.asset_type, ())),)
    return clauses


def comma_separated(texts: Collection[str], known: Container[str]) -> list[str]:
    """Commas separate values, except in one that is known as it stands."""
    parts = [part.strip() for text in texts if text not in known for part in text.split(",")]
    return [text for text in texts if text in known] + parts


def _bounded(clauses: Clauses) -> Clauses:
    if len(clauses) > MAX_TESTS or sum(len(clause.values) for clause in clauses) > MAX_VALUES:
        raise BadQuery(f"`filter` is too large: the limits are {MAX_TESTS} tests and {MAX_VALUES:,} values")
    return clauses
