"""Handlers for the events that change a viewer's history: plays, opinions, impressions and removals."""

import math
from bisect import bisect_right

from msgspec.structs import replace

from ..schema.events import LIVE_DURATION, OPINION, SUMMARY, Event
from ..schema.fields import id_key
from ..schema.interactions import FINISHED, MOSTLY_WATCHED, Interaction, UserSequence
from ..schema.older import opinion_of, share_of
from ..schema.ratings import QUICK_SKIP
from ..schema.videos import LIVE
from .context import Effects, ReducerContext
from .older import MAX_OLDER, TRIMMED_AT_ONCE
from .plays import FEW_REPORTS, Play
from .retiring import recall, retire_surplus, says_more
from .viewer import Viewer
from .viewer_fields import MAX_PLAYS, NO_CHOICES

_MAX_IMPRESSED = 300  # videos
_MAX_IMPRESSIONS = 6  # of each
_MAX_FORGOTTEN = 1000
_LATE_REPORTS_S = 86400  # how long a play keeps all its reports, for late ones to be fitted between
# A heartbeat makes an interaction only when it passes one of these percentages.
_MILESTONES = [round(100 * share) for share in (QUICK_SKIP, MOSTLY_WATCHED, FINISHED)]
_NEXT_MILESTONE = [next((each for each in _MILESTONES if each > told), math.inf) for told in range(100)]
_NEXT_MILESTONE_SHARE = [
    (percent - 1e-9) / 100 for percent in _NEXT_MILESTONE
]  # rounded as `Play.percent` is


