"""The videos that match a text, by their words and by their pictures."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..index.store import ItemStore
from ..index.vectors.vector_index import VectorIndex
from ..numerics.arrays import descending
from ..ranking.candidates import CandidateSet
from ..schema.embeddings import unpack_embedding
from ..vision.encoders import PUBLISHED
from .queries import TextQuery
from .text_index import TextIndex

PICTURE_ENCODER = PUBLISHED["siglip"]  # the only one that also reads words
# SigLIP's cosine between a text and a video: near 0 when they are unrelated, and 0.1 for a true caption.
_UNRELATED, _CERTAIN = 0.04, 0.11
# A vague text is close to every video, so its usual cosine is subtracted, up to this much.
_MOST_VAGUENESS = 0.03
_PICTURE_SCORE = 0.9  # at most; a title that holds every word scores 1


class Search(NamedTuple):
    text: str
    vector: bytes | None = None  # the text's packed embedding, by `PICTURE_ENCODER`


class Matcher:
    def __init__(self, store: ItemStore) -> None:
        self._store = store

    @cached_property
    def index(self) -> TextIndex:
        """It is made at its first use, so a program that never searches pays nothing."""
        return TextIndex(self._store)

    @property
    def pictures(self) -> VectorIndex | None:
        spaces = self._store.embeddings.indexes
        return next((index for (encoder, _), index in spaces.items() if encoder == PICTURE_ENCODER), None)

    def needs_pictures(self, text: str) -> bool:
        """False for a text that names a title or a person, so that those searches wait for no encoder."""
        if not self.pictures or not (query := TextQuery(self.index, text)).words:
            return False
        return not self.index.matches(query.naming())

    def matches(self, search: Search, k: int, eligible: np.ndarray, loosely: bool = True) -> CandidateSet:
        """Best first: at least `k`, if so many match. With `loosely`, most words will do if need be."""
        if not (query := TextQuery(self.index, search.text)).words:
            return CandidateSet.of([])
        rows, scores = self.index.best(query.every_word(), k, eligible)
        if loosely and not len(rows) and len(query.words) > 2:
            rows, scores = self.index.best(query.most_words(), k, eligible)
        if search.vector and (pictures := self.pictures):
            vector = unpack_embedding(search.vector).astype(np.float32)
            seen, cosines, usual = pictures.nearest_to_given(vector, 2 * k, eligible)
            cosines -= np.clip(usual, 0, _MOST_VAGUENESS)
            fit = np.minimum((cosines - _UNRELATED) / (_CERTAIN - _UNRELATED), 1)
            rows, places = np.unique(np.concatenate([rows, seen[fit > 0]]), return_inverse=True)
            scores = np.bincount(places, np.concatenate([scores, _PICTURE_SCORE * fit[fit > 0]]))
        return CandidateSet.of(rows, scores).take(descending(scores))
