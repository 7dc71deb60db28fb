"""What was served, for the platform's own analytics."""

import os

from msgspec import Struct


class Served(Struct):
    """One list that was answered. Plays whose `recommendation_id` is this `id` came from it."""

    id: str
    list: str
    scenario: str
    experiment: str | None
    user_id: str | None
    timestamp: float
    personal: bool
    video_ids: tuple[str, ...]


def list_id(scenario: str) -> str:
    """It carries the scenario, because `recommendation_id` is all that the processor sees of a list."""
    return f"{scenario}.{os.urandom(12).hex()}"
