"""Editors' scenarios and experiments, on two replicas."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import redis

from nextreel.services.local.ports import free_port
from nextreel.services.local.roles import Role
from nextreel.streams.ops.backups import back_up
from nextreel.streams.ops.restoring import restore
from tests.support.api import ADMIN_KEY, EDITOR_KEY, READ_KEY, Shelf, bearer, ids, metric
from tests.support.system import System, api_client, eventually

IN_SETTINGS = {"pins": [{"video_id": "shelf", "until": datetime(2020, 1, 1, tzinfo=UTC)}]}


@pytest.fixture(scope="module")
def system(new_settings):
    keys = {"api_key": ADMIN_KEY, "editor_keys": EDITOR_KEY, "read_keys": READ_KEY}
    system = System(new_settings(scenarios={"filed": IN_SETTINGS}, **keys), roles=("api", "processor"))
    # Its settings lack that scenario, as in the middle of a rolling update.
    other = system.settings.model_copy(update={"port": free_port(), "scenarios": {}})
    system.roles["other"] = Role("api", other, log=other.data_dir / "other.log")
    with system:
        yield system


@pytest.fixture(scope="module")
def editors(system):
    """One on each replica."""
    with api_client(system.url, EDITOR_KEY) as one, api_client(system.roles["other"].url, EDITOR_KEY) as two:
        yield one, two


def pin(video_id):
    return {"pins": [{"video_id": video_id, "position": 1}]}


def put(editor, path, table, **options):
    answer = editor.put(f"/v1/{path}", json=table, **options)
    assert answer.status_code == 200, answer.text
    return answer.json()


def test_a_change_reaches_the_other_replica_and_outdates_its_cached_lists(system, editors):
    shelf, (one, two) = Shelf(system), editors
    videos = shelf.stock(6)
    shelf.watch(videos[0])

    def first(client):
        url = f"/v1/users/{shelf.user}/recommendations?scenario=front"
        return ids(client.get(url, headers=bearer(READ_KEY)).json())[0]

    def cache_hits():
        return metric(SimpleNamespace(client=two), 'source="kept"')

    for version, video in enumerate(videos[1:], 1):
        assert put(one, "scenarios/front", pin(video)) == {"version": version, "warnings": []}
        assert first(one) == video
        eventually(lambda video=video: two.get("/v1/scenarios/front").json() == pin(video))
        assert first(two) == video
        hits = cache_hits()
        eventually(lambda hits=hits: first(two) and cache_hits() > hits)

    assert put(two, "scenarios/front", pin(videos[-1]))["version"] == 5  # nothing changed
    assert two.post("/v1/scenarios/front/rollback?to=2&note=Ann").json()["version"] == 6
    assert first(two) == videos[2]
    assert two.post("/v1/scenarios/front/rollback").json()["version"] == 7
    assert first(two) == videos[-1]
    history = two.get("/v1/scenarios/front/versions").json()
    assert [(each["version"], each["note"]) for each in history[:3]] == [(7, None), (6, "Ann"), (5, None)]
    assert two.post("/v1/scenarios/front/rollback?to=99").status_code == 409


def test_of_editors_who_build_on_one_version_exactly_one_succeeds(editors):
    def attempt(number, version):
        table, headers = {"impression_days": 100 * version + number}, {"If-Match": f'"{version}"'}
        return editors[number % 2].put("/v1/scenarios/raced", json=table, headers=headers).status_code, table

    with ThreadPoolExecutor(6) as pool:
        for version in range(10):
            outcomes = sorted(pool.map(attempt, range(6), [version] * 6), key=lambda pair: pair[0])
            assert [status for status, _ in outcomes] == [200, 412, 412, 412, 412, 412]
            for editor in editors:
                found = editor.get("/v1/scenarios/raced")
                assert (found.json(), found.headers["ETag"]) == (outcomes[0][1], f'"{version + 1}"')

        # With no version named, each gets one of its own.
        made = pool.map(lambda n: put(editors[n % 2], "scenarios/raced", {"impression_days": n}), range(6))
        assert sorted(each["version"] for each in made) == [*range(11, 17)]


def test_a_version_named_in_the_body_is_refused_and_nothing_is_rolled_back(editors):
    one = editors[0]
    for video in "abc":
        put(one, "scenarios/thrice", pin(video))
    refused = one.post("/v1/scenarios/thrice/rollback", json={"to": 1})
    assert refused.status_code == 400 and "?to=" in refused.json()["detail"]
    assert one.get("/v1/scenarios/thrice").json() == pin("c")
    assert one.post("/v1/scenarios/thrice/rollback?to=1", json={}).json()["version"] == 4


def test_a_countrys_name_and_a_date_as_a_number_are_warned_of(editors):
    def warnings(**row):
        return put(editors[0], "scenarios/slips", {"rows": [{"kind": "top", **row}]})["warnings"]

    assert warnings(territory="fr", until=1_900_000_000) == warnings(territory="*", until="2030-12-27") == []
    country, date = warnings(territory="France", until=20301227)
    assert "'France', which is not a country's code" in country and "`until` 20301227" in date


def test_an_editors_version_wins_over_the_settings_until_it_is_deleted(editors):
    one = editors[0]
    filed = {"pins": [{"video_id": "shelf", "until": "2020-01-01T00:00:00Z"}]}
    assert one.get("/v1/scenarios/filed").json() == filed
    assert one.delete("/v1/scenarios/filed").status_code == 409
    assert "not in the catalogue: 'typo'" in put(one, "scenarios/filed", pin("typo"))["warnings"][0]
    assert one.get("/v1/scenarios/filed").json() == pin("typo")
    assert one.delete("/v1/scenarios/filed").json()["version"] == 0
    assert one.get("/v1/scenarios/filed").json() == filed
    assert one.delete("/v1/scenarios/never").status_code == 404


def test_an_experiment_keeps_its_order_and_its_scenarios(editors):
    one, two = editors
    put(one, "scenarios/zebra", {})
    put(two, "experiments/order", {"zebra": 1, "default": 3})
    assert list(two.get("/v1/experiments/order").json().items()) == [("zebra", 1), ("default", 3)]
    refused = one.delete("/v1/scenarios/zebra")
    assert refused.status_code == 409 and "experiments.order" in refused.json()["detail"]
    assert one.delete("/v1/experiments/order").is_success and one.delete("/v1/scenarios/zebra").is_success
    assert one.get("/v1/scenarios/zebra").status_code == 404
    assert one.post("/v1/scenarios/zebra/rollback").json()["version"] == 3


def test_a_replica_whose_settings_lack_a_scenario_says_so_and_serves_the_others(system, editors):
    one, two = editors
    put(one, "experiments/half", {"filed": 1, "default": 1})
    eventually(lambda: "experiments.half names `filed`" in system.client.get("/v1/problems").text)
    assert two.get("/v1/trending?scenario=half", headers=bearer(READ_KEY)).json()["scenario"] == "default"
    put(two, "scenarios/unrelated", {})
    assert two.delete("/v1/experiments/half").is_success
    eventually(lambda: "experiments.half" not in system.client.get("/v1/problems").text)


@pytest.mark.parametrize(
    ("path", "table", "named"),
    [
        ("scenarios/bad", {"pinz": []}, "pinz"),
        ("scenarios/bad", [], "object"),
        ("scenarios/bad", {"rows": [{"kind": "best"}]}, "Use one of continue, saved"),
        ("scenarios/bad", {"pins": [{"video_id": "v", "from": "Friday"}]}, "Friday"),
        ("scenarios/bad", {"pins": [{"video_id": "v" * 500}] * 600}, "limit"),
        ("scenarios/a.b", {}, "letters"),
        ("scenarios/a%0A", {}, "letters"),
        ("experiments/bad", {"absent": 1}, "absent"),
        ("experiments/filed", {"default": 1}, "name of a scenario"),
    ],
)
def test_a_wrong_change_is_refused_and_leaves_nothing(editors, path, table, named):
    answer = editors[0].put(f"/v1/{path}", json=table)
    assert answer.status_code == 400 and named in answer.json()["detail"]
    assert editors[0].get(f"/v1/{path}/versions").status_code == 404


def test_only_editors_and_admins_edit_and_editors_do_nothing_else(system, editors):
    rules = ("/v1/scenarios", "/v1/experiments", "/v1/rules", "/v1/preview")
    catalogue = [("get", "/v1/videos"), ("post", "/v1/cards")]
    token = Shelf(system).token()
    for path, operations in system.get("/openapi.json")["paths"].items():
        url = path.replace("{", "").replace("}", "")
        for method in (method for method, each in operations.items() if each["security"]):
            if path.startswith(rules) and not path.endswith("/report"):
                for headers in (bearer(READ_KEY), token):
                    assert system.client.request(method, url, headers=headers).status_code == 403, url
            elif (method, path) not in catalogue:
                assert editors[0].request(method, url).status_code == 403, url


def test_rules_move_as_a_file_and_outlast_redis_a_restart_and_the_system(
    system, editors, new_settings, tmp_path
):
    page = {"rows": [{"kind": "new", "title": "Neu", "titles": {"fr": "Nouveautés"}, "until": None}]}
    put(editors[0], "scenarios/moved", {"rewatch": True})
    put(editors[0], "scenarios/moved", page)
    put(editors[0], "experiments/trial", {"moved": 1, "default": 9})
    history, rules = system.get("/v1/scenarios/moved/versions"), system.get("/v1/rules")
    for name in ("rules.toml", "rules.json"):
        assert system.command("rules", "export", tmp_path / name).returncode == 0
    assert json.loads((tmp_path / "rules.json").read_text()) == rules
    asyncio.run(back_up(system.settings, tmp_path / "backup.zip", lambda _: None))

    with redis.Redis.from_url(system.settings.redis_url.get_secret_value()) as store:
        store.delete(*store.keys(f"*{system.settings.namespace}*"))
    system.roles["api"].stop()
    system.roles["api"].start()
    assert system.get("/v1/scenarios/moved/versions") == history

    with System(new_settings(), roles=("api",)) as production:
        asyncio.run(restore(production.settings, tmp_path / "backup.zip", lambda _: None))
        eventually(lambda: production.client.get("/v1/scenarios/moved/versions").json() == history)

        put(production.client, "scenarios/extra", {})
        put(production.client, "experiments/trial", {"extra": 1})
        before = production.get("/v1/rules")
        wrong = {"scenarios": {"fine": {}}, "experiments": {"wrong": {"absent": 1}}}
        assert production.client.post("/v1/rules", json=wrong).status_code == 400
        dry = production.command("rules", "import", tmp_path / "rules.toml", "--prune", "--dry-run")
        assert "Would be deleted: scenarios.extra" in dry.stdout and production.get("/v1/rules") == before
        done = production.command("rules", "import", tmp_path / "rules.json", "--prune")
        assert "Changed: experiments.trial" in done.stdout and production.get("/v1/rules") == rules
        assert production.client.post("/v1/rules", json=rules).json()["changed"] == []


def test_a_preview_shows_a_draft_as_a_viewer_at_a_date_and_leaves_no_trace(system, editors):
    shelf, editor = Shelf(system), editors[1]
    videos = shelf.stock(4)
    shelf.send(
        "POST", "/v1/videos", {"video_id": "premiere", "tags": [shelf.tag], "available_from": "2099-01-01"}
    )
    shelf.watch(videos[0], watched=0.5)
    picks = {"kind": "collection", "title": "Soon", "titles": {"de": "Bald"}, "video_ids": ["premiere"]}
    asked = {"user_id": shelf.user, "rules": {"rows": [picks, {"kind": "continue"}]}}
    served = metric(system, "nextreel_lists_served")

    def rows(**options):
        answer = editors[0].post("/v1/preview", json=asked | options)
        return {row["title"]: ids(row) for row in answer.json()["rows"]}

    put(editors[0], "scenarios/elsewhere", {})
    put(editors[0], "experiments/default", {"elsewhere": 1})
    assert rows() == {"Continue watching": videos[:1]}
    assert rows(now="2099-01-02", language="German")["Bald"] == ["premiere"]
    assert "For you" in rows(rules=None)
    assert editors[0].delete("/v1/experiments/default").is_success
    assert metric(system, "nextreel_lists_served") == served
    assert editor.get("/v1/scenarios/default").status_code == 404
    for wrong in (
        {"rules": {"pins": 1}},
        {"rules": 1},
        {"now": "soon"},
        {"user": "x"},
        {"scenario": "no", "rules": None},
    ):
        assert editor.post("/v1/preview", json=asked | wrong).status_code == 400


def test_an_editor_finds_videos_but_not_their_files(system, editors):
    video = {"video_id": "filmed", "uri": "/media/filmed.mp4", "attributes": {"poster": "/media/filmed.png"}}
    system.post("/v1/videos", video)
    (card,) = eventually(lambda: editors[0].post("/v1/cards", json={"video_ids": ["filmed"]}).json()["items"])
    assert (card["file"], card["poster"]) == (None, None)
    assert editors[0].get("/v1/videos?search=filmed").json()["items"] == [card]
    assert editors[0].get("/v1/videos/filmed/file").status_code == 403
    system.client.delete("/v1/videos/filmed")
