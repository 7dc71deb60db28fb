"""The response cache: one replica makes a list, and another repeats it for as long as it is right.

These tests ask for the status passively, since a plain call would outdate the lists by itself.
"""

import json
import time
from types import SimpleNamespace

import pytest
from redis import Redis

from nextreel.models.catalog import Catalog, Model, Setting
from nextreel.models.schema.fields import id_digest
from nextreel.services.local.ports import free_port
from nextreel.services.local.roles import Role
from nextreel.streams.ops.model_control import operators_choice
from nextreel.streams.state.list_store import MAX_LISTS
from nextreel.streams.state.viewer_keys import Keys
from tests.support.api import ADMIN_KEY, Shelf, find_json, ids, metric, path
from tests.support.shelves import said
from tests.support.system import api_client, eventually

KEPT = 'source="kept"'
CHILD = {"attributes": {"age": {"max": 6}}}


@pytest.fixture(scope="module")
def other(keyed):
    """A second replica, of a platform that a few more videos or plays hardly change."""
    crowd = Shelf(keyed)
    videos = crowd.stock(400)
    plays = [
        {"user_id": f"{crowd.user}{n}", "video_id": video, "watched": 1} for n, video in enumerate(videos)
    ]
    crowd.send("POST", "/v1/events", plays)
    settings = keyed.settings.model_copy(update={"port": free_port(), "cache_mb": 1})
    with (
        Role("api", settings, log=settings.data_dir / "other.log") as role,
        api_client(role.url, ADMIN_KEY) as client,
    ):
        yield client


class Visit:
    """One viewer, who has finished `liked`, on a shelf of 30 videos."""

    def __init__(self, shelf, other):
        self.shelf, self.other, self.began = shelf, other, time.time() - 3000
        self.liked, *self.videos = shelf.stock(30, attributes={"age": 0})
        shelf.watch(self.liked, timestamp=self.began - 100)
        self.send("PATCH", path("videos", self.liked), {"title": "Old title"})

    def send(self, method, url, body=None):
        assert self.shelf.client.request(method, url, json=body).is_success
        for client in (self.shelf.client, self.other):
            eventually(lambda client=client: client.get("/v1/status?passive=true").json()["lag"] == 0)

    def report(self, video_id, position_s, kind="progress"):
        event = {
            "video_id": video_id,
            "type": kind,
            "position_s": position_s,
            "timestamp": self.began + position_s,
        }
        self.send("POST", "/v1/events", event | {"user_id": self.shelf.user})

    def cache(self, name="recommendations", headers=None, **parameters):
        """The first replica makes the list, and the other one is seen to repeat it."""
        url, parameters = path("users", self.shelf.user, name), {"tag": self.shelf.tag, "k": 3} | parameters
        self._ask = lambda client: client.get(url, params=parameters, headers=headers).json()
        before, repeats = self.stored(), metric(self.shelf.system, KEPT)
        made = self._ask(self.shelf.client)
        eventually(lambda: self.stored() != before or metric(self.shelf.system, KEPT) > repeats)
        assert self.repeated() | {"id": ""} == made | {"id": ""}
        return made

    def stored(self):
        """The viewer's entries in Redis."""
        settings, user = self.shelf.system.settings, self.shelf.user
        keys = Keys(settings.namespace, settings.partitions)
        with Redis.from_url(settings.redis_url.get_secret_value()) as redis:
            entries = redis.hgetall(keys.lists(keys.shard(user), id_digest(user)))
        return [entry for name, entry in entries.items() if name]

    def repeated(self):
        return self._answer("kept")

    def fresh(self):
        return self._answer("fresh")

    def _answer(self, source):
        counted = SimpleNamespace(client=self.other), f'source="{source}"'
        before, answer = metric(*counted), self._ask(self.other)
        assert metric(*counted) == before + 1, f"not {source}"
        return answer


@pytest.fixture
def visit(shelf, other):
    return Visit(shelf, other)


