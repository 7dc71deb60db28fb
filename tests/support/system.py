"""A running system for tests: real roles as processes, on the shared Kafka and Redis."""

import asyncio
import contextlib
import subprocess
import time

import httpx
from confluent_kafka import Producer

from nextreel.services.local.process import stop_together
from nextreel.services.local.roles import ROLES, Role, environment_for, nextreel_command
from nextreel.streams.kafka.topics import ensure_topics

PATIENCE_S = 120


def eventually(check, describe=lambda: "", patience_s=PATIENCE_S):
    """Returns the first true result of `check`. The limit only ends a test that would hang."""
    began = time.monotonic()
    while not (result := check()):
        waited_s = time.monotonic() - began
        assert waited_s < patience_s, f"Still not so after {patience_s} s. {describe()}"
        # Less often as the wait grows, because asking takes the cores from the work that is awaited.
        time.sleep(min(0.05 + waited_s / 10, 0.5))
    return result


def api_client(url, api_key=None):
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def caught_up(client):
    """Whether lookups reflect every record sent so far."""
    with contextlib.suppress(httpx.TransportError):
        answer = client.get("/v1/status")
        return answer.is_success and answer.json()["lag"] == 0
    return False


class System:
    """`with System(settings) as system` runs the roles. Nothing restarts one that dies, but the test."""

    def __init__(self, settings, roles=ROLES):
        self.settings = settings
        self.roles = {}
        for role in roles:
            self.add(role)
        self.url = f"http://127.0.0.1:{settings.port}"
        self.client = api_client(self.url, settings.api_key and settings.api_key.get_secret_value())

    def add(self, role, name=None):
        """One more process, not started yet. A second of its role needs a `name`."""
        name = name or role
        self.roles[name] = Role(role, self.settings, log=self.settings.data_dir / f"{name}.log")
        return self.roles[name]

    def __enter__(self):
        asyncio.run(ensure_topics(self.settings))
        try:
            for role in self.roles.values():
                role.launch()
            for role in self.roles.values():
                role.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        stop_together(list(self.roles.values()))

    def post(self, path, records):
        answer = self.client.post(path, json=records)
        assert answer.status_code == 202, answer.text

    def get(self, path, **parameters):
        answer = self.client.get(path, params=parameters)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def produce(self, topic, values):
        """Sends bytes, unkeyed and with an independent client, to `playback` or `uploads`."""
        producer = Producer({"bootstrap.servers": ",".join(self.settings.kafka_brokers)})
        failures = []
        for value in values:
            producer.produce(
                f"{self.settings.namespace}.{topic}",
                value,
                on_delivery=lambda error, _: failures.append(error),
            )
        assert producer.flush(PATIENCE_S) == 0
        assert not any(failures), failures

    def command(self, *arguments, **options):
        """Runs `nextreel ...` with this system's settings."""
        return subprocess.run(
            [*nextreel_command(), *map(str, arguments)],
            env=environment_for(self.settings),
            capture_output=True,
            text=True,
            **options,
        )

    def wait_until_caught_up(self):
        def check():
            for role in self.roles.values():
                if role.child and (role.child.exit_status or 0) > 0:
                    raise role.failure("ended")
            return caught_up(self.client)

        eventually(check, lambda: f"{self.client.get('/v1/status').text}\n{self.logs()}")

    def logs(self):
        return "\n".join(
            f"--- {name}\n{role.log.read_text()[-3000:]}" for name, role in self.roles.items() if role.child
        )
