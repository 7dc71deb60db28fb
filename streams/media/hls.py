"""HLS. The playlists are read here and not by FFmpeg, so that every name in them passes the roots."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, groupby
from typing import Any, BinaryIO, NamedTuple

import m3u8
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from ...models.vision.errors import MediaError, StorageDown
from ...models.vision.pixels import LONG_SIDE
from .files import Files, Opened, resolve

_MAX_PLAYLIST_BYTES = 16 << 20
_MAX_SEGMENT_BYTES = 512 << 20
_SOUND_CODECS = ("mp4a", "ac-3", "ec-3", "ac-4", "opus", "flac", "alac")


class _Piece(NamedTuple):
    uri: str
    start: int = 0
    length: int | None = None
    key: str | None = None  # its uri
    iv: int = 0


class _Segment(NamedTuple):
    piece: _Piece
    header: _Piece | None  # of fragmented MP4
    run: int  # rises at each discontinuity


def is_playlist(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"#EXTM3U")


class Hls:
    """The smallest rendition that is sharp enough."""

    def __init__(self, files: Files, opened: Opened) -> None:
        self._files = files
        self._open = lru_cache(4)(self._open_named)  # byte ranges share a file, and segments a key
        playlist = _parse(opened)
        if playlist.is_variant:
            opened = self._open(resolve(opened.url, _rendition(playlist)))
            playlist = _parse(opened)
        listed = [segment for segment in playlist.segments if segment.uri and not segment.gap_tag]
        if not listed:
            raise MediaError("its playlist has no segments")
        try:
            self._segments = list(_segments(listed, opened.url))
        except ValueError:
            raise MediaError("its playlist has a byte range or an IV that is no number") from None
        *self._starts_s, self.duration_s = accumulate((s.duration or 0 for s in listed), initial=0.0)
        first = self._open(self._segments[0].piece.uri)
        self.stamp = first.stamp and f"{opened.stamp} {first.stamp} {self.duration_s}"

    def runs(self, from_s: float) -> Iterator[tuple[float, BinaryIO]]:
        rest = range(max(bisect_right(self._starts_s, from_s) - 1, 0), len(self._segments))
        for (header, _), run in groupby(rest, lambda i: (self._segments[i].header, self._segments[i].run)):
            indexes = list(run)
            pieces = chain([header] if header else [], (self._segments[i].piece for i in indexes))
            yield self._starts_s[indexes[0]], io.BufferedReader(_Joined(map(self._read, pieces)))

    def _open_named(self, uri: str) -> Opened:
        try:
            return self._files.open(uri)
        except StorageDown:
            raise
        except MediaError as error:
            raise MediaError(f"a file that its playlist names cannot be read: {error}") from None

    def _read(self, piece: _Piece) -> bytes:
        file = self._open(piece.uri).file
        length = file.seek(0, io.SEEK_END) if piece.length is None else piece.length
        if length > _MAX_SEGMENT_BYTES:
            raise MediaError(f"one of its segments is over {_MAX_SEGMENT_BYTES >> 20} MiB")
        file.seek(piece.start)
        data = file.read(length)
        if piece.key is None:
            return data
        key = self._read(_Piece(piece.key, length=16))
        try:
            decryptor = Cipher(algorithms.AES128(key), modes.CBC(piece.iv.to_bytes(16))).decryptor()
            unpadder = PKCS7(128).unpadder()
            return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()
        except (ValueError, OverflowError):
            raise MediaError("its key does not decrypt its segments") from None


def _parse(opened: Opened) -> m3u8.M3U8:
    opened.file.seek(0)
    text = opened.file.read(_MAX_PLAYLIST_BYTES + 1)
    if len(text) > _MAX_PLAYLIST_BYTES:
        raise MediaError(f"its playlist is over {_MAX_PLAYLIST_BYTES >> 20} MiB")
    try:
        return m3u8.loads(text.decode("utf-8-sig"))
    except (ValueError, KeyError, TypeError, IndexError, m3u8.ParseError):
        raise MediaError("its playlist is not valid HLS") from None


def _rendition(master: m3u8.M3U8) -> str:
    def unfitness(variant: m3u8.Playlist) -> tuple[bool, int, int]:
        info = variant.stream_info
        codecs = (info.codecs or "?").lower().split(",")
        sound_only = all(codec.strip().startswith(_SOUND_CODECS) for codec in codecs)
        return sound_only, max(LONG_SIDE - max(info.resolution or [0]), 0), info.bandwidth or 0

    if not master.playlists:
        raise MediaError("its playlist has no renditions")
    return min(master.playlists, key=unfitness).uri or ""


def _segments(listed: list[Any], base: str) -> Iterator[_Segment]:
    run = following = 0
    for segment in listed:
        run += bool(segment.discontinuity)
        key, iv = None, 0
        if segment.key and segment.key.method != "NONE":
            if segment.key.method != "AES-128" or segment.key.keyformat not in (None, "identity"):
                raise MediaError("it is encrypted for a player: let `uri` name a picture of it instead")
            key = resolve(base, segment.key.uri or "")
            iv = int(segment.key.iv, 16) if segment.key.iv else segment.media_sequence
        start, length = _byte_range(segment.byterange, following)
        following = start + (length or 0)
        header = segment.init_section and _Piece(
            resolve(base, segment.init_section.uri), *_byte_range(segment.init_section.byterange, 0)
        )
        yield _Segment(_Piece(resolve(base, segment.uri), start, length, key, iv), header, run)


def _byte_range(text: str | None, following: int) -> tuple[int, int | None]:
    if not text:
        return 0, None
    length, _, start = text.partition("@")
    return abs(int(start)) if start else following, abs(int(length))


class _Joined(io.RawIOBase):
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._part = parts, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._part.readinto(buffer)):
            if (part := next(self._parts, None)) is None:
                return 0
            self._part = io.BytesIO(part)
        return count