def row(page, kind):
    return next((each["items"] for each in page["rows"] if each["kind"] == kind), [])


@pytest.mark.parametrize("name", ["recommendations", "home"])
def test_a_list_outlasts_others_plays_and_uploads_until_the_status_is_asked(visit, name):
    shelf, made = visit.shelf, visit.cache(name)
    unlisted = next(video for video in visit.videos if f'"{video}"' not in json.dumps(made))
    visit.send("POST", "/v1/events", {"user_id": f"{shelf.user}-fan", "video_id": unlisted, "watched": 1})
    visit.send("POST", "/v1/videos", {"video_id": f"{shelf.tag}-new", "tags": [shelf.tag]})
    visit.send("DELETE", path("videos", unlisted))
    again = visit.repeated()
    assert again["id"] != made["id"] and again | {"id": ""} == made | {"id": ""}
    first, second = (
        find_json(shelf.system.settings, "served", each["id"].encode()) for each in (made, again)
    )
    assert first | {"id": "", "timestamp": 0} == second | {"id": "", "timestamp": 0}
    visit.other.get("/v1/status")
    visit.fresh()


def test_the_status_command_outdates_lists_unless_it_is_passive(visit):
    visit.cache()
    visit.send("POST", "/v1/videos", {"video_id": f"{visit.shelf.tag}-new"})
    status = "status", "--url", visit.other.base_url
    assert "Lag: " in visit.shelf.system.command(*status, "--passive").stdout
    visit.repeated()
    visit.shelf.system.command(*status)
    visit.fresh()


def test_a_withdrawn_or_newly_filtered_video_leaves_at_once(visit):
    for change in ({"hidden": True}, {"available_until": 1}, {"attributes": {"age": 18}}, None):
        first = ids(visit.cache(headers=visit.shelf.token(filter=CHILD)))[0]
        visit.send("PATCH" if change else "DELETE", path("videos", first), change)
        assert first not in ids(visit.fresh())


def test_a_played_video_that_changes_is_named_rightly_or_not_at_all(visit):
    token = visit.shelf.token(filter=CHILD)
    assert "Old title" in str(visit.cache("home", token))
    visit.send("PATCH", path("videos", visit.liked), {"title": "New title"})
    assert "New title" in str(visit.cache("home", token))
    visit.send("PATCH", path("videos", visit.liked), {"attributes": {"age": 18}})
    assert "New title" not in (page := str(visit.fresh())) and f"'{visit.liked}'" not in page


def test_a_keys_list_is_not_repeated_to_a_token(visit):
    visit.cache()
    parameters, token = {"tag": visit.shelf.tag, "k": 3}, visit.shelf.token(filter={"tags": "none"})
    answer = visit.other.get(
        path("users", visit.shelf.user, "recommendations"), params=parameters, headers=token
    )
    assert answer.json()["items"] == []


def test_a_heartbeat_only_moves_the_resume_point(visit):
    film, other = visit.videos[:2]
    visit.report(film, 0, "start")
    assert row(visit.cache("home"), "continue") == []
    visit.report(film, 20)
    assert row(visit.cache("home"), "continue")[0]["position_s"] == 20
    for position_s in (30.5, 45):
        visit.report(film, position_s)
        assert row(visit.repeated(), "continue")[0]["position_s"] == position_s
    visit.report(film, 65)
    visit.report(film, 80)
    assert row(visit.cache("home"), "continue")[0]["position_s"] == 80
    visit.report(film, 99)
    assert row(visit.fresh(), "continue") == []

    visit.began += 200
    visit.report(other, 0, "start")
    visit.cache()
    for position_s in (20, 40):
        visit.report(other, position_s)
        visit.repeated()
    visit.report(other, 60)  # past half, it tells of their taste
    visit.fresh()
    visit.cache()
    visit.report(other, 61, "pause")
    visit.fresh()


