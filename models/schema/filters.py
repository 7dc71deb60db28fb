"""Filters as callers, settings and viewers' profiles write them."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from .videos import Finite, Name

MAX_VALUES = 1000
MAX_TESTS = 64

Value = Annotated[str, Meta(min_length=1, max_length=4096)] | bool | int | Finite
Values = Annotated[list[Value], Meta(max_length=MAX_VALUES)]
LiveState = Literal["upcoming", "live", "replay"]


class ValueTest(Struct, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        if all(getattr(self, name) is UNSET for name in self.__struct_fields__):
            raise ValueError(f"Expected at least one of {', '.join(self.__struct_fields__)}")


class Range(ValueTest):
    """Both ends are included."""

    min: Finite | UnsetType = UNSET
    max: Finite | UnsetType = UNSET


class Choice(ValueTest):
    """The video has any, all or none of these values."""

    any: Values | UnsetType = UNSET
    all: Values | UnsetType = UNSET
    none: Values | UnsetType = UNSET


class AttributeTest(Choice):
    """A choice of values, a range of numbers, or both."""

    min: Finite | UnsetType = UNSET
    max: Finite | UnsetType = UNSET


class Filter(Struct, forbid_unknown_fields=True):
    """A video must pass every part. A bare value or list stands for `any`."""

    tags: Value | Values | Choice | UnsetType = UNSET
    topics: Value | Values | Choice | UnsetType = UNSET  # the platform's tags and the automatic ones
    language: Value | Values | Choice | UnsetType = UNSET
    series_id: Value | Values | Choice | UnsetType = UNSET
    owner_id: Value | Values | Choice | UnsetType = UNSET
    asset_type: Value | Values | Choice | UnsetType = UNSET  # `video` stands for every ordinary one
    live: LiveState | Annotated[list[LiveState], Meta(max_length=3)] | UnsetType = UNSET
    duration_s: Range | UnsetType = UNSET
    age_days: Range | UnsetType = UNSET
    attributes: (
        Annotated[dict[Name, Value | Values | AttributeTest], Meta(max_length=MAX_TESTS)] | UnsetType
    ) = UNSET
