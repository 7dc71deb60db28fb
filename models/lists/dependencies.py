"""What a finished list depends on, so that a cache can tell whether it may be shown again.

The ranking may be a few minutes old. What the list says of each video, and of the viewer's progress, may not.
"""

from collections.abc import Sequence

from msgspec import Struct

from ..schema.interactions import MOSTLY_WATCHED
from ..schema.videos import TRAILER, Video
from ..viewers.plays import Play
from ..viewers.viewing import BEGUN, Viewing
from .lookup import Lookup
from .query import Home, Item, Page

_RESUMING_LISTS = ("home", "next")  # what these lead with depends on whether a video has been begun


class PlayUnderWay(Struct, array_like=True, gc=False):
    """How far heartbeats may take the viewer's newest play before a list must be made again."""

    shares: tuple[float | None, float | None]  # the scenario's `continue_from` and `continue_until`
    any_stage: bool  # whether the list depends on the stage of the viewing
    state: tuple[bool | str, ...] = ()
    position_s: float = 0.0

    def position_now(self, play: Play) -> float | None:
        """Where to resume the same play after more heartbeats. None if they have changed more than that."""
        viewing = self._viewing(play)
        return viewing.position_s if self._state(play, viewing) == self.state else None

    def note(self, play: Play) -> None:
        viewing = self._viewing(play)
        self.state, self.position_s = self._state(play, viewing), viewing.position_s

    def _viewing(self, play: Play) -> Viewing:
        return play.viewing if self.shares == (None, None) else play.viewing_between(*self.shares)

    def _state(self, play: Play, viewing: Viewing) -> tuple[bool | str, ...]:
        liked = play.watched >= MOSTLY_WATCHED  # from here on, the ranking takes the video for a taste
        if not self.any_stage:
            return (liked,)
        # A viewing that has moved on since the player opened comes first in continue watching.
        return liked, viewing.stage, viewing.again, viewing.time >= play.latest, play.dismissed


def items_of(result: Page | Home) -> Sequence[Item]:
    return [item for row in result for item in row.items] if isinstance(result, Home) else result


def ids_behind(lookup: Lookup, items: Sequence[Item]) -> list[str]:
    """The videos and shows that a list shows or names, that led to it, or that are due a place in it.

    The viewer's plays are among them, because they give reasons, rows' titles and next episodes.
    """
    ids = {play.video_id for play in lookup.viewer.plays}
    ids.update(lookup.viewer.choices.saves)
    ids.update(str(video_id) for row in lookup.scenario.rows or () for video_id in row.video_ids or ())
    for item in items:
        ids.add(item.video_id)
        if item.because_of:
            ids.add(item.because_of)
        if item.trailer_of:
            ids.add(item.trailer_of)
    ids.update(str(pin.video_id) for pin in lookup.scenario.pins if pin.video_id is not None)
    if lookup.query.after:
        ids.add(lookup.query.after)
    return [*ids]


def play_under_way(
    lookup: Lookup, name: str, items: Sequence[Item]
) -> tuple[PlayUnderWay | None, list[Item]]:
    """For a viewer who is watching, and the list of this name. With it, the items that resume that play.

    None where any heartbeat may change the list: during a trailer or a live event, and while the list still
    offers the video as unseen.
    """
    play, scenario = lookup.viewer.plays[-1], lookup.scenario
    row = lookup.engine.rows.get(play.video_id)
    video = Video(play.video_id) if row is None else lookup.index.videos[row]
    # Another version of an episode is resumed where this one is.
    same = [
        item
        for item in items
        if item.video_id == play.video_id or (video.series_id and item.series_id == video.series_id)
    ]
    offered = any(item.video_id == play.video_id and item.position_s is None for item in same)
    if offered or play.live or video.trailer_of or video.asset_type == TRAILER:
        return None, []
    any_stage = name in _RESUMING_LISTS or bool(same or video.series_id)
    under_way = PlayUnderWay((scenario.continue_from, scenario.continue_until), any_stage)
    under_way.note(play)
    resumed = BEGUN in under_way.state
    return under_way, [item for item in same if resumed and item.position_s == under_way.position_s]
