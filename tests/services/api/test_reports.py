"""Lists served by the API, plays sent to it, and the reports that the learner makes of them."""

import asyncio
from collections import Counter

import pytest
import redis

from nextreel.streams.ops.backups import back_up
from nextreel.streams.ops.restoring import restore
from tests.support.api import ids, path
from tests.support.records import heartbeats, report
from tests.support.system import System, eventually

ROLES = "api", "processor", "learner"
TRIAL = {"scenarios": {"plain": {}, "bold": {}}, "experiments": {"trial": {"plain": 1, "bold": 1}}}


@pytest.fixture(scope="module")
def analysed(new_settings):
    with System(new_settings(**TRIAL), ROLES) as system:
        system.post("/v1/videos", [{"video_id": f"v{n}", "duration_s": 600} for n in range(30)])
        system.wait_until_caught_up()
        yield system


def counts(system):
    variants = system.get("/v1/experiments/trial/report")["variants"]
    return [
        (
            v["scenario"],
            v["viewers"],
            v["lists"],
            v["plays"],
            round(v["watch_s_per_viewer"] * v["viewers"], 3),
        )
        for v in variants
    ]


def test_reports_are_exact_forget_the_erased_and_outlast_redis_and_the_whole_system(
    analysed, new_settings, tmp_path
):
    system, variants, events = analysed, {}, []
    for user in (f"viewer-{n}" for n in range(20)):
        page = system.get(path("users", user, "home"), scenario="trial", k=3)
        other = system.get(
            path("users", user, "recommendations"), scenario="trial", exclude=ids(page["rows"][1])
        )
        variants[user] = page["scenario"]
        fields = {"user": user, "video": ids(page["rows"][1])[0], "session_id": 1}
        # It goes silent between two milestones, so only the viewer's state has its last seconds.
        events += [
            report("start", 0, 0, recommendation_id=page["id"], **fields),
            *heartbeats(10, 130, 10, **fields),
        ]
        events.append(
            {"user_id": user, "video_id": ids(other)[0], "watched": 1, "recommendation_id": other["id"]}
        )
    system.post("/v1/events", events)

    def expected():
        viewers = Counter(variants.values())
        return [(name, n := viewers[name], 2 * n, 2 * n, 730 * n) for name in ("plain", "bold")]

    eventually(lambda: counts(system) == expected(), lambda: f"{counts(system)}\n{system.logs()}")
    rows = system.get("/v1/analytics", by="list,row", experiment="trial")
    assert [
        (each["list"], each["row"], each["lists"], each["click_through"], each["completion"], each["watch_s"])
        for each in rows["groups"]
    ] == [
        ("home", "Popular with new viewers", 20, 0, None, 0),
        ("home", "new", 20, 0, None, 0),
        ("home", "trending", 20, 1, 0, 2600),
        ("recommendations", "recommendations", 20, 1, 1, 12_000),
    ]
    assert (rows["total"]["lists"], rows["total"]["plays"]) == (40, 40)

    assert system.client.delete(path("users", "viewer-3")).status_code == 202
    del variants["viewer-3"]
    system.wait_until_caught_up()
    eventually(lambda: counts(system) == expected())
    with redis.Redis.from_url(system.settings.redis_url.get_secret_value()) as store:
        assert store.delete(f"{system.settings.namespace}:analytics")
    eventually(lambda: counts(system) == expected())

    asyncio.run(back_up(system.settings, tmp_path / "backup.zip", lambda _: None))
    with System(new_settings(**TRIAL), ROLES) as new:
        asyncio.run(restore(new.settings, tmp_path / "backup.zip", lambda _: None))
        eventually(lambda: counts(new) == expected(), lambda: f"{counts(new)}\n{new.logs()}")
        assert new.get("/v1/analytics", experiment="trial")["total"] == rows["total"]
        new.get(path("users", "viewer-0", "recommendations"), scenario="trial")
        eventually(lambda: sum(each[2] for each in counts(new)) == 39)
        assert sum(each[1] for each in counts(new)) == 19


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("/v1/analytics?by=week", 400, "`week`"),
        ("/v1/analytics?since=yesterday", 400, "since"),
        ("/v1/analytics?since=2030-01-02&until=2030-01-01", 400, "1 to 401 days"),
        ("/v1/analytics?since=2001-01-01", 400, "1 to 401 days"),
        ("/v1/analytics?until=0001-01-01", 400, "1970"),
        ("/v1/experiments/plain/report", 404, "no experiment"),
    ],
)
def test_a_wrong_question_is_named(analysed, url, status, cause):
    answer = analysed.client.get(url)
    assert answer.status_code == status and cause in answer.json()["detail"]
