"""The routes that answer with lists."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from aiohttp import web
from msgspec import Meta, Struct

from ....models.lists import Filter, Item, Lookup, Page, Query, UnknownVideo, home, list_page
from ....models.lists.home import lists_in_page
from ....models.lists.kinds import LIST_KINDS, viewers_lists
from ....models.lists.query import MAX_K, Territory, TextId
from ....models.lists.scenarios import ScenarioName
from ....models.reranking.scenario import DEFAULT
from ....models.schema.fields import Id, Time
from ..http.request import RequestContext
from ..http.route import Route
from ..serving.lists import HomePage, ListQuery, VideoList, serve_list
from ..serving.scope import reachable_viewer, scoped_lookup
from ..serving.state import Api

ListContext = RequestContext[ListQuery]

TUNING = ("recommender", "serendipity", "diversity")
_VIDEOS_A_UNIT = 100  # of cost: so many more videos take about as long as a list of ten
_TAGS_COST = 5  # in lists
_DESCRIPTIONS = {
    "recommendations": "The viewer's list. An unknown viewer gets what newcomers enjoy.",
    "next": "What the viewer will play now, for autoplay or a swipe feed. A next episode comes first.",
    "continue": "What to resume, with `position_s`, and next episodes.",
    "saved": "My list, latest first. A saved show is given as the viewer's episode of it.",
    "discover": "What the nearest other cohorts, and viewers of other languages, liked.",
}


class RankRequest(Struct, forbid_unknown_fields=True):
    video_ids: Annotated[list[Id], Meta(max_length=MAX_K)]
    user_id: Id | None = None
    k: Annotated[int, Meta(ge=1, le=MAX_K)] = MAX_K
    filter: Filter | None = None
    territory: Territory | None = None
    scenario: ScenarioName | None = None
    now: Time | None = None
    details: bool = False


class ListWithSignals(Struct):
    items: list[Item]
    signals: Annotated[dict[str, list[float | None]], Meta(description="By name, one value for each item.")]


class TagQuery(Struct):
    user_id: Annotated[TextId | None, Meta(description="Count only what this viewer's profile allows.")] = (
        None
    )
    k: Annotated[int, Meta(ge=1, le=200)] = 24
    territory: Territory | None = None
    scenario: ScenarioName | None = None


class TagCount(Struct):
    tag: str
    videos: int


class TagCounts(Struct):
    items: list[TagCount]


def list_cost(_: Api, request: ListContext) -> int:
    query = request.query
    return 1 + query.k * (1 + query.details) // _VIDEOS_A_UNIT


def _home_cost(api: Api, request: ListContext) -> int:
    """An experiment costs as much as its longest page, since the viewer's account is not known yet."""
    scenarios = api.lists.scenarios.reached_by(request.caller.scenario or request.query.scenario or DEFAULT)
    return max(map(lists_in_page, scenarios), default=1) * list_cost(api, request)


def _list_route(
    path: str, *without: str, cost: Callable[[Api, ListContext], int] = list_cost, response: type = VideoList
) -> Route:
    without += () if path.endswith("/next") else ("after",)
    return Route(
        "GET", path, ["read"], tokens=True, query=ListQuery, without=without, response=response, cost=cost
    )


def _rank_cost(_: Api, request: RequestContext) -> int:
    return 1 + min(request.body.count(b","), MAX_K) // _VIDEOS_A_UNIT


def _viewers_list(kind: str) -> Route:
    async def serve(api: Api, request: ListContext, user_id: str) -> web.Response:
        request.query.user_id = user_id
        return await serve_list(api, request, kind)

    serve.__name__ = "continue_watching" if kind == "continue" else kind  # OpenAPI's `operationId`
    serve.__doc__ = _DESCRIPTIONS.get(kind) or LIST_KINDS[kind].__doc__ or f"The viewer's `{kind}` list."
    without = TUNING if kind in ("continue", "saved", "discover") else ()
    return _list_route(f"/v1/users/{{user_id}}/{kind}", "user_id", *without)(serve)


