"""The app's own files. They hold no data, so they need no key."""

from functools import cache
from pathlib import Path

from litestar import get
from litestar.types import ASGIApp

from ..api.errors import Problem
from ..api.gate import ANY_ORIGIN, Answer, refusal

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self'; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_MEDIA_TYPES = {
    ".html": b"text/html; charset=utf-8",
    ".css": b"text/css; charset=utf-8",
    ".js": b"text/javascript; charset=utf-8",
    ".svg": b"image/svg+xml",
}


@cache
def _answers() -> dict[str, Answer]:
    headers = [
        (b"content-security-policy", _POLICY),
        (b"x-content-type-options", b"nosniff"),
        (b"referrer-policy", b"same-origin"),
        (b"cache-control", b"no-cache"),
        ANY_ORIGIN,  # so that another site's page can import the heartbeat script
    ]
    return {
        file.name: Answer(200, file.read_bytes(), [(b"content-type", _MEDIA_TYPES[file.suffix]), *headers])
        for file in Path(__file__).with_name("static").iterdir()
        if file.suffix in _MEDIA_TYPES
    }


@get("/")
async def page() -> ASGIApp:
    return _answers()["index.html"]


@get("/static/{name:str}")
async def static_file(name: str) -> ASGIApp:
    return _answers().get(name) or refusal(Problem(404, "There is no such file."))


ROUTES = [page, static_file]
