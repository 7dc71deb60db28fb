"""Videos as the app shows them: by id, or by a search through the catalogue."""

import asyncio
import heapq
import time
from itertools import filterfalse
from typing import Annotated

from msgspec import Meta, Struct

from ....models.catalog import AnalysisState
from ....models.index.shows import live_state, promoted_id
from ....models.index.store import ItemStore
from ....models.lists.search import MAX_TEXT
from ....models.schema.fields import Id
from ....models.schema.filters import LiveState
from ....models.schema.videos import Video
from ..http import RequestContext, Route
from ..serving.details import Unavailability, preview_urls, unavailability
from ..serving.state import Api
from .files import link

_MOST_RANKED = 500
_ROWS_PER_TURN = 500  # searched in one turn of the event loop, so that lookups do not wait


class Card(Struct):
    """With keys set, its URLs are signed for one to two hours. Only admins get `poster` and `file`."""

    video_id: str
    title: str | None
    tags: tuple[str, ...]
    visual_tags: tuple[str, ...]
    duration_s: float | None
    language: str | None
    episode: float | None
    analysis: AnalysisState
    previews: list[str]
    poster: str | None
    file: str | None
    asset_type: str | None
    series_id: str | None
    series_title: str | None
    season: float | None
    trailer_of: str | None
    owner_id: str | None
    live: LiveState | None
    starts_at: float | None
    available_from: float | None
    available_until: float | None
    unavailable: Unavailability | None


class Cards(Struct):
    items: list[Card]
    cursor: int | None = None


class CardIds(Struct, forbid_unknown_fields=True):
    video_ids: Annotated[list[Id], Meta(max_length=500)]


class CatalogSearch(Struct):
    search: Annotated[str, Meta(max_length=MAX_TEXT, description="As for search, or part of an id.")] = ""
    k: Annotated[int, Meta(ge=1, le=200)] = 24
    cursor: Annotated[int, Meta(ge=0, le=2**31, description="The previous page's `cursor`.")] = 0


@Route("POST", "/v1/cards", ["edit rules"], body=CardIds)
async def get_cards(api: Api, request: RequestContext) -> Cards:
    """What a page needs to show and play each of these videos that exists."""
    video_ids = map(str, request.json(CardIds).video_ids)
    return Cards([_card(api, request, video) for video in map(api.backend.catalog.video, video_ids) if video])


@Route("GET", "/v1/videos", ["edit rules"], query=CatalogSearch)
async def search_videos(api: Api, request: RequestContext[CatalogSearch]) -> Cards:
    """The catalogue, hidden videos too. First what search finds, then by id those that hold the text."""
    text, store = request.query.search.strip(), api.backend.engine.store
    first, end = request.query.cursor, request.query.cursor + request.query.k
    await api.search.fetch_vector(text)
    found = api.lists.matcher.matches(api.search.search(text), _MOST_RANKED, store.live)
    # Rows differ between replicas, so ids break ties.
    best = sorted(
        zip(-found.scores, [api.lists.index.videos[row].video_id for row in found.rows], strict=True)
    )
    ids = [*dict.fromkeys([text] * (text in store.rows) + [id_ for _, id_ in best[:_MOST_RANKED]])]
    if len(ids) <= end:
        ids += await _holding(store, text.casefold(), set(ids), end + 1 - len(ids))
    videos = filter(None, map(api.backend.catalog.video, ids[first:end]))
    return Cards([_card(api, request, video) for video in videos], end if len(ids) > end else None)


async def _holding(store: ItemStore, text: str, found: set[str], k: int) -> list[str]:
    """The first `k` other ids of videos whose id, title or tags hold the text."""
    ids = []
    for row, video in enumerate(store.videos):
        if row % _ROWS_PER_TURN == 0:
            await asyncio.sleep(0)
        if video and text in "\n".join((video.video_id, video.title or "", *store.tags[row])).casefold():
            ids.append(video.video_id)
    return heapq.nsmallest(k, filterfalse(found.__contains__, ids))


def _card(api: Api, request: RequestContext, video: Video) -> Card:
    catalog, video_id = api.backend.catalog, video.video_id
    analysis, video, now = catalog.analysis(video_id), catalog.listed(video_id) or video, time.time()
    admin = "admin" in request.caller.rights  # a poster's link also opens the file
    return Card(
        video_id,
        video.title,
        video.tags,
        catalog.visual_tags(video_id),
        video.duration_s or (analysis.duration_s if analysis else None),
        video.language,
        video.episode,
        catalog.analysis_state(video_id),
        preview_urls(api, video),
        link(api, video, "poster") if admin else None,
        link(api, video, "file") if admin else None,
        video.asset_type,
        video.series_id,
        video.show and video.show.title,
        video.season,
        promoted_id(video),
        video.owner_id,
        live_state(video, now),
        video.starts_at,
        video.available_from,
        video.available_until,
        unavailability(video, now),
    )
