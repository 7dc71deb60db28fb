"""Fetches all the pages of an export, from an API or from Kafka and Redis themselves."""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import msgspec
from msgspec.structs import replace

from ...models.lists import BadQuery
from ...models.schema.fields import id_key
from ...streams.config.settings import Settings
from ...streams.errors import OperatorError
from ...streams.roles.backend import Backend
from ..client import ApiClient, Say
from ..configured_lists import configured_lists
from .lists import ExportedList, ExportPage, ExportRequest, export_page

Fetch = Callable[[ExportRequest], Awaitable[ExportPage]]

_RETRY_FOR_S = 300  # for an API that is busy or restarts


async def export_lists(
    fetch: Fetch, request: ExportRequest, write: Callable[[ExportedList], None]
) -> Counter[str]:
    """Calls `write` once for each viewer. Returns how many were `written`, `unknown` and `erased`."""
    counts: Counter[str] = Counter()
    done: set[int] = set()  # a scan may repeat a viewer, who must not get two e-mails

    async def take(asked: ExportRequest) -> str | None:
        page = await fetch(asked)
        counts.update(unknown=page.unknown, erased=page.erased)
        for each in page.lists:
            if (key := id_key(each.user_id)) not in done:
                done.add(key)
                write(each)
        return page.cursor

    if request.user_ids is None:
        while cursor := await take(request):
            request = replace(request, cursor=cursor)
    else:
        for start in range(0, len(request.user_ids), request.page_size):
            await take(replace(request, user_ids=request.user_ids[start : start + request.page_size]))
    counts["written"] = len(done)
    return counts


@asynccontextmanager
async def from_servers(settings: Settings) -> AsyncIterator[Fetch]:
    backend = Backend(settings)
    lists = configured_lists(settings, backend)
    async with backend:
        try:
            yield lambda request: export_page(backend, lists, request, None)
        except BadQuery as error:
            raise OperatorError(f"An option is wrong: {error}") from None


@asynccontextmanager
async def from_api(settings: Settings, url: str, say: Say) -> AsyncIterator[Fetch]:
    with ApiClient(settings, url, _RETRY_FOR_S, say) as client:

        async def fetch(request: ExportRequest) -> ExportPage:
            return msgspec.convert(
                client.call("POST", "/v1/exports", json=msgspec.to_builtins(request)), ExportPage
            )

        client.status()  # names an address that is not nextreel's
        yield fetch
