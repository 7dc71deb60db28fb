"""A viewer's settings, which apply to all their lists."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from .fields import BadRecord, Language, tag_spelling
from .filters import Filter
from .languages import language_code
from .videos import Name

MAX_INTERESTS = 100
MAX_FILTER_BYTES = 16_384  # every lookup reads it
# These restrict what a viewer may see, so a viewer's own token cannot change them.
RESTRICTIONS = ("territory", "filter")


class SettingsRecord(Struct):
    """The fields of a `settings` record, beside those of every playback record."""

    interests: Annotated[list[Name | int], Meta(max_length=MAX_INTERESTS)] | UnsetType | None = UNSET
    language: Language | UnsetType = UNSET
    territory: Name | UnsetType | None = UNSET
    filter: Filter | str | UnsetType | None = UNSET  # as text it is JSON, for Avro and Protobuf


class SettingsChange(SettingsRecord, forbid_unknown_fields=True):
    """A field that is left out stays as it is, and null clears it."""


class ViewerSettings(Struct, frozen=True, gc=False):
    interests: tuple[str, ...] = ()  # tags
    language: str | None = None
    territory: str | None = None
    filter: Filter | None = None


def changed_settings(change: SettingsRecord) -> dict[str, Any]:
    """The fields that the record sets, as plain, normalised values."""
    fields: dict[str, Any] = {}
    if change.interests is not UNSET:
        tags = {tag_spelling(tag): str(tag).strip() for tag in change.interests or ()}
        fields["interests"] = [tag for tag in tags.values() if tag]
    if change.language is not UNSET:
        fields["language"] = language_code(change.language)
    if change.territory is not UNSET:
        fields["territory"] = (change.territory or "").strip().upper() or None
    if change.filter is not UNSET:
        if (size := len(written := msgspec.json.encode(_read_filter(change.filter)))) > MAX_FILTER_BYTES:
            raise BadRecord(f"`filter` takes {size:,} bytes, and a viewer's may take {MAX_FILTER_BYTES:,}")
        fields["filter"] = msgspec.json.decode(written) or None
    if not fields:
        raise BadRecord(f"name at least one of {', '.join(SettingsRecord.__struct_fields__)}")
    return fields


def _read_filter(given: Filter | str | None) -> Filter | None:
    if not isinstance(given, str):
        return given
    try:
        return msgspec.json.decode(given or "null", type=Filter | None)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecord(f"`filter` is text, but not a filter as JSON: {error}") from None
