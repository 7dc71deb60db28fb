"""Handlers for what a viewer says apart from playing: clicks, My list, "not interested" and settings."""

from typing import cast

import msgspec

from ..schema.events import SAVE, Event, Scope
from ..schema.settings import RESTRICTIONS
from .context import Effects, ReducerContext
from .viewer import Viewer


def on_click(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    if viewer.has_removed(event) or not viewer.own_choices().click(event.video_id, event.time):
        return ()
    click = context.without_play(event.user_id, event.video_id, event.time)
    click.clicked, click.recommendation_id, click.length = True, event.recommendation_id, viewer.length
    if viewer.plays:
        context.refresh_newest(viewer)
    click.sequence = viewer.sequence_before(len(viewer.plays))
    click.profile = viewer.profile_before(len(viewer.plays))
    return (click,)


def on_save(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    choices = viewer.own_choices()
    (choices.save if event.kind == SAVE else choices.unsave)(event.video_id, event.time)
    return ()


def on_not_interested(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    facts = context.facts[event.video_id]
    scope = cast(Scope, event.state.decode()) if event.state else "video"
    target = {"series": facts.series_id, "owner": facts.owner_id}.get(scope)
    viewer.own_choices().decline(event.video_id, scope, target, event.time)
    return ()


def on_settings(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    as_guest = event.via is not None and event.time < event.via[1]
    for name, value in msgspec.json.decode(event.state or b"{}").items():
        if not (event.own_only and name in RESTRICTIONS):
            viewer.own_choices().state(name, value, event.time, as_guest)
    return ()
