"""Keeps a dict from growing without end."""

from collections.abc import Hashable
from itertools import islice
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


def drop_oldest(table: dict[K, V], most: int) -> list[V]:
    """If it has more than `most` entries, drop the oldest sixteenth, and return their values.

    One at a time would be slow, since a dict's first entry is found by walking past all the dropped ones.
    """
    if len(table) <= most:
        return []
    return [table.pop(key) for key in [*islice(table, len(table) - most + most // 16)]]
