"""What a page needs to show a video."""

from typing import Any
from urllib.parse import quote

from ....models.schema.videos import Video
from .state import Api

_DETAILS = ("title", "tags", "duration_s", "language", "series_id", "season", "episode")


def video_details(api: Api, video_id: str) -> dict[str, Any]:
    video = api.lists.index.videos[api.backend.engine.rows[video_id]]
    return {name: getattr(video, name) for name in _DETAILS} | {
        "visual_tags": api.backend.catalog.visual_tags(video_id),
        "previews": preview_urls(api, video),
    }


def preview_urls(api: Api, video: Video) -> list[str]:
    analysis = api.backend.catalog.analysis(video.video_id)
    if analysis is None or video.hidden:
        return []
    folder, signature = f"{video_path(video)}/previews", api.access.signed_query(video.video_id)
    return [f"{folder}/{index}{signature}" for index in range(len(analysis.previews_s))]


def video_path(video: Video) -> str:
    escape = "=" if video.video_id in (".", "..") else ""  # or a browser would drop them from the path
    return f"/v1/videos/{escape}{quote(video.video_id, safe='')}"
