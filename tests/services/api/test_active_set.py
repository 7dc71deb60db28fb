"""A catalogue that is larger than the active set, through the real roles."""

import time

import pytest

from nextreel.models.catalog import Catalog, Entry
from nextreel.streams.state.backup_file import BackupFile
from tests.support.api import Shelf, ids, path
from tests.support.system import System

BOUND = 20


@pytest.fixture(scope="module")
def small(new_settings):
    settings = new_settings(active_videos=BOUND, api_key="a-key-for-this-test-only")
    with System(settings, ("api", "processor")) as system:
        yield system


@pytest.fixture
def shelf(small):
    return Shelf(small)


def leave_behind(shelf):
    """Others play new uploads, until none of the shelf's videos is in the active set."""
    others = Shelf(shelf.system)
    others.watch(*others.stock(3 * BOUND))
    assert not listed(shelf)


def listed(shelf):
    """With `now`, the answer is never a cached one."""
    return ids(shelf.system.get("/v1/new", tag=shelf.tag, k=100, now=time.time()))


def test_a_video_outside_is_read_patched_deleted_and_brought_back_by_a_play(shelf):
    played, patched, deleted = shelf.stock(3, description="Kept on disk.")
    shelf.watch(played)
    leave_behind(shelf)
    shelf.send("PATCH", path("videos", patched), {"title": "Renamed"})
    shelf.send("DELETE", path("videos", deleted))
    report = shelf.system.get(path("videos", played))
    assert (report["description"], report["plays"]) == ("Kept on disk.", 1)
    assert shelf.client.get(path("videos", deleted)).status_code == 404
    assert not listed(shelf)

    shelf.watch(patched, deleted, user=f"{shelf.user}-2")
    assert listed(shelf) == [patched]
    [item] = shelf.system.get("/v1/trending", tag=shelf.tag, details="true")["items"]
    assert item["video"]["title"] == "Renamed"


def test_a_viewer_resumes_it_and_a_tokens_filter_still_holds(shelf):
    [begun] = shelf.stock(1, title="Begun", attributes={"age": 18})
    shelf.watch(begun, watched=0.5)
    leave_behind(shelf)
    child = shelf.token(filter={"attributes": {"age": {"max": 6}}})
    assert shelf.client.get(path("videos", begun), headers=child).status_code == 404
    assert shelf.client.get(path("videos", begun), headers=shelf.token()).status_code == 200
    assert ids(shelf.client.get(path("users", shelf.user, "continue"), headers=child).json()) == []
    [item] = shelf.get("continue")["items"]
    assert (item["video_id"], item["position_s"]) == (begun, 50)


@pytest.mark.parametrize("route", ["history", "continue", "similar", "rank"])
def test_each_route_that_names_it_recalls_it(shelf, route):
    one, other = shelf.stock(2, title="Old")
    shelf.watch(one, watched=0.5)
    leave_behind(shelf)
    if route == "history":
        assert [each["title"] for each in shelf.system.get(path("users", shelf.user, route))["items"]] == [
            "Old"
        ]
    elif route == "continue":
        assert ids(shelf.get(route)) == [one]
    elif route == "similar":
        assert shelf.system.get(path("videos", other, route))["items"]
    else:
        assert ids(shelf.client.post("/v1/rank", json={"video_ids": [other]}).json()) == [other]


def test_a_backup_has_it_and_a_new_replica_chooses_the_same_videos(shelf, tmp_path):
    [old] = shelf.stock(1, title="Old")
    leave_behind(shelf)
    system = shelf.system
    assert system.command("backup", tmp_path / "backup.zip").returncode == 0
    catalog = Catalog()
    with (tmp_path / "backup.zip").open("rb") as file:
        for page in BackupFile(file).pages("catalog", Entry):
            for entry in page:
                catalog.apply(entry)
    assert (catalog.video(old).title, len(catalog)) == ("Old", system.get("/v1/status")["videos"])

    Shelf(system).stock(BOUND)
    before = ids(system.get("/v1/new", k=100, territory="FR"))
    system.roles["api"].start()
    after = ids(system.get("/v1/new", k=100, territory="DE"))
    assert len(after) == BOUND and set(after) <= set(before), "the first also has what it was asked to recall"
