"""The record of a list that was answered, as the `served` topic holds it."""

import os
from typing import Annotated

from msgspec import Meta, Struct


class ServedRow(Struct, gc=False):
    """One row of a home page. Any other list is a single row, named after the list."""

    name: str
    video_ids: tuple[str, ...]


class Served(Struct, gc=False, omit_defaults=True):
    """One list that was answered. Plays whose `recommendation_id` is this `id` came from it.

    A video's position counts from 1 in its row, plus `offset`: the number of videos on earlier pages.
    """

    id: str
    list: str
    scenario: str
    experiment: str | None
    user_id: str | None
    timestamp: Annotated[float, Meta(ge=0, lt=1e11)]
    personal: bool
    video_ids: tuple[str, ...]  # of all rows, in order
    rows: tuple[ServedRow, ...] = ()
    offset: int = 0
    account_id: str | None = None  # if `user_id` is a device that is signed in
    shares: dict[str, float] | None = None  # how the experiment split viewers at the time
    chances: dict[str, float] = {}  # for each video that exploration drew, the probability of its place

    @property
    def viewer_id(self) -> str | None:
        return self.account_id or self.user_id


def list_id(scenario: str) -> str:
    """It carries the scenario, because `recommendation_id` is all that the processor sees of a list."""
    return f"{scenario}.{os.urandom(12).hex()}"
