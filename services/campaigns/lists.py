"""Many viewers' lists, a page at a time. The API's route and `nextreel export` both come here."""

import asyncio
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...models.lists import BadQuery, Lists, Query, list_page
from ...models.lists.query import MAX_K, Territory, TextId
from ...models.lists.scenarios import ScenarioName
from ...models.lists.served import served_of
from ...models.schema.fields import id_digest
from ...models.viewers.viewer import Viewer
from ...streams.roles.backend import Backend
from .pacing import Pacer

_PAGE_VIEWERS = 200
_PAGE_VIDEOS = 10_000


class ExportRequest(Struct, forbid_unknown_fields=True):
    user_ids: Annotated[
        list[TextId] | None,
        Meta(description="At most 200, and 10,000 over `k`. Without it: everyone who has played anything."),
    ] = None
    cursor: Annotated[str | None, Meta(description="The previous page's, when going through everyone.")] = (
        None
    )
    k: Annotated[int, Meta(ge=1, le=MAX_K)] = 10
    scenario: ScenarioName | None = None
    territory: Territory | None = None

    @property
    def page_size(self) -> int:
        return min(_PAGE_VIEWERS, _PAGE_VIDEOS // self.k)


class ExportedVideo(Struct):
    video_id: str
    title: str | None
    reason: str
    score: float


class ExportedList(Struct):
    user_id: str
    recommendation_id: str
    items: list[ExportedVideo]


class ExportPage(Struct):
    lists: list[ExportedList]
    cursor: str | None
    unknown: Annotated[int, Meta(description="Named viewers of whom nothing is known. They get the trends.")]
    erased: Annotated[int, Meta(description="Named viewers who were erased. They get no list.")]


async def export_page(
    backend: Backend, lists: Lists, request: ExportRequest, pacer: Pacer | None
) -> ExportPage:
    query = Query(k=request.k, scenario=request.scenario, territory=request.territory)
    lists.lookup(query, None)  # names a wrong scenario even if there are no viewers
    page = ExportPage([], None, 0, 0)

    async def add(user_id: str, viewer: Viewer | None) -> None:
        query.user_id = user_id
        lookup = lists.lookup(query, viewer)
        items = list_page(lookup, "recommendations")
        served = served_of(lookup, "export", items)
        backend.send_served(msgspec.json.encode(served))
        titles = (lookup.index.videos[backend.engine.rows[item.video_id]].title for item in items)
        videos = [
            ExportedVideo(item.video_id, title, item.reason, item.score)
            for item, title in zip(items, titles, strict=True)
        ]
        page.lists.append(ExportedList(user_id, served.id, videos))
        if pacer and pacer.due:
            await pacer.rest()

    if request.user_ids is None:
        found, page.cursor = await backend.viewer_scan.page(request.cursor, request.page_size)
        for each in found:
            viewer = backend.viewers.reducer.open(each.digest, each.stored)
            if viewer.plays and viewer.account is None:
                await add(viewer.user_id, viewer)
        return page
    if len(request.user_ids) > request.page_size or request.cursor:
        raise BadQuery(f"`user_ids` takes at most {request.page_size} ids with this `k`, and no `cursor`")
    viewers = await asyncio.gather(*map(backend.viewers.get, request.user_ids))
    for user_id, viewer in zip(request.user_ids, viewers, strict=True):
        if viewer is None and backend.catalog.erasure(id_digest(user_id)):
            page.erased += 1
        else:
            page.unknown += viewer is None
            await add(user_id, viewer)
    return page
