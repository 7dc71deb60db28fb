"""Records as confluent-kafka's serialisers write them. TEST_SCHEMA_REGISTRY_URL names a real registry."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import confluent_kafka.schema_registry.confluent.types.decimal_pb2  # noqa: F401
import google.type.date_pb2
import pytest
from aiokafka import ConsumerRecord, TopicPartition
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from nextreel.models.schema.events import Playback, convert_event, decode_event
from nextreel.models.schema.fields import BadRecord
from nextreel.models.schema.videos import Upload, convert_video, decode_video
from nextreel.streams import problems
from nextreel.streams.config.settings import Settings
from nextreel.streams.errors import Unavailable
from nextreel.streams.pipeline.formats import input_topics
from nextreel.streams.pipeline.preparing import Preparer
from nextreel.streams.registry.decoder import RegistryDecoder
from nextreel.streams.registry.field_rules import FieldRules
from nextreel.streams.registry.published import avro_schema, json_schema, proto_schema
from tests.support.registry import StandInRegistry

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
STRATEGY = {"subject.name.strategy.type": "TOPIC"}
SETTINGS = {"user_id": "ada", "type": "settings"}
PLAY = {
    "video_id": "v",
    "user_id": "u",
    "type": "seek",
    "position_s": 0.0,
    "timestamp": "2024-05-01T12:00:00Z",
}
VIDEO = {
    "asset_type": "series",
    "order": "latest",
    "people": {"cast": ["Ann Lee", "Bo Ek"]},
    "titles": {"fr": "Le Quai"},
    "languages": ["en", "fr"],
    "video_id": "v",
    "title": "Léon",
    "tags": ["a", "b"],
    "season": 0,
    "published_at": "2024-05-01T12:00:00Z",
    "territories": {"FR": {"available_until": "2024-05-01T12:00:00Z"}},
    "attributes": {"age": 12, "hd": True, "cast": ["x", "y"], "score": 1.5},
    "embedding": [0.5, 1.0],
}


@pytest.fixture(scope="module")
def url():
    with StandInRegistry() as registry:
        yield os.environ.get("TEST_SCHEMA_REGISTRY_URL", registry.url)


@pytest.fixture
def client(url):
    return SchemaRegistryClient({"url": url})


def context(headers=None):
    return SerializationContext(secrets.token_hex(4), MessageField.VALUE, headers)


def read(url, value, headers=(), unset_if_zero=(), **settings):
    decoder = RegistryDecoder(Settings(schema_registry_url=url, **settings), patience_s=60)
    return asyncio.run(decoder.to_json(value, headers, FieldRules(frozenset(unset_if_zero))))


def avro(client, schema, fields, references=()):
    return AvroSerializer(client, Schema(json.dumps(schema), "AVRO", list(references)), conf=STRATEGY)(
        fields, context()
    )


def record_of(name="Beat", **types):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in types.items()]}


def message_class(folder, name, **texts):
    """As a producer's build would compile it."""
    for file, text in texts.items():
        (folder / f"{file}.proto").write_text(text)
    common = Path(google.type.date_pb2.__file__).parents[2]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{common}", "--include_imports", "-oset"]
    subprocess.run([*protoc, f"{file}.proto"], cwd=folder, check=True)
    pool = descriptor_pool.DescriptorPool()
    for each in descriptor_pb2.FileDescriptorSet.FromString((folder / "set").read_bytes()).file:
        pool.Add(each)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def registered(client, text, references=()):
    """As text, which is what Java's serialiser sends. Returns the frame, and a reference to it."""
    subject = secrets.token_hex(4)
    schema_id = client.register_schema(subject, Schema(text, "PROTOBUF", list(references)))
    return b"\0" + schema_id.to_bytes(4), subject


@pytest.mark.parametrize(
    ("kind", "fields", "decode", "convert"),
    [
        (Playback, PLAY, decode_event, convert_event),
        (Playback, SETTINGS | {"language": "fr", "filter": '{"tags": "kids"}'}, decode_event, convert_event),
        (Playback, SETTINGS | {"interests": [], "territory": "", "filter": ""}, decode_event, convert_event),
        (Playback, SETTINGS | {"interests": ["jazz"]}, decode_event, convert_event),
        (Upload, VIDEO, decode_video, convert_video),
    ],
)
def test_our_published_schemas_carry_the_same_records_as_json(
    url, client, tmp_path, kind, fields, decode, convert
):
    message = message_class(tmp_path, f"nextreel.{kind.__name__}", ours=proto_schema(kind))
    filled = json_format.ParseDict(fields, message())
    times = {name: NOON for name in ("timestamp", "published_at") if name in fields}
    values = [
        avro(client, avro_schema(kind), fields | times),
        ProtobufSerializer(message, client, STRATEGY)(filled, context()),
        registered(client, proto_schema(kind))[0] + b"\0" + filled.SerializeToString(),
        JSONSerializer(json.dumps(json_schema(kind) | {"title": "t"}), client, conf=STRATEGY)(
            fields, context()
        ),
    ]
    for value in values:
        assert decode(read(url, value), 2e9) == convert(fields, 2e9)
    numbers = dict(enumerate(kind.__struct_fields__, 1))
    if kind is Playback:
        numbers |= dict(enumerate(("interests", "language", "territory", "filter"), 101))
    assert {field.number: field.name for field in message.DESCRIPTOR.fields} == numbers
    assert [*json_schema(kind)["$defs"][kind.__name__]["properties"]] == [*numbers.values()]


