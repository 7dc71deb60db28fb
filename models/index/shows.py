"""A show's episodes in order, with their versions, and the state of a live event."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ..schema.filters import LiveState
from ..schema.videos import CLIP, LATEST, LIVE, TRAILER, Video

SAME_RELEASE_S = 3600  # episodes that were uploaded or published this close together came out together

_LARGEST_GAP = 50  # a larger step between episode numbers is a numbering scheme, such as 112 to 201
_LARGEST_COUNTED = 9999  # larger episode numbers are dates or ids
_DOUBLE_LENGTH = 1.7  # an episode this much longer than the next holds two numbers


class Show:
    """The videos of one `series_id`. Specials (season 0), clips and trailers are no episodes."""

    def __init__(self, series_id: str, members: Mapping[int, Video]) -> None:
        self.series_id, self.members = series_id, members
        some = next(iter(members.values()), None)
        self.order = some.show.order if some and some.show else None
        whole = {row: video for row, video in members.items() if video.asset_type != TRAILER}
        regular = {row: v for row, v in whole.items() if v.asset_type != CLIP and v.season != 0} or whole
        numbered = {row: video for row, video in regular.items() if video.episode is not None}
        self.numbered = bool(numbered) and (self.order != LATEST or len(numbered) == len(regular))
        # Each episode is the rows of its versions.
        self.episodes = _by_number(numbered) if self.numbered else _by_date(regular)
        self.places = {row: place for place, rows in enumerate(self.episodes) for row in rows}
        self.rows = np.array([*self.places], np.int64)
        self.premieres = [row for row, place in self.places.items() if not place or members[row].episode == 1]

    @cached_property
    def renewed_at(self) -> float:
        """When the newest episode could first be watched, or 0 if all came out together."""
        times = [watchable_from(self.members[row]) for row in self.places]
        return max(times) if times and max(times) > min(times) + SAME_RELEASE_S else 0.0

    def video_at(self, place: int) -> Video:
        return self.members[self.episodes[place][0]]

    def locate(self, video: Video) -> tuple[int, bool]:
        """The first place whose number is not before this episode's, and whether it is the same."""
        place = bisect_left(self.episodes, _number(video), key=lambda rows: _number(self.members[rows[0]]))
        return place, place < len(self.episodes) and _number(self.video_at(place)) == _number(video)

    def absent_before(self, place: int) -> int:
        """How many episodes the numbers skip between the one before and this one."""
        if not (self.numbered and place):
            return 0
        before, video = self.video_at(place - 1), self.video_at(place)
        last, number = before.episode or 0, video.episode or 0
        if _season(video) != _season(before):
            gap = number - 1 if number <= last else 0
            return max(int(gap), 0) + (_season(video) - _season(before) >= 2)
        gap = math.ceil(number) - math.floor(last) - 1
        if gap == 1 and (before.duration_s or 0) >= _DOUBLE_LENGTH * (video.duration_s or math.inf):
            return 0
        in_steps = gap > 1 and last % (gap + 1) == 0 and gap + 1 in (10, 100)  # as in 10, 20, 30
        return gap if 0 < gap <= _LARGEST_GAP and number <= _LARGEST_COUNTED and not in_steps else 0


def release_time(video: Video) -> float | None:
    """When a video came out, if its upload says so."""
    if video.starts_at is not None:
        return video.starts_at
    return video.available_from if video.published_at is None else video.published_at


def arrival_time(video: Video) -> float:
    stated = release_time(video)
    return (video.first_uploaded_at or video.updated_at) if stated is None else stated


def watchable_from(video: Video) -> float:
    return max(arrival_time(video), video.available_from or 0)


def on_air(video: Video) -> tuple[float, float]:
    """When a live event starts and ends. With a length and no time, it is a recording."""
    starts = release_time(video)
    starts = -math.inf if starts is None else starts
    if video.ends_at is not None:
        return min(starts, video.ends_at), video.ends_at
    return starts, starts + video.duration_s if video.duration_s else math.inf


def live_state(video: Video, now: float) -> LiveState | None:
    if video.asset_type != LIVE:
        return None
    starts, ends = on_air(video)
    return "upcoming" if now < starts else "live" if now < ends else "replay"


def promoted_id(video: Video) -> str | None:
    """The film or show that a trailer leads to."""
    return video.trailer_of or (video.series_id if video.asset_type == TRAILER else None)


def _season(video: Video) -> float:
    return 1 if video.season is None else video.season


def _number(video: Video) -> tuple[float, float]:
    return _season(video), video.episode or 0


def _by_number(videos: Mapping[int, Video]) -> list[list[int]]:
    versions: defaultdict[tuple, list[int]] = defaultdict(list)
    for row, video in _by_id(videos):
        versions[_number(video)].append(row)
    return [versions[key] for key in sorted(versions)]


def _by_date(videos: Mapping[int, Video]) -> list[list[int]]:
    """Videos of one time are versions of one edition if their languages differ."""
    versions: defaultdict[tuple, list[int]] = defaultdict(list)
    met: Counter[tuple] = Counter()
    for row, video in _by_id(videos):
        time = arrival_time(video)
        met[time, video.language] += 1
        versions[time, met[time, video.language]].append(row)
    return [versions[key] for key in sorted(versions)]


def _by_id(videos: Mapping[int, Video]) -> list[tuple[int, Video]]:
    """Rows differ between replicas, so ids break ties: `day-9` before `day-10`."""
    return sorted(videos.items(), key=lambda pair: (len(pair[1].video_id), pair[1].video_id))