# So a new kind of list is served without a change here. Those two have routes of their own.
VIEWERS_LISTS = [_viewers_list(kind) for kind in viewers_lists() if kind not in ("trending", "new")]


@_list_route("/v1/users/{user_id}/home", "user_id", cost=_home_cost, response=HomePage)
async def home_page(api: Api, request: ListContext, user_id: str) -> web.Response:
    """A whole page of rows, each of up to `k` videos, with no video twice."""
    request.query.user_id = user_id
    return await serve_list(api, request, "home", home)


@_list_route("/v1/videos/{video_id}/similar", *TUNING)
async def similar(api: Api, request: ListContext, video_id: str) -> web.Response:
    """Videos like this video or show. `user_id` personalises them."""

    def make(lookup: Lookup) -> Page:
        if request.caller.user_id is not None and not lookup.permits(video_id):
            raise UnknownVideo(video_id)
        return list_page(lookup, "similar", video_id)

    api.backend.engine.store.recall([video_id])
    return await serve_list(api, request, "similar", make, [video_id])


@_list_route("/v1/trending", *TUNING)
async def trending(api: Api, request: ListContext) -> web.Response:
    """What is watched most just now. With `user_id`, less what that viewer has seen."""
    return await serve_list(api, request, "trending")


@_list_route("/v1/new", *TUNING)
async def newest(api: Api, request: ListContext) -> web.Response:
    """The latest videos, by `published_at` or else by upload."""
    return await serve_list(api, request, "new")


@Route("GET", "/v1/tags", ["read"], tokens=True, query=TagQuery, cost=lambda *_: _TAGS_COST)
async def common_tags(api: Api, request: RequestContext[TagQuery]) -> TagCounts:
    """The commonest tags, for a new viewer to choose their interests from."""
    asked, caller = request.query, request.caller
    user_id = caller.user_id or asked.user_id
    viewer = await reachable_viewer(api, caller, user_id) if user_id else None
    query = Query(asked.user_id, territory=asked.territory, scenario=asked.scenario)
    allowed = scoped_lookup(api, caller, query, viewer).allowed
    return TagCounts([TagCount(*each) for each in api.lists.index.common_tags(allowed, asked.k)])


@Route("POST", "/v1/rank", ["read"], tokens=True, body=RankRequest, response=VideoList, cost=_rank_cost)
async def rank(api: Api, request: ListContext) -> web.Response:
    """Order your own candidates for a viewer. Those that are unknown or may not be shown are left out."""
    asked = request.json(RankRequest)
    request.query = ListQuery(
        user_id=None if asked.user_id is None else str(asked.user_id),
        filter=asked.filter,
        territory=asked.territory,
        scenario=asked.scenario,
        now=asked.now,
        details=asked.details,
    )

    def make(lookup: Lookup) -> Page:
        return Page(list_page(lookup, "rank", map(str, asked.video_ids))[: asked.k], None)

    api.backend.engine.store.recall(map(str, asked.video_ids))
    return await serve_list(api, request, "rank", make)


@Route(
    "GET",
    "/v1/users/{user_id}/signals",
    ["admin"],
    query=ListQuery,
    without=("user_id", "cursor", "details", "after"),
    response=ListWithSignals,
)
async def signals(api: Api, request: ListContext, user_id: str) -> ListWithSignals:
    """The viewer's list, with the signals that rank each video where it is."""
    request.query.user_id = user_id
    lookup = scoped_lookup(api, request.caller, request.query, await api.backend.viewers.get(user_id))
    page = list_page(lookup, "recommendations")
    rows = np.array(lookup.index.rows_of(item.video_id for item in page), np.intp)
    table = api.backend.engine.features(lookup.request, rows)
    return ListWithSignals(page, {name: table[name].tolist() for name in table.positions if page})
