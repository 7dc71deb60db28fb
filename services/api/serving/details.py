"""What a page needs to show a video."""

from typing import Literal
from urllib.parse import quote

from ....models.lists.query import Item, VideoDetails
from ....models.schema.videos import Video
from .state import Api

Unavailability = Literal["hidden", "expired", "not_yet"]


def video_details(api: Api, item: Item, language: str | None) -> VideoDetails:
    video = api.lists.index.videos[api.backend.engine.rows[item.video_id]]
    return VideoDetails(
        video.title_in(language),
        video.tags,
        video.duration_s,
        video.language,
        video.series_id,
        item.series_title,
        video.season,
        video.episode,
        video.asset_type,
        video.owner_id,
        video.starts_at,
        api.backend.catalog.visual_tags(video.video_id) if video.uri else (),
        preview_urls(api, video) or (preview_urls(api, video.show) if video.show else []),
    )


def unavailability(video: Video, now: float) -> Unavailability | None:
    """Why no list shows the video, in any territory."""
    if video.hidden:
        return "hidden"
    if video.available_until is not None and video.available_until <= now:
        return "expired"
    return "not_yet" if video.available_from is not None and now < video.available_from else None


def preview_urls(api: Api, video: Video) -> list[str]:
    analysis = api.backend.catalog.analysis(video.video_id) if video.uri else None
    if analysis is None or video.hidden:
        return []
    folder, signature = f"{video_path(video)}/previews", api.access.signed_query(video.video_id)
    return [f"{folder}/{index}{signature}" for index in range(len(analysis.previews_s))]


def video_path(video: Video) -> str:
    escape = "=" if video.video_id in (".", "..") else ""  # or a browser would drop them from the path
    return f"/v1/videos/{escape}{quote(video.video_id, safe='')}"
