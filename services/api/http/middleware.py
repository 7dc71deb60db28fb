"""What every request passes: the check of its origin, refusals in JSON, and the latency metric."""

import logging
import re
import time
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from .connections import HttpConnection
from .metrics import request_seconds
from .responses import Refused, refusal_response

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_PREFLIGHT = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST, PATCH, DELETE",
    "Access-Control-Allow-Headers": "authorization, content-type",
    "Access-Control-Max-Age": "7200",
}

log = logging.getLogger(__name__)


def middleware(keyed: bool) -> Middleware:
    """One function for all of it, because it is on every lookup's path."""

    @web.middleware
    async def handle(request: web.Request, handler: Handler) -> web.StreamResponse:
        began, method, resource = time.perf_counter(), request.method, request.match_info.route.resource
        route = resource.canonical if resource is not None else "none"
        connection = cast(HttpConnection, request.protocol)
        connection.request_began()
        try:
            if not keyed and (fault := _cross_site_fault(request)):
                raise Refused(
                    403, f"{fault} Without a key, only this machine may call: set NEXTREEL_API_KEY."
                )
            if keyed and method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
                response = web.Response(headers=_PREFLIGHT)
            elif method == "DELETE" and request.rel_url.raw_path.endswith("/"):
                # A client turns /v1/users/u1/history/.. into /v1/users/u1/.
                raise Refused(400, "The path ends in an empty id.")
            else:
                response = await handler(request)
        except Refused as error:
            response = refusal_response(error)
        except web.HTTPException as error:
            response = refusal_response(Refused(error.status, error.reason))
            if "Allow" in error.headers:
                response.headers["Allow"] = error.headers["Allow"]
        except Exception:
            log.exception("%s failed.", route)
            response = refusal_response(Refused(500, "The API has failed. Its log says why."))
        if response.status in (401, 429, 503):
            await connection.pace_refusal()
        connection.request_ended(request, response)
        if not request.content.is_eof():  # the rest of the body is not wanted
            response.force_close()
        seconds = time.perf_counter() - began
        request_seconds(method if method in _METHODS else "other", route, response.status).observe(seconds)
        return response

    return handle


def _cross_site_fault(request: web.Request) -> str | None:
    """Why a request to a server with no key may come from another site's page."""
    headers = request.headers
    host = headers.get("Host", "localhost")
    if not _LOOPBACK_HOST.fullmatch(host):  # a name that an attacker has pointed at loopback
        return "The Host header does not name loopback."
    origin = headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != host.lower():
        return "The request comes from a page of another origin."
    # An <img> or a <script> sends no Origin. A link to the web app may still be followed.
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        link = headers.get("Sec-Fetch-Dest") == "document" and request.method == "GET"
        return None if link else "The request comes from a page of another origin."
    return None
