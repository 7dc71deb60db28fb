"""A token's scope: the one viewer that it acts as, and the videos that it may learn of."""

from typing import TypeVar

from msgspec.structs import replace

from ....models.lists import Lookup, Query
from ....models.reranking.scenario import DEFAULT
from ....models.viewers.viewer import Viewer
from ..http.access import Caller
from ..http.responses import Refused
from .state import Api

Q = TypeVar("Q", bound=Query)


def scoped(query: Q, caller: Caller) -> Q:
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


def scoped_lookup(api: Api, caller: Caller, query: Query, viewer: Viewer | None = None) -> Lookup:
    return api.lists.lookup(scoped(query, caller), viewer, caller.bounds)


def reaches(caller: Caller, account: str) -> bool:
    """A merged id leads to its account. A key follows it there, and a token for that id does not."""
    return caller.user_id is None or caller.user_id == account


async def reachable_viewer(api: Api, caller: Caller, user_id: str) -> Viewer | None:
    found = await api.backend.viewers.lookup(user_id)
    if not reaches(caller, found.user_id):
        raise Refused(403, "The token's id has been merged into an account. Use a token for that account.")
    return api.backend.viewers.viewer(found)


async def token_lookup(api: Api, caller: Caller) -> Lookup | None:
    """To a token, a video that its viewer's lists could not show does not exist. None for a key."""
    if caller.user_id is None:
        return None
    found = await api.cache.read(caller.user_id)
    viewer = api.backend.viewers.viewer(found) if found and reaches(caller, found.user_id) else None
    remembered = api.known_filters.of(caller.user_id) if found is None else ()
    return api.lists.lookup(scoped(Query(), caller), viewer, caller.bounds + remembered)
