"""The app's own files. They hold no data, so they need no key."""

from pathlib import Path

from aiohttp import web

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# hls.js plays through a blob: URL, and fetches a key that a playlist gives as a data: URL.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "media-src 'self' blob:; connect-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
    "Access-Control-Allow-Origin": "*",  # so that another site's page can import the heartbeat script
}


def page_routes() -> list[web.RouteDef]:
    folder = Path(__file__).with_name("static")
    files = [file for file in folder.rglob("*") if file.suffix in _MEDIA_TYPES]
    static = [_serving(f"/static/{file.relative_to(folder).as_posix()}", file) for file in files]
    return [_serving("/", folder / "index.html"), *static]


def _serving(path: str, file: Path) -> web.RouteDef:
    body, media_type = file.read_bytes(), _MEDIA_TYPES[file.suffix]

    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8", headers=_HEADERS)

    return web.get(path, handle)
