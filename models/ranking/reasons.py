"""Why a video is on a list. Each reason is checked against the video, not read off its score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..fields import tag_spelling
from .store import Store
from .trends import HOTTEST, VIEWERS

_SHARE_WATCHING_BOTH, _TAG_COSINE, _LOOK_COSINE, _WORD_COSINE = 0.03, 0.02, 0.15, 0.2
_TRENDING = 100


class Why(NamedTuple):
    kind: str  # watched, tags, looks, together, trending, new, cohort, language or other
    video_id: str | None = None
    tags: tuple[str, ...] = ()
    language: str | None = None


def reasons(
    store: Store, sources: np.ndarray, rows: np.ndarray, new: np.ndarray, *, linked: str
) -> list[Why]:
    """`sources` are live videos that a reason may name; `linked` is the kind that co-watching gets."""
    places = store.trends.places[rows, HOTTEST].tolist()
    played = (store.trends.totals[rows, VIEWERS] > 0).tolist()
    whys = [
        Why("trending" if 0 < place <= _TRENDING and was_played else "new" if is_new else "other")
        for place, was_played, is_new in zip(places, played, new.tolist(), strict=True)
    ]
    if not len(sources):
        return whys
    # Each kind's evidence, as a multiple of the least that makes it worth saying.
    links = {linked: (*store.cowatch.closest(sources, rows), _SHARE_WATCHING_BOTH, 3.0)}
    if store.tag_terms.videos:
        links["tags"] = (*store.tag_terms.closest(sources, rows), _TAG_COSINE, 0.5)
    if store.word_terms.videos:
        links["words"] = (*store.word_terms.closest(sources, rows), _WORD_COSINE, 0.5)
    if store.looks.spaces:
        cosines = store.looks.cosines(sources, rows)
        links["looks"] = (sources[cosines.argmax(1)], cosines.max(1), _LOOK_COSINE, 1.0)
    strongest = [0.0] * len(rows)
    chosen: dict[int, tuple[str, int]] = {}
    for kind, (closest, evidence, least, worth) in links.items():
        for at, (source, amount) in enumerate(zip(closest.tolist(), evidence.tolist(), strict=True)):
            if amount >= least and amount * worth > strongest[at]:
                strongest[at], chosen[at] = amount * worth, (kind, source)
    for at, (kind, source) in chosen.items():
        video = store.videos[source]
        assert video is not None
        if kind != "tags":
            whys[at] = Why("watched" if kind == "words" else kind, video.video_id)
        elif shared := _shared(store.tags[rows[at]], store.tags[source]):
            whys[at] = Why(kind, video.video_id, shared)
    return whys


def _shared(tags: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    shared = [tag for tag in tags if tag in others]
    if not shared:
        spellings = set(map(tag_spelling, others))
        shared = [tag for tag in tags if tag_spelling(tag) in spellings]
    return tuple(shared[:3])
