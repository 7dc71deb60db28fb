"""What passes between a process and its decoder."""

from msgspec import Struct

from ...models.vision.footage import Footage, SamplingPlan


class DecodeJob(Struct):
    uri: str
    roots: list[str]
    plan: SamplingPlan
    known: str = ""  # the last analysis's fingerprint; a file that still has it is not decoded


class Decoded(Struct):
    fingerprint: str = ""
    footage: Footage | None = None  # None if the fingerprint was known, or on an error
    error: str | None = None  # what is wrong with the file or its storage; never a fault of ours
    transient: bool = False  # the error is the storage's, not the file's
