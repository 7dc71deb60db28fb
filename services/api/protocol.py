"""uvicorn's HTTP protocol, with a limit on a request's head and with refusals in JSON like all others."""

from asyncio import Transport
from typing import cast

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .errors import Problem

MAX_HEAD_BYTES = 96 * 1024  # the parser itself refuses a URL of over 64 KiB, but only once it has all of it

_REFUSAL = msgspec.json.encode(
    Problem(400, "The request is not valid HTTP, or its URL is over 64 KiB, or its headers are too long.")
)


class _OneWrite:
    """Holds the head of a good answer back for its body. A second packet costs as much as the routing."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self.close = transport, transport.close
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None and data.startswith(b"HTTP/1.1 200"):
            self._head = data
        else:
            self._transport.write((self._head or b"") + data)
            self._head = b""


class BoundedProtocol(HttpToolsProtocol):
    """Without the limit, a caller with no key could fill the memory with one endless header."""

    _head_bytes: int | None = 0  # None within a body

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
        if self.cycle and self.cycle.scope is self.scope and self.scope["method"] == "GET":
            self.cycle.transport = cast(Transport, _OneWrite(self.transport))

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(_REFUSAL), _REFUSAL))
        self.transport.close()
