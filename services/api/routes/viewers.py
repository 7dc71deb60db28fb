"""One viewer: what is known of them, and what they may have done about it."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from ....models.lists import Filter, Query, ViewerProfile, viewer_profile
from ....models.lists.query import MAX_K, Territory, TextId
from ....models.lists.recalling import recall_history
from ....models.lists.scenarios import ScenarioName
from ....models.lists.viewers import ViewerExport, viewer_export
from ....models.lists.viewing_history import HistoryPage, history_page
from ....models.schema.events import DISMISS, ERASE, FORGET, MERGE, SIGN_OUT, Event, settings_event
from ....models.schema.settings import RESTRICTIONS, SettingsChange
from ....models.viewers.viewer import Viewer
from ..http import Accepted, Refused, RequestContext, Route
from ..http.access import Caller
from ..serving.scope import reachable_viewer, scoped_lookup
from ..serving.state import Api

_ENTRIES_A_UNIT = 100  # of cost


class ProfileQuery(Struct):
    """With any of these, or with a token, the answer leaves out the videos that a list could not show."""

    filter: Filter | None = None
    scenario: ScenarioName | None = None
    territory: Territory | None = None


class HistoryQuery(ProfileQuery):
    k: Annotated[int, Meta(ge=1, le=MAX_K)] = 50
    cursor: Annotated[str | None, Meta(description="The previous page's `cursor`.")] = None
    video_id: Annotated[TextId | None, Meta(description="Only this video's entry.")] = None


class Device(Struct, forbid_unknown_fields=True):
    anonymous_id: TextId | int


@Route("GET", "/v1/users/{user_id}", ["read"], tokens=True, query=ProfileQuery)
async def get_user(api: Api, request: RequestContext[ProfileQuery], user_id: str) -> ViewerProfile:
    """A viewer's latest plays, newest first, their tags, their settings and what they have said."""
    viewer = await _known(api, request.caller, user_id)
    return viewer_profile(api.lists.index, viewer, _shown(api, request, viewer))


@Route("PATCH", "/v1/users/{user_id}", ["write"], tokens=True, body=SettingsChange)
async def update_user(api: Api, request: RequestContext, user_id: str) -> Accepted:
    """Set what applies to all of a viewer's lists. Null clears a field. A token cannot change limits."""
    fields, by_token = request.json(dict[str, Any]), request.caller.user_id is not None
    if by_token:
        if restricted := sorted(fields.keys() & RESTRICTIONS):
            raise Refused(403, f"A token cannot change `{restricted[0]}`. Use a key.")
        await reachable_viewer(api, request.caller, user_id)
    await api.backend.send_operation(settings_event(user_id, fields, api.clock.now(), own_only=by_token))
    return Accepted()


@Route(
    "GET", "/v1/users/{user_id}/history", ["read"], tokens=True, query=HistoryQuery,
    cost=lambda _, request: 1 + request.query.k // _ENTRIES_A_UNIT,
)  # fmt: skip
async def get_history(api: Api, request: RequestContext[HistoryQuery], user_id: str) -> HistoryPage:
    """All that a viewer has played, newest first, in pages. An unknown viewer has played nothing."""
    viewer, asked = await reachable_viewer(api, request.caller, user_id) or Viewer(), request.query
    recall_history(api.backend.engine.store, viewer)
    mask = _shown(api, request, viewer)
    return history_page(api.lists.index, viewer, mask, asked.k, asked.cursor, asked.video_id)


@Route("GET", "/v1/users/{user_id}/export", ["read"], tokens=True, query=ProfileQuery)
async def export_user(api: Api, request: RequestContext[ProfileQuery], user_id: str) -> ViewerExport:
    """All that is stored of a viewer."""
    viewer = await _known(api, request.caller, user_id)
    recall_history(api.backend.engine.store, viewer)
    return viewer_export(api.lists.index, viewer, _shown(api, request, viewer))


@Route("DELETE", "/v1/users/{user_id}", ["admin"])
async def erase_user(api: Api, request: RequestContext, user_id: str) -> Accepted:
    """Erase a viewer, with the ids that were merged into them."""
    return await _send(api, ERASE, user_id)


@Route("DELETE", "/v1/users/{user_id}/history/{video_id}", ["write"], tokens=True)
async def forget_play(api: Api, request: RequestContext, user_id: str, video_id: str) -> Accepted:
    """Remove one video from a viewer's history and profile."""
    if by_token := request.caller.user_id is not None:
        await reachable_viewer(api, request.caller, user_id)
    return await _send(api, FORGET, user_id, video_id, own_only=by_token)


@Route("DELETE", "/v1/users/{user_id}/continue/{video_id}", ["write"], tokens=True)
async def dismiss(api: Api, request: RequestContext, user_id: str, video_id: str) -> Accepted:
    """Take a video, or its series, out of continue watching until the viewer plays it again."""
    viewer = await reachable_viewer(api, request.caller, user_id)
    lookup = api.lists.lookup(Query(user_id), viewer)
    by_token = request.caller.user_id is not None
    return await _send(api, DISMISS, user_id, lookup.play_behind(video_id), own_only=by_token)


@Route("POST", "/v1/users/{user_id}/merge", ["write"], body=Device)
async def merge_user(api: Api, request: RequestContext, user_id: str) -> Accepted:
    """At sign-in, move an anonymous viewer's history into this account. Late events follow it."""
    anonymous_id = str(request.json(Device).anonymous_id)
    return await _send(api, MERGE, anonymous_id, linked_id=user_id)


@Route("POST", "/v1/users/{user_id}/sign-out", ["write"], tokens=True, body=Device)
async def sign_out(api: Api, request: RequestContext, user_id: str) -> Accepted:
    """Unlink a device from this account. With the device's own id in the path too, from whichever it has."""
    anonymous_id = str(request.json(Device).anonymous_id)
    if request.caller.user_id not in (None, anonymous_id):
        device = await api.backend.viewers.lookup(anonymous_id)
        if device.user_id != user_id:
            raise Refused(403, "The device is not signed in to the token's account.")
    return await _send(api, SIGN_OUT, anonymous_id, linked_id=None if anonymous_id == user_id else user_id)


async def _known(api: Api, caller: Caller, user_id: str) -> Viewer:
    viewer = await reachable_viewer(api, caller, user_id)
    if viewer is None:
        raise Refused(404, f"There is no viewer {user_id!r}.")
    return viewer


def _shown(api: Api, request: RequestContext, viewer: Viewer) -> np.ndarray | None:
    """The mask of the videos that the answer may name. None for all."""
    asked = request.query
    if request.caller.user_id is None and (asked.filter, asked.scenario, asked.territory) == (
        None,
        None,
        None,
    ):
        return None
    query = Query(
        viewer.user_id or None, filter=asked.filter, scenario=asked.scenario, territory=asked.territory
    )
    return scoped_lookup(api, request.caller, query, viewer).visible


async def _send(api: Api, kind: int, user_id: str, video_id: str = "", **fields: Any) -> Accepted:
    await api.backend.send_operation(Event(user_id, video_id, kind, api.clock.now(), **fields))
    return Accepted()
