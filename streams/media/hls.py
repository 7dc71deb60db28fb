"""HLS. The playlists are read here and not by FFmpeg, so that every name in them passes the roots."""

import io
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from ...models.vision.errors import FileMissing, MediaError, StorageDown
from ...models.vision.pixels import LONG_SIDE
from .files import Files, Opened
from .playlists import ByteSource, ParsedPlaylist, Variant

_MAX_SEGMENT_BYTES = 512 << 20
_KEY_BYTES = 16


class Hls:
    """The smallest variant of a stream that is sharp enough."""

    def __init__(self, files: Files, opened: Opened) -> None:
        self._files = files
        self._open = lru_cache(4)(self._open_named)  # byte ranges share a file, and segments a key
        self._playlist = playlist = ParsedPlaylist(opened)
        if playlist.variants:
            opened = self._open_named(min(playlist.variants, key=_preference).name)
            self._playlist = playlist = ParsedPlaylist(opened, playlist)
        if not playlist.segments:
            raise MediaError("its playlist has no segments")
        self.duration_s, self.live = playlist.duration_s, playlist.live
        first = self._open(playlist.segments[0].data.name)
        self.stamp = "" if self.live else first.stamp and f"{opened.stamp} {first.stamp} {self.duration_s}"

    def runs(self, from_s: float) -> Iterator[tuple[float, BinaryIO]]:
        segments = self._playlist.segments
        first = max(bisect_right(segments, from_s, key=lambda segment: segment.start_s) - 1, 0)
        for (header, _), group in groupby(segments[first:], lambda segment: (segment.header, segment.run)):
            run = list(group)
            sources = chain([header] if header else [], (segment.data for segment in run))
            yield run[0].start_s, io.BufferedReader(_Joined(map(self._read, sources)))

    def _open_named(self, name: str) -> Opened:
        try:
            return self._files.open(self._playlist.uri(name))
        except StorageDown:
            raise
        except MediaError as error:
            if isinstance(error, FileMissing) and self._playlist.live and self._playlist.segments:
                raise StorageDown(f"a segment of its live playlist has gone: {error}") from None
            raise MediaError(f"a file that its playlist names cannot be read: {error}") from None

    def _read(self, source: ByteSource) -> bytes:
        file = self._open(source.name).file
        size = file.seek(0, io.SEEK_END)
        length = size if source.length is None else source.length
        if length > _MAX_SEGMENT_BYTES:
            raise MediaError(f"one of its segments is over {_MAX_SEGMENT_BYTES >> 20} MiB")
        if source.start + length > size:
            raise MediaError(
                f"it is cut short: its playlist names bytes past the end of {source.name!r:.100}"
            )
        file.seek(source.start)
        data = file.read(length)
        # Some packagers leave the header clear though a key is in force, against the RFC.
        if source.key_name is None or data[4:8] == b"ftyp":
            return data
        try:
            key = algorithms.AES128(self._key(source.key_name))
            decryptor = Cipher(key, modes.CBC(source.iv.to_bytes(16))).decryptor()
            unpadder = PKCS7(128).unpadder()
            return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()
        except (ValueError, OverflowError):
            raise MediaError("its key does not decrypt its segments") from None

    def _key(self, name: str) -> bytes:
        if name.startswith("data:"):
            return b64decode(name.partition(",")[2])
        file = self._open(name).file
        file.seek(0)
        return file.read(_KEY_BYTES)


def _preference(variant: Variant) -> tuple[bool, int, float]:
    """A sort key, best first. Without stated sizes, the most bandwidth wins: the least may be audio."""
    bandwidth = variant.bandwidth if variant.long_side else -variant.bandwidth
    return variant.sound_only, max(LONG_SIDE - variant.long_side, 0), bandwidth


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
