"""How every list is served: read the viewer, repeat a cached list or make one, and log it to `served`."""

import time
from collections.abc import Callable, Sequence
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from ....models.lists import Home, HomeRow, Item, Lookup, Page, Query, list_page
from ....models.lists.dependencies import items_of
from ....models.lists.served import served_of
from ....models.schema.served import list_id
from ..http.metrics import lists_served
from ..http.request import RequestContext
from ..http.responses import encode, json_response
from .cache import EncodedList
from .cursors import FeedCursor, fits_inline
from .details import video_details
from .scope import reaches, scoped
from .state import Api

# How each body starts. The id is new on every response, a cached one too, so it is put in last.
_BLANK_ID = b'{"id":""'
# The first two rank nothing, `rank` has a body, and the search index lags the catalogue by a moment.
_NEVER_CACHED = ("continue", "saved", "rank", "search")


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
    rows: list[HomeRow]


async def serve_list(
    api: Api,
    request: RequestContext[ListQuery],
    name: str,
    make: Callable[[Lookup], Page | Home] | None = None,
    about: Sequence[str] = (),
) -> web.Response:
    """With no `make`, `name` is one of the kinds of list in `models/lists/kinds.py`.

    `about` has the videos or shows that the path names.
    """
    caller = request.caller
    query = scoped(request.query, caller)
    cursor = FeedCursor.read(query.cursor) if query.cursor else None
    key = "" if cursor or name in _NEVER_CACHED else api.cache.key(request.http.raw_path, caller)
    stored_feed = cursor.entry if cursor else ""

    found = await api.cache.read(query.user_id or "", key, stored_feed)
    if found is not None and not reaches(caller, found.user_id):
        found, key = await api.cache.read("", "", stored_feed), ""  # served as a stranger
    if found is not None and key and (response := api.cache.hit(key, found)):
        api.known_filters.note(query.user_id, response.own_filter)
        record = response.served
        record.id, record.user_id, record.timestamp = list_id(record.scenario), query.user_id, time.time()
        record.account_id = found.user_id if found.user_id not in ("", query.user_id) else None
        return _served(api, response, "kept")

    viewer = found and api.backend.viewers.viewer(found)
    bounds = caller.bounds + api.known_filters.of(query.user_id) if found is None else caller.bounds
    lookup = api.lists.lookup(query, viewer, bounds, cursor and cursor.whole(found))
    if found is not None:
        api.known_filters.note(query.user_id, lookup.own_filter)
    result = make(lookup) if make else list_page(lookup, name)
    if query.details:
        for item in items_of(result):
            item.video = video_details(api, item, lookup.language)

    if found is None or result.feed is None or fits_inline(result.feed):
        next_cursor = result.cursor
    else:
        next_cursor, key = await api.cursors.cursor(result.feed, found, cursor), ""
    envelope = "", lookup.scenario.name, lookup.personal, found is None, next_cursor
    body = encode(HomePage(*envelope, result) if isinstance(result, Home) else VideoList(*envelope, result))
    response = EncodedList(body[len(_BLANK_ID) :], served_of(lookup, name, result), lookup.own_filter)
    if found is not None and key:
        api.cache.put(key, found, lookup, result, response, about)
    return _served(api, response, "degraded" if found is None else "fresh")


def _served(api: Api, made: EncodedList, source: str) -> web.Response:
    record = made.served
    lists_served(record.list, record.scenario, source).inc()
    api.backend.send_served(encode(record))
    return json_response(b'{"id":"%b"%b' % (record.id.encode(), made.body))
