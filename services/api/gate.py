"""What every request passes before it is routed, as plain ASGI because it is on every lookup's path."""

import re
import time
from typing import Any

import msgspec
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from .errors import Problem
from .metrics import request_seconds

_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_METHODS = frozenset({"GET", "HEAD", "POST", "PATCH", "DELETE", "OPTIONS"})
_JSON = (b"content-type", b"application/json")
ANY_ORIGIN = (b"access-control-allow-origin", b"*")
_PREFLIGHT = [
    ANY_ORIGIN,
    (b"access-control-allow-methods", b"GET, POST, DELETE"),
    (b"access-control-allow-headers", b"authorization, content-type"),
    (b"access-control-max-age", b"7200"),
]


class Answer:
    """A whole response, ready to send."""

    __slots__ = ("body", "headers", "status")

    def __init__(
        self, status: int, body: bytes = b"", headers: list[tuple[bytes, bytes]] | None = None
    ) -> None:
        self.status, self.body = status, body
        self.headers = [_JSON, (b"cache-control", b"no-store")] if headers is None else headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*self.headers, (b"content-length", b"%d" % len(self.body))]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": False})


def refusal(problem: Problem) -> Answer:
    answer = Answer(problem.status_code, msgspec.json.encode(problem))
    if problem.status_code == 401:
        answer.headers.append((b"www-authenticate", b"Bearer"))
    elif problem.status_code in (429, 503):
        answer.headers.append((b"retry-after", b"1"))
    elif problem.status_code == 413:
        answer.headers.append((b"connection", b"close"))  # the rest of the body is not read
    return answer


class Gate:
    def __init__(self, app: ASGIApp, keyed: bool) -> None:
        self._app, self._keyed = app, keyed

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        began, status = time.perf_counter(), 500

        async def watched_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        headers = scope["header_table"] = dict(scope["headers"])
        # An id may hold a slash, so paths are routed as they were sent and ids are decoded afterwards.
        scope["path"] = scope["raw_path"].decode("latin-1")
        if self._keyed:
            preflight = scope["method"] == "OPTIONS" and b"access-control-request-method" in headers
            app = Answer(200, headers=_PREFLIGHT) if preflight else self._app
        elif fault := _foreign(headers, scope):
            app = refusal(
                Problem(403, f"{fault} Without a key, only this machine may call: set NEXTREEL_API_KEY.")
            )
        else:
            app = self._app
        try:
            await app(scope, receive, watched_send)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            request_seconds(method, scope.get("path_template", "none"), status).observe(
                time.perf_counter() - began
            )


def _foreign(headers: dict[bytes, bytes], scope: Any) -> str | None:
    """Why a request to a server with no key may come from another site's page."""
    host = headers.get(b"host", b"localhost")
    if not _LOOPBACK_HOST.fullmatch(host):  # a name that an attacker has pointed at loopback
        return "The Host header does not name loopback."
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
        return "The request comes from a page of another origin."
    # An <img> or a <script> sends no Origin. A link to the web app may still be followed.
    if headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        link = headers.get(b"sec-fetch-dest") == b"document" and scope["method"] == "GET"
        return None if link else "The request comes from a page of another origin."
    return None
