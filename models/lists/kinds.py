"""The kinds of list, by name. Each says which recipe a lookup follows. docs/extending.md adds one."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from msgspec.structs import replace

from ..index.filters import Clause
from ..index.shows import promoted_id
from ..ranking.candidates import CandidateSet, Reason
from ..ranking.pipeline import Recipe
from ..ranking.scorers import by_ranker
from ..reranking.resuming import autoplay, to_continue
from ..reranking.serendipity import DISCOVER
from ..schema.videos import LIVE
from ..sources.registry import registered_sources
from . import recipes
from .lookup import Lookup
from .query import BadQuery, Item, Page

_TRAILED_FILMS = 2  # at the head of a list, so that a feed of trailers does not take it over


def for_you(lookup: Lookup, within: np.ndarray | None = None) -> list[Item]:
    trailed = islice(lookup.progress.trailed(lookup.allowed), _TRAILED_FILMS)
    return _personal(lookup, within, [_after_trailer(lookup, *each) for each in trailed], up_next=False)


def up_next(lookup: Lookup) -> list[Item]:
    index, within, leaders = lookup.index, None, []
    if index.has("asset_type", LIVE):  # an event that is yet to come cannot be played
        within = ~lookup.passing((Clause("live", "any", ("upcoming",)),))
    after = index.store.rows.get(lookup.query.after or "")
    found = autoplay(index, lookup.progress, lookup.allowed, lookup.now, lookup.query.after)
    if found:
        row, trailer = found
        leaders.append((row, Reason("continue")) if trailer is None else _after_trailer(lookup, row, trailer))
    elif after is not None and (series_id := index.videos[after].series_id):
        lookup.rules.leave_out_show(series_id)
    return _personal(lookup, within, leaders, up_next=True)


def trending(lookup: Lookup, within: np.ndarray | None = None) -> list[Item]:
    return lookup.items(recipes.TRENDING, within, lookup.stranger())


def newest(lookup: Lookup) -> list[Item]:
    if lookup.personal:
        return lookup.items(recipes.NEWEST_FOR_YOU)
    return lookup.items(recipes.NEWEST, request=lookup.stranger())


def similar(lookup: Lookup, video_id: str) -> list[Item]:
    request, leaders = lookup.about(video_id), []
    video = lookup.index.videos[request.anchor or 0]
    if promoted_id(video) and (film := lookup.progress.promoted(video, lookup.allowed)[1]) is not None:
        leaders.append((film, Reason("promoted", text="The title in this trailer")))
    return lookup.items(recipes.similar(lookup.request), request=request, leaders=leaders)


def continue_watching(lookup: Lookup) -> list[Item]:
    rows = to_continue(lookup.index, lookup.progress, lookup.allowed, lookup.now)
    return in_order(lookup, rows, Reason("continue"))


def saved(lookup: Lookup) -> list[Item]:
    ids: dict[int, str] = {}
    for id_ in lookup.viewer.choices.saved():
        if (row := lookup.progress.chosen(id_, lookup.allowed)) is not None and row not in lookup.gone:
            ids.setdefault(row, id_)
            if len(ids) > lookup.query.k:
                break
    items = in_order(lookup, ids, Reason("saved"))
    for item, id_ in zip(items, ids.values(), strict=False):
        item.saved_as = None if id_ == item.video_id else id_
    return items


def rank(lookup: Lookup, video_ids: Iterable[str]) -> list[Item]:
    """The caller's candidates, less those that may not be shown. Seen ones stay; only factors apply."""
    rows = dict.fromkeys(lookup.progress.chosen(id_, lookup.allowed) for id_ in video_ids)
    given = CandidateSet.of([row for row in rows if row is not None and row not in lookup.gone])
    recipe = Recipe(lambda *_: given, by_ranker, [lambda _, __, found: lookup.rules.weighed(found)])
    return lookup.items(recipe, request=lookup.request._replace(k=len(given.rows)), rules=False)


def _personal(
    lookup: Lookup, within: np.ndarray | None, leaders: list[tuple[int, Reason]], up_next: bool
) -> list[Item]:
    if not (len(lookup.request.seen) or lookup.settings.interests):
        if lookup.request.sequence.declined:
            return lookup.items(recipes.NEWCOMERS_LESS_DECLINED, within, leaders=leaders)
        return lookup.items(recipes.NEWCOMERS, within, lookup.stranger(), leaders=leaders)
    query, scenario = lookup.query, lookup.scenario
    serendipity = scenario.serendipity if query.serendipity is None else query.serendipity
    diversity = scenario.diversity if query.diversity is None else query.diversity
    recipe = recipes.personal(query.recommender or scenario.recommender, serendipity, diversity, up_next)
    request = lookup.request
    if up_next and request.sequence.older:  # the next play is learned from the latest plays alone
        request = request._replace(sequence=replace(request.sequence, older=b""), memo={})
    return lookup.items(recipe, within, request, leaders=leaders)


def _after_trailer(lookup: Lookup, film: int, trailer: int) -> tuple[int, Reason]:
    return film, Reason("trailer", lookup.index.videos[trailer].video_id)


def in_order(lookup: Lookup, rows: Iterable[int], reason: Reason) -> list[Item]:
    """A page of the viewer's own videos. The rules would strike these out as seen, so none applies."""
    k = lookup.query.k
    rows = [*islice((row for row in rows if row not in lookup.gone), k + 1)]
    lookup.more = len(rows) > k
    found = CandidateSet.of(rows, 1 / (1 + lookup.offset + np.arange(len(rows))))
    items = lookup.items(Recipe(lambda *_: found, reason=reason), request=lookup.stranger(), rules=False)
    for row, item in zip(rows, items, strict=False):
        item.position_s = lookup.progress.resume_at(row)
    return items


LIST_KINDS: dict[str, Callable[..., list[Item]]] = {
    "recommendations": for_you,
    "next": up_next,
    "trending": trending,
    "new": newest,
    "discover": lambda lookup: lookup.items(DISCOVER),
    "similar": similar,
    "continue": continue_watching,
    "saved": saved,
    "rank": rank,
}


def viewers_lists() -> list[str]:
    """The kinds that need only a viewer. Installed packages add theirs as their sources load."""
    registered_sources()
    return [kind for kind in LIST_KINDS if kind not in ("similar", "rank")]


def list_page(lookup: Lookup, kind: str, *arguments: object) -> Page:
    if kind not in LIST_KINDS:
        raise BadQuery(f"there is no list {kind!r}, only {', '.join(LIST_KINDS)}")
    return lookup.page(LIST_KINDS[kind](lookup, *arguments))
