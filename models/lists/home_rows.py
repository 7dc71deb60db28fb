"""What each kind of row of a home page holds, and what it is called."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar, cast

from msgspec.structs import replace

from ..index.filters import any_of
from ..index.tfidf import tag_term
from ..ranking.candidates import CandidateSet, Reason
from ..reranking.scenario import WORLD, PageRow
from ..reranking.serendipity import DISCOVER
from ..schema.languages import territory_name
from ..schema.ratings import liked
from ..schema.videos import TRAILER
from ..sources.base import ListRequest
from ..sources.charts import Charts
from ..sources.topics import ViewerTopics
from .kinds import LIST_KINDS, for_you, in_order, similar, viewers_lists
from .lookup import Lookup
from .query import HomeRow
from .viewers import weighted_tags
from .wording import quoted

T = TypeVar("T")

_TOP = 10
_ROWS_OF_A_KIND = 2
_WANTED_A_PLACE = 6  # a tag's most watched videos. The rows above take some of them.
_PERIODS = {"day": "today", "week": "this week", "month": "this month"}
# The rows that are one of the lists: its name, and the row's title.
_LISTS = {
    "continue": ("continue", "Continue watching"),
    "saved": ("saved", "My list"),
    "for_you": ("recommendations", "For you"),
    "trending": ("trending", "Trending now"),
    "new": ("new", "New"),
    "discover": ("discover", "Something different"),
}


def other_lists() -> list[str]:
    """What a `list` row may name: the kinds of list that have no kind of row of their own."""
    own = {kind for kind, _ in _LISTS.values()}
    return [kind for kind in viewers_lists() if kind not in own]


def most_rows(row: PageRow) -> int:
    """How many rows one entry of a page may make."""
    return (row.count or _ROWS_OF_A_KIND) if row.kind in ("because_you_watched", "tag") else 1


def make_rows(lookup: Lookup, row: PageRow) -> list[HomeRow]:
    """Some kinds give several rows, and a row that would be empty is left out."""
    made = [each for each in _MAKERS.get(row.kind, _list)(lookup, row) if each.items]
    for each in made:
        each.name = row.name or row.title
    return made


def wanted_by(lookup: Lookup, plan: Iterable[PageRow], request: ListRequest) -> CandidateSet:
    """The videos that the rows of tags and of discoveries choose from, so that one pass can score them."""
    found, topics = CandidateSet.of([]), lookup.engine.sources[ViewerTopics.name]
    for row in plan:
        if row.kind == "discover":
            found = found.join(DISCOVER.candidates(lookup.engine, request))
        elif row.kind == "tag" and not row.clauses:
            n = _WANTED_A_PLACE * (row.k or lookup.query.k)
            for tag in _best_tags(lookup, row):
                found = found.join(CandidateSet.of(topics.leading(tag_term(tag), request.eligible, n)))
    return found


def _title(lookup: Lookup, row: PageRow, usual: str, **parts: str | None) -> str:
    """The editor's, with each part in place of its `{name}`. One that needs a missing part gives way."""
    title = (row.title_by_language.get(lookup.language) if row.titles else None) or row.title or usual
    for name, part in parts.items():
        if f"{{{name}}}" in title and title is not usual:
            title = usual if part is None else title.replace(f"{{{name}}}", part)
    return title


def _list(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    kind, title = _LISTS[row.kind]
    if lookup.personal or kind != "discover":  # nothing is different for a viewer with no habits
        yield HomeRow(row.kind, _title(lookup, row, title), LIST_KINDS[kind](lookup))


def _named_list(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    yield HomeRow(row.kind, _title(lookup, row, ""), LIST_KINDS[row.list or ""](lookup))


def _collection(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    rows = (lookup.row_for(str(video_id)) for video_id in row.video_ids or ())
    yield HomeRow(row.kind, _title(lookup, row, ""), in_order(lookup, _distinct(rows), Reason("pinned")))


def _top(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    """A show has the place of its most watched episode, so that no viewer counts twice for it."""
    territory = None if row.territory == WORLD else (row.territory or "").upper() or lookup.territory or None
    period, videos = row.period or "week", lookup.index.videos
    charts: Charts = lookup.engine.sources[Charts.name]
    # A preview of a later date shows today's chart, since the later one has no plays yet.
    played = map(
        videos.__getitem__, charts.chart(territory, period, min(lookup.now, time.time()), lookup.allowed)
    )
    titles = _distinct(video.series_id or video.video_id for video in played if video.asset_type != TRAILER)
    lookup.query = replace(lookup.query, k=min(lookup.query.k, row.k or _TOP))
    reason = Reason("top", text=f"Most watched {_PERIODS[period]}")
    items = in_order(lookup, _distinct(map(lookup.row_for, titles)), reason)
    usual = (
        f"Top {lookup.query.k}{f' in {territory_name(territory)}' if territory else ''} {_PERIODS[period]}"
    )
    # The country is named in the title's own language.
    language = lookup.language if row.titles and lookup.language in row.title_by_language else None
    title = _title(lookup, row, usual, territory=territory and territory_name(territory, language))
    yield HomeRow(row.kind, title, items, territory=territory)


def _because_you_watched(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    index = lookup.index
    by_show: dict[str | int, int] = {}  # latest first
    for played, play in reversed(lookup.progress.plays.items()):
        if liked(play.watched, play.rating) and lookup.nameable[played]:
            by_show.setdefault(index.videos[played].series_id or played, played)
            if len(by_show) == most_rows(row):
                break
    for video in map(index.videos.__getitem__, by_show.values()):
        items = similar(lookup, video.video_id)
        # A similar list is filled up with trends, of which this title would not be true.
        lookup.rules.give_back(index.rows_of(item.video_id for item in items if item.because_of is None))
        name = quoted(video, lookup.language)
        title = _title(lookup, row, f"Because you watched {name}", title=name[1:-1])
        yield HomeRow(
            row.kind, title, [item for item in items if item.because_of is not None], video.video_id
        )


def _favourite_tags(lookup: Lookup, row: PageRow) -> Iterator[HomeRow]:
    for tag in _best_tags(lookup, row):
        items = for_you(lookup, lookup.passing((any_of("topics", [tag]),)))
        yield HomeRow(row.kind, _title(lookup, row, f"More {tag}", tag=tag), items, tag=tag)


def _best_tags(lookup: Lookup, row: PageRow) -> list[str]:
    memo, key = lookup.request.memo, (weighted_tags, row.clauses)
    if key not in memo:
        memo[key] = weighted_tags(lookup.index, lookup.viewer, lookup.allowed)
    return [tag for tag, weight in islice(memo[key].items(), most_rows(row)) if weight > 0]


def _distinct(values: Iterator[T | None]) -> Iterator[T]:
    met: set[T | None] = {None}
    for value in values:
        if value not in met:
            met.add(value)
            yield cast(T, value)


_MAKERS: dict[str, Callable[[Lookup, PageRow], Iterator[HomeRow]]] = {
    "collection": _collection,
    "list": _named_list,
    "top": _top,
    "because_you_watched": _because_you_watched,
    "tag": _favourite_tags,
}
