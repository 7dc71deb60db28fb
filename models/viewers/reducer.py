"""The viewer reducer: it applies one event to one viewer, and returns what others must be told.

The result depends on which events came, and not on their order or how often.
"""

from collections.abc import Callable

from ..schema import events
from ..schema.events import Event
from . import feedback, history, identity
from .clock import corrected
from .context import Effects, ReducerContext
from .viewer import Viewer

Handler = Callable[[ReducerContext, Viewer, Event], Effects]

HANDLERS: dict[int, Handler] = {
    events.START: history.on_report,
    events.PROGRESS: history.on_heartbeat,
    events.SEEK: history.on_report,
    events.PAUSE: history.on_report,
    events.END: history.on_report,
    events.SUMMARY: history.on_report,
    events.OPINION: history.on_report,
    events.IMPRESSION: history.on_impression,
    events.CLICK: feedback.on_click,
    events.SAVE: feedback.on_save,
    events.UNSAVE: feedback.on_save,
    events.UNRATE: history.on_unrate,
    events.NOT_INTERESTED: feedback.on_not_interested,
    events.SETTINGS: feedback.on_settings,
    events.FORGET: history.on_forget,
    events.DISMISS: history.on_dismiss,
    events.MERGE: identity.on_sign_in,
    events.SIGN_OUT: identity.on_sign_out,
    events.ABSORB: identity.on_absorb,
    events.ERASE: identity.on_erase,
}
# These concern the id itself. Every other kind follows a device to the account that is signed in on it.
_ABOUT_THE_ID = frozenset({events.MERGE, events.SIGN_OUT, events.ERASE})


class UnknownEventKind(Exception):
    """An event that a newer nextreel wrote."""


class ViewerReducer(ReducerContext):
    def apply(self, viewer: Viewer, event: Event) -> Effects:
        kind = event.kind
        if (handler := HANDLERS.get(kind)) is None:
            raise UnknownEventKind(f"an event of kind {kind}, which needs a newer nextreel")
        if viewer.erasure and kind != events.ERASE:  # noqa: SIM102
            if (effects := identity.refuse_if_erased(viewer, viewer.erasure, event)) is not None:
                return effects
        if event.received or viewer.future_runs:
            event = corrected(viewer.future_runs, event)
            viewer.past_changed = viewer.past_changed or event.stated is not None
        if (viewer.sign_ins or event.linked_id) and kind not in _ABOUT_THE_ID:
            if viewer.sign_ins and (effects := identity.pass_on(viewer, event)) is not None:
                return effects
            return (*identity.link_device(viewer, event), *handler(self, viewer, event))
        return handler(self, viewer, event)
