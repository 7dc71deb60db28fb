"""Our records' schemas in JSON Schema, Avro and Protobuf, made from the structs that check them."""

import re
from typing import Any

import msgspec
from msgspec import inspect

from ...models.schema.events import Playback
from ...models.schema.settings import SettingsRecord

_PACKAGE = "nextreel"

# By the JSON types that a field takes: its type in Avro, and in Protobuf.
_AVRO_TIME = {"type": "long", "logicalType": "timestamp-millis"}
_AVRO_SCALARS = ["string", "boolean", "long", "double"]
_TYPES: dict[str, tuple[list[Any], str]] = {
    "str": (["string"], "string"),
    "literal": (["string"], "string"),  # not an enum, which old readers could not see grow
    "int str": (["string"], "string"),
    "int": (["long"], "int64"),
    "bool": (["boolean"], "bool"),
    "bool float": (["boolean"], "bool"),
    "float": (["double"], "double"),
    "float str": (["double"], "double"),
    "float time": ([_AVRO_TIME, "string"], "google.protobuf.Timestamp"),
    "bool float int list str": (
        [*_AVRO_SCALARS, {"type": "array", "items": _AVRO_SCALARS}],
        "google.protobuf.Value",
    ),
}


# `Playback` leaves these to `SettingsRecord`, since other records may use their names for anything.
# A repeated field of Protobuf would not tell "no interests" from "leave them as they are".
_SETTINGS = {
    "interests": ({"type": "array", "items": "string"}, "google.protobuf.ListValue"),
    **dict.fromkeys(("language", "territory", "filter"), ("string", "optional string")),
}
_FIRST_SETTING = 101  # its number in Protobuf, which leaves `Playback` room to grow


def json_schema(kind: type) -> dict[str, Any]:
    if kind is Playback:
        fields = [(each.name, each.type, each.default) for each in msgspec.structs.fields(SettingsRecord)]
        kind = msgspec.defstruct(kind.__name__, fields, bases=(kind,), namespace={"__doc__": kind.__doc__})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(kind)


def avro_schema(kind: type) -> dict[str, Any]:
    schema = _avro(inspect.type_info(kind))
    if kind is Playback:
        schema["fields"] += [
            {"name": name, "type": ["null", type_], "default": None} for name, (type_, _) in _SETTINGS.items()
        ]
    return schema


def proto_schema(kind: type) -> str:
    """A field's number is its place in the struct, so new fields go last."""
    message = _proto_message(inspect.type_info(kind))
    if kind is Playback:
        numbered = enumerate(_SETTINGS.items(), _FIRST_SETTING)
        message[-1:-1] = [f"  {type_} {name} = {number};" for number, (name, (_, type_)) in numbered]
    imports = [
        f'import "google/protobuf/{file}.proto";'
        for file, name in (("struct", "(List)?Value"), ("timestamp", "Timestamp"))
        if any(re.search(f"google.protobuf.{name}", line) for line in message)
    ]
    return "\n".join(['syntax = "proto3";', f"package {_PACKAGE};", *imports, "", *message, ""])


def _simplified(node: Any) -> Any:
    """A struct, list or dict as it is; anything else as its key in `_TYPES`."""
    members = [each for each in getattr(node, "types", [node]) if not isinstance(each, inspect.NoneType)]
    # Where one text may stand for a list of them, as in `languages`, the full form is published.
    if not any(isinstance(each, inspect.BoolType) for each in members):
        for container in (inspect.StructType, inspect.DictType, inspect.ListType):
            if found := next((each for each in members if isinstance(each, container)), None):
                return found
    # Of our fields, only a time has a description, which is what `Metadata` wraps.
    names = ("time" if isinstance(each, inspect.Metadata) else type(each).__name__ for each in members)
    return " ".join(sorted(name.removesuffix("Type").lower() for name in names))


def _avro(node: Any, optional: bool = False) -> Any:
    match node := _simplified(node):
        case inspect.StructType():
            fields = [
                {"name": field.name, "type": _avro(field.type, not field.required)}
                | ({} if field.required else {"default": None})
                for field in node.fields
            ]
            choices = [{"type": "record", "name": node.cls.__name__, "namespace": _PACKAGE, "fields": fields}]
        case inspect.ListType():
            choices = [{"type": "array", "items": _avro(node.item_type)}]
        case inspect.DictType():
            choices = [{"type": "map", "values": _avro(node.value_type)}]
        case _:
            choices = _TYPES[node][0]
    choices = ["null", *choices] if optional else choices
    return choices[0] if len(choices) == 1 else choices


def _proto_message(struct: Any) -> list[str]:
    nested: list[str] = []

    def name_of(node: Any) -> str:
        match node := _simplified(node):
            case inspect.StructType():
                nested.extend(_proto_message(node))
                return node.cls.__name__
            case inspect.ListType():
                return f"repeated {name_of(node.item_type)}"
            case inspect.DictType() if isinstance(_simplified(node.value_type), inspect.ListType):
                return "map<string, google.protobuf.ListValue>"  # a map's values cannot be repeated
            case inspect.DictType():
                return f"map<string, {name_of(node.value_type)}>"
        return _TYPES[node][1]

    lines = []
    for number, field in enumerate(struct.fields, 1):
        name = name_of(field.type)
        label = "optional " if name.isalnum() and not field.required else ""  # tells 0 from "not set"
        lines.append(f"{label}{name} {field.name} = {number};")
    return [f"message {struct.cls.__name__} {{", *(f"  {line}" for line in lines + nested), "}"]
