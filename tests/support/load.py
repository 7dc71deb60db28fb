"""Simulated traffic, and the check that a system holds exactly what one undisturbed run would."""

import asyncio
import json
import random
import time
from collections import Counter
from functools import cache

import msgspec
from confluent_kafka import Producer

from nextreel.models.viewers.reducer import ViewerReducer
from nextreel.streams.state.redis_client import connect_redis
from nextreel.streams.state.viewer_store import ViewerStore
from tests.support.analytics import SHARES, served
from tests.support.records import Reference, report, summary, visible
from tests.support.system import eventually

VIDEOS = [{"video_id": f"v{n}", "duration_s": 120, "tags": [f"t{n % 9}", f"s{n % 4}"]} for n in range(60)]


def traffic(events):
    """Many viewers at once: heartbeats with seeks among them, summaries and likes, in order of time."""
    chance, records = random.Random(0), []
    while len(records) < events:
        session = len(records)
        user, video = f"u{chance.randrange(events // 60 + 1)}", chance.choice(VIDEOS)["video_id"]
        at, position = session + chance.random(), 0
        if chance.random() < 0.2:
            records.append(
                summary(video, chance.random(), at, user=user, session_id=session, liked=session % 2)
            )
            continue
        records.append(report("start", at, user=user, video=video, session_id=session))
        for beat in range(1, chance.randrange(2, 13)):
            kind, position = (
                ("seek", position + 33) if beat == 5 and session % 3 else ("progress", position + 10)
            )
            records.append(report(kind, at + 10 * beat, position, user=user, video=video, session_id=session))
    return sorted(records, key=lambda record: record["timestamp"])


def lists_for(records):
    """One list for each video that some of the viewers play. Their records are made to name it."""
    lists = {}
    for record in records:
        user, video = record["user_id"], record["video_id"]
        if (number := int(user[1:])) % 4 < 2 and number < 2000:
            list_id = record["recommendation_id"] = f"{user}-{video}"
            rows = {f"row{int(video[1:]) % 3}": [video, "unplayed"]}
            lists[list_id] = served(list_id, user, "ab"[number % 2], time.time(), **rows)
    return list(lists.values())


class Load:
    def __init__(self, events):
        records = traffic(events)
        lists = lists_for(records)
        self.lists = [msgspec.json.encode(each) for each in lists]
        self.values = [json.dumps(record).encode() for record in records]
        reference = Reference(VIDEOS).observe(records)
        self.catalog = reference.catalog
        self.viewers = {user: visible(reference.viewer(user)) for user in reference.audience.viewers}
        self.plays = Counter(watch.video_id for watch in reference.watches if watch.begun)
        self.results = {}  # by row and variant: lists, plays, completions and milliseconds
        for each in lists:
            play, group = reference.play(each.video_ids[0], each.user_id), (each.rows[0].name, each.scenario)
            figures = 1, 1, play.watched >= 0.9, round(play.watched_s * 1000)
            self.results[group] = [*map(sum, zip(self.results.get(group, [0] * 4), figures, strict=True))]
        self.listed_viewers = Counter(
            scenario for _, scenario in {(one.user_id, one.scenario) for one in lists}
        )

    def run(self, system, *faults):
        """Sends the load unkeyed, with each fault striking while a part of it is on its way."""
        self.upload(system)
        size = -(-len(self.values) // (len(faults) + 1))
        for part, fault in enumerate([*faults, lambda: None]):
            self.send(system, self.values[part * size : (part + 1) * size], fault)
        self.check(system)

    def upload(self, system):
        system.post("/v1/videos", VIDEOS)
        system.wait_until_caught_up()

    def send(self, system, values, fault=lambda: None):
        """With some of the lists, so that lists come before their plays, after them, and twice."""
        system.produce("served", random.Random(values[0]).sample(self.lists, len(self.lists) // 2))
        self._send_playback(system, values, fault)

    def _send_playback(self, system, values, fault):
        failures = []
        producer = Producer(
            {
                "bootstrap.servers": ",".join(system.settings.kafka_brokers),
                "queue.buffering.max.messages": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: failures.append(error),
                "log_level": 0,
            }
        )
        for number, value in enumerate(values):
            producer.produce(f"{system.settings.namespace}.playback", value)
            if number == len(values) * 3 // 4:
                producer.flush(60)
        fault()
        assert (producer.flush(200), failures) == (0, [])

    def check(self, system):
        system.wait_until_caught_up()
        plays = {video: system.get(f"/v1/videos/{video}")["plays"] for video in self.plays}
        assert plays == dict(self.plays), system.logs()
        stored = asyncio.run(self._stored(system.settings))
        assert stored.keys() == self.viewers.keys()
        for user, expected in self.viewers.items():
            assert stored[user] == expected, user
        if "learner" in system.roles and system.roles["learner"].running:
            self._check_reports(system)

    def _check_reports(self, system):
        def results():
            groups = system.get("/v1/analytics", by="row,scenario", experiment="trial")["groups"]
            return {
                (g["row"], g["scenario"]): [
                    g["lists"],
                    g["plays"],
                    g["completions"],
                    round(g["watch_s"] * 1000),
                ]
                for g in groups
            }

        system.produce("served", self.lists)
        eventually(lambda: results() == self.results, lambda: f"{results()}\n{self.results}\n{system.logs()}")
        for name, rules in (("scenarios/a", {}), ("scenarios/b", {}), ("experiments/trial", SHARES)):
            assert system.client.put(f"/v1/{name}", json=rules).is_success

        def variants():
            found = system.get("/v1/experiments/trial/report")["variants"]
            return [
                (v["viewers"], v["lists"], v["plays"], round(v["watch_s_per_viewer"] * v["viewers"] * 1000))
                for v in found
            ]

        expected = []
        for scenario in SHARES:
            own = [figures for group, figures in self.results.items() if group[1] == scenario]
            lists, plays, _, watch_ms = map(sum, zip(*own, strict=True))
            expected.append((self.listed_viewers[scenario], lists, plays, watch_ms))
        eventually(lambda: variants() == expected, lambda: f"{variants()}\n{expected}")

    async def _stored(self, settings):
        async with connect_redis(settings, timeout_s=60) as redis:
            store = ViewerStore(settings, redis, settings.partitions, ViewerReducer(self.catalog))
            return {viewer.user_id: visible(viewer) async for viewer in store.scan()}


@cache
def load_of(events):
    return Load(events)
