"""Routes for operators, probes and tools."""

from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import UNSET, Meta, Struct, UnsetType
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ....models.schema.events import Playback
from ....models.schema.served import Served
from ....models.schema.videos import Upload
from ....streams.errors import OperatorError, Unavailable
from ....streams.ops.model_control import ranker_state, roll_back, set_frozen
from ....streams.registry.published import avro_schema, json_schema, proto_schema
from ..http import Accepted, Refused, RequestContext, Route
from ..http.access import Grant
from ..serving.state import Api

_SCHEMAS = {"playback": Playback, "uploads": Upload, "served": Served}


class Alive(Struct):
    status: Literal["ok"] = "ok"


class StatusQuery(Struct):
    mark: str | None = None
    passive: Annotated[bool, Meta(description="For a dashboard: cached lists stay as they are.")] = False


class RankerState(Struct):
    learned: bool  # or else the fixed blend serves
    since: float | None
    frozen: bool


class StatusReport(Struct):
    """`lag` is 0 only when lookups reflect every record sent before the call, analyses included."""

    mark: str
    reached: bool | UnsetType = UNSET  # the answer to a `mark`, in place of all the rest
    awaits: str | UnsetType | None = UNSET  # with `reached`: the stage that has yet to pass the mark
    lag: int | UnsetType = UNSET
    lag_by_stage: dict[str, int] | UnsetType = UNSET
    analyses_pending: int | UnsetType = UNSET
    videos: int | UnsetType = UNSET
    rejected: int | UnsetType = UNSET
    in_progress: list[str] | UnsetType = UNSET
    kafka_brokers: str | UnsetType = UNSET
    ranker: RankerState | UnsetType = UNSET
    learner: dict[str, float] | UnsetType | None = UNSET  # its figures, or None while none runs


class IssuedToken(Struct):
    token: str
    expires_at: int


@Route("GET", "/healthz", probe=True)
async def health(api: Api, request: RequestContext) -> Alive:
    """Whether the process should be left running."""
    return Alive()


@Route("GET", "/readyz", probe=True)
async def readiness(api: Api, request: RequestContext) -> Alive:
    """Whether the replica has read the catalogue. It stays ready while Kafka or Redis is down."""
    if not api.backend.ready:  # anyone may ask, so the cause, which names servers, is left to /v1/problems
        raise Refused(503, "This replica is still catching up.")
    return Alive()


@Route("GET", "/metrics", media_type="text/plain", probe=True)
async def metrics(api: Api, request: RequestContext) -> web.Response:
    """Prometheus metrics. They name no viewer and no video."""
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


@Route("GET", "/v1/status", ["read", "write"], query=StatusQuery, response=StatusReport)
async def status(api: Api, request: RequestContext[StatusQuery]) -> dict[str, Any]:
    """How far lookups are behind. With `now` or an earlier answer's `mark`, whether they have reached it."""
    report = await api.backend.status(request.query.mark)
    if not request.query.passive:
        api.cache.expire_stale()
    return report


@Route("GET", "/v1/problems", ["admin"], probe=True)
async def problems(api: Api, request: RequestContext) -> list[str]:
    """What is wrong with the system, each with its remedy. Empty when all is well."""
    return await api.backend.problems()


@Route("DELETE", "/v1/problems", ["admin"])
async def dismiss_losses(api: Api, request: RequestContext) -> list[str]:
    """Stop naming the losses of data so far. The answer is the problems that remain."""
    await api.backend.forget_losses()
    return await api.backend.problems()


@Route("GET", "/v1/schemas", ["read", "write"])
async def list_schemas(api: Api, request: RequestContext) -> dict[str, str]:
    """Where each topic's JSON Schema is."""
    return {topic: f"/v1/schemas/{topic}" for topic in _SCHEMAS}


@Route("GET", "/v1/schemas/{topic}", ["read", "write"], response=dict[str, Any])
async def get_schema(api: Api, request: RequestContext, topic: str) -> dict[str, Any] | web.Response:
    """The JSON Schema of a topic's records. `playback` and `uploads` also have `.avsc` and `.proto`."""
    name, _, form = topic.partition(".")
    kind = _SCHEMAS.get(name)
    if kind and form in ("", "json"):
        return json_schema(kind)
    if kind and kind is not Served and form == "avsc":
        return avro_schema(kind)
    if kind and kind is not Served and form == "proto":
        return web.Response(text=proto_schema(kind))
    raise Refused(404, "There are schemas for playback and uploads (.json, .avsc, .proto), and for served.")


@Route("POST", "/v1/tokens", ["mint tokens"], body=Grant)
async def issue_token(api: Api, request: RequestContext) -> IssuedToken:
    """A short-lived token that lets a browser or app act as one viewer, under limits that it cannot lift."""
    grant = request.json(Grant)
    if grant.scenario is not None and grant.scenario not in api.lists.scenarios:
        raise Refused(400, f"`scenario` is {grant.scenario!r}, which is no scenario and no experiment.")
    return IssuedToken(*api.access.issue(grant))


@Route("GET", "/v1/ranker", ["admin"], response=RankerState)
async def get_ranker(api: Api, request: RequestContext) -> dict:
    """Whether a learned ranker serves, since when, and whether it is frozen."""
    return ranker_state(api.backend.catalog)


@Route("POST", "/v1/ranker/freeze", ["admin"])
async def freeze_ranker(api: Api, request: RequestContext) -> Accepted:
    """Keep the present ranker: the learner publishes no other."""
    await set_frozen(api.backend.feed, True)
    return Accepted()


@Route("POST", "/v1/ranker/unfreeze", ["admin"])
async def unfreeze_ranker(api: Api, request: RequestContext) -> Accepted:
    """Let the learner publish rankers again."""
    await set_frozen(api.backend.feed, False)
    return Accepted()


@Route("POST", "/v1/ranker/rollback", ["admin"])
async def roll_back_ranker(api: Api, request: RequestContext) -> Accepted:
    """Serve the ranker before this one, and freeze it."""
    try:
        await roll_back(api.backend.feed)
    except Unavailable:
        raise
    except OperatorError as error:
        raise Refused(409, str(error)) from None
    return Accepted()
