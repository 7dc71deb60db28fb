"""The way of every list: read the viewer, repeat a kept list or make one, and tell the served topic."""

import time
from collections.abc import Callable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...models.lists import Home, Item, Lookup, Page, Query, Row
from ...models.lists.scenarios import DEFAULT
from ...streams.errors import Unavailable
from ..served import Served, list_id
from .access import Caller
from .cursors import Cursor, fits_inline, shelve
from .errors import Refused
from .gate import Answer
from .kept import Made
from .metrics import lists_served
from .route import Call
from .videos import card

_encode = msgspec.json.Encoder().encode


class ListQuery(Query):
    details: Annotated[bool, Meta(description="Add each video's title, tags and previews.")] = False


class _Envelope(Struct):
    id: Annotated[
        str, Meta(description="Send it as `recommendation_id` with the plays that come of this list.")
    ]
    scenario: str
    personal: Annotated[bool, Meta(description="Whether the viewer's plays shaped the list.")]
    degraded: Annotated[bool, Meta(description="Redis is down, so nothing is known of the viewer.")]
    cursor: str | None


class VideoList(_Envelope):
    items: list[Item]


class HomePage(_Envelope):
    rows: list[Row]


# How each body starts. The id is new on every answer, a kept one too, so it is put in last.
_BLANK_ID = b'{"id":""'


async def answer_list(
    call: Call, name: str, query: ListQuery, make: Callable[[Lookup], Page | Home], *, keep: bool = True
) -> Answer:
    api, caller = call.api, call.caller
    query = confined(query, caller)
    user_id = query.user_id or ""
    cursor = Cursor.read(query.cursor) if query.cursor else None
    keep = keep and cursor is None
    if keep:
        scope = call.request.scope
        kept_name = api.kept.name(
            scope["path"], scope["query_string"], caller.bounds, query.scenario, query.territory
        )
    else:
        kept_name = (cursor and cursor.shelf) or ""

    found = await api.kept.read(user_id, kept_name)
    if found is not None and keep and (made := api.kept.valid(found)):
        return _answered(call, name, query, made, "kept")
    if found is None and cursor is not None and cursor.shelf:
        raise Unavailable("Redis does not answer, and this cursor's feed is kept there.")

    feed = cursor and cursor.whole(found and found.kept)
    lookup = api.lists.lookup(query, found and api.backend.viewers.viewer(found), caller.bounds, feed)
    result = make(lookup)
    items = [item for row in result for item in row.items] if isinstance(result, Home) else result
    if query.details:
        for item in items:
            item.video = card(api, item.video_id)

    next_cursor = result.cursor if found is None or fits_inline(result.feed) else None
    if next_cursor is None and result.feed is not None and found is not None:
        keep = False  # each caller needs a shelf of their own
        shelf = cursor and cursor.shelf
        next_cursor = await shelve(
            api.backend.viewers, found.user_id, result.feed, shelf, found.kept if shelf else None
        )
    scenario = lookup.scenario.name
    envelope = "", scenario, lookup.personal, found is None, next_cursor
    body = _encode(HomePage(*envelope, result) if isinstance(result, Home) else VideoList(*envelope, result))
    video_ids = tuple([item.video_id for item in items])
    made = Made(body[len(_BLANK_ID) :], scenario, lookup.experiment, lookup.personal, video_ids)
    if found is not None and keep:
        api.kept.keep(kept_name, found, made, lookup.until if query.now is None else float("inf"))
    return _answered(call, name, query, made, "degraded" if found is None else "fresh")


def confined(query: ListQuery, caller: Caller) -> ListQuery:
    """The query, as far as this caller may ask it."""
    if query.now is not None and "admin" not in caller.rights:
        raise Refused(403, "`now` is for admins.")
    if caller.user_id is None:
        return query
    # Never None, so that a cursor cannot bring its own either.
    fixed = {
        "user_id": caller.user_id,
        "scenario": caller.scenario or DEFAULT,
        "territory": caller.territory or "",
    }
    asked = query.user_id, query.scenario, query.territory and query.territory.upper()
    for (name, value), wanted in zip(fixed.items(), asked, strict=True):
        if wanted not in (None, value):
            raise Refused(403, f"The token is for another `{name}`.")
    return replace(query, **fixed)


def _answered(call: Call, name: str, query: ListQuery, made: Made, source: str) -> Answer:
    id_ = list_id(made.scenario)
    lists_served(name, made.scenario, source).inc()
    served = Served(
        id_, name, made.scenario, made.experiment, query.user_id, time.time(), made.personal, made.video_ids
    )
    call.api.backend.send_served(_encode(served))
    return Answer(200, b'{"id":"%b"%b' % (id_.encode(), made.body))
