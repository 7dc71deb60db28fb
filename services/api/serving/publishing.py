"""Publishing editors' changes, so that no two overwrite each other unawares, on whichever replicas."""

import asyncio
import time
from collections.abc import Callable

from ....models.catalog import Revision
from ....models.lists import BadScenario
from ....models.lists.rulebook import Edits
from ....streams.errors import Unavailable
from ..http import Refused, RequestContext
from .state import Api

_PATIENCE_S = 20


async def publish(api: Api, plan: Callable[[], Edits], note: str | None) -> list[Revision]:
    """`plan` sees the latest rules. It is asked again if another editor's change gets in first."""
    feed = api.backend.feed
    try:
        async with asyncio.timeout(_PATIENCE_S):
            await feed.reached_end()
            while True:
                revisions = checked_revisions(api, plan(), note)
                if not revisions or await feed.propose(revisions):
                    return revisions
    except TimeoutError:
        raise Unavailable(
            "Kafka has not confirmed the change. See whether it was made, or try again."
        ) from None


def checked_revisions(api: Api, edits: Edits, note: str | None = None) -> list[Revision]:
    try:
        return api.lists.rulebook.revise(edits, time.time(), note)
    except BadScenario as error:
        # A deletion has no content that could be wrong: other rules stand in its way.
        if all(table is None for table in edits.values()):
            raise Refused(409, f"It is in use, and without it {error}.") from None
        raise


def require_match(request: RequestContext, version: int, what: str) -> None:
    """With `If-Match`, the caller must have seen this version. A proxy may have made the tag a weak one."""
    given = request.http.headers.get("If-Match")
    if given is None:
        return
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in given.split(",")}
    if str(version) not in tags and not ("*" in tags and version):
        raise Refused(412, f"Someone else has changed {what}, which is now at version {version}.")
