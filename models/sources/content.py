"""Content-based filtering: TF-IDF cosines of tags and of words, and their mix with embeddings."""

import math
from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np

from ..index.tfidf import COSINES, TermProfile, TfIdfIndex, tag_term
from ..numerics.arrays import NO_ROWS
from ..numerics.kernels import kernel, positions
from .base import Evidence, FeatureTable, ListRequest, Source

CONTENT_SOURCES = ("tags", "words", "looks", "predicted", "joint")
F = positions(("joint", "content"))
_JOINED = ("tags_liked", "tags_profile", "words_liked", "looks_liked", "predicted_taste")
_PROFILE_PLAYS = 2  # the tag profile remembers few plays, so past so many the mean of all counts for more
_SHARES = 2
_WORD_WEIGHT = 0.2  # words are noisier than tags
_INTERESTS, _INTEREST_DECAY = 3.0, 0.75  # beside the profile: equal after four plays, and 4% after fifteen
_REASON_WEIGHT, _INTEREST_REASON_WEIGHT = 0.5, 0.05


class TermSimilarity(Source):
    index: TfIdfIndex
    depth: ClassVar[int]  # how many plays make the viewer's profile
    reason: ClassVar[tuple[str, float]]  # its kind, and the least cosine that it is given for

    def candidates(self, request: ListRequest) -> np.ndarray:
        if not self.index.videos:
            return NO_ROWS
        n = request.k // 2 if request.long else _SHARES * request.share
        return self.index.search(request.once(self._profile), n, request.eligible, self.store.sums)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        if self.index.videos:
            self.index.match(request.once(self._profile), table.rows, out)

    def fit(self, request: ListRequest, rows: np.ndarray) -> np.ndarray:
        """Each row's mean cosine with the videos that the viewer liked."""
        cosines = np.zeros((len(COSINES), len(rows)), np.float32)
        if self.index.videos:
            self.index.match(request.once(self._profile), rows, cosines)
        return cosines[COSINES.index("liked")]

    def link(self, anchors: np.ndarray, rows: np.ndarray) -> Evidence | None:
        if self.index.videos:
            return Evidence(self.reason[0], self.index.cosines(anchors, rows), self.reason[1], _REASON_WEIGHT)

    def _profile(self, request: ListRequest) -> TermProfile:
        return self.index.profile(request.history[: self.depth], self._tags(request))

    def _tags(self, request: ListRequest) -> Mapping[str, float] | None:
        return None


class TagSimilarity(TermSimilarity):
    """In place of the recent plays, it reads the tag profile that the processors keep."""

    name, features = "tags", {f"tags_{horizon}": 5.0 for horizon in ("last", "profile", "long", "liked")}
    depth, reason = 100, ("tags", 0.2)  # a lower cosine rests on one common tag among many

    def setup(self) -> None:
        self.index = self.store.tag_index

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        if interests := {*map(tag_term, request.sequence.interests)}:
            named = [not interests.isdisjoint(map(tag_term, self.store.tags[row])) for row in rows.tolist()]
            yield Evidence("tags", np.array(named), weight=_INTEREST_REASON_WEIGHT)

    def _tags(self, request: ListRequest) -> Mapping[str, float]:
        sequence = request.sequence
        if not sequence.interests:
            return sequence.tags
        tags, length = dict(sequence.tags), math.hypot(*sequence.tags.values()) or 1
        each = length * _INTERESTS * _INTEREST_DECAY**sequence.length / math.sqrt(len(sequence.interests))
        for tag in sequence.interests:
            tags[tag] = tags.get(tag, 0) + each
        return tags


class WordSimilarity(TermSimilarity):
    name, features = "words", {f"words_{horizon}": 30.0 for horizon in COSINES}
    depth, reason = 12, ("watched", 0.2)

    def setup(self) -> None:
        self.index = self.store.word_index

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        """Where most videos have tags, one shared word counts only beside a shared tag."""
        if self.index.videos and 2 * self.store.tag_index.videos > len(self.store.rows):
            self.index.match(request.once(self._profile), table.rows, out, table["tags_long"])
        else:
            super().fill(request, table, out, context)


class JointSimilarity(Source):
    """`joint` is λ x tags + (1 - λ) x embeddings. `content` adds the words and the predicted taste to that.
    Lists go by it where the network cannot help.
    """

    name, features = "joint", dict.fromkeys(F._fields, 5.0)

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        share = _PROFILE_PLAYS / (_PROFILE_PLAYS + len(request.seen))
        parts = (table[name] for name in _JOINED)
        _join(*parts, share, float(request.tag_weight), out)


@kernel
def _join(
    tags: np.ndarray, profile: np.ndarray, words: np.ndarray, looks: np.ndarray, predicted: np.ndarray,
    share: float, tag_weight: float, out: np.ndarray,
) -> None:  # fmt: skip
    """out: [feature, candidate]. The other arrays: [candidate]."""
    for i in range(len(tags)):
        out[F.joint, i] = joint = (
            tag_weight * (tags[i] + share * (profile[i] - tags[i])) + (1 - tag_weight) * looks[i]
        )
        out[F.content, i] = joint + _WORD_WEIGHT * words[i] + predicted[i]


def content_fit(table: FeatureTable) -> np.ndarray:
    """How well each candidate fits the viewer by the joint similarity, and a little by its words."""
    return table["joint"] + _WORD_WEIGHT * table["words_liked"]