def test_a_new_episode_reaches_the_home_page_at_once(visit):
    show = {"series_id": f"{visit.shelf.tag}-show", "tags": [visit.shelf.tag]}
    visit.send("PATCH", path("videos", visit.liked), show | {"episode": 1})
    assert row(visit.cache("home"), "continue") == []
    visit.send("POST", "/v1/videos", show | {"video_id": f"{visit.shelf.tag}-e2", "episode": 2})
    assert [item["video_id"] for item in row(visit.fresh(), "continue")] == [f"{visit.shelf.tag}-e2"]


def test_what_an_editor_or_an_operator_decides_holds_at_once(visit):
    scenario, pinned = f"/v1/scenarios/{visit.shelf.tag}", f"{visit.shelf.tag}-coming"
    visit.send("PUT", scenario, {})
    visit.cache(scenario=visit.shelf.tag)
    visit.send("PUT", scenario, {"pins": [{"video_id": pinned}]})
    visit.fresh()
    visit.send("POST", "/v1/videos", {"video_id": pinned, "tags": [visit.shelf.tag]})
    assert ids(visit.fresh())[0] == pinned
    for action in ("freeze", "unfreeze"):
        visit.send("POST", f"/v1/ranker/{action}")
        visit.fresh()
    visit.send("DELETE", scenario)


@pytest.mark.parametrize(("kind", "name"), [("collection", "picked"), ("saved", "wanted")])
def test_a_video_that_is_due_a_place_on_the_home_page_takes_it_when_it_is_uploaded(visit, kind, name):
    tag = visit.shelf.tag
    rows = [{"kind": "collection", "title": "Picks", "video_ids": [f"{tag}-picked"]}, {"kind": "saved"}]
    visit.send("PUT", f"/v1/scenarios/{tag}", {"rows": [*rows, {"kind": "for_you"}]})
    visit.send("POST", "/v1/events", said(visit.shelf.user, f"{tag}-wanted", "save", time.time()))
    assert row(visit.cache("home", scenario=tag), kind) == []
    visit.send("POST", "/v1/videos", {"video_id": f"{tag}-{name}", "tags": [tag]})
    assert [item["video_id"] for item in row(visit.fresh(), kind)] == [f"{tag}-{name}"]
    visit.send("DELETE", f"/v1/scenarios/{tag}")


def test_a_rollback_counts_as_a_decision_and_a_new_ranker_does_not():
    catalog, choices = Catalog(), []
    for at, name in enumerate(("ranker", "ranker", "frozen", "ranker")):
        catalog.apply((Setting if name == "frozen" else Model)(name, (at, at, 0), b"1"))
        choices.append(operators_choice(catalog))
    assert choices[0] == choices[1] and len(set(choices)) == 3


def test_an_erased_viewers_lists_go_with_them(visit):
    assert visit.cache("home")["personal"]
    visit.send("DELETE", path("users", visit.shelf.user))
    assert visit.stored() == [] and not visit.fresh()["personal"]


def test_cached_lists_take_a_bounded_room_in_redis(visit):
    shelf, settings = visit.shelf, visit.shelf.system.settings
    for k in range(1, MAX_LISTS + 10):
        shelf.get(k=k)
    eventually(lambda: len(visit.stored()) == MAX_LISTS)
    with Redis.from_url(settings.redis_url.get_secret_value()) as redis:
        before = set(redis.scan_iter(f"{settings.namespace}:*:c:*", count=10_000))
        for n in range(60):  # of about 30 KB each
            visit.other.get(
                path("users", f"{shelf.user}{n}", "recommendations"), params={"k": 100, "details": True}
            )
        time.sleep(0.3)
        keys = set(redis.scan_iter(f"{settings.namespace}:*:c:*", count=10_000)) - before
        assert 2**18 < sum(len(entry) for key in keys for entry in redis.hvals(key)) <= 2**20
    assert len(visit.stored()) == MAX_LISTS
