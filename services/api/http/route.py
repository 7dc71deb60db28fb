"""A route, declared once for the server and OpenAPI: who may call it, what it takes, costs and answers."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, get_type_hints

from aiohttp import web
from msgspec import Struct

from ....models.lists import BadQuery, BadScenario, UnknownVideo
from ....models.schema.fields import BadRecord
from ....streams.errors import Unavailable
from .access import Access, Caller, Right
from .admission import Admission
from .request import RequestContext, path_ids, query_parameters
from .responses import Accepted, Refused, encode, json_response, refusal_response

_BYTES_PER_UNIT = 4096  # of a query or a body; reading that much takes about as long as a list
_NOBODY = Caller()


class NoParameters(Struct):
    pass


class RouteHost(Protocol):
    """What routes need of the application that they are part of."""

    access: Access
    admission: Admission

    def require_ready(self) -> None: ...


@dataclass
class Route:
    """Decorates `function(api, request, **ids)`, which returns a response or a value for JSON."""

    method: str
    path: str
    rights: Collection[Right] = ()  # any of them will do; with none, the route is open
    _: KW_ONLY
    tokens: bool = False  # a viewer's token may call it too, for that viewer alone
    query: type[Struct] = NoParameters
    without: Collection[str] = ()  # fields of `query` that the route does not take
    body: Any = None
    max_body_bytes: tuple[int, int] = (2**20, 2**20)  # with a key; with a token
    on_bad_body: Callable[[Any, str], None] | None = None  # is told why a body could not be read
    response: Any = None  # its type, where that is not the one that the function returns
    status: int = 200  # or 202, if the function returns `Accepted`
    media_type: str = "application/json"
    # A route that needs CPU states its cost, and counts as running in `Admission` until it ends. Any other
    # costs one unit and makes room at once, since it mostly waits for Kafka or a file.
    cost: Callable[[Any, RequestContext], int] | None = None
    # Runs before the call takes its turn, so that a slow wait for another process holds up no other call.
    waits: Callable[[Any, RequestContext], Awaitable[None]] | None = None
    conditional: bool = False  # it takes `If-Match`
    probe: bool = False  # it never waits for a turn, and is answered while the replica catches up

    def __call__(self, function: Callable[..., Awaitable[Any]]) -> "Route":
        self.function, returned = function, get_type_hints(function).get("return")
        if self.response is None and returned is not web.Response:
            self.response = returned
        if returned is Accepted:
            self.status = 202
        self.tag = function.__module__.rpartition(".")[2]  # groups routes in the OpenAPI document
        self.parameters = frozenset(self.query.__struct_fields__) - set(self.without)
        return self

    def bind(self, api: RouteHost) -> web.RouteDef:
        async def handle(http: web.Request) -> web.StreamResponse:
            caller = _NOBODY
            try:
                if self.rights:
                    caller = api.access.caller(http.headers.get("Authorization"))
                response = await self._respond(api, http, caller)
            except (Refused, BadQuery, BadRecord, BadScenario, UnknownVideo, Unavailable) as error:
                response = refusal_response(_refused(error))
            # Another origin's page may read a token's answers, and that its token has run out; never a key's.
            if caller.user_id is not None or response.status == 401:
                response.headers["Access-Control-Allow-Origin"] = "*"
                response.headers["Access-Control-Expose-Headers"] = "Retry-After"
            return response

        return web.route(self.method, self.path.replace("_id}", "_id:[^/]+}"), handle)  # ids may hold braces

    async def _respond(self, api: RouteHost, http: web.Request, caller: Caller) -> web.StreamResponse:
        ids, query_string = path_ids(http), http.rel_url.raw_query_string
        self._authorize(caller, ids.get("user_id"))
        request = RequestContext(http, caller, query_parameters(query_string, self.query, self.parameters))
        if self.probe:
            return self._response(await self.function(api, request, **ids))
        api.require_ready()
        try:
            cost = await self._charge(api, request)
            if self.waits:
                await self.waits(api, request)
            await api.admission.enter((caller.client, self.path), cost)
            if self.cost is None:
                asyncio.get_running_loop().call_soon(api.admission.leave, cost)
            try:
                return self._response(await self.function(api, request, **ids))
            finally:
                if self.cost is not None:
                    api.admission.leave(cost)
        finally:
            request.release_body()

    async def _charge(self, api: RouteHost, request: RequestContext) -> int:
        """Reads the body, since that is part of the cost."""
        caller, paid = request.caller, 0
        if self.body is not None:
            api.access.charge(caller, paid := 1)  # or a token's bad bodies would be free
            try:
                await request.read_body(self.max_body_bytes[caller.user_id is not None])
            except Refused as error:
                if self.on_bad_body and error.refusal.status_code != 503:
                    self.on_bad_body(api, str(error))
                raise
        size = len(request.http.rel_url.raw_query_string) + len(request.body)
        cost = (self.cost(api, request) if self.cost else 1) + size // _BYTES_PER_UNIT
        api.access.charge(caller, cost - paid)
        return cost

    def _response(self, result: Any) -> web.StreamResponse:
        return (
            result if isinstance(result, web.StreamResponse) else json_response(encode(result), self.status)
        )

    def _authorize(self, caller: Caller, user_id: str | None) -> None:
        if caller.user_id is None:
            if self.rights and caller.rights.isdisjoint(self.rights):
                raise Refused(403, f"This needs a key with the right to {' or '.join(self.rights)}.")
        elif not self.tokens:
            raise Refused(403, "A viewer's token cannot do this.")
        elif user_id not in (None, caller.user_id):
            raise Refused(403, "The token is for another viewer.")


def _refused(error: Exception) -> Refused:
    if isinstance(error, Refused):
        return error
    if isinstance(error, UnknownVideo):
        return Refused(404, f"There is no video {error.args[0]!r}.")
    return Refused(503 if isinstance(error, Unavailable) else 400, str(error))
