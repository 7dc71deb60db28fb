"""Real Kafka on loopback: one KRaft node that is both broker and controller."""

import base64
import json
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...streams.errors import OperatorError
from .child import Child
from .ports import LOOPBACK, accepts_connections, free_port
from .process import Process
from .programs import java_program, kafka_class_path

LARGEST_RECORD_BYTES = 8 * 2**20

# The quick compiler and the serial collector start sooner and take less CPU from the roles.
JAVA_OPTIONS = [
    "-Xms64m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss",
]

PROPERTIES = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "log.dirs": "data",  # relative, because Kafka would split a path at its commas
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "message.max.bytes": LARGEST_RECORD_BYTES + 2**16,
    "replica.fetch.max.bytes": LARGEST_RECORD_BYTES + 2**16,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "log.segment.bytes": 128 * 2**20,
    "log.index.size.max.bytes": 2**20,
    "metadata.max.idle.interval.ms": 0,
    # A killed broker cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "controller.quorum.election.timeout.ms": 300,
}


def login_properties(username: str, password: str) -> dict[str, str]:
    """Makes both listeners ask for this login, by SASL PLAIN. The controller's could delete topics."""
    name, secret, entry = (
        json.dumps(text, ensure_ascii=False) for text in (username, password, f"user_{username}")
    )
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    login = f"{module} required username={name} password={secret} {entry}={secret};"
    return {
        "listener.security.protocol.map": "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "sasl.mechanism.controller.protocol": "PLAIN",
        # A properties file takes backslashes, and all that is not ASCII, escaped as JSON does.
        "listener.name.plaintext.plain.sasl.jaas.config": json.dumps(login)[1:-1],
        "listener.name.controller.plain.sasl.jaas.config": json.dumps(login)[1:-1],
    }


class Kafka(Process):
    """Clients connect to `address`. It listens on each of `ports`, which are by protocol.

    `properties` go on top of the defaults, and `format_options` to the storage tool (such as `--add-scram`).
    """

    name = "private Kafka"

    def __init__(
        self, folder: Path, *, properties: Mapping[str, object] = {}, format_options: Sequence[str] = ()
    ) -> None:
        self.folder = folder.absolute()
        self.log = self.folder / "kafka.log"
        self.ports = {"PLAINTEXT": free_port(), "CONTROLLER": free_port()}
        self.address = f"{LOOPBACK}:{self.ports['PLAINTEXT']}"
        self.properties, self.format_options = dict(properties), format_options
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")

    def spawn(self) -> Child:
        java = [java_program(), *JAVA_OPTIONS, "-cp", kafka_class_path()]
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in self._all_properties().items()))
        if not (self.folder / "data/meta.properties").exists():
            tool = [
                "kafka.tools.StorageTool",
                "format",
                f"--cluster-id={self.cluster_id}",
                f"--config={file}",
            ]
            done = subprocess.run([*java, *tool, *self.format_options], capture_output=True, cwd=self.folder)
            if done.returncode:
                reason = (done.stdout + done.stderr).decode(errors="replace")
                raise OperatorError(f"Kafka could not prepare {self.folder}:\n{reason}")
        return Child([*java, "kafka.Kafka", file], log=self.log, cwd=self.folder)

    def answers(self) -> bool:
        # The broker opens its port last, once the controller has let it in.
        return accepts_connections(self.ports["PLAINTEXT"])

    def _all_properties(self) -> dict[str, object]:
        listeners = ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in self.ports.items())
        return {
            **PROPERTIES,
            "listeners": listeners,
            "advertised.listeners": listeners,
            # Static voters are not stored with the data, so the ports may differ from one start to the next.
            "controller.quorum.voters": f"1@{LOOPBACK}:{self.ports['CONTROLLER']}",
            **self.properties,
        }
