"""Refusals, as the caller sees them."""

from msgspec import Struct


class Rejection(Struct):
    index: int
    reason: str


class Problem(Struct, omit_defaults=True):
    status_code: int
    detail: str
    rejected: list[Rejection] | None = None


class Refused(Exception):
    def __init__(self, status: int, detail: str, rejected: list[Rejection] | None = None) -> None:
        super().__init__(detail)
        self.problem = Problem(status, detail, rejected)
