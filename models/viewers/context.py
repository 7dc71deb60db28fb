"""What every event handler is given, and what it returns."""

from collections.abc import Sequence

from ..catalog import Catalog, Erasure
from ..schema.events import Event
from ..schema.interactions import Interaction
from ..schema.ratings import QUICK_SKIP, SCALES, Scale, rate
from ..schema.videos import LIVE
from .plays import Play
from .viewer import Viewer

# What others must be told: an interaction for the ranking, an event for another viewer, or an erasure record.
Effects = Sequence[Interaction | Event | Erasure]


class ReducerContext:
    """Reads stored viewers, and rates their plays by the catalogue as it is now. It never changes that."""

    def __init__(self, catalog: Catalog, scale: Scale = "linear") -> None:
        self.catalog = catalog
        self.facts = catalog.facts.cached  # `NO_FACTS` for an unknown video
        self.scale: Scale = scale
        self.salt = list(SCALES).index(scale)  # another scale makes every stored profile stale

    def open(self, digest: bytes, stored: bytes | None) -> Viewer:
        """The stored viewer with this `id_digest`, or a new one. A copy from before an erasure is ignored."""
        viewer = self.decode(stored) if stored else Viewer(self.catalog.facts)
        if erasure := self.catalog.erasure(digest):
            came_back = viewer.plays and viewer.plays[0].latest > erasure.until
            if viewer.erased_until < erasure.until and not came_back:
                viewer = Viewer(self.catalog.facts)
            viewer.erasure, viewer.erased_until = erasure, erasure.until
        return viewer

    def decode(self, stored: bytes) -> Viewer:
        viewer = Viewer.decode(stored, self.catalog.facts)
        for play in viewer.plays:
            self.restamp(play)
        if viewer.profile_stamp and viewer.profile_stamp != viewer.stamps():
            viewer.drop_profile()
        return viewer

    def refresh(self, viewer: Viewer) -> Viewer:
        """Bring the viewer up to date with videos that have since arrived, changed or gained tags."""
        facts, salt, plays = self.facts, self.salt, viewer.plays
        for play in plays:
            if play.stamp != facts[play.video_id].stamp ^ salt:
                self.restamp(play)
                if play is not plays[-1]:
                    viewer.drop_profile()
        return viewer

    def refresh_newest(self, viewer: Viewer) -> None:
        """Heartbeats leave it unrated."""
        if (play := viewer.plays[-1]).stamp != self.facts[play.video_id].stamp ^ self.salt:
            self.restamp(play)

    def restamp(self, play: Play) -> None:
        facts = self.facts[play.video_id]
        duration_s, _, stamp, video_id, asset_type, _, _, _ = facts
        play.stamp, play.video_id = stamp ^ self.salt, video_id or play.video_id
        if (
            duration_s == play.duration_s
            and not (asset_type or play.live)
            and (duration_s or play.watched >= QUICK_SKIP)
        ):
            # Most plays of each lookup.
            play.rating = rate(play.watched, play.opinion, self.scale, duration_s)
            return
        if asset_type == LIVE and not play.live:
            play.go_live(facts.duration_s)
        elif facts.duration_s and facts.duration_s != play.duration_s:
            play.opened().duration_s = facts.duration_s
            if play.reports or play.settled_at:
                play.measure()
        play.rating = play.rating_of(play.watched, play.opinion, self.scale)

    def without_play(self, user_id: str, video_id: str, time: float, key: int = 0) -> Interaction:
        """An interaction that says nothing yet. `key` picks one of the hashes that the viewer may have."""
        return Interaction(
            self.catalog.hasher.viewer_hash(user_id, key), video_id, time, False, False, 0, 0, 0, 0
        )
