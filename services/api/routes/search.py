"""Search, for viewers."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta

from ....models.lists.search import MAX_TEXT, search_page
from ..http import RequestContext, Route
from ..serving.lists import ListQuery, VideoList, serve_list
from ..serving.state import Api
from .lists import TUNING, list_cost

_SEARCH_COST = 2  # in lists


class SearchQuery(ListQuery):
    q: Annotated[str, Meta(max_length=MAX_TEXT, description="What the viewer has typed.")] = ""


@Route(
    "GET",
    "/v1/search",
    ["read"],
    tokens=True,
    query=SearchQuery,
    without=(*TUNING, "after"),
    response=VideoList,
    waits=lambda api, request: api.search.fetch_vector(request.query.q),
    cost=lambda api, request: _SEARCH_COST * list_cost(api, request),
)
async def search(api: Api, request: RequestContext) -> web.Response:
    """Videos by their titles, people, tags, descriptions or pictures. `user_id` personalises the order."""
    asked = api.search.search(request.query.q)
    return await serve_list(
        api, request, "search", lambda lookup: search_page(lookup, api.lists.matcher, asked)
    )
