"""Imports point one way: services -> streams -> models."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SERVER_LIBRARIES = ("aiokafka", "confluent_kafka", "faust", "httpx", "litestar", "mode", "redis", "uvicorn")
FORBIDDEN = {
    "models": ("nextreel.streams", "nextreel.services", *SERVER_LIBRARIES),
    "streams": ("nextreel.services",),
    "services": (),
}


def imported_names(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def breaches(source, package):
    # The folders' bare names work in a checkout and nowhere else.
    forbidden = (*FORBIDDEN[package.split(".")[1]], *FORBIDDEN, "tests", "benchmarks")
    prefixes = tuple(f"{name}." for name in forbidden)
    return [name for name in imported_names(source, package) if f"{name}.".startswith(prefixes)]


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_one_way(layer):
    found = {
        str(file): breaches(file.read_text(), ".".join(("nextreel", *file.parent.relative_to(ROOT).parts)))
        for file in (ROOT / layer).rglob("*.py")
    }
    assert found
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    ["from ...streams.errors import X", "from ... import services", "import redis.asyncio", "import models"],
)
def test_a_wrong_import_is_noticed(line):
    assert breaches(f"def late():\n    {line}", "nextreel.models.ranking")
