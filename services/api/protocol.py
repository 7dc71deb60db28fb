"""uvicorn's HTTP protocol, with a limit on a request's head and with refusals in JSON like all others."""

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .errors import Problem

MAX_HEAD_BYTES = 96 * 1024  # the parser itself refuses a URL of over 64 KiB, but only once it has all of it

_REFUSAL = msgspec.json.encode(
    Problem(400, "The request is not valid HTTP, or its URL is over 64 KiB, or its headers are too long.")
)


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

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(_REFUSAL), _REFUSAL))
        self.transport.close()