def on_heartbeat(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    """Most events only extend the newest play. `on_report` gives the same result, more slowly."""
    if viewer.plays and (play := viewer.plays[-1]).video_id == event.video_id:  # noqa: SIM102
        if not (viewer.forgotten and viewer.has_removed(event)) and play.extend(event):
            if (told := play.told_percent) < 100 and play.watched >= _NEXT_MILESTONE_SHARE[told]:
                return (_interaction(context, viewer, len(viewer.plays) - 1, event, play.opinion),)
            return ()
    return on_report(context, viewer, event)


def on_report(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    plays, video_id = viewer.plays, event.video_id
    if viewer.forgotten and viewer.has_removed(event):
        return ()
    if event.opinion and viewer.choices.is_taken_back(video_id, event.time):
        if event.kind == OPINION:
            return ()
        event = replace(event, opinion=0)
    old = event.time <= viewer.retired_until
    at = len(plays) - 1 if plays and plays[-1].video_id == video_id else viewer.index_of(video_id)
    state = viewer.older.state_of(video_id) if at is None and viewer.older else None
    if (
        state is None
        and at is None
        and viewer.length > MAX_OLDER - TRIMMED_AT_ONCE
        and viewer.kept.get(video_id)
    ):
        state = 0  # a bookmark has outlasted its entry
    if old and _is_repeat(viewer, event, at, state):
        return ()
    if plays and at != len(plays) - 1:
        context.refresh_newest(viewer)
    facts, new = context.facts[video_id], at is None and state is None
    if new:
        play = Play(video_id, event.time, 0, facts.duration_s)
        play.live = facts.asset_type == LIVE
    else:
        play = recall(viewer, video_id, state or 0) if at is None else plays[at].opened()
        if play.stamp != facts.stamp ^ context.salt:
            context.restamp(play)
    if event.duration_s == LIVE_DURATION and not play.live:
        play.go_live(facts.duration_s)
    elif (
        event.duration_s and not (facts.duration_s or play.live) and event.duration_s > (play.duration_s or 0)
    ):
        play.duration_s = event.duration_s
        play.measure()

    was_opinion, was_summary, was_latest = play.opinion, play.summary, play.latest
    was_watched_s = 0.0 if new else play.watched_s
    begun = play.record(event) and not (old and play.recalled)
    play.stamp = facts.stamp ^ context.salt
    play.rating = play.rating_of(play.watched, play.opinion, context.scale)
    if at is None or at != len(plays) - 1 or play.latest < was_latest:
        at = place(context, viewer, play, at)
        viewer.length += new

    effects: Effects = ()
    percent, told = play.percent, play.told_percent
    credit = event.recommendation_id if begun or not play.credited else None
    if (
        begun
        or new
        or credit
        or play.opinion != was_opinion
        or (told < 100 and percent >= _NEXT_MILESTONE[told])
        or (percent != told and (percent < told or play.summary != was_summary))
    ):
        effects = (_interaction(context, viewer, at, event, was_opinion, begun, new, credit),)
        if begun or credit:
            effects[0].was_watched_s = was_watched_s
    if len(plays) > MAX_PLAYS:
        retire_surplus(context, viewer, play if event.kind != SUMMARY or not new else None)
    return effects


def on_unrate(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    if event.state:  # with a scope, it is about "not interested" alone
        viewer.own_choices().undecline(event.video_id, event.time)
        return ()
    viewer.own_choices().unrate(event.video_id, event.time)
    return take_back(context, viewer, event)


def take_back(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    """Clear an earlier like or dislike. A video that was never played leaves the history with it."""
    at = viewer.index_of(event.video_id)
    if at is None:
        if not opinion_of(state := viewer.older.state_of(event.video_id) or 0):
            return ()
        context.restamp(play := recall(viewer, event.video_id, state))
        at = place(context, viewer, play, None)
    play, effects = viewer.plays[at], ()
    if (was_opinion := play.opinion) and play.opened().opinion_at <= event.time:
        play.opinion = play.opinion_at = 0
        context.restamp(play)
        effects = (_interaction(context, viewer, at, event, was_opinion),)
        if play.earliest is None:
            del viewer.plays[at]
            viewer.length, effects[0].rating = viewer.length - 1, 0.0
        viewer.drop_profile()
    retire_surplus(context, viewer, play)
    return effects


def on_impression(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    add_impressions(viewer, event.video_id, [event.time])
    return ()


def on_forget(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    if not viewer.has_removed(event):
        at = viewer.index_of(event.video_id)
        until = event.time if at is None else max(event.time, viewer.plays.pop(at).latest)
        viewer.length -= viewer.forget_older(event.video_id) or at is not None
        if viewer.choices.clicks:
            viewer.choices.clicks = [each for each in viewer.choices.clicks if each[1] != event.video_id]
        add_forgotten(viewer, id_key(event.video_id), until)
        viewer.drop_profile()
    return ()


def on_dismiss(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    if (play := viewer.play_of(event.video_id)) and event.time > (play.dismissed_at or 0):
        play.dismissed_at = max(event.time, play.latest)
        if viewer.index_of(event.video_id) is None:
            viewer.kept.update(play)
        viewer.revised()
    return ()


def _interaction(
    context: ReducerContext,
    viewer: Viewer,
    at: int,
    event: Event,
    was_opinion: int,
    begun: bool = False,
    new: bool = False,
    credit: str | None = None,
) -> Interaction:
    play, scale = viewer.plays[at], context.scale
    percent, told, watched_s = play.percent, play.told_percent, play.watched_s
    play.told_percent = percent
    play.credited = play.credited or credit is not None
    # Removing a video from history, or a like, must not make the next one the first, which feeds trends.
    first = new and not (viewer.forgotten and id_key(play.video_id) in viewer.forgotten)
    territory = None
    if viewer.choices is not NO_CHOICES:
        first = first and not (event.kind == OPINION and play.video_id in viewer.choices.unrates)
        territory = viewer.choices.setting("territory")
    if not viewer.hashed or viewer.hashed[0] is not context.catalog.hasher:
        viewer.hashed = context.catalog.hasher, context.catalog.hasher.viewer_hash(event.user_id)
    sequence = None
    if first:
        sequence = viewer.sequence_before(at)
    elif told < 100 * MOSTLY_WATCHED <= percent:
        sequence = UserSequence(language=viewer.language)
    return Interaction(
        viewer.hashed[1],
        play.video_id,
        event.time,
        begun,
        first,
        told / 100,
        percent / 100,
        0.0 if new else play.rating_of(told / 100, was_opinion, scale),
        play.rating_of(percent / 100, play.opinion, scale),
        play.opinion if play.opinion != was_opinion else 0,
        sequence,
        credit,
        False,
        False,
        viewer.length - 1,
        watched_s,
        watched_s,
        territory,
        viewer.profile_before(at) if first else b"",
    )


def place(context: ReducerContext, viewer: Viewer, play: Play, was_at: int | None) -> int:
    """Put the play where its time says, and keep the profile in step. Returns its index."""
    plays = viewer.plays
    if was_at is not None:
        del plays[was_at]
    newest = not plays or play.latest > plays[-1].latest
    at = len(plays) if newest else bisect_right(plays, _order(play), key=_order)
    plays.insert(at, play)
    if was_at == at == len(plays) - 1:
        return at
    viewer.past_changed = True
    viewer.impressions.pop(play.video_id, None)
    if was_at is not None or at < len(plays) - 1:
        viewer.drop_profile()
    elif at:
        if viewer.lacks_profile:
            context.refresh(viewer)  # it is about to be worked out from every play
        viewer.step_profile()
        for earlier in plays:
            if len(earlier.reports) > FEW_REPORTS and earlier.latest < play.latest - _LATE_REPORTS_S:
                earlier.settle()
                viewer.revised()
    return at


def _order(play: Play) -> tuple[float, int, str]:
    # Ties go by id and not by arrival, which the record's key would decide. Length puts 9 before 10.
    return play.latest, len(play.video_id), play.video_id


def _is_repeat(viewer: Viewer, event: Event, at: int | None, state: int | None) -> bool:
    """For an event from before the latest plays: whether it must be taken for one that has been counted."""
    play = viewer.kept.get(event.video_id) if at is None else viewer.plays[at]
    if play:
        return play.opened().recalled and not says_more(
            event.watched, event.opinion, play.watched, play.opinion
        )
    if state is None:  # it may have left `older` too
        return viewer.length > MAX_PLAYS + MAX_OLDER - TRIMMED_AT_ONCE
    return not says_more(event.watched, event.opinion, share_of(state), opinion_of(state))


def add_impressions(viewer: Viewer, video_id: str, times: list[float]) -> None:
    if viewer.index_of(video_id) is not None:
        return
    shown = viewer.impressions
    shown[video_id] = sorted({*shown.get(video_id, ()), *times})[-_MAX_IMPRESSIONS:]
    if len(shown) > _MAX_IMPRESSED:
        del shown[min(shown, key=lambda other: (shown[other][-1], other))]
    viewer.past_changed = True


def add_forgotten(viewer: Viewer, key: int, until: float) -> None:
    viewer.forgotten[key] = until
    if len(viewer.forgotten) > _MAX_FORGOTTEN:
        del viewer.forgotten[next(iter(viewer.forgotten))]
