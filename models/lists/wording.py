"""Reasons, as words that a product can show."""

from ..ranking.candidates import Reason
from ..schema.languages import language_name
from ..schema.videos import TRAILER, Video
from .query import Item

_PLAIN = {
    "trending": "Trending now",
    "new": "Recently added",
    "cohort": "Liked by viewers with tastes near yours",
    "continue": "Continue watching",
    "saved": "On your list",
    "pinned": "Featured",
}
_OTHER = "More to explore"
# With the other video's title, and without it where that video may not be named.
_LINKED = {
    "watched": ("Because you watched {}", "Like something you watched"),
    "alike": ("Similar to {}", "Similar"),
    "looks": ("Looks like {}", "Similar in look"),
    "together": ("Often watched with {}", "Often watched together"),
    "trailer": ("Because you watched {}", "Because you watched its trailer"),
    "next_episode": ("Next episode after {}", "Next episode"),
}


def quoted(video: Video, language: str | None = None, as_show: bool = True) -> str:
    """An episode goes by its show's title."""
    show = video.show if as_show and video.asset_type != TRAILER else None
    return f"“{(show and show.title_in(language)) or video.title_in(language) or video.video_id}”"


def worded(
    video_id: str, score: float, why: Reason, other: Video | None, personal: bool, language: str | None = None
) -> Item:
    """`other` is the video that `why` names, if it may be named."""
    kind = why.kind
    if kind in _LINKED:
        named, unnamed = _LINKED[kind]
        reason = unnamed if other is None else named.format(quoted(other, language, kind != "next_episode"))
    elif kind == "tags" and why.tags:
        reason = f"{'Because you like' if personal else 'Also tagged'} {_listed(why.tags)}"
    elif kind == "language" and why.language:
        reason = f"Liked by {language_name(why.language)}-speaking viewers"
    else:
        reason = why.text or _PLAIN.get(kind, _OTHER)
    return Item(video_id, score, reason, kind, other and other.video_id, why.tags, why.language)


def _listed(tags: tuple[str, ...]) -> str:
    return tags[0] if len(tags) == 1 else f"{', '.join(tags[:-1])} and {tags[-1]}"
