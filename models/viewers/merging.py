"""Adds one viewer's history to another's: a guest's to their account's, or a restored copy to the present."""

import math

from ..schema.events import UNRATE, Event
from ..schema.fields import id_key
from .context import ReducerContext
from .history import add_forgotten, add_impressions, place, take_back
from .retiring import add_state, recall, retire_surplus
from .viewer import Viewer


def merge_history(
    context: ReducerContext, viewer: Viewer, other: Viewer, user_id: str, as_guest: bool
) -> None:
    """An older copy of the viewer's own history adds nothing."""
    context.refresh(viewer)
    viewer.drop_profile()
    bookmarks = other.kept.plays()
    if other.older and other.retired_until > viewer.erased_until:
        _merge_older(context, viewer, other, but_for=[*viewer.forgotten, *map(id_key, bookmarks)])
    for play in (*bookmarks.values(), *other.plays):
        video_id = play.video_id
        if play.latest <= max(viewer.erased_until, viewer.forgotten.get(id_key(video_id), -math.inf)):
            continue
        at, state = viewer.index_of(video_id), viewer.older.state_of(video_id)
        if at is not None or viewer.kept.get(video_id):
            own = recall(viewer, video_id, state or 0) if at is None else viewer.plays[at].opened()
            context.restamp(play)
            context.restamp(own)
            if own.earliest is None:  # only an opinion, which leaves the other's reports as they are
                own, play = play.opened(), own
            own.absorb(play.opened())
            play = own
        elif state is not None:
            viewer.older.discard(video_id)
            add_state(viewer, play.opened(), state)
        else:
            viewer.length += 1
        context.restamp(play)
        place(context, viewer, play, at)
    for key, until in other.forgotten.items():
        add_forgotten(viewer, key, max(until, viewer.forgotten.get(key, until)))
    for video_id, times in other.impressions.items():
        add_impressions(viewer, video_id, times)
    retire_surplus(context, viewer)
    if other.choices:
        viewer.own_choices().merge(other.choices, lambda time: time > viewer.erased_until, as_guest)
    for video_id, time in viewer.choices.unrates.items():
        take_back(context, viewer, Event(user_id, video_id, UNRATE, time))
    viewer.drop_profile()


def _merge_older(context: ReducerContext, viewer: Viewer, other: Viewer, but_for: list[int]) -> None:
    viewer.length += viewer.older.merge(other.older, but_for)
    viewer.retired_until = max(viewer.retired_until, other.retired_until)
    viewer.opinion_times = other.opinion_times | viewer.opinion_times
    for play in viewer.plays:  # a video is among the latest or the older ones, and never both
        if (state := viewer.older.state_of(play.video_id)) is not None:
            viewer.length -= viewer.older.discard(play.video_id)
            add_state(viewer, play.opened(), state)
            context.restamp(play)
