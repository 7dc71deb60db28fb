"""The text of HLS playlists (RFC 8216).

The `m3u8` library loses what decryption needs: the key in force at an `EXT-X-MAP`, and all but the last of
several key formats.
"""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from ...models.schema.fields import MAX_DURATION_S
from ...models.vision.errors import MediaError
from .files import Opened, resolve

_MAX_BYTES = 16 << 20
_ATTRIBUTE = re.compile(r'(?:^|,)\s*([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))')
_VARIABLE = re.compile(r"\{\$([\w-]+)\}")
_URI = re.compile(r'(?<=[:,])(\s*URI=")([^"]*)')
# A player can do without these, and would ask the server for things that only the stream's own can give.
_NOT_RELAYED = ("#EXT-X-SERVER-CONTROL", "#EXT-X-PART", "#EXT-X-PRELOAD-HINT", "#EXT-X-RENDITION-REPORT")
_NOT_RELAYED += ("#EXT-X-CONTENT-STEERING", "#EXT-X-DEFINE")
_SOUND_CODECS = ("mp4a", "ac-3", "ec-3", "ac-4", "opus", "flac", "alac")

_Attributes = dict[str, str]


class ByteSource(NamedTuple):
    """A file or a range of one, and how to decrypt it. Its names are as the playlist writes them."""

    name: str
    start: int = 0
    length: int | None = None
    key_name: str | None = None
    iv: int = 0


class MediaSegment(NamedTuple):
    start_s: float
    data: ByteSource
    header: ByteSource | None  # the initialisation section, which fragmented MP4 needs
    run: int  # rises at each discontinuity or gap


class Variant(NamedTuple):
    """One of the qualities that a master playlist offers."""

    name: str
    bandwidth: float
    long_side: int  # in pixels; 0 if it is not stated
    sound_only: bool


def is_playlist(head: bytes) -> bool:
    with suppress(zlib.error):
        return _unzipped(head)[0].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"#EXTM3U")
    return False


