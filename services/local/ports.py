"""Ports on this machine."""

import contextlib
import random
import socket

LOOPBACK = "127.0.0.1"
# Below the range that outgoing connections use, so that none takes a server's port while it restarts.
SERVER_PORTS = range(15000, 32768)
_candidates = random.SystemRandom()
_handed_out: set[int] = set()


def free_port() -> int:
    while True:
        port = _candidates.choice(SERVER_PORTS)
        if port not in _handed_out:
            with contextlib.suppress(OSError), socket.create_server((LOOPBACK, port)):
                _handed_out.add(port)
                return port


def accepts_connections(port: int) -> bool:
    try:
        socket.create_connection((LOOPBACK, port), timeout=1).close()
    except OSError:
        return False
    return True
