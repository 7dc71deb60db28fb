"""Reads Protobuf payloads, with message classes made from the registry's `.proto` text."""

import base64
import subprocess
import sys
import tempfile
from collections.abc import Callable
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import fastavro
import google.type.date_pb2
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from .field_rules import FieldRules

_MAIN = "nextreel-record.proto"
# Registries take these, and Google's common types, as known: no reference leads to them.
_COMMON_TYPES = Path(google.type.date_pb2.__file__).parents[2]
_CONFLUENT = {
    "confluent/meta.proto": """syntax = "proto3"; package confluent;
        import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }"""
    + "".join(
        f"extend google.protobuf.{kind}Options {{ Meta {option}_meta = 1088; }}"
        for kind, option in [
            ("File", "file"),
            ("Message", "message"),
            ("Field", "field"),
            ("Enum", "enum"),
            ("EnumValue", "enum_value"),
        ]
    ),
    "confluent/type/decimal.proto": """syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }""",
}

# Messages that stand for one value.
_SCALARS: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": json_format.MessageToDict,  # ISO 8601
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.type.Date": lambda day: f"{day.year:04}-{day.month or 1:02}-{day.day or 1:02}",
    "google.type.Decimal": lambda number: Decimal(number.value),
    "confluent.type.Decimal": lambda n: Decimal(int.from_bytes(n.value, signed=True)).scaleb(-n.scale),
    **{f"google.protobuf.{name}": json_format.MessageToDict for name in ("Struct", "Value", "ListValue")},
    **{
        f"google.protobuf.{name}Value": lambda wrapper: wrapper.value
        for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
    },
}


def protobuf_reader(text: str, referenced: dict[str, str]) -> Callable[[bytes, FieldRules], Any]:
    files = _compile(_CONFLUENT | referenced | {_MAIN: text})
    pool = descriptor_pool.DescriptorPool()  # of its own, since two versions of a schema share their names
    for file in files:
        pool.Add(file)

    def read(payload: bytes, rules: FieldRules) -> Any:
        # The payload starts with the indexes of its message in the file, as Avro integers. [] means [0].
        stream = BytesIO(payload)
        number: Any = lambda: fastavro.schemaless_reader(stream, "int", None)  # noqa: E731
        first, *nested = [number() for _ in range(number())] or [0]
        message = files[-1].message_type[first]
        names = [files[-1].package, message.name]
        for index in nested:
            message = message.nested_type[index]
            names.append(message.name)
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names).lstrip(".")))
        return _plain(kind.FromString(stream.read()), rules)

    return read


def _compile(texts: dict[str, str]) -> list[Any]:
    """The descriptors of the main file, which comes last, and of all that it imports."""
    with tempfile.TemporaryDirectory(prefix="nextreel-protoc-") as name:
        folder, compiled, paths = Path(name), descriptor_pb2.FileDescriptorSet(), []
        for number, (name, text) in enumerate(texts.items()):
            if name.startswith("google/protobuf/"):
                continue  # protoc has its own
            if ";" in text or "{" in text:
                (folder / str(number)).write_text(text, "utf-8")
                paths.append(f"-I{name}={number}")  # so that no name from outside becomes a file's
            else:  # some clients register a compiled schema, and some registries hand it back so
                file = compiled.file.add()
                file.ParseFromString(base64.b64decode(text))
                file.name = name
        (folder / "in").write_bytes(compiled.SerializeToString())
        options = ["--descriptor_set_in=in", "--include_imports", "--descriptor_set_out=out"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *paths, f"-I{_COMMON_TYPES}", *options, _MAIN]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode < 0 or "Traceback" in done.stderr:
            raise OSError(f"protoc ended with status {done.returncode}: {done.stderr[-200:]}")
        if done.returncode:
            raise ValueError(done.stderr.strip())
        return list(descriptor_pb2.FileDescriptorSet.FromString((folder / "out").read_bytes()).file)


def _plain(message: Any, rules: FieldRules) -> Any:
    """Unlike Protobuf's own JSON, this keeps 64-bit numbers as numbers, and fields that are 0."""
    if convert := _SCALARS.get(message.DESCRIPTOR.full_name):
        return convert(message)

    def plain(field: Any, value: Any) -> Any:
        if field.message_type:
            return _plain(value, rules)
        if field.enum_type and (known := field.enum_type.values_by_number.get(value)):
            return known.name
        return value

    fields = {}
    for field in message.DESCRIPTOR.fields:
        name, value = field.name, getattr(message, field.name)
        names = (name, field.json_name) if rules.json_names else (name,)
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_values = field.message_type.fields_by_name["value"]
            value = {str(key): plain(of_values, each) for key, each in value.items()}
        elif field.is_repeated:
            value = [plain(field, each) for each in value]
        elif field.has_presence:
            value = plain(field, value) if message.HasField(name) else None
        elif value or (value != "" and rules.unset_if_zero.isdisjoint(names)):
            value = plain(field, value)
        else:
            value = None
        if value is not None:
            fields |= dict.fromkeys(names, value)
    return fields