class ParsedPlaylist:
    """A master playlist has `variants`, and a media playlist has `segments`."""

    def __init__(self, opened: Opened, master: "ParsedPlaylist | None" = None) -> None:
        self.variants: list[Variant] = []
        self.segments: list[MediaSegment] = []
        self.duration_s = 0.0
        self.live = True  # until a tag says that no segment will be added
        self._url = opened.url
        self._variables: dict[str, str] = {}
        self._inherited = master._variables if master else {}
        self._keys: dict[str, _Attributes] = {}  # by key format; each of them opens the same segments
        self._header: ByteSource | None = None
        self._tags: dict[str, str] = {}  # those that describe the next name
        self._sequence = self._run = self._range_end = 0
        self._lines = [*filter(None, map(str.strip, re.split("[\r\n]", _text(opened))))]
        for line in self._lines:
            try:
                self._read_tag(line) if line.startswith("#") else self._read_name(line)
            except (ValueError, KeyError):
                raise MediaError(f"its playlist is not valid HLS at {line!r:.100}") from None

    def uri(self, name: str) -> str:
        """Where a name in this playlist leads."""
        try:
            if name.count("{$") * max(map(len, self._variables.values()), default=0) <= _MAX_BYTES:
                return resolve(self._url, _VARIABLE.sub(lambda found: self._variables[found[1]], name))
        except (ValueError, KeyError):
            pass
        raise MediaError(f"its playlist is not valid HLS at {name!r:.100}")

    def relayed(self, link: Callable[[str], str]) -> str:
        """The playlist for a player, in which each name is replaced by `link` of where it leads."""

        def linked(name: str) -> str:
            return name if name.startswith("data:") else link(self.uri(name))

        return "".join(
            (_URI.sub(lambda found: found[1] + linked(found[2]), line) if line[0] == "#" else linked(line))
            + "\n"
            for line in self._lines
            if not line.startswith(_NOT_RELAYED)
        )

    def _read_tag(self, line: str) -> None:
        tag, _, value = line.partition(":")
        if tag == "#EXT-X-KEY":
            key = _attributes(value)
            self._keys[key.get("KEYFORMAT", "identity")] = key
            if key["METHOD"] == "NONE":
                self._keys.clear()
        elif tag == "#EXT-X-MAP":
            section = _attributes(value)
            self._header = self._source(section["URI"], section.get("BYTERANGE"), 0)
        elif tag == "#EXT-X-MEDIA-SEQUENCE":
            self._sequence = int(value)
        elif tag == "#EXT-X-DEFINE":
            self._define(_attributes(value))
        elif tag == "#EXT-X-ENDLIST" or line == "#EXT-X-PLAYLIST-TYPE:VOD":
            self.live = False
        else:
            self._tags[tag] = value

    def _define(self, variable: _Attributes) -> None:
        """Variables come from the RFC's second edition. CDNs pass their tokens down with them."""
        if name := variable.get("IMPORT"):
            self._variables[name] = self._inherited[name]
        elif name := variable.get("QUERYPARAM"):
            self._variables[name] = dict(parse_qsl(urlsplit(self._url).query))[name]
        else:
            self._variables[variable["NAME"]] = variable["VALUE"]

    def _read_name(self, name: str) -> None:
        tags, self._tags = self._tags, {}
        if "#EXT-X-STREAM-INF" in tags:
            info = _attributes(tags["#EXT-X-STREAM-INF"])
            long_side = max(map(int, info.get("RESOLUTION", "0").lower().split("x")))
            codecs = info.get("CODECS", "?").lower().split(",")
            sound_only = all(codec.strip().startswith(_SOUND_CODECS) for codec in codecs)
            self.variants.append(Variant(name, float(info.get("BANDWIDTH", 0)), long_side, sound_only))
            return
        data = self._source(name, tags.get("#EXT-X-BYTERANGE"), self._range_end)
        self._run += "#EXT-X-DISCONTINUITY" in tags or "#EXT-X-GAP" in tags
        if "#EXT-X-GAP" not in tags:
            self.segments.append(MediaSegment(self.duration_s, data, self._header, self._run))
        seconds = float(tags["#EXTINF"].partition(",")[0])
        if not 0 <= seconds <= MAX_DURATION_S - self.duration_s:
            raise ValueError
        self.duration_s += seconds
        self._sequence, self._range_end = self._sequence + 1, data.start + (data.length or 0)

    def _source(self, name: str, byte_range: str | None, default_start: int) -> ByteSource:
        source = ByteSource(name)
        if byte_range:
            length, _, start = byte_range.partition("@")
            source = ByteSource(name, abs(int(start or default_start)), abs(int(length)))
        if not self._keys:
            return source
        key = self._keys.get("identity")
        if key is None or key["METHOD"] != "AES-128":
            raise MediaError("it is encrypted for a player: let `uri` name a picture of it instead")
        return source._replace(key_name=key["URI"], iv=int(key["IV"], 16) if "IV" in key else self._sequence)


def _attributes(text: str) -> _Attributes:
    return {name: quoted or plain.strip() for name, quoted, plain in _ATTRIBUTE.findall(text)}


def _text(opened: Opened) -> str:
    opened.file.seek(0)
    data, whole = b"", False
    with suppress(zlib.error):
        data, whole = _unzipped(opened.file.read(_MAX_BYTES + 1))
    if len(data) > _MAX_BYTES:
        raise MediaError(f"its playlist is over {_MAX_BYTES >> 20} MiB")
    if not whole:
        raise MediaError("its gzipped playlist is cut short or damaged")
    return data.decode("utf-8-sig", "replace")  # a title in another encoding does no harm


def _unzipped(data: bytes) -> tuple[bytes, bool]:
    """Playlists are often stored gzipped, for a web server to send as they are. Also: whether it is whole."""
    if not data.startswith(b"\x1f\x8b"):
        return data, True
    unzipper = zlib.decompressobj(zlib.MAX_WBITS | 16)
    return unzipper.decompress(data, _MAX_BYTES + 1), unzipper.eof