def test_published_field_numbers_never_change():
    assert " ".join(Playback.__struct_fields__[:15]) == (
        "video_id user_id anonymous_id type position_s watched timestamp session_id duration_s liked "
        "disliked audio_language subtitle_language recommendation_id undated"
    )
    assert " ".join(Upload.__struct_fields__[:19]) == (
        "video_id title description tags duration_s uri language published_at updated_at series_id season "
        "episode owner_id available_from available_until territories attributes embedding deleted"
    )


def test_avros_logical_types_become_plain_values(url, client):
    def logical(base, name, **more):
        return {"type": base, "logicalType": name} | more

    schema = record_of(
        ms=logical("long", "timestamp-millis"),
        us=["null", logical("long", "timestamp-micros")],
        ns=logical("long", "timestamp-nanos"),
        local=logical("long", "local-timestamp-millis"),
        day=logical("int", "date"),
        share=logical("bytes", "decimal", precision=4, scale=2),
        id=logical("string", "uuid"),
        kind={"type": "enum", "name": "Kind", "symbols": ["PLAY", "STOP"]},
        unset=["null", "string"],
    )
    fields = {"ms": NOON, "us": NOON, "ns": 1714564800 * 10**9, "local": NOON.replace(tzinfo=None)}
    fields |= {
        "day": date(2024, 5, 1),
        "share": Decimal("0.62"),
        "id": UUID(int=7),
        "kind": "STOP",
        "unset": None,
    }
    assert json.loads(read(url, avro(client, schema, fields))) == {
        **dict.fromkeys(["ms", "us", "ns"], "2024-05-01T12:00:00Z"),
        "local": "2024-05-01T12:00:00",
        "day": "2024-05-01",
        "share": 0.62,
        "id": str(UUID(int=7)),
        "kind": "STOP",
    }


def test_avro_references_are_followed(url, client):
    def refer(name, schema, references=()):
        subject = f"com.example/{secrets.token_hex(4)}"
        client.register_schema(subject, Schema(json.dumps(schema), "AVRO", list(references)))
        return SchemaReference(name, subject, 1)

    viewer = refer("Viewer", record_of("Viewer", id="long"))
    beat = refer("Beat", record_of("Beat", viewer="Viewer"), [viewer])
    fields = {"beat": {"viewer": {"id": 1}}, "sharer": {"id": 2}}
    value = avro(client, record_of("Envelope", beat="Beat", sharer="Viewer"), fields, [beat, viewer])
    assert json.loads(read(url, value)) == fields
    # Several kinds of event in one topic: the schema is a union of references.
    union = client.register_schema(secrets.token_hex(4), Schema('["Viewer", "Beat"]', "AVRO", [viewer, beat]))
    assert json.loads(read(url, b"\0" + union.to_bytes(4) + b"\2\2")) == fields["beat"]


def test_protobuf_references_nested_messages_and_common_types(url, client, tmp_path):
    common = 'syntax = "proto3"; package shop; message Viewer { int64 id = 1; }'
    beats = """syntax = "proto3"; package shop;
        import "common.proto"; import "google/protobuf/timestamp.proto"; import "google/type/date.proto";
        import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";
        message Other { string x = 1; }
        message Player { message Beat {
            enum Kind { PLAY = 0; STOP = 1; }
            Viewer viewer = 1; Kind kind = 2; google.protobuf.Timestamp at = 3;
            google.protobuf.Duration head = 4;
            google.protobuf.Int64Value n = 5; google.type.Date day = 6; double position = 7; int64 sent = 8;
            string session = 9; optional double length = 10; map<int32, string> labels = 11; bool ad = 12;
        } }"""
    message = message_class(tmp_path, "shop.Player.Beat", common=common, beats=beats)
    given = {"viewer": {"id": 2**60}, "at": "2024-05-01T12:00:00Z", "labels": {"1": "x"}, "n": 0}
    beat = json_format.ParseDict(
        given | {"head": "1.5s", "day": {"year": 2024, "month": 5, "day": 1}}, message()
    )
    frame, _ = registered(client, beats, [SchemaReference("common.proto", registered(client, common)[1], 1)])
    expected = given | {"kind": "PLAY", "head": 1.5, "day": "2024-05-01", "position": 0, "ad": False}
    for value in (
        frame + b"\4\2\0" + beat.SerializeToString(),
        ProtobufSerializer(message, client, STRATEGY)(beat, context()),
    ):
        assert json.loads(read(url, value, unset_if_zero=["sent"])) == expected


