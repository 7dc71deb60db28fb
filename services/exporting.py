"""Everyone's lists in one file, for e-mail campaigns."""

import csv
import re
from collections.abc import Callable
from typing import Any, TextIO

import msgspec

from ..models.lists import BadQuery, Lookup, list_page, make_query
from ..models.lists.served import served_of
from ..models.schema.fields import id_key
from ..streams.config.settings import Settings
from ..streams.errors import OperatorError
from ..streams.roles.backend import Backend
from .configured_lists import configured_lists

COLUMNS = ("user_id", "rank", "video_id", "title", "reason", "score", "recommendation_id")

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@＝＋－＠]|\s*-(?!\d+\Z)")

Record = dict[str, Any]


async def export_lists(settings: Settings, options: Record, write: Callable[[Record], None]) -> None:
    """Calls `write` once for each viewer who has played anything."""
    backend = Backend(settings)
    lists = configured_lists(settings, backend)
    done: set[int] = set()  # a scan may repeat a viewer, who must not get two e-mails
    async with backend:
        try:
            query = make_query(**options)
            lists.lookup(query, None)  # names a wrong scenario, which may be an editor's and so in Kafka
        except BadQuery as error:
            raise OperatorError(f"An option is wrong: {error}") from None
        async for viewer in backend.viewers.scan():
            if viewer.plays and (key := id_key(viewer.user_id)) not in done:
                done.add(key)
                query.user_id = viewer.user_id
                write(_record(backend, lists.lookup(query, viewer), viewer.user_id))


def json_writer(file: TextIO) -> Callable[[Record], None]:
    return lambda record: print(msgspec.json.encode(record).decode(), file=file)


def csv_writer(file: TextIO) -> Callable[[Record], None]:
    table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(COLUMNS)

    def write(record: Record) -> None:
        for rank, item in enumerate(record["items"], 1):
            cells = record | item | {"rank": rank}
            table.writerow([_as_text(cells[column]) for column in COLUMNS])

    return write


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a title such as `=HYPERLINK(...)`. After an apostrophe it is text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _record(backend: Backend, lookup: Lookup, user_id: str) -> Record:
    page = list_page(lookup, "recommendations")
    video_ids = tuple(item.video_id for item in page)
    titles = (lookup.index.videos[backend.engine.rows[video_id]].title for video_id in video_ids)
    items = [
        {"video_id": item.video_id, "title": title, "reason": item.reason, "score": item.score}
        for item, title in zip(page, titles, strict=True)
    ]
    served = served_of(lookup, "export", page)
    backend.send_served(msgspec.json.encode(served))
    return {"user_id": user_id, "recommendation_id": served.id, "items": items}
