"""A video's previews, and its own file and poster, which are read only through the media roots."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import PurePosixPath
from typing import BinaryIO, Literal
from urllib.parse import urlencode

from aiohttp import web
from msgspec import Struct

from ....models.schema.fields import MAX_ID_LENGTH
from ....models.schema.videos import Video
from ....models.vision.errors import MediaError, StorageDown
from ....streams.errors import Unavailable
from ....streams.media.files import Files, Opened
from ....streams.media.playlists import ParsedPlaylist, is_playlist
from ....streams.media.roots import Roots
from ..http import Refused, RequestContext, Route
from ..serving.details import preview_urls, video_path
from ..serving.state import Api

Part = Literal["file", "poster"]

_PLAYLIST_TYPE = "application/vnd.apple.mpegurl"
# Only these are served, so that nothing under a root can become a page of this origin.
_PICTURE_TYPES = {".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".webp": "image/webp"}
VIDEO_TYPES = {
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
    ".mkv": "video/x-matroska",
    ".ogv": "video/ogg",
    ".ogg": "video/ogg",
    ".m3u8": _PLAYLIST_TYPE,
}
_CHUNK = 256 << 10
_SNIFFED_BYTES = 1024
_LONGEST_RANGE = 8 << 20  # a paused player then holds no file open; it asks again for the rest
# Cached for no longer than it may take a hidden video to disappear.
_HEADERS = {"Cache-Control": "private, max-age=1", "X-Content-Type-Options": "nosniff"}


class SignedQuery(Struct):
    signature: str = ""


class StreamPartQuery(SignedQuery):
    uri: str = ""


@Route("GET", "/v1/videos/{video_id}/previews/{index:[0-9]+}", query=SignedQuery, media_type="image/jpeg")
async def get_preview(
    api: Api, request: RequestContext[SignedQuery], video_id: str, index: str
) -> web.Response:
    """A frame of the video. With keys set, it needs the signed URL that the video gave, or a read key."""
    api.access.require_signature(video_id, request.query.signature, request.authorization, "read")
    video = api.backend.catalog.video(video_id)
    exists = video is not None and int(index) < len(preview_urls(api, video))
    if not (picture := exists and await api.backend.previews.get(video_id, int(index))):
        raise Refused(404, "There is no such preview.")
    return web.Response(body=picture, content_type="image/jpeg", headers=_HEADERS)


@Route("GET", "/v1/videos/{video_id}/file", query=SignedQuery, media_type="video/*")
async def get_file(api: Api, request: RequestContext[SignedQuery], video_id: str) -> web.Response:
    """The video's file, whole or by `Range`. It needs the signed URL of its card, or an admin key."""
    return await _serve(api, request, video_id, "file")


@Route("GET", "/v1/videos/{video_id}/file.m3u8", query=SignedQuery, media_type=_PLAYLIST_TYPE)
async def get_playlist(api: Api, request: RequestContext[SignedQuery], video_id: str) -> web.Response:
    """The same, under a name by which players know an HLS stream."""
    return await _serve(api, request, video_id, "file")


@Route("GET", "/v1/videos/{video_id}/hls", query=StreamPartQuery, media_type="application/octet-stream")
async def get_stream_part(api: Api, request: RequestContext[StreamPartQuery], video_id: str) -> web.Response:
    """A playlist, segment or key of an HLS stream. Only the URLs that its playlists give will do."""
    uri = request.query.uri
    # No key stands in for the signature, or this would open any file under the roots.
    if not api.access.is_signed(_signed_text(video_id, uri), request.query.signature):
        api.access.caller(request.authorization)  # whoever has no key at all is told that first
        raise Refused(403, "This needs the URL that the video's playlist gave, which lasts one to two hours.")
    video, master_uri, _ = _served(api, video_id, "file")
    with _reading("stream"):
        opened = await asyncio.to_thread(_open, api, uri)
        if is_playlist(await asyncio.to_thread(opened.file.read, _SNIFFED_BYTES)):
            return await asyncio.to_thread(_playlist_response, api, video, opened, master_uri)
    return _file_response(opened.file, "application/octet-stream", request.http, None)


@Route("GET", "/v1/videos/{video_id}/poster", query=SignedQuery, media_type="image/*")
async def get_poster(api: Api, request: RequestContext[SignedQuery], video_id: str) -> web.Response:
    """The picture that `attributes.poster` names. It needs the signed URL of its card, or an admin key."""
    return await _serve(api, request, video_id, "poster")


