"""The API while Redis or Kafka is down."""

import contextlib

import httpx
import psutil
import pytest

from nextreel.services.local.kafka import Kafka
from nextreel.services.local.redis import Redis
from tests.support.api import Shelf, ids, path
from tests.support.system import System, eventually


@pytest.fixture(scope="module")
def servers(new_settings, tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka, Redis(tmp_path_factory.mktemp("redis")) as redis:
        with System(
            new_settings(kafka_brokers=kafka.address, redis_url=redis.url), ("api", "processor")
        ) as system:
            yield system, kafka, redis
            for role in system.roles.values():
                role.kill()
        kafka.kill()


@pytest.mark.parametrize("fault", ["hung", "killed"])
def test_without_redis_lists_are_not_personal_and_still_filtered(servers, fault):
    system, _, redis = servers
    Shelf(system).stock(3)
    shelf = Shelf(system)
    watched, hidden, *others = shelf.stock(140)
    shelf.watch(watched)
    shelf.send("PATCH", path("videos", hidden), {"hidden": True})
    assert shelf.get()["personal"]
    child = Shelf(system)
    mild, _ = child.stock(2)
    child.send("PATCH", path("videos", mild), {"attributes": {"age": 0}})
    child.send("PATCH", path("users", child.user), {"filter": {"attributes": {"age": 0}}})
    assert ids(child.get()) == [mild]

    process = psutil.Process(redis.child.pid)
    process.suspend() if fault == "hung" else redis.kill()
    try:
        first = shelf.get(k=130)
        assert (first["personal"], first["degraded"]) == (False, True)
        assert sorted(ids(first) + ids(shelf.get(cursor=first["cursor"]))) == sorted([watched, *others])
        assert shelf.get("continue")["items"] == [] and shelf.get("home")["rows"]
        assert child.get()["degraded"] and ids(child.get()) == [mild]
        assert system.client.get("/readyz").status_code == 200
        assert system.client.get(path("users", shelf.user)).status_code == 503
        if fault == "killed":  # nobody asks for the problems, and the alerts' metric has them all the same
            eventually(
                lambda: 'nextreel_problem{kind="redis_unavailable"} 1' in system.client.get("/metrics").text
            )
        system.post("/v1/events", {"user_id": shelf.user, "video_id": others[0], "watched": 1})
    finally:
        process.resume() if fault == "hung" else redis.start()
    eventually(lambda: not shelf.get()["degraded"])
    system.wait_until_caught_up()
    assert sorted(ids(shelf.get(k=200))) == sorted(others[1:])


def test_without_kafka_lookups_go_on_and_writes_are_refused(servers):
    system, kafka, _ = servers
    shelf = Shelf(system)
    watched, other = shelf.stock(2)
    shelf.watch(watched)
    kafka.kill()
    answer = system.client.post("/v1/events", json={"user_id": shelf.user, "video_id": other, "watched": 1})
    assert answer.status_code == 503 and "Kafka" in answer.json()["detail"]
    assert ids(shelf.get()) == [other]

    api = system.roles["api"]
    api.kill()
    api.launch()

    def says_why_it_cannot_start():
        with contextlib.suppress(httpx.TransportError):
            return "Kafka" in "".join(system.get("/v1/problems"))

    eventually(says_why_it_cannot_start)
    assert [system.client.get(url).status_code for url in ("/healthz", "/readyz", "/v1/new")] == [
        200,
        503,
        503,
    ]
