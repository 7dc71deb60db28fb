"""Why a video is on a list. Each reason is checked against the video, not read off its score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..fields import tag_spelling
from .store import Store
from .trends import HOTTEST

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
    whys = [
        Why("trending" if 0 < place <= _TRENDING else "new" if is_new else "other")
        for place, is_new in zip(places, new.tolist(), strict=True)
    ]
    if not len(sources):
        return whys
    # For each kind and each pair of a row and a source: the evidence, or 0 if it is too weak to mention.
    kinds, evidence = [linked], [_worth(store.cowatch.shares(sources, rows), _SHARE_WATCHING_BOTH, 3)]
    for kind, part, present, least, weight in (
        ("tags", store.tag_terms, store.tag_terms.videos, _TAG_COSINE, 0.5),
        ("watched", store.word_terms, store.word_terms.videos, _WORD_COSINE, 0.5),
        ("looks", store.looks, store.looks.spaces, _LOOK_COSINE, 1),
    ):
        if present:
            kinds.append(kind)
            evidence.append(_worth(part.cosines(sources, rows), least, weight))
    table = np.concatenate(evidence, 1)
    for at, column in enumerate(table.argmax(1).tolist()):
        kind, source = kinds[column // len(sources)], sources[column % len(sources)]
        if table[at, column] and (video := store.videos[source]):
            if kind != "tags":
                whys[at] = Why(kind, video.video_id)
            elif shared := _shared(store.tags[rows[at]], store.tags[source]):  # hashes may collide
                whys[at] = Why(kind, video.video_id, shared)
    return whys


def _worth(evidence: np.ndarray, least: float, weight: float) -> np.ndarray:
    return evidence * (evidence >= least) * weight


def _shared(tags: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    shared = [tag for tag in tags if tag in others]
    if not shared:
        spellings = set(map(tag_spelling, others))
        shared = [tag for tag in tags if tag_spelling(tag) in spellings]
    return tuple(shared[:3])
