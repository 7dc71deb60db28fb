"""Why a video is on a list: the strongest evidence of the sources that proposed it, or else of any source."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

import numpy as np

from ..numerics.kernels import kernel
from ..schema.fields import tag_spelling
from ..sources.base import Evidence, ListRequest
from .candidates import CandidateSet, Reason
from .engine import Engine

_ANCHORS = 12  # the viewer's latest liked videos; an older one would puzzle them
_TAGS_NAMED = 3
_PROPOSER = 1e6  # added to the strength of a proposer's evidence, so that it outweighs all other
_OTHER = Reason("other")
_OF_A_VIEWER = {"together": "watched"}
_OF_A_VIDEO = {"watched": "alike"}  # nobody need have watched it


def explain(
    engine: Engine, request: ListRequest, candidates: CandidateSet, nameable: np.ndarray | None = None
) -> list[Reason]:
    store, rows, anchors = engine.store, candidates.rows, request.seen
    if request.anchor is None:
        anchors = _anchors(request.history, store.live if nameable is None else nameable)
    proposers, bits = reduce(or_, candidates.sources.tolist(), 0), engine.bits
    found: list[Evidence] = []
    terms: list[float] = []
    for source in engine.explaining:
        if source.everyday or bits[source.name] & proposers:
            for evidence in source.explain(request, rows):
                found.append(evidence)
                terms += bits[source.name], evidence.least, evidence.weight, 0
    for source in engine.linking if len(anchors) else ():
        if (source.everyday or bits[source.name] & proposers) and (evidence := source.link(anchors, rows)):
            found.append(evidence)
            terms += bits[source.name], evidence.least, evidence.weight, 1
    values = np.concatenate([evidence.values for evidence in found], None, dtype=np.float32)
    # A similar video is there for its likeness, whoever proposed it.
    proposed = candidates.sources if request.anchor is None else np.zeros(len(rows), np.int64)
    kinds, sequence, reasons = _OF_A_VIEWER if request.anchor is None else _OF_A_VIDEO, request.sequence, []
    for row, at, anchor in _strongest(values, np.array(terms), proposed, anchors, rows).tolist():
        evidence, tags = found[at], ()
        kind = evidence.kind
        if kind == "tags" and at >= 0:
            others = store.tags[anchor] if anchor >= 0 else sequence.interests
            tags = _shared(store.tags[row], others, sequence.tags)
        if at < 0 or (kind == "tags" and not tags):  # hashed tags may collide
            reasons.append(_OTHER)
        else:
            video = store.videos[anchor] if anchor >= 0 else None
            named = video and video.video_id
            reasons.append(Reason(kinds.get(kind, kind), named, tags, evidence.language, evidence.text))
    return reasons


@kernel
def _anchors(history: np.ndarray, nameable: np.ndarray) -> np.ndarray:
    """history: [play]. nameable: [row]."""
    rows, n = np.empty(_ANCHORS, np.int64), 0
    for play in history:
        if n < _ANCHORS and play.likes and nameable[play.row]:
            rows[n], n = play.row, n + 1
    return rows[:n]


@kernel
def _strongest(
    values: np.ndarray, terms: np.ndarray, proposers: np.ndarray, anchors: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Returns [candidate, 3]: its row, its evidence and its anchor, or -1. proposers: [candidate].

    `values` has each evidence's values in turn, flattened, and `terms` its four terms.
    """
    chosen, strongest, start = np.full((len(rows), 3), -1), np.zeros(len(rows)), 0
    for at, (bit, least, weight, links) in enumerate(terms.reshape(-1, 4)):
        for i, row in enumerate(rows):
            chosen[i, 0] = row
            for j in range(len(anchors) if links else 1):
                value, anchor, start = values[start], anchors[j] if links else -1, start + 1
                strength = value * weight + _PROPOSER * (proposers[i] & int(bit) > 0)
                if value >= least and anchor != row and strength > strongest[i]:  # no video is its own reason
                    strongest[i], chosen[i, 1], chosen[i, 2] = strength, at, anchor
    return chosen


def _shared(tags: Sequence[str], others: Sequence[str], profile: Mapping[str, float]) -> tuple[str, ...]:
    """Without those that the viewer has skipped more than liked."""
    shared = [tag for tag in tags if tag in others]
    if not shared:
        spellings = set(map(tag_spelling, others))
        shared = [tag for tag in tags if tag_spelling(tag) in spellings]
    return tuple([tag for tag in shared if profile.get(tag, 0) >= 0][:_TAGS_NAMED])
