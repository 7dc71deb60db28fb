"""The routes of campaigns: many viewers' lists, and the audience for one video."""

from msgspec import Struct

from ....models.campaigns.audience import AudienceMember, AudienceQuery
from ...campaigns.audience import find_audience
from ...campaigns.lists import ExportPage, ExportRequest, export_page
from ..http.request import RequestContext
from ..http.route import Route
from ..serving.state import Api


class VideoAudience(Struct):
    items: list[AudienceMember]


@Route("GET", "/v1/videos/{video_id}/audience", ["admin"], query=AudienceQuery)
async def audience(api: Api, request: RequestContext[AudienceQuery], video_id: str) -> VideoAudience:
    """The viewers most likely to enjoy a video or a show, best first. It reads every viewer."""
    return VideoAudience(await find_audience(api.backend, api.lists, video_id, request.query, api.pacer))


@Route("POST", "/v1/exports", ["admin"], body=ExportRequest)
async def export_lists(api: Api, request: RequestContext) -> ExportPage:
    """The lists of these viewers, or a page of everyone's. `nextreel export --url` calls it."""
    asked = request.json(ExportRequest)
    async with api.pacer.turn:
        return await export_page(api.backend, api.lists, asked, api.pacer)
