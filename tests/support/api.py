"""What the API's tests share."""

import itertools
import json
from urllib.parse import quote

from confluent_kafka import Consumer, TopicPartition

from tests.support.system import eventually

ADMIN_KEY, READ_KEY, WRITE_KEY, TOKEN_KEY = "admin-5f0c1d", "read-77aa02", "write-c3e914", "token-90b1e4"

EDITOR_KEY = "editor-41d7be"

_numbers = itertools.count()


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


def path(*parts):
    return "/v1/" + "/".join(quote(str(part), safe="").replace(".", "%2E") for part in parts)


def ids(answer):
    return [item["video_id"] for item in answer["items"]]


class Shelf:
    """One test's corner of a shared system: a viewer, and videos under a tag of their own."""

    def __init__(self, system):
        self.system, self.client = system, system.client
        self.tag = f"shelf{next(_numbers)}"
        self.user = f"{self.tag}-viewer"

    def stock(self, count, **fields):
        videos = [f"{self.tag}-{n}" for n in range(count)]
        records = [{"video_id": video, "tags": [self.tag], "duration_s": 100} | fields for video in videos]
        self.send("POST", "/v1/videos", records)
        return videos

    def watch(self, *videos, watched=1.0, user=None, **fields):
        report = {"user_id": user or self.user, "watched": watched} | fields
        self.send("POST", "/v1/events", [report | {"video_id": video} for video in videos])

    def send(self, method, url, body=None):
        answer = self.client.request(method, url, json=body)
        assert answer.status_code == 202, answer.text
        self.system.wait_until_caught_up()
        return answer.json()

    def get(self, name="recommendations", **parameters):
        return self.system.get(path("users", self.user, name), tag=self.tag, **parameters)

    def token(self, **grant):
        return bearer(self.client.post("/v1/tokens", json={"user_id": self.user} | grant).json()["token"])

    def history(self, user=None):
        return [play["video_id"] for play in self.system.get(path("users", user or self.user))["history"]]


def find_record(settings, topic, wanted):
    """The first record of the topic whose value holds these bytes."""
    consumer = Consumer({"bootstrap.servers": ",".join(settings.kafka_brokers), "group.id": "reader"})
    name = f"{settings.namespace}.{topic}"
    try:
        consumer.assign(
            [TopicPartition(name, n, 0) for n in consumer.list_topics(name).topics[name].partitions]
        )
        return eventually(lambda: [each for each in consumer.consume(10_000, 0.1) if wanted in each.value()])[
            0
        ]
    finally:
        consumer.close()


def find_json(settings, topic, wanted):
    return json.loads(find_record(settings, topic, wanted).value())


def metric(system, series):
    """The sum of the API's samples whose line holds this text."""
    lines = system.client.get("/metrics").text.splitlines()
    return sum(
        float(line.split()[-1]) for line in lines if series in line and "_total" in line and line[0] != "#"
    )