def link(api: Api, video: Video, part: Part) -> str | None:
    """A URL that <video> and <img> can use, since they cannot send a key."""
    if (source := _source(video, part)) is None:
        return None
    suffix = ".m3u8" if source[1] == _PLAYLIST_TYPE else ""
    return f"{video_path(video)}/{part}{suffix}{api.access.signed_query(_signed_text(video.video_id))}"


def _signed_text(video_id: str, stream_part: str | None = None) -> str:
    # Longer than any id, so that the signature of a preview, which viewers get, never opens a file.
    return "file".ljust(MAX_ID_LENGTH) + repr((video_id, stream_part))


def _source(video: Video, part: Part) -> tuple[str, str] | None:
    uri = video.uri if part == "file" else (video.attributes or {}).get("poster")
    if video.hidden or not isinstance(uri, str):
        return None
    path = uri.partition("?")[0] if uri.startswith("http") else uri
    media_type = (VIDEO_TYPES if part == "file" else _PICTURE_TYPES).get(PurePosixPath(path).suffix.lower())
    return (uri, media_type) if media_type else None


@cache
def _files(*roots: str) -> Files:
    return Files(Roots(roots))


def _open(api: Api, uri: str) -> Opened:
    return _files(*api.settings.media_roots).open(uri)


def _served(api: Api, video_id: str, part: Part) -> tuple[Video, str, str]:
    """The video, and the part's uri and media type."""
    video = api.backend.catalog.listed(video_id) or api.backend.catalog.video(video_id)
    if not (video and (source := _source(video, part))):
        raise Refused(404, f"There is no such {part}, of a kind that browsers show.")
    return video, *source


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except StorageDown as error:
        raise Unavailable(f"The {what} cannot be read just now: {error}.") from None
    except (MediaError, OSError) as error:
        raise Refused(404, f"The {what} cannot be read: {error}.") from None


async def _serve(api: Api, request: RequestContext[SignedQuery], video_id: str, part: Part) -> web.Response:
    api.access.require_signature(
        _signed_text(video_id), request.query.signature, request.authorization, "admin"
    )
    video, uri, media_type = _served(api, video_id, part)
    with _reading(part):
        opened = await asyncio.to_thread(_open, api, uri)
        if media_type == _PLAYLIST_TYPE:
            return await asyncio.to_thread(_playlist_response, api, video, opened)
    return _file_response(opened.file, media_type, request.http, _LONGEST_RANGE)


def _playlist_response(api: Api, video: Video, opened: Opened, master_uri: str | None = None) -> web.Response:
    """Every name in it leads back here, so the browser needs no way to the storage."""

    def part_link(uri: str) -> str:
        signature = api.access.signature(_signed_text(video.video_id, uri))
        return f"{video_path(video)}/hls?{urlencode({'uri': uri, 'signature': signature})}"

    master = _parsed(_open(api, master_uri)) if master_uri else None  # it may define variables
    text = _parsed(opened, master).relayed(part_link)
    return web.Response(text=text, content_type=_PLAYLIST_TYPE, headers=_HEADERS)


def _parsed(opened: Opened, master: ParsedPlaylist | None = None) -> ParsedPlaylist:
    with opened.file:
        opened.file.seek(0)
        if not is_playlist(opened.file.read(_SNIFFED_BYTES)):
            raise MediaError("it is no HLS playlist")
        return ParsedPlaylist(opened, master)


def _byte_range(http: web.Request, size: int) -> range | None:
    """None for the whole file, which is also the answer to several ranges. Empty if past the end."""
    try:
        return range(size)[http.http_range] if "Range" in http.headers else None
    except ValueError:
        return None


def _file_response(file: BinaryIO, media_type: str, http: web.Request, longest: int | None) -> web.Response:
    """A range is cut to `longest` bytes."""
    size = file.seek(0, os.SEEK_END)
    span, headers = _byte_range(http, size), _HEADERS | {"Accept-Ranges": "bytes"}
    if span is None:
        status, span = 200, range(size)
    elif span := span[:longest]:
        status, headers["Content-Range"] = 206, f"bytes {span[0]}-{span[-1]}/{size}"
    else:
        status, headers["Content-Range"] = 416, f"bytes */{size}"
    headers["Content-Length"] = str(len(span))
    return web.Response(body=_chunks(file, span), status=status, content_type=media_type, headers=headers)


async def _chunks(file: BinaryIO, span: range) -> AsyncIterator[bytes]:
    with file:
        for start in span[::_CHUNK]:
            file.seek(start)
            yield await asyncio.to_thread(file.read, min(_CHUNK, span.stop - start))
