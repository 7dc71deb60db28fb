"""The OpenAPI document, from the very types that the routes check and answer with."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from ....models.lists import Filter
from ....models.schema.fields import MAX_ID_LENGTH
from .responses import Refusal
from .route import Route

_REFERENCE = "#/components/schemas/{name}"
_ID = {"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH}
_IF_MATCH = {
    "name": "If-Match",
    "in": "header",
    "description": "The version that this change builds on. If another is in force, the answer is a 412.",
    "schema": {"type": "string"},
}
_REFUSED = {"$ref": "#/components/responses/Refused"}
_JSON = "application/json"
_PLACEHOLDER = re.compile(r"\{(\w+)(:[^/]+)?\}")  # only a number has a pattern after its name


def document(routes: Sequence[Route]) -> dict[str, Any]:
    kinds = [Refusal, Filter]
    kinds += [
        kind for route in routes for kind in (route.query, route.body, route.response) if kind is not None
    ]
    references, components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    schemas = dict(zip(kinds, references, strict=True))
    refused = {
        "description": "Refused. After a 429 or a 503, wait for `Retry-After` seconds and try again.",
        "content": {_JSON: {"schema": schemas[Refusal]}},
    }

    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        in_path = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "integer"} if digits else _ID}
            for name, digits in _PLACEHOLDER.findall(route.path)
        ]
        query = components[route.query.__name__]
        in_query = [
            _parameter(name, schema, schemas[Filter]) | {"required": name in query["required"]}
            for name, schema in query["properties"].items()
            if name in route.parameters
        ]
        operation = {
            "operationId": route.function.__name__,
            "tags": [route.tag],
            "description": inspect.getdoc(route.function) or "",
            "parameters": in_path + in_query + [_IF_MATCH] * route.conditional,
            "security": [{"bearer": []}] if route.rights else [],
            "responses": {
                str(route.status): {
                    "description": "Accepted." if route.status == 202 else "The answer.",
                    "content": {route.media_type: {"schema": schemas.get(route.response, {})}},
                },
                "4XX": _REFUSED,
                "5XX": _REFUSED,
            },
        }
        if route.body is not None:
            operation["requestBody"] = {"required": True, "content": {_JSON: {"schema": schemas[route.body]}}}
        paths.setdefault(_PLACEHOLDER.sub(r"{\1}", route.path), {})[route.method.lower()] = operation
    for route in routes:
        components.pop(route.query.__name__, None)
    return {
        "openapi": "3.1.0",
        "info": {"title": "nextreel", "version": version("nextreel")},
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {"Refused": refused},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameter(name: str, schema: dict[str, Any], filter_schema: dict[str, Any]) -> dict[str, Any]:
    parameter = {"name": name, "in": "query", "description": schema.get("description", "")}
    if name == "filter":
        return parameter | {"content": {_JSON: {"schema": filter_schema}}}
    schema = {key: value for key, value in schema.items() if key != "description"}
    if "anyOf" in schema:  # a parameter is left out, never null
        choices = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
        schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return parameter | {"schema": schema}
