"""Scenarios and experiments, as editors read, change and roll them back."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from ....models.lists.rulebook import SECTIONS, Edits, RuleTables, RuleVersion
from ....models.lists.scenarios import Section, Shares, Table
from ....models.reranking.scenario import WORLD, Scenario
from ....models.schema.languages import territory_name
from ...rules_files import MAX_FILE_BYTES
from ..http import Refused, RequestContext, Route
from ..http.access import Right
from ..http.responses import encode, json_response
from ..serving.publishing import checked_revisions, publish, require_match
from ..serving.state import Api

EDITORS: list[Right] = ["edit rules"]
_IDS_NAMED = 5
_MAX_STRAY_BODY_BYTES = 4096
_YYYYMMDD_BELOW = 22_000_000  # a smaller number is a year or a date, and not a time that an editor means


class EditQuery(Struct):
    note: Annotated[str, Meta(max_length=500, description="Who made the change, and why.")] | None = None


class RollbackQuery(EditQuery):
    to: Annotated[int, Meta(ge=0, description="The version. By default, the one before.")] | None = None


class ImportQuery(EditQuery):
    prune: Annotated[bool, Meta(description="Delete the editors' rules that the file lacks.")] = False
    dry_run: Annotated[bool, Meta(description="Only check, and say what would change.")] = False


class RuleSet(Struct, forbid_unknown_fields=True):
    """The scenarios and experiments of a rules file, by name."""

    scenarios: dict[str, Scenario] = {}
    experiments: dict[str, Shares] = {}


class Published(Struct):
    """`version` is the one now in force: 0 if that is the settings', or if there is none."""

    version: int
    warnings: list[str]


class ImportOutcome(Struct):
    """Each is named by its path, such as `scenarios.kids`."""

    changed: list[str]
    deleted: list[str]
    warnings: list[str]


def _tagged(value: object, version: int) -> web.Response:
    response = json_response(encode(value))
    response.headers["ETag"] = f'"{version}"'
    return response


def warnings_about(api: Api, name: str, scenario: Table) -> list[str]:
    """What is valid, but is probably not what the editor meant."""
    found = *_unknown_videos(api, scenario), *_unknown_countries(scenario), *_dates_of_1970(scenario)
    return [f"scenarios.{name} {each}" for each in dict.fromkeys(found)]


def _unknown_countries(scenario: Table) -> Iterator[str]:
    """No fault, since a platform may have regions of its own."""
    for row in scenario.get("rows") or ():
        if (code := (row.get("territory") or WORLD).upper()) != WORLD and territory_name(code) == code:
            yield (
                f"has a top ten for {row['territory']!r}, which is not a country's code such as FR. "
                "It counts only viewers whose `territory` is that text"
            )


def _dates_of_1970(scenario: Table) -> Iterator[str]:
    for rule in (rule for part in ("pins", "boosts", "rows") for rule in scenario.get(part) or ()):
        for key in ("from", "until"):
            if isinstance(time := rule.get(key), int) and 0 < time < _YYYYMMDD_BELOW:
                yield f"has `{key}` {time}, which as Unix seconds is in 1970. Write a date as 2030-12-27"


def _unknown_videos(api: Api, scenario: Table) -> list[str]:
    """No fault, since rules may be ready before their videos are uploaded."""
    named = [pin.get("video_id") for pin in scenario.get("pins") or ()]
    named += [video_id for row in scenario.get("rows") or () for video_id in row.get("video_ids") or ()]
    facts, index = api.backend.catalog.facts, api.lists.index
    ids = (str(each) for each in dict.fromkeys(named) if each is not None)
    unknown = [repr(each) for each in ids if each not in facts and not len(index.holders("series_id", each))]
    more = f" and {len(unknown) - _IDS_NAMED:,} more" if len(unknown) > _IDS_NAMED else ""
    listed = ", ".join(unknown[:_IDS_NAMED]) + more
    return [f"names videos that are not in the catalogue: {listed}"] if unknown else []


