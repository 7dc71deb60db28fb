"""Another team's servers: TLS, SCRAM, OAuth, client certificates, passwords, and only the printed ACLs."""

import asyncio
import re
import time

import jwt
import pytest
import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives import serialization

from nextreel.services.local.kafka import Kafka
from nextreel.services.local.ports import free_port
from nextreel.services.local.redis import Redis
from nextreel.streams.errors import OperatorError
from nextreel.streams.kafka.cluster import Cluster
from nextreel.streams.kafka.producer import Producer
from nextreel.streams.kafka.topics import Topics, ensure_topics
from nextreel.streams.state.redis_client import check_redis
from tests.support.records import summary
from tests.support.registry import WebServer
from tests.support.system import System, eventually

KAFKA_PASSWORD, REDIS_PASSWORD = "kafka-secret-7f3a", "redis-secret-91c2"


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("pems"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1", common_name=name)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / f"{name}.pem").write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="module")
def guarded_kafka(tmp_path_factory, pems):
    """Its plain listener is the other team's own, with every right."""
    properties = {
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
        "auto.create.topics.enable": "true",
        # Kafka's own validator of unsigned tokens. It checks their expiry and scope.
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pems / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pems / "ca.pem",
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=reel,password={KAFKA_PASSWORD}]"]
    folder = tmp_path_factory.mktemp("guarded")
    server = Kafka(folder, properties=properties, format_options=scram)
    server.ports |= {"SSL": free_port(), "SASL_SSL": free_port()}
    with server:
        yield server
        server.kill()


@pytest.fixture
def guarded_redis(tmp_path, pems):
    port = free_port()
    files = [f"tls-{kind}-file {pems / 'server.pem'}" for kind in ("cert", "key")]
    config = [f"tls-port {port}", "tls-auth-clients no", f"requirepass {REDIS_PASSWORD}", *files]
    with Redis(tmp_path / "redis", config=config):
        yield f"rediss://:{REDIS_PASSWORD}@127.0.0.1:{port}/0?ssl_ca_certs={pems / 'ca.pem'}"


def scram(kafka, pems, password=KAFKA_PASSWORD):
    return {
        "kafka_brokers": f"127.0.0.1:{kafka.ports['SASL_SSL']}",
        "kafka_username": "reel",
        "kafka_password": password,
        "kafka_ca_file": pems / "ca.pem",
    }


def grant(kafka, printed):
    rules = [
        AclBinding(
            ResourceType[kind.upper()], name, ResourcePatternType.LITERAL, "User:reel", "*",
            AclOperation[operation.upper()], AclPermissionType.ALLOW,
        )
        for kind, name, operations in re.findall(r"^  (topic|group) (\S+): (.*)$", printed, re.MULTILINE)
        for operation in operations.split(", ")
    ]  # fmt: skip
    admin = AdminClient({"bootstrap.servers": kafka.address})
    for created in admin.create_acls(rules).values():
        created.result(60)
    reels = AclBindingFilter(
        ResourceType.ANY, None, ResourcePatternType.ANY, "User:reel", None,
        AclOperation.ANY, AclPermissionType.ANY,
    )  # fmt: skip
    eventually(lambda: len(admin.describe_acls(reels).result(60)) >= len(rules))  # the broker hears later


async def identity(settings):
    async with Cluster(settings) as cluster:
        return await cluster.identity()


def revoke(kafka, kind, name, operation):
    """Returns the line that grants it again."""
    rule = AclBindingFilter(
        ResourceType[kind.upper()], name, ResourcePatternType.LITERAL, "User:reel", None,
        AclOperation[operation.upper()], AclPermissionType.ALLOW,
    )  # fmt: skip
    admin = AdminClient({"bootstrap.servers": kafka.address})
    assert admin.delete_acls([rule])[rule].result(60)
    eventually(lambda: not admin.describe_acls(rule).result(60))
    return f"  {kind} {name}: {operation}"


def test_the_system_runs_on_the_printed_acls_alone(new_settings, guarded_kafka, guarded_redis, pems):
    names = {name: f"team.video.{number}" for number, name in enumerate(Topics._fields)}
    settings = new_settings(
        **scram(guarded_kafka, pems), redis_url=guarded_redis, topics=names, log_format="json"
    )
    system = System(settings, ("api", "processor", "learner"))
    grant(guarded_kafka, system.command("topics").stdout)
    with pytest.raises(OperatorError, match=r"will not create it.*Authorization failed"):
        asyncio.run(ensure_topics(settings))
    asyncio.run(ensure_topics(new_settings(kafka_brokers=guarded_kafka.address, topics=names)))

    with system:
        system.post("/v1/videos", [{"video_id": "a"}, {"video_id": "b"}, {"no": "id"}])
        system.post("/v1/events", summary("a", 1, 0))
        system.wait_until_caught_up()
        assert [item["video_id"] for item in system.get("/v1/users/u/recommendations")["items"]] == ["b"]
        status = system.command("status").stdout
        assert status == "Videos: 2. Lag: 0. Records refused: 1.\nAll is well.\n"
        shown = system.logs() + system.client.get("/v1/status").text
    assert '"role": "api"' in shown
    assert KAFKA_PASSWORD not in shown
    assert REDIS_PASSWORD not in shown


def test_a_client_certificate(new_settings, guarded_kafka, pems):
    tls = {"kafka_brokers": f"127.0.0.1:{guarded_kafka.ports['SSL']}", "kafka_ca_file": pems / "ca.pem"}
    assert (
        asyncio.run(identity(new_settings(**tls, kafka_cert_file=pems / "client.pem")))
        == guarded_kafka.cluster_id
    )
    with pytest.raises(OperatorError, match="unavailable"):
        asyncio.run(identity(new_settings(**tls)))


def test_a_wrong_password_is_reported_but_not_shown(new_settings, guarded_kafka, guarded_redis, pems):
    with pytest.raises(OperatorError, match="password") as refusal:
        asyncio.run(identity(new_settings(**scram(guarded_kafka, pems, "wrong-secret"))))
    assert "wrong-secret" not in str(refusal.value)
    for url in (guarded_redis.replace(REDIS_PASSWORD, "wrong-secret"), "redis://:wrong-secret/x@"):
        with pytest.raises(OperatorError, match=r"password") as refusal:
            asyncio.run(check_redis(new_settings(redis_url=url)))
        assert "wrong-secret" not in str(refusal.value)


def test_a_certificate_that_is_not_trusted_is_named(new_settings, guarded_kafka, pems, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with pytest.raises(OperatorError, match="certificate verify failed"):
        asyncio.run(
            identity(new_settings(**scram(guarded_kafka, pems) | {"kafka_ca_file": tmp_path / "other.pem"}))
        )


@pytest.mark.long
def test_each_missing_right_is_named_and_stops_nobody_else(new_settings, guarded_kafka, pems):
    inputs = [{"topic": name, "format": "json"} for name in ("unreadable", "unseen")]
    settings = new_settings(**scram(guarded_kafka, pems), inputs=inputs, partitions=1)
    own = new_settings(kafka_brokers=guarded_kafka.address, namespace=settings.namespace, partitions=1)
    topics, system = Topics.of(settings), System(settings, ("api", "processor"))
    asyncio.run(ensure_topics(own))
    admin = AdminClient({"bootstrap.servers": guarded_kafka.address})
    for created in admin.create_topics([NewTopic(each["topic"], 1) for each in inputs]).values():
        created.result(60)
    for each in inputs:
        asyncio.run(
            send(
                own, each["topic"], b'{"user_id": "%b", "video_id": 1, "watched": 1}' % each["topic"].encode()
            )
        )
    grant(guarded_kafka, system.command("topics").stdout)
    group = revoke(guarded_kafka, "group", f"{settings.namespace}.processor", "Read")
    rights = [
        ("unreadable", "Read"),
        ("unseen", "Read"),
        ("unseen", "Describe"),
        (topics.dead_letters, "Write"),
    ]
    others = "\n".join(revoke(guarded_kafka, "topic", *right) for right in rights)

    def named(*texts):
        found = " ".join(system.get("/v1/problems"))
        return [text for text in texts if text in found]

    def known(user):
        return system.client.get(f"/v1/users/{user}").is_success

    try:
        system.roles["processor"].launch()
        system.roles["api"].start()
        eventually(lambda: named("join the group"), system.logs)
        grant(guarded_kafka, group)
        asyncio.run(send(own, topics.playback, b"no JSON"))
        system.post("/v1/events", summary("a", 1, 0))
        eventually(lambda: known("u"), system.logs)
        faults = (
            "read the topic unreadable",
            "unseen is missing or forbidden",
            f"write to the topic {topics.dead_letters}",
        )
        eventually(lambda: len(named(*faults)) == 3, lambda: named(*faults))
        grant(guarded_kafka, others)
        eventually(lambda: known("unreadable") and known("unseen"), system.logs)
        eventually(lambda: not named(*faults, "join the group"), lambda: named(*faults))
        assert system.get("/v1/status")["rejected"] == 1
    finally:
        system.__exit__()


async def send(settings, topic, value):
    async with Producer(settings) as producer:
        await producer.send(topic, [(0, None, value)])


def test_another_teams_topic_is_never_created(new_settings, guarded_kafka):
    settings = new_settings(
        kafka_brokers=guarded_kafka.address, inputs=[{"topic": "mistyped", "format": "json"}]
    )
    with System(settings, ["processor"]):
        assert (
            "mistyped"
            not in AdminClient({"bootstrap.servers": guarded_kafka.address}).list_topics(timeout=60).topics
        )


def test_oauth_tokens_are_fetched_and_renewed_or_read_from_a_file(
    new_settings, guarded_kafka, pems, tmp_path
):
    def token(scope="kafka", lasts_s=60):
        claims = {"sub": "reel", "scope": scope, "iat": time.time() - 1, "exp": time.time() + lasts_s}
        return jwt.encode(claims, None, "none")

    issued = []

    def endpoint(method, path, headers, body):
        if headers["Authorization"] != "Basic cmVlbDpzZWNyZXQ=":
            return 401, {"error": "invalid_client"}
        issued.append(body)
        return 200, {"access_token": token(lasts_s=2), "expires_in": 2}

    async def outlive_a_token(settings):
        async with Cluster(settings) as cluster:
            await asyncio.sleep(2.5)  # the broker drops a connection whose token has expired
            return await cluster.identity()

    tls = scram(guarded_kafka, pems, "secret")
    with WebServer(endpoint) as server:
        client = tls | {"kafka_oauth_token_url": server.url, "kafka_oauth_scope": "kafka"}
        assert asyncio.run(outlive_a_token(new_settings(**client))) == guarded_kafka.cluster_id
        assert set(issued) == {b"grant_type=client_credentials&scope=kafka"}
        assert len(issued) >= 2
        with pytest.raises(OperatorError, match="invalid_client"):
            asyncio.run(identity(new_settings(**client | {"kafka_password": "wrong"})))

    file = tmp_path / "token"
    settings = new_settings(
        **tls, kafka_oauth_token_file=file, kafka_oauth_extensions={"logicalCluster": "lkc-1"}
    )
    file.write_text(token() + "\n")
    assert asyncio.run(identity(settings)) == guarded_kafka.cluster_id
    file.write_text(token(scope="another"))
    with pytest.raises(OperatorError, match="insufficient_scope"):
        asyncio.run(identity(settings))
