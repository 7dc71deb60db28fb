"""The HTTP API."""

from .server import serve

__all__ = ["serve"]
