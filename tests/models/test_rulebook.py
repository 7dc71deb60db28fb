"""Editors' versions, however the topic that holds them is compacted or restored."""

import random

import pytest
from msgspec.structs import replace

from nextreel.models.catalog import Catalog, entry_key
from nextreel.models.lists import BadScenario, Rulebook, rulebook


def test_the_last_fifty_versions_and_the_winner_of_each_race_come_back_in_any_order():
    catalog, topic = Catalog(), []
    book = Rulebook({}, {}, {}, catalog)
    for number in range(1, 121):
        rivals = [book.revise({("scenarios", "a"): {"impression_days": days}}, 0) for days in (number, 999)]
        for (revision,) in rivals:
            topic.append(replace(revision, offset=len(topic)))
            catalog.apply(topic[-1])
    versions = book.versions("scenarios", "a")
    assert [(each.version, each.rules["impression_days"]) for each in versions] == [
        (number, number) for number in range(120, 70, -1)
    ]
    assert len(set(map(entry_key, topic))) == 50
    for entries in (random.Random(0).sample(topic, len(topic)), catalog.entries()):
        again = Catalog()
        for entry in entries:
            again.apply(entry)
        assert Rulebook({}, {}, {}, again).versions("scenarios", "a") == versions


def test_an_import_never_leaves_an_experiment_without_its_scenario():
    catalog = Catalog()
    book = Rulebook({}, {}, {}, catalog)
    for name in ("old", "new"):
        tables = {"experiments": {"trial": {name: 1}}, "scenarios": {name: {}}}
        for revision in book.revise(book.edits_towards(tables, prune=True), 0):
            catalog.apply(revision)
            assert book.scenarios.faults == {}
    assert book.scenarios.names() == ["default", "new", "trial"]


def test_the_settings_filter_holds_in_an_editors_scenario_and_names_are_limited(monkeypatch):
    book = Rulebook({"filter": {"tags": "safe"}}, {"a": {}}, {})
    draft = book.draft({("scenarios", "default"): {"filter": None}})
    assert [clause.values for clause in draft.choose("default", "ann").clauses] == [("safe",)]
    monkeypatch.setattr(rulebook, "MAX_NAMES", 1)
    with pytest.raises(BadScenario, match="limit"):
        book.draft({("scenarios", "b"): {}})
