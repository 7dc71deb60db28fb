"""`nextreel rules check`, and rules files as people save them."""

import json

import pytest
from typer.testing import CliRunner

from nextreel.services.cli import app
from nextreel.services.rules_files import read_rules, write_rules
from nextreel.streams.errors import OperatorError

TOML = """
[[scenarios.autumn.pins]]
video_id = "été"
from = 2030-09-01T18:00:00+02:00
until = 2030-10-01

[experiments.trial]
default = 9
autumn = 1
"""
PIN = {"video_id": "été", "from": "2030-09-01T18:00:00+02:00", "until": "2030-10-01"}
TABLES = {"scenarios": {"autumn": {"pins": [PIN]}}, "experiments": {"trial": {"default": 9, "autumn": 1}}}


def check(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return CliRunner().invoke(app, ["rules", "check", str(path)], catch_exceptions=False).output


@pytest.mark.parametrize("text", [TOML, json.dumps(TABLES, indent=1), f"port = 8001\n{TOML}"])
def test_a_file_gives_the_same_rules_however_it_is_saved_and_written_again(tmp_path, text):
    saved = tmp_path / "rules.txt"
    assert "Scenarios: autumn\nExperiments: trial" in check(saved, "\ufeff" + text.replace("\n", "\r\n"))
    assert read_rules(saved) == ({}, TABLES)
    for again in (tmp_path / "again.toml", tmp_path / "again.json"):
        write_rules(again, TABLES)
        assert json.dumps(read_rules(again)[1]) == json.dumps(TABLES)  # in the same order too


def test_a_scenario_may_be_right_only_over_the_files_own_lists(tmp_path):
    text = "[scenarios.late]\ncontinue_from = 0.95\n"
    assert "valid" in check(tmp_path / "rules.toml", f"[lists]\ncontinue_until = 0.99\n{text}")
    with pytest.raises(OperatorError, match="continue_from"):
        check(tmp_path / "rules.toml", text)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", "no `scenarios`"),
        ("[scenario.a]", "`scenario`"),
        ("[[scenarios]]", "must be a table"),
        ("[scenarios]\na = 1", "scenarios.a: Expected `object`"),
        ("[scenarios.a]\npins = [", "TOML"),
        ("[experiments.e]\nabsent = 1", "absent"),
        ("[[scenarios.a.pins]]\nvideo_id = 1\nfrom = 18:00:00", "18:00:00"),
        ('{"scenarios": {"a": {}, "a": {}}}', "'a' is given twice"),
        ('{"scenarios": {"a": {"impression_days": NaN}}}', "impression_days"),
        ('{"scenarios": {"a": {"impression_days": Infinity}}}', "impression_days"),
        ('{"scenarios": ' + "[" * 100_000, "nested too deeply"),
        (TOML.encode("utf-16"), "UTF-8"),
    ],
    ids=range(12),
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, content, named):
    with pytest.raises(OperatorError, match=named):
        check(tmp_path / "rules.toml", content)
