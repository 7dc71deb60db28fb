"""Describes a list for the `served` topic."""

import time
from itertools import chain

from ..schema.served import Served, ServedRow, list_id
from .lookup import Lookup
from .query import Home, Item


def served_of(lookup: Lookup, name: str, result: Home | list[Item]) -> Served:
    """`name` is the kind of list. The record has a new id."""
    if isinstance(result, Home):
        rows = tuple([ServedRow(row.name or row.kind, _ids(row.items)) for row in result])
        video_ids = tuple(chain.from_iterable([row.video_ids for row in rows]))
    else:
        video_ids = _ids(result)
        rows = (ServedRow(name, video_ids),)
    scenario, user_id, account_id = lookup.scenario.name, lookup.query.user_id, lookup.viewer.user_id
    return Served(
        list_id(scenario),
        name,
        scenario,
        lookup.experiment,
        user_id,
        time.time(),
        lookup.personal,
        video_ids,
        rows,
        lookup.offset,
        account_id if account_id and account_id != user_id else None,
        lookup.shares,
        lookup.chances,
    )


def _ids(items: list[Item]) -> tuple[str, ...]:
    return tuple([item.video_id for item in items])
