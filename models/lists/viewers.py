"""A viewer as people read them."""

from msgspec import Struct

from ..ranking.engine import Engine
from ..viewer import Viewer


class Watched(Struct):
    video_id: str
    watched: float
    rating: float
    position_s: float
    timestamp: float
    liked: bool
    disliked: bool


class ViewerProfile(Struct):
    history: list[Watched]  # newest first
    tags: dict[str, float]  # strongest first
    language: str | None


def weighted_tags(engine: Engine, viewer: Viewer) -> dict[str, float]:
    """The moving average of the viewer's tags, times how rare each is in the catalogue now."""
    weights = [(tag, weight * engine.idf(tag)) for tag, weight in viewer.tags().items()]
    return dict(sorted(weights, key=lambda pair: -pair[1]))


def viewer_profile(engine: Engine, viewer: Viewer) -> ViewerProfile:
    history = [
        Watched(
            play.video_id,
            play.watched,
            play.rating,
            play.position_s,
            play.latest,
            liked=play.opinion > 0,
            disliked=play.opinion < 0,
        )
        for play in reversed(viewer.plays)
    ]
    return ViewerProfile(history, weighted_tags(engine, viewer), viewer.language)
