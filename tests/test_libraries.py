"""The libraries that pyproject.toml names, their pinned versions, and what the source imports."""

import ast
import runpy
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = [Requirement(text) for text in PROJECT["dependencies"]]
EXTRAS = {name: [*map(Requirement, texts)] for name, texts in PROJECT["optional-dependencies"].items()}
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()[1:]]

NUMBERED_BY_DATE = {"fsspec", "regex", "s3fs"}
# The source imports these, and the library on the right decides their versions.
BROUGHT_BY = {"botocore": "s3fs", "llvmlite": "numba", "pydantic-core": "pydantic"}
NEEDED_WITHOUT_IMPORT = {
    "grpcio-tools": "protoc, which runs as a child process",
    "mode-streaming": "Faust's base classes",
    "scikit-image": "the demo's photographs",
    "sentencepiece": "SigLIP's tokeniser",
}


def names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def imported_libraries(*folders):
    modules = set()
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    owners = packages_distributions()
    modules -= {*sys.stdlib_module_names, "nextreel", "nextreel_client", "tests", "benchmarks"}
    return {canonicalize_name(owner) for module in modules for owner in owners.get(module, [module])}


def test_every_library_has_one_pinned_version_within_its_range_and_no_address():
    assert len(names(PINS)) == len(PINS)
    assert [pin for pin in PINS if pin.url] == []
    versions = {pin.name: Version(str(pin.specifier).removeprefix("==")) for pin in PINS}
    for requirement in (*NEEDED, *EXTRAS["test"], *EXTRAS["benchmarks"]):
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_each_range_has_a_start_and_ends_before_the_next_version_that_may_break():
    versions = {pin.name: Version(str(pin.specifier).removeprefix("==")) for pin in PINS}
    for requirement in NEEDED:
        version = versions[canonicalize_name(requirement.name)]
        breaking = f"{version.major + 1}" if version.major else f"0.{version.minor + 1}"
        assert "0" not in requirement.specifier, requirement
        assert breaking not in requirement.specifier or requirement.name in NUMBERED_BY_DATE, requirement


def test_the_libraries_named_are_those_that_the_source_uses():
    imported = imported_libraries("models", "streams", "services")
    assert {BROUGHT_BY.get(name, name) for name in imported} | NEEDED_WITHOUT_IMPORT.keys() == names(NEEDED)


def test_the_tests_import_only_what_their_install_names():
    assert imported_libraries("tests") - names(NEEDED + EXTRAS["test"]) - BROUGHT_BY.keys() == set()


def test_the_script_and_the_package_accept_the_same_pythons():
    accepted = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30))
    assert tuple(accepted) == runpy.run_path(str(ROOT / "run.py"))["PYTHONS"]


@pytest.mark.parametrize("category", ["DeprecationWarning", "FutureWarning", "UserWarning"])
def test_a_deprecation_in_our_code_is_an_error_here_and_in_a_child_process(category):
    def warning_in(module):
        return f"import warnings; __name__ = {module!r}; warnings.warn('This is deprecated.', {category})"

    with pytest.raises(Warning, match="This is deprecated"):
        exec(warning_in("nextreel.models.sample"), {})
    statuses = [
        subprocess.run([sys.executable, "-c", warning_in(module)], capture_output=True).returncode
        for module in ("nextreel.models.sample", "a_library")
    ]
    assert statuses == [1, 0]
