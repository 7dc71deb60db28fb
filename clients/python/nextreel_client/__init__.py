"""A typed client for nextreel's HTTP API. `nextreel_client.types` has the requests and answers."""

from .batching import EventBatcher
from .connection import ApiError
from .operations import Client

__all__ = ["ApiError", "Client", "EventBatcher"]
