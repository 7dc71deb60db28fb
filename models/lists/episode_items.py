"""What an item says of its show, its live event or its film."""

from ..index.shows import promoted_id
from ..reranking.episodes import EpisodeFinder, EpisodeStep
from ..schema.filters import LiveState
from ..schema.videos import Video
from .query import Item


def describe(item: Item, video: Video, language: str | None, live: LiveState | None) -> None:
    item.series_id = video.series_id
    item.series_title = video.show and video.show.title_in(language)
    item.live = live
    item.trailer_of = promoted_id(video)


def explain_step(item: Item, step: EpisodeStep, episodes: EpisodeFinder) -> None:
    """Says more than "next episode after", where there is more to say."""
    of_show = f" of “{item.series_title}”" if item.series_title else ""
    if (show := episodes.ordered(item.series_id)) and episodes.is_latest(show):
        item.reason = f"Latest episode{of_show}"
    elif episodes.opens_season(step) and episodes.came_out(step):
        item.reason = f"New season{of_show}"
    if step.missing:
        item.missing_episodes = step.missing
        count = "1 episode before it is" if step.missing == 1 else f"{step.missing} episodes before it are"
        item.reason += f" ({count} missing)"
