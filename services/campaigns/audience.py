"""Searches all the viewers in Redis for a video's audience, between lookups."""

from functools import partial

from ...models.campaigns.audience import AudienceMember, AudienceQuery, AudienceSearch
from ...models.lists import Lists
from ...models.schema.fields import id_digest
from ...models.viewers.viewer import Viewer
from ...streams.roles.backend import Backend
from ...streams.state.viewer_scan import PAGE_VIEWERS, ScannedViewer
from .pacing import Pacer


async def find_audience(
    backend: Backend, lists: Lists, video_id: str, query: AudienceQuery, pacer: Pacer
) -> list[AudienceMember]:
    reducer, erasure = backend.viewers.reducer, backend.catalog.erasure
    search = AudienceSearch(lists, video_id, query, reducer.scale)
    came_back: dict[str, float] = {}  # after an erasure that lasted until this time

    def whole(scanned: ScannedViewer) -> Viewer:
        viewer = reducer.open(scanned.digest, scanned.stored)
        if viewer.erasure:
            came_back[viewer.user_id] = viewer.erased_until
        return viewer

    async with pacer.turn:
        for _ in search.prepare():
            await pacer.rest()
    cursor, more = None, True
    while more:
        async with pacer.turn:
            page, cursor = await backend.viewer_scan.page(cursor, PAGE_VIEWERS)
            for scanned in page:
                search.offer(Viewer.decode(scanned.stored), partial(whole, scanned))
                if pacer.due:
                    await pacer.rest()
        more = cursor is not None

    members = []
    async with pacer.turn:
        for member in search.worst_first():
            erased = erasure(id_digest(member.user_id))  # perhaps while the search ran
            if not erased or came_back.get(member.user_id) == erased.until:
                members.append(member)
            if pacer.due:
                await pacer.rest()
    return members[::-1]