def events_of(url, table, value):
    (source,) = input_topics([{"topic": "theirs"} | table])
    preparer = Preparer(RegistryDecoder(Settings(schema_registry_url=url), 60), "uploads", {"theirs": source})
    record = ConsumerRecord("theirs", 0, 0, 1_800_000_000, 0, None, value, None, 0, 0, ())
    ((ready,),) = asyncio.run(preparer.prepare({TopicPartition("theirs", 0): [record]})).ready.values()
    return [(e.user_id, e.video_id, e.position_s, e.time) for e in source.events(ready.value, 1.8e9)]


def test_a_mapping_and_a_trackers_format_read_protobuf_and_avro(url, client, tmp_path):
    text = """syntax = "proto3"; message Track {
        message Properties { string asset_id = 1; int32 position = 2; int32 total_length = 3; }
        string type = 1; string event = 2; string user_id = 3; int64 sent_ms = 4;
        Properties properties = 5; }"""
    properties = {"asset_id": "v", "position": 0, "total_length": 60}
    call = {"type": "track", "event": "Video Content Playing", "userId": "u", "properties": properties}
    message = message_class(tmp_path, "Track", track=text)
    in_protobuf = ProtobufSerializer(message, client, STRATEGY)(
        json_format.ParseDict(call, message()), context()
    )
    nested = record_of("Properties", asset_id="string", position="int", total_length="int")
    in_avro = avro(client, record_of(type="string", event="string", userId="string", properties=nested), call)
    fields = {"user_id": "userId", "video_id": "properties.asset_id", "type": "event"}
    fields |= {"position_s": "properties.position", "timestamp": "sent_ms"}
    mapping = {"format": "json", "fields": fields, "types": {"*": "progress"}, "units": {"timestamp": "ms"}}
    for value in (in_protobuf, in_avro):
        for table in (mapping, {"format": "segment"}):
            assert events_of(url, table, value) == [("u", "v", 0, 1.8e9)]


def test_kafka_connects_decimals_need_no_reference():
    text = """syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
        message Row { confluent.type.Decimal share = 1 [(confluent.field_meta) = {
            params: [{key: "scale", value: "2"}] }]; }"""
    with StandInRegistry() as registry:
        frame, _ = registered(SchemaRegistryClient({"url": registry.url}), text)
        assert read(registry.url, frame + b"\0" + b"\x0a\x05\x0a\x01\x3e\x18\x02") == b'{"share":0.62}'


def test_the_schemas_id_may_be_in_a_header():
    with StandInRegistry() as registry:
        options = STRATEGY | {"schema.id.serializer": header_schema_id_serializer}
        serialise = AvroSerializer(
            SchemaRegistryClient({"url": registry.url}), json.dumps(record_of(a="int")), conf=options
        )
        value = serialise({"a": 5}, where := context([]))
        assert read(registry.url, value, where.headers) == b'{"a":5}'


def test_a_damaged_record_or_an_unknown_schema_is_refused(url, client):
    value = avro(client, record_of(a="string"), {"a": "hello"})
    for damaged in (value[:-2], value + b"!", value[:5], value[:5] + b"\xfe" * 9 + b"\1"):
        with pytest.raises(BadRecord, match="does not match its schema"):
            read(url, damaged)
    with pytest.raises(BadRecord, match="nothing at schemas/ids/16777216"):
        read(url, b"\0\1\0\0\0")


def test_a_wrong_address_or_password_makes_records_wait_and_is_named():
    with StandInRegistry() as registry:
        value = avro(SchemaRegistryClient({"url": registry.url}), record_of(a="int"), {"a": 1})
        registry.authorization = "Basic bWU6c2VjcmV0"
        right = registry.url.replace("//", "//me:secret@")
        for wrong, cause in [(f"{right}/typo", "404"), (registry.url, "401")]:
            with pytest.raises(Unavailable, match=cause):
                read(wrong, value)
            assert [
                each for each in problems.current() if cause in each.message and "secret" not in each.message
            ]
        assert read(right, value) == b'{"a":1}'
        assert (
            read(registry.url, value, schema_registry_username="me", schema_registry_password="secret")
            == b'{"a":1}'
        )
    assert "registry_unavailable" not in [each.kind for each in problems.current()]


def test_junk_that_looks_framed_does_not_wait_for_the_registry(url):
    with pytest.raises(BadRecord, match="cannot be a schema's id"):
        read(f"{url}/answers-404-without-a-code", b"\0\xff\xfe\xfd\xfc")
