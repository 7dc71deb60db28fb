"""The routes of campaigns: many viewers' lists, and the audience for one video."""

from ...campaigns.lists import ExportPage, ExportRequest, export_page
from ..http.request import RequestContext
from ..http.route import Route
from ..serving.state import Api


@Route("POST", "/v1/exports", ["admin"], body=ExportRequest)
async def export_lists(api: Api, request: RequestContext) -> ExportPage:
    """The lists of these viewers, or a page of everyone's. `nextreel export --url` calls it."""
    asked = request.json(ExportRequest)
    async with api.pacer.turn:
        return await export_page(api.backend, api.lists, asked, api.pacer)
