"""The `api` role as a process."""

import asyncio
import ctypes
import gc
import ipaddress
import logging
import resource
import signal
import socket
import sys

import uvloop
from aiohttp import web

from ...streams.config.logs import configure_logging
from ...streams.config.settings import Settings
from ...streams.errors import OperatorError
from ...streams.runtime.lifecycle import together
from ...streams.runtime.reports import reporting
from ..configured_lists import report_rule_faults
from ..web.pages import page_routes
from .http import Route, openapi
from .http.access import Access
from .http.connections import Connections
from .http.middleware import middleware
from .http.responses import encode, json_response
from .routes import ROUTES
from .serving.state import Api
from .serving.upload_folder import UploadSweeper

_OPEN_FILES = 16_384  # one for each connection; many systems start a process with 1,024
_GIL_TURN_S = (
    0.0005  # how long a thread that rebuilds an index may keep a lookup waiting; Python's own is 5 ms
)

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Probes are answered from the start, and everything else once the replica has caught up."""
    configure_logging("api", settings)
    sys.setswitchinterval(_GIL_TURN_S)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    with _listen(settings) as listener:
        uvloop.run(_serve(settings, listener))


def listening_address(settings: Settings) -> tuple[socket.AddressFamily, tuple]:
    """Raises `OperatorError` for one beyond loopback, unless a key is set."""
    try:
        family, *_, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)[0]
    except OSError as error:
        raise OperatorError(f"NEXTREEL_HOST is {settings.host!r}, which is no address: {error}") from None
    if not Access(settings).keyed and not ipaddress.ip_address(address[0]).is_loopback:
        raise OperatorError(
            f"The API will not listen on {settings.host} without a key, because anyone could then read "
            "and erase viewers. Set NEXTREEL_API_KEY to a long random text, or NEXTREEL_HOST to 127.0.0.1."
        )
    return family, address


def _listen(settings: Settings) -> socket.socket:
    family, address = listening_address(settings)
    try:
        return socket.create_server(address, family=family, backlog=4096)
    except OSError as error:
        raise OperatorError(
            f"The API cannot listen on port {settings.port}: {error}. Choose another with --port."
        ) from None


def _application(api: Api) -> web.Application:
    """The API's routes, their description, and the web app's pages."""

    @Route("GET", "/openapi.json", probe=True)
    async def describe_api(*_: object) -> web.Response:
        """This document."""
        return json_response(document)

    routes = [*ROUTES, describe_api]
    document = encode(openapi.document(routes))
    app = web.Application(middlewares=[middleware(api.access.keyed)])
    app.add_routes([*(route.bind(api) for route in routes), *page_routes()])
    return app


async def _serve(settings: Settings, listener: socket.socket) -> None:
    api, stop = Api(settings), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with reporting(settings, "api", api.backend.health):
        # The backend stops after the server, since the requests under way still need it.
        await together(Connections(api.admission).serve(_application(api), listener, stop), _keep_up(api))


async def _keep_up(api: Api) -> None:
    sweeper = UploadSweeper(api)
    async with api.backend as backend:
        gc.collect()
        # The catalogue stays for good, and a collection that walked it would stall lookups.
        gc.freeze()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)  # glibc would keep what loading has used and freed
        log.info("Ready on port %d, with %s videos.", api.settings.port, f"{len(backend.catalog):,}")
        await together(
            sweeper.run(),
            api.cache.writer.run(),
            api.search.follow(),
            api.admission.report_overload(),
            report_rule_faults(api.lists),
            backend.monitor(),
            backend.failed(),
        )
    raise OperatorError("The API has stopped following Kafka. Start it again.")
