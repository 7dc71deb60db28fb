"""Seeded traffic goes through real servers while they fail, and must end as a plain model of the rules does.

`MODEL_SEED` picks another run. A failure prints the steps that were sent.
"""

import contextlib
import os
import signal
import zipfile

import pytest
import redis

from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import LOOPBACK, free_port
from tests.faults.model.faults import FAULTS, Site
from tests.faults.model.outlet import ServerOutlet
from tests.faults.model.rules import Rules
from tests.faults.model.traffic import TEXT_MARK, VIEWER_MARK, Traffic
from tests.support.link import Link
from tests.support.system import System, eventually

pytestmark = pytest.mark.timeout(3600)

SEED = int(os.environ.get("MODEL_SEED", 0))
STEPS = 30  # before each fault, and as many while it lasts


@pytest.fixture
def site(new_settings, own_redis, tmp_path):
    kafka = Kafka(tmp_path / "kafka")
    kafka.ports["LINKED"] = free_port()
    with Link(kafka.ports["LINKED"]) as kafka_link, Link(own_redis.port) as redis_link:
        kafka.properties |= {
            "advertised.listeners": f"PLAINTEXT://{kafka.address},LINKED://{LOOPBACK}:{kafka_link.port}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,LINKED:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
        }
        settings = new_settings(
            kafka_brokers=f"{LOOPBACK}:{kafka_link.port}",
            redis_url=own_redis.url.replace(f":{own_redis.port}", f":{redis_link.port}"),
            snapshot_every_s=1,
            backup_every_s=2,
        )
        with kafka:
            with System(settings, ("api", "processor", "learner")) as system:
                yield Site(system, kafka, own_redis, kafka_link, redis_link)
            kafka.kill()


@pytest.mark.parametrize("rounds", [1, pytest.param(5, marks=pytest.mark.long)])
def test_the_system_ends_as_the_rules_do_and_names_each_fault(site, rounds):
    system, rules = site.system, Rules()
    traffic = Traffic(ServerOutlet(system, site.kafka.address), rules, SEED + rounds)
    for video in traffic.videos:
        traffic.upload(video)
    system.wait_until_caught_up()
    traffic.play()  # so that there is a snapshot to damage
    system.wait_until_caught_up()
    traffic.settle()
    try:
        for _ in range(rounds):
            for fault in traffic.chance.sample(FAULTS, len(FAULTS)):
                traffic.journal.append(fault.__name__)
                strike(site, traffic, fault)
                system.wait_until_caught_up()
                eventually(lambda: not problems(system), lambda: problems(system))
                traffic.settle()
                compare(system, traffic)
    finally:
        print(*traffic.journal, traffic.drawn, sep="\n")
    assert len(+traffic.drawn) == 14, "Some kind of step was never drawn."
    status = system.command("status")
    assert (status.returncode, status.stdout.splitlines()[-1]) == (0, "All is well.")
    with System(system.settings.model_copy(update={"port": free_port()}), roles=()) as other:
        other.add("api", "second").start()
        other.wait_until_caught_up()
        assert play_counts(other, rules) == play_counts(system, rules)
    erase_and_delete_everything(site, traffic)


def strike(site, traffic, fault):
    system = site.system
    with contextlib.ExitStack() as stack:
        # The processor is held meanwhile, so that the fault finds this work unfinished.
        with paused(system.roles["processor"]):
            traffic.run(STEPS, http=True)
            kind = stack.enter_context(fault(site))
        traffic.run(STEPS, http=False)
        if kind:
            eventually(lambda: is_named(system, kind), lambda: f"{kind}: {problems(system)}\n{system.logs()}")
        status = system.command("status")
        assert status.returncode == 1
        assert "PROBLEM: " in status.stdout if kind else system.url in status.stderr


@contextlib.contextmanager
def paused(role):
    os.kill(role.child.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        if role.running:
            os.kill(role.child.pid, signal.SIGCONT)


def problems(system):
    return system.get("/v1/problems")


def is_named(system, kind):
    """In `status`, and in the metric that the alerts read."""
    label = f'nextreel_problem{{kind="{kind}"}} '
    named, lines = problems(system), system.client.get("/metrics").text.splitlines()
    return named and any(float(line.removeprefix(label)) for line in lines if line.startswith(label))


def play_counts(system, rules):
    return {video: system.get(f"/v1/videos/{video}")["plays"] for video in rules.titles}


def compare(system, traffic):
    rules = traffic.rules
    for viewer in traffic.accounts + traffic.devices:
        answer = system.client.get(f"/v1/users/{viewer}")
        assert answer.status_code in (200, 404), answer.text
        history = {play["video_id"]: play["watched"] for play in answer.json().get("history", [])}
        assert history == pytest.approx(rules.history(viewer), abs=0.005), viewer
        said = {name: answer.json().get(name, []) for name in ("saved", "interests")}
        said["not_interested"] = [each["video_id"] for each in answer.json().get("not_interested", [])]
        assert said == rules.said(viewer), viewer
    titles = {video: system.client.get(f"/v1/videos/{video}").json().get("title") for video in traffic.videos}
    assert titles == {video: rules.titles.get(video) for video in traffic.videos}
    for video, plays in play_counts(system, rules).items():
        assert plays in rules.play_counts(video), video


def erase_and_delete_everything(site, traffic):
    assert marks_stored(site) == {VIEWER_MARK, TEXT_MARK}
    for video in list(traffic.rules.titles):
        traffic.delete(video)
    # Only the ids at the end of each chain: the others must go with them.
    for viewer in {traffic.rules.owner(each) for each in traffic.accounts + traffic.devices}:
        assert site.system.client.delete(f"/v1/users/{viewer}").status_code == 202
    site.system.wait_until_caught_up()
    for _ in ("the newest backup", "the previous one"):
        site.next_backup()
    assert marks_stored(site) == set()


def marks_stored(site):
    with redis.Redis.from_url(site.redis.url) as client:
        client.config_set("rdbcompression", "no")
        stored = [key + (client.dump(key) or b"") for key in client.scan_iter()]
    for file in [*site.storage.glob("*.zip"), *site.storage.glob("*.npz")]:
        if ".new." not in file.name:
            with contextlib.suppress(FileNotFoundError), zipfile.ZipFile(file) as archive:
                stored += map(archive.read, archive.namelist())
    return {mark for mark in (VIEWER_MARK, TEXT_MARK) if any(mark.encode() in each for each in stored)}
