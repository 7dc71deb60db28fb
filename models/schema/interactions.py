"""What the processors tell the ranking: interactions, and the sequence of a viewer's recent plays."""

import struct

import numpy as np
from msgspec import Struct

MOSTLY_WATCHED = 0.5
FINISHED = 0.9
NO_VIEWER = -1  # in place of a viewer's key

SEQUENCE_FACTS = np.dtype([("time", "<f8"), ("watched", "<f4"), ("rating", "<f4")])
pack_facts = struct.Struct("<dff").pack


class UserSequence(Struct, array_like=True, omit_defaults=True, gc=False):
    """All that the ranking knows of a viewer. `index/history.py` and `index/long_history.py` read it."""

    videos: list[str] = []  # the latest, each once, oldest first
    facts: bytes = b""  # one SEQUENCE_FACTS record for each video; `time` is when it was last played
    length: int = 0  # how many videos the viewer has played in all
    utc_offset_min: int = 0
    language: str | None = None
    tags: dict[str, float] = {}  # the tag profile, without IDF. An interaction has it in `profile`.
    interests: tuple[str, ...] = ()  # tags that the viewer has named
    # The rest is set for a lookup, and never travels in an interaction.
    older: bytes = b""  # the videos before `videos`, as `schema/older.py` packs them
    declined: tuple[str, ...] = ()  # the videos that the viewer is not interested in
    saved: tuple[str, ...] = ()  # My list


class Interaction(Struct, array_like=True, gc=False):
    """A play has begun, or has moved on enough to be worth counting."""

    viewer: int  # a keyed hash of the viewer's id
    video_id: str
    time: float
    begun: bool  # adds one to the video's play count
    first: bool  # the viewer's first with this video. Only these feed trends, so replays cannot make one.
    was_watched: float  # the share in the previous interaction of this viewer and video, or 0
    watched: float
    was_rating: float  # likewise
    rating: float
    opinion: int = 0  # 1 or -1 when a like or dislike is new
    # When `first`, the videos before this one. On passing half, only the viewer's language.
    sequence: UserSequence | None = None
    recommendation_id: str | None = None  # on the first interaction of a play that names its list
    erased: bool = False  # no play: forget all that is held under `viewer`. `video_id` is empty.
    clicked: bool = False  # no play: a click on the video's card. It has `sequence`.
    length: int = 0  # how many other videos the viewer has played
    was_watched_s: float = 0  # all the seconds that the viewer had played of the video, before this event
    watched_s: float = 0  # and after it
    territory: str | None = None  # the viewer's setting
    profile: bytes = b""  # the strongest of the sequence's `tags`, packed, since few are ever read
