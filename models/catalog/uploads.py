"""From an upload, a deletion or a PATCH to the entries that it adds to the catalogue."""

from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from ..schema.arrival import KAFKA_TICK_S
from ..schema.fields import BadRecord
from ..schema.videos import CLIP, TRAILER, Upload, Video, convert_video, show_order
from .entries import Metadata, Patch, Version

PATCHABLE = frozenset(Upload.__struct_fields__) - {"video_id", "updated_at", "deleted"} | {"hidden"}

_MAX_FUTURE_DATED = 16


def next_upload(held: Metadata | None, video: Video, received: float, offset: int = 0) -> Metadata | None:
    """The entry that replaces `held`, or None if the record is older or only repeats an earlier one."""
    version = min(video.updated_at, received), received, offset
    if held and version <= held.version:
        return None
    future_dated = held.future_dated if held else ()
    ahead = video.updated_at > received + KAFKA_TICK_S
    if ahead or future_dated:
        # Such a record counts from its arrival, so a repeat would look newer than a deletion in between.
        checksum = crc32(msgspec.msgpack.encode(video))
        if checksum in future_dated:
            return None
        if ahead:
            future_dated = (*future_dated, checksum)[-_MAX_FUTURE_DATED:]
            video = replace(video, updated_at=received)
    first = held.video.first_uploaded_at if held and not held.video.deleted else video.updated_at
    video = replace(video, first_uploaded_at=first)
    if video.deleted and held and _is_episode(gone := held.video):
        # Its number stays, so that whoever watched it keeps their place in the show.
        video = replace(video, series_id=gone.series_id, season=gone.season, episode=gone.episode)
    if held and video == held.video and video.uri is None:  # with a file it goes on, in case that was mended
        return None
    return Metadata(video.video_id, version, video, future_dated)


def patches(video_id: str, fields: dict[str, Any], now: float, after: Version | None) -> list[Patch]:
    """Check a PATCH. It takes effect even if this machine's clock is behind the upload's version, `after`."""
    if unknown := sorted(fields.keys() - PATCHABLE):
        raise BadRecord(f"`{unknown[0]}` is not a field that can be changed")
    hidden = fields.get("hidden", False)
    if not isinstance(hidden, bool):
        raise BadRecord("`hidden` must be true or false")
    checked = convert_video(fields | {"video_id": video_id}, now)
    checked = replace(checked, hidden=hidden, order=show_order(fields.get("order")))
    version: Version = (now, now, 0)
    if after and after >= version:
        version = (after[0], max(now, after[1]), after[2] + 1)
    return [
        Patch(video_id, (now, now, 0) if field == "hidden" else version, field, value)
        for field in fields
        for value in [Video(video_id, **{field: getattr(checked, field)})]
    ]


def _is_episode(video: Video) -> bool:
    numbered = video.series_id is not None and video.episode is not None
    return numbered and video.season != 0 and video.asset_type not in (CLIP, TRAILER)