def _section_routes(section: Section, body: Any) -> Iterator[Route]:
    noun, path = section.removesuffix("s"), f"/v1/{section}/{{name}}"

    def in_force(api: Api, name: str) -> int:
        found = api.lists.rulebook.current(section, name)
        return found.version if found else 0

    def missing(name: str) -> Refused:
        return Refused(404, f"There is no {noun} {name!r}.")

    async def change(
        api: Api, request: RequestContext[Any], name: str, table: Callable[[], Table | None]
    ) -> web.Response:
        edits: dict[tuple[Section, str], Table | None] = {}

        def plan() -> Edits:
            require_match(request, in_force(api, name), f"the {noun} {name!r}")
            edits[section, name] = table()
            return edits

        made = await publish(api, plan, request.query.note)
        # Not read afresh, or an editor could be given the tag of a version that they have never seen.
        version = made[0].number if made and made[0].table else in_force(api, name)
        warnings = warnings_about(api, name, edits[section, name] or {}) if section == "scenarios" else []
        return _tagged(Published(version, warnings), version)

    async def list_all(api: Api, request: RequestContext) -> list[RuleVersion]:
        """Those in force, by name."""
        return api.lists.rulebook.all_current(section)

    async def get(api: Api, request: RequestContext, name: str) -> web.Response:
        """With the keys that it has in the settings file. The `ETag` header is its version."""
        if not (found := api.lists.rulebook.current(section, name)):
            raise missing(name)
        return _tagged(found.rules, found.version)

    async def put(api: Api, request: RequestContext, name: str) -> web.Response:
        """Publish a new version, which replaces the whole of the last one, or of the settings'."""
        table = request.json(dict[str, Any])
        return await change(api, request, name, lambda: table)

    async def delete(api: Api, request: RequestContext, name: str) -> web.Response:
        """Take the editors' version away. If the settings have one of this name, that applies again."""

        def nothing() -> None:
            if not (found := api.lists.rulebook.current(section, name)):
                raise missing(name)
            if not found.version:
                raise Refused(409, f"The {noun} {name!r} is in the settings, and can only be removed there.")

        return await change(api, request, name, nothing)

    async def versions(api: Api, request: RequestContext, name: str) -> list[RuleVersion]:
        """The last 50 versions, newest first, and then the settings'."""
        if not (found := api.lists.rulebook.versions(section, name)):
            raise missing(name)
        return found

    async def roll_back(api: Api, request: RequestContext[RollbackQuery], name: str) -> web.Response:
        """Publish an earlier version again, as the newest."""
        await request.read_body(_MAX_STRAY_BODY_BYTES)
        if request.body.strip() not in (
            b"",
            b"{}",
        ):  # or `to` would be ignored, and another version published
            raise Refused(400, "This takes no body. Name the version in the address, as in `rollback?to=3`.")

        def earlier() -> Table | None:
            kept, to = api.lists.rulebook.versions(section, name), request.query.to
            if not kept:
                raise missing(name)
            for each in kept[1:] if to is None else kept:
                if to in (None, each.version):
                    return each.rules if each.version else None
            raise Refused(409, f"The {noun} {name!r} has no {f'version {to}' if to else 'earlier version'}.")

        return await change(api, request, name, earlier)

    editing: dict[str, Any] = {"query": EditQuery, "response": Published, "conditional": True}
    rolling_back: dict[str, Any] = editing | {"query": RollbackQuery}
    for name, function, route in (
        (f"list_{section}", list_all, Route("GET", f"/v1/{section}", EDITORS)),
        (f"get_{noun}", get, Route("GET", path, EDITORS, response=body)),
        (f"put_{noun}", put, Route("PUT", path, EDITORS, body=body, **editing)),
        (f"delete_{noun}", delete, Route("DELETE", path, EDITORS, **editing)),
        (f"{noun}_versions", versions, Route("GET", f"{path}/versions", EDITORS)),
        (
            f"roll_back_{noun}",
            roll_back,
            Route("POST", f"{path}/rollback", EDITORS, **rolling_back),
        ),
    ):
        function.__name__ = name  # OpenAPI's `operationId`
        yield route(function)


SECTION_ROUTES = [*_section_routes("scenarios", Scenario), *_section_routes("experiments", Shares)]


@Route("GET", "/v1/rules", EDITORS, response=RuleSet)
async def export_rules(api: Api, request: RequestContext) -> dict[Section, dict[str, Table]]:
    """Every scenario and experiment in force, the settings' too, as a rules file."""
    return {section: api.lists.rulebook.tables(section) for section in SECTIONS}


@Route("POST", "/v1/rules", EDITORS, query=ImportQuery, body=RuleSet, max_body_bytes=(MAX_FILE_BYTES, 0))
async def import_rules(api: Api, request: RequestContext[ImportQuery]) -> ImportOutcome:
    """Publish those of a rules file's scenarios and experiments that differ. If any is wrong, none is."""
    tables, query = request.json(RuleTables), request.query

    def plan() -> Edits:
        return api.lists.rulebook.edits_towards(tables, prune=query.prune)

    made = checked_revisions(api, plan()) if query.dry_run else await publish(api, plan, query.note)
    warnings = [each for named in tables.get("scenarios", {}).items() for each in warnings_about(api, *named)]
    changed, deleted = (
        [each.path for each in made if each.table],
        [each.path for each in made if not each.table],
    )
    return ImportOutcome(changed, deleted, warnings)
