"""What the viewer reducer needs of each video, with a cache in front of the catalogue's file."""

from collections.abc import Callable, Iterator, Mapping
from sys import intern
from typing import Any, NamedTuple, Self
from zlib import crc32

from ..numerics.bounded import drop_oldest
from ..schema.fields import tag_spelling
from ..schema.videos import SERIES, Video


class VideoFacts(NamedTuple):
    duration_s: float | None
    tags: tuple[str, ...]  # its own, its show's and the automatic ones
    stamp: int  # a checksum of those two, and of `asset_type`
    video_id: str = ""  # for plays to share, in place of a copy each
    asset_type: str | None = None
    series_id: str | None = None  # of a series record, its own id
    owner_id: str | None = None
    special: bool = False  # an episode of season 0


NO_FACTS = VideoFacts(None, (), 0)


def facts_about(video: Video, automatic_tags: tuple[str, ...]) -> VideoFacts:
    tags, kind, owner_id = video.tags, video.asset_type, video.owner_id
    if automatic_tags:
        given = {tag_spelling(tag) for tag in tags}
        tags += tuple(tag for tag in automatic_tags if tag_spelling(tag) not in given)
    series_id = video.video_id if kind == SERIES else video.series_id
    return VideoFacts(
        video.duration_s,
        tuple(map(intern, tags)),
        crc32(f"{(video.duration_s, tags)!r}{kind or ''}".encode()),
        video.video_id,
        kind and intern(kind),
        series_id and intern(series_id),
        owner_id and intern(owner_id),
        video.season == 0,
    )


class FactsCache(dict[str, VideoFacts]):
    """`cache[video_id]` works for any id, at a dict's speed, and gives `NO_FACTS` for an unknown one."""

    def __init__(self, read: Callable[[str], VideoFacts], most: int) -> None:
        self.read, self.most = read, most

    def __missing__(self, video_id: str) -> VideoFacts:
        facts = self.read(video_id)
        self[facts.video_id or video_id] = facts
        drop_oldest(self, self.most)
        return facts


class CatalogFacts(Mapping[str, VideoFacts]):
    """Of all videos and series records that are not deleted. Going through it reads the whole file."""

    def __init__(self, cached: FactsCache, ids: Callable[[], Iterator[str]], size: Callable[[], int]) -> None:
        self.cached, self._ids, self._size = cached, ids, size

    def get(self, video_id: str, default: Any = None, /) -> Any:
        return default if (facts := self.cached[video_id]) is NO_FACTS else facts

    def __getitem__(self, video_id: str) -> VideoFacts:
        if (facts := self.cached[video_id]) is NO_FACTS:
            raise KeyError(video_id)
        return facts

    def __iter__(self) -> Iterator[str]:
        return self._ids()

    def __len__(self) -> int:
        return self._size()

    def __deepcopy__(self, _: object) -> Self:
        """A copy of a viewer reads the same catalogue."""
        return self
