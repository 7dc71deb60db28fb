"""A viewer as people read them. With a `mask` of rows, nothing names or describes a video outside it."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from ..index.filter_index import CatalogIndex
from ..schema.events import Scope
from ..schema.filters import Filter
from ..schema.older import WAS_FINISHED, opinion_of, share_of
from ..viewers.plays import Play
from ..viewers.profile import one_spelling, stepped
from ..viewers.viewer import Viewer


class Watched(Struct, omit_defaults=True):
    video_id: str
    watched: float
    rating: float
    position_s: float
    timestamp: float
    liked: bool
    disliked: bool
    watched_s: float | None = None  # of a live stream, or a video of unknown length


class Declined(Struct):
    video_id: str
    scope: Scope
    timestamp: float


class ViewerProfile(Struct):
    user_id: str  # the account's, if the id asked for was merged
    history: list[Watched]  # newest first
    tags: dict[str, float]  # strongest first
    language: str | None
    interests: list[str]
    territory: str | None
    filter: Filter | None
    saved: list[str]  # latest first
    not_interested: list[Declined]


class Older(Struct, omit_defaults=True):
    """What stays of a play before the latest ones. Its id is known while the video is in the catalogue."""

    video_id: str | None
    finished: bool
    disliked: bool
    liked: bool = False
    watched: float | None = None  # left out for exactly the whole video


class ViewerExport(ViewerProfile):
    merged_ids: list[str]
    older: list[Older]
    impressions: dict[str, list[float]]
    plays: list[dict[str, Any]]  # `history` with every stored field, then the bookmarks
    choices: dict[str, list[tuple[str, float]]]  # by the event's type: each one's video and time


def weighted_tags(index: CatalogIndex, viewer: Viewer, mask: np.ndarray | None = None) -> dict[str, float]:
    """The moving average of the viewer's tags, times how rare each is in the catalogue now."""
    plays = _shown(index, viewer, mask)
    if len(plays) == len(viewer.plays):
        tags = viewer.tags()
    else:
        tags = {}
        for play in (play for play in plays if play.video_id in index.store.rows):
            tags = stepped(
                tags, index.store.tags[index.store.rows[play.video_id]], play.rating, play.duration_s
            )
        tags = one_spelling(tags)
    weights = [(tag, weight * index.idf(tag)) for tag, weight in tags.items()]
    return dict(sorted(weights, key=lambda pair: -pair[1]))


def viewer_profile(index: CatalogIndex, viewer: Viewer, mask: np.ndarray | None = None) -> ViewerProfile:
    history = [
        Watched(
            play.video_id,
            play.watched,
            play.rating,
            play.position_s,
            play.latest,
            liked=play.opinion > 0,
            disliked=play.opinion < 0,
            watched_s=(play.timed and play.watched_s) or None,
        )
        for play in reversed(_shown(index, viewer, mask))
    ]
    choices, settings = viewer.choices, viewer.choices.settings
    return ViewerProfile(
        viewer.user_id,
        history,
        weighted_tags(index, viewer, mask),
        viewer.language,
        list(settings.interests),
        settings.territory,
        settings.filter,
        [video_id for video_id in choices.saved() if _may_name(index, mask, video_id)],
        [
            Declined(each.video_id, each.scope, each.time)
            for each in choices.not_interested()
            if _may_name(index, mask, each.video_id)
        ],
    )


def viewer_export(index: CatalogIndex, viewer: Viewer, mask: np.ndarray | None = None) -> ViewerExport:
    videos, choices, older = index.store.videos, viewer.choices, []
    rows = index.store.rows_of_short_keys(viewer.older.keys()).tolist()
    for row, (_, state) in zip(rows, viewer.older.entries(), strict=True):
        video_id, opinion = video.video_id if row >= 0 and (video := videos[row]) else None, opinion_of(state)
        watched = None if share_of(state) == 1 else share_of(state)
        older.append(Older(video_id, bool(state & WAS_FINISHED), opinion < 0, opinion > 0, watched))
    said = {
        "click": [(video_id, time) for time, video_id in choices.clicks],
        "save": choices.saves.items(),
        "unsave": choices.unsaves.items(),
        "unrate": [*choices.unrates.items(), *choices.undeclines.items()],
    }
    return ViewerExport(
        *msgspec.structs.astuple(viewer_profile(index, viewer, mask)),
        merged_ids=viewer.merged,
        older=[each for each in older if _may_name(index, mask, each.video_id)],
        impressions={
            video_id: times
            for video_id, times in viewer.impressions.items()
            if _may_name(index, mask, video_id)
        },
        plays=[
            msgspec.to_builtins(msgspec.structs.asdict(play.opened()))
            for play in (*reversed(viewer.plays), *viewer.bookmarks.values())
            if _may_name(index, mask, play.video_id)
        ],
        choices={
            kind: [each for each in pairs if _may_name(index, mask, each[0])] for kind, pairs in said.items()
        },
    )


def _shown(index: CatalogIndex, viewer: Viewer, mask: np.ndarray | None) -> list[Play]:
    return [play for play in viewer.plays if _may_name(index, mask, play.video_id)]


def _may_name(index: CatalogIndex, mask: np.ndarray | None, video_id: str | None) -> bool:
    return mask is None or bool(video_id and index.passes(video_id, mask))
