"""Brings the plays of a viewer whom 0.1.0 stored up to date. They are stored anew with their next event."""

from ..schema.older import WAS_FINISHED, opinion_of
from .clock import FutureRun
from .older import OlderVideos
from .play_packing import upgrade
from .plays import Play

_SUMMARY_BYTES = 4  # the detail of a play that one summary made


def upgrade_plays(plays: list[Play], older: OlderVideos) -> None:
    for play in plays:
        if not play.detail:
            upgrade(play)
        elif len(play.detail) > _SUMMARY_BYTES:
            play.irregular = True  # its reports may show a rewatch, or a place to resume at
            if not play.duration_s:
                play.opened()  # it counts by time now
        # A video that was played again after it had left the latest ones was in both places.
        if older and (state := older.state_of(play.video_id)) is not None:
            older.discard(play.video_id)
            play.opened().recalled = True
            play.opinion = play.opinion or opinion_of(state)
            if state & WAS_FINISHED:
                play.note_finish(1)
                play.earliest = play.earliest or int(play.latest)
                play.summary = max(play.summary, 1)
                play.watched = max(play.watched, 1)


def pull_back(plays: list[Play], runs: list[FutureRun], now: float) -> float:
    """Format 1 kept times that lay ahead. Their arrival is unknown, so the last true time stands in."""
    arrived = max((play.latest for play in plays if play.latest <= now), default=now - 86400)
    for play in [play for play in plays if play.latest > now]:
        arrived += 0.001
        dismissed = play.opened().dismissed
        runs.append(FutureRun.of(play.video_id, play.earliest or play.latest, play.latest, arrived))
        play.stated, play.latest, play.opinion_at = play.latest, arrived, min(play.opinion_at, arrived)
        play.earliest = play.earliest and min(play.earliest, int(arrived))
        play.summaries = tuple((min(time, int(arrived * 1000)), share) for time, share in play.summaries)
        play.dismissed_at = arrived if dismissed else None
    return arrived
