"""Schemathesis sends each route what its description allows, and what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.api import ADMIN_KEY, Shelf, bearer
from tests.support.system import System, eventually

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def fuzzed(new_settings):
    """A system of its own, because what is sent here may erase or hide anything."""
    with System(new_settings(api_key=ADMIN_KEY), roles=("api", "processor")) as system:
        shelf = Shelf(system)
        shelf.stock(30)
        shelf.send("POST", "/v1/videos", {"video_id": "0", "tags": [shelf.tag]})
        shelf.watch("0", user="0")
        yield system


def closed_schema(system):
    """A field that the document does not name is then a fault."""
    document = system.get("/openapi.json")
    for component in document["components"]["schemas"].values():
        if "properties" in component:
            component["additionalProperties"] = False
    return schemathesis.openapi.from_dict(document)


def test_answers_about_what_exists_have_the_fields_that_are_described_and_no_others(fuzzed):
    fuzzed.client.put("/v1/scenarios/0", json={"pins": [{"video_id": 0, "from": "2020-01-01"}]})
    answered = 0
    for operation in (result.ok() for result in closed_schema(fuzzed).get_all_operations()):
        if operation.method.upper() == "GET":
            ids = {each.name: "0" for each in operation.path_parameters}
            query = {each.name: "true" for each in operation.query if each.name == "details"}
            case = operation.Case(path_parameters=ids, query=query)
            answer = case.call_and_validate(base_url=fuzzed.url, headers=bearer(ADMIN_KEY), checks=CHECKS)
            answered += answer.status_code == 200
    assert answered > 25


def test_no_request_breaks_a_route_or_its_description(fuzzed):
    schema = closed_schema(fuzzed)
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 25
    for operation in sorted(operations, key=lambda operation: operation.method.upper() != "GET"):
        for mode in schemathesis.GenerationMode:
            if mode is schemathesis.GenerationMode.POSITIVE or operation.query or operation.body:
                exercise(fuzzed, operation.as_strategy(generation_mode=mode))
    # Uploads that name a file wait for an analyzer, and none runs here.
    eventually(lambda: (status := fuzzed.get("/v1/status"))["lag"] == status["analyses_pending"])
    assert "Traceback" not in fuzzed.logs()


def exercise(system, cases):
    @settings(max_examples=5, suppress_health_check=list(HealthCheck))
    @given(cases)
    def send(case):
        case.call_and_validate(base_url=system.url, headers=bearer(ADMIN_KEY), checks=CHECKS)

    send()
