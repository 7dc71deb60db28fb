"""What a viewer would get under a draft, before an editor publishes it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ....models.lists import HomeRow, Query, home, list_page
from ....models.lists.query import Territory
from ....models.lists.scenarios import ScenarioName, Section, Table, as_json
from ....models.reranking.scenario import DEFAULT, Scenario
from ....models.schema.fields import Id, Language, Time
from ....models.schema.languages import language_code
from ..http import RequestContext, Route
from ..http.request import converted
from ..serving.details import video_details
from ..serving.state import Api
from .rules import EDITORS, warnings_about

_COST = 20  # a long home page, and reading the rules again


class PreviewOptions(Struct, forbid_unknown_fields=True):
    scenario: Annotated[ScenarioName, Meta(description="The name of a scenario or an experiment.")] = DEFAULT
    user_id: Id | None = None
    now: Time | None = None
    territory: Territory | None = None
    language: Annotated[Language, Meta(description="Of the titles. By default, the viewer's.")] = None
    list: Literal["home", "recommendations", "next", "trending", "new", "discover"] = "home"
    k: Annotated[int, Meta(ge=1, le=100)] = 10


class Draft(PreviewOptions):
    """`rules` stands in for the scenario. Without it, the published one is shown."""

    rules: Scenario | None = None


class Preview(Struct):
    """A list other than the home page is one row."""

    scenario: str
    personal: bool
    rows: list[HomeRow]
    warnings: list[str]


@Route("POST", "/v1/preview", EDITORS, body=Draft, cost=lambda *_: _COST)
async def preview(api: Api, request: RequestContext) -> Preview:
    """A page under a draft of a scenario, as any viewer at any time. Nothing is stored, cached or counted."""
    # The draft stays a table, since the keys that it lacks come from `lists`.
    body = request.json(dict[str, Any])
    rules: Table | None = body.pop("rules", None)
    asked = converted(body, PreviewOptions)
    name, user_id = asked.scenario, None if asked.user_id is None else str(asked.user_id)
    viewer = await api.backend.viewers.get(user_id) if user_id else None
    edits: dict[tuple[Section, str], Table | None] = {}
    if rules is not None:
        edits["scenarios", name] = rules = as_json("scenarios", name, rules)
        if name == DEFAULT:  # an experiment of this name would hand some viewers to another scenario
            edits["experiments", name] = {name: 1}
    query = Query(user_id, asked.k, territory=asked.territory, scenario=name, now=asked.now)
    lookup = api.lists.lookup(query, viewer, draft=api.lists.rulebook.draft(edits) if edits else None)
    if language := language_code(asked.language):
        lookup.language = language
    if asked.list == "home":
        rows = list(home(lookup))
    else:
        rows = [HomeRow(asked.list, "", items) for items in [list_page(lookup, asked.list)] if items]
    for item in (item for row in rows for item in row.items):
        item.video = video_details(api, item, lookup.language)
    return Preview(lookup.scenario.name, lookup.personal, rows, warnings_about(api, name, rules or {}))
