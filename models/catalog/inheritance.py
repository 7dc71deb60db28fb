"""What an episode takes from its show's series record."""

from collections.abc import Callable

from msgspec.structs import replace

from ..schema.fields import tag_spelling
from ..schema.videos import Video


def inheriting(video: Video, show: Video) -> Video:
    """The show's tags are added, and its other fields fill gaps. Its limits hold beside the episode's own."""
    own = set(map(tag_spelling, video.tags))
    return replace(
        video,
        show=show,
        tags=video.tags + tuple(tag for tag in show.tags if tag_spelling(tag) not in own),
        description=video.description or show.description,
        people=_filled(video.people, show.people),
        attributes=_filled(video.attributes, show.attributes),
        owner_id=video.owner_id or show.owner_id,
        language=video.language or show.language,
        # An episode that states a language may be one version of several.
        languages=video.languages or (() if video.language else show.languages),
        territories=video.territories or show.territories,
        hidden=video.hidden or show.hidden,
        available_from=_stricter(max, video.available_from, show.available_from),
        available_until=_stricter(min, video.available_until, show.available_until),
    )


def _filled(own: dict | None, inherited: dict | None) -> dict | None:
    return inherited | own if own and inherited else own or inherited


def _stricter(choose: Callable[..., float | None], *times: float | None) -> float | None:
    return choose((time for time in times if time is not None), default=None)
