"""What passes between a process and its decoder: msgpack, each message after its length."""

import struct

import msgspec
from msgspec import Struct

from ...models.vision.footage import Footage, Recipe

LENGTH = struct.Struct("!Q")


class Job(Struct):
    uri: str
    roots: list[str]
    recipe: Recipe
    known: str = ""  # a fingerprint that needs no decoding


class Outcome(Struct):
    fingerprint: str = ""
    footage: Footage | None = None  # None if the fingerprint was known, or on an error
    error: str | None = None
    passing: bool = False  # the error is the storage's, not the file's


def pack(message: Job | Outcome) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
