"""The videos that a viewer has said they are not interested in."""

from collections.abc import Iterable

import numpy as np

from ..index.filter_index import CatalogIndex
from ..viewers.choices import NotInterested


def declined_rows(index: CatalogIndex, said: Iterable[NotInterested]) -> tuple[np.ndarray, set[int]]:
    """A mask of the videos that are left, and the rows of the single videos that were named."""
    left, named = np.ones(len(index.store.live), bool), set[int]()
    for each in said:
        scope, target = target_of(index, each)
        if scope == "owner":
            left[index.holders("owner_id", target)] = False
            continue
        left[index.holders("promoted_id", target)] = False  # its trailers
        if scope == "series":
            left[index.holders("series_id", target)] = False
        elif (row := index.store.rows.get(target)) is not None:
            show = index.show(index.videos[row].series_id or "")
            named.update(show.episodes[show.places[row]] if row in show.places else [row])  # in every version
    left[list(named)] = False
    return left, named


def target_of(index: CatalogIndex, said: NotInterested) -> tuple[str, str]:
    """The scope and the id that it comes to. A video with no show or owner stands only for itself."""
    row = index.store.rows.get(said.video_id)
    if row is None:  # the id may be a show's or an owner's own
        show = index.show(said.video_id)
        if said.scope == "owner":
            owners = (video.owner_id for video in show.members.values() if video.owner_id)
            return "owner", said.target or next(owners, said.video_id)
        if show.members or said.scope == "series":
            return "series", said.target or said.video_id
        return "video", said.video_id
    video = index.videos[row]
    if said.scope == "owner" and (owner_id := said.target or video.owner_id):
        return "owner", owner_id
    if said.scope == "series" and (series_id := said.target or video.series_id):
        return "series", series_id
    if video.trailer_of and said.scope == "series":
        return "video" if video.trailer_of in index.store.rows else "series", video.trailer_of
    return "video", said.video_id
