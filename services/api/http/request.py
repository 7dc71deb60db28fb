"""What a request brings, checked: ids in its path, query parameters and a body."""

import asyncio
import difflib
from collections import Counter
from collections.abc import AsyncIterator, Collection
from typing import Any, ClassVar, Generic, TypeVar
from urllib.parse import parse_qsl, unquote

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from ....models.lists import Filter
from ....models.schema.fields import MAX_ID_LENGTH, with_choices
from . import connections
from .access import Caller
from .responses import Refused

MAX_PARAMETERS = 5000
REPEATABLE = frozenset({"tag", "language", "asset_type", "exclude"})
MAX_HELD_BYTES = 64 * 2**20  # of the bodies in memory at one time
_SMALL_BODY_BYTES = 64 * 1024  # these may fill twice `MAX_HELD_BYTES`, so large ones keep no heartbeat out
_LEAST_BYTES_PER_SECOND = 8 * 1024  # slower than any mobile network

Q = TypeVar("Q")
T = TypeVar("T")


class RequestContext(Generic[Q]):
    """A request with its caller, its query and, on a route that declares one, its body."""

    __slots__ = ("_held", "body", "caller", "http", "query")

    _all_held: ClassVar[Counter[bool]] = Counter()  # by whether tokens sent them, who must not keep keys out

    def __init__(self, http: web.Request, caller: Caller, query: Q) -> None:
        self.http, self.caller, self.query = http, caller, query
        self.body, self._held = b"", 0

    @property
    def authorization(self) -> str | None:
        return self.http.headers.get("Authorization")

    def json(self, kind: type[T]) -> T:
        return _decoded(self.body, kind, "The body")

    async def chunks(self, limit: int) -> AsyncIterator[bytes]:
        """The body as it arrives. A sender who stalls, or only drips, is refused."""
        http, too_large = self.http, Refused(413, f"The body is over the limit of {limit:,} bytes.")
        if (http.content_length or 0) > limit:
            raise too_large
        if http.headers.get("Content-Encoding", "identity") != "identity":
            raise Refused(415, "The body must not be compressed.")
        loop, size = asyncio.get_running_loop(), 0
        deadline = loop.time() + connections.PATIENCE_S
        while not http.content.at_eof():
            try:
                async with asyncio.timeout_at(deadline):
                    chunk = await http.content.readany()
            except TimeoutError:
                raise Refused(408, "The body came too slowly.") from None
            except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
                raise Refused(400, "The body was cut short, or is not valid HTTP.") from None
            if (size := size + len(chunk)) > limit:
                raise too_large
            yield chunk
            deadline = min(
                deadline + len(chunk) / _LEAST_BYTES_PER_SECOND, loop.time() + connections.PATIENCE_S
            )

    async def read_body(self, limit: int) -> None:
        """Its bytes count towards `MAX_HELD_BYTES` until `release_body`."""
        chunks, token = [], self.caller.user_id is not None
        async for chunk in self.chunks(limit):
            chunks.append(chunk)
            self._held += len(chunk)
            self._all_held[token] += len(chunk)
            if self._all_held[token] > MAX_HELD_BYTES * (1 if self._held > _SMALL_BODY_BYTES else 2):
                raise Refused(503, "This replica is receiving too many large bodies. Try again in a second.")
        self.body = b"".join(chunks).removeprefix(b"\xef\xbb\xbf")

    def release_body(self) -> None:
        self._all_held[self.caller.user_id is not None] -= self._held
        self.body, self._held = b"", 0


def path_ids(http: web.Request) -> dict[str, str]:
    if "%" in (path := http.rel_url.raw_path) or not path.isascii():
        try:
            unquote(path, errors="strict").encode()
        except UnicodeError:
            raise Refused(400, "The path is not percent-encoded UTF-8.") from None
    for name, text in http.match_info.items():
        if len(text) > MAX_ID_LENGTH:
            raise Refused(400, f"`{name}` is longer than {MAX_ID_LENGTH} characters.")
    return _with_dots(http) if "/=." in path else http.match_info


def _with_dots(http: web.Request) -> dict[str, str]:
    """Browsers drop `.` and `..` from a path however they are encoded, so those ids may follow a bare `=`."""
    pattern = http.match_info.route.resource.canonical if http.match_info.route.resource else ""
    parts = zip(pattern.split("/"), http.rel_url.raw_path.split("/"), strict=False)
    return http.match_info | {name.strip("{}"): text[1:] for name, text in parts if text in ("=.", "=..")}


def query_parameters(query_string: str, kind: type[T], allowed: Collection[str]) -> T:
    if not query_string:
        return msgspec.convert({}, kind)
    try:
        query_string.encode()  # fails if bytes that are not UTF-8 were sent as they are
        pairs = parse_qsl(query_string, True, errors="strict", max_num_fields=MAX_PARAMETERS)
    except ValueError:
        raise Refused(400, f"The query must be UTF-8, with at most {MAX_PARAMETERS:,} parameters.") from None
    given: dict[str, Any] = {}
    for name, value in pairs:
        if name not in allowed:
            near = difflib.get_close_matches(name[:64], allowed, 1)
            takes = ", ".join(sorted(allowed)) or "none"
            hint = f"Did you mean `{near[0]}`?" if near else f"It takes {takes}."
            raise Refused(400, f"`{name[:64]}` is not a parameter of this route. {hint}")
        if name in REPEATABLE:
            given.setdefault(name, []).append(value)
        elif name in given:
            raise Refused(400, f"`{name}` is given twice.")
        else:
            given[name] = _decoded(value, Filter, "`filter`") if name == "filter" else value
    return converted(given, kind)


def converted(given: dict[str, Any], kind: type[T]) -> T:
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Refused(400, with_choices(error, kind)) from None


def _decoded(text: bytes | str, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refused(400, f"{what} is wrong: {error}") from None
    except RecursionError:
        raise Refused(400, f"{what} is nested too deeply.") from None
