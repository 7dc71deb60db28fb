"""The catalogue in a Tantivy index, held in memory."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import tantivy

from ..index.store import ItemStore
from ..numerics.arrays import NO_ROWS, grown
from ..schema.videos import Video
from .spelling import in_any_order, run_together, spelled, title_words, whole_titles

_DESCRIPTION_READ = 5000  # characters
_WRITER_BYTES = 100_000_000  # at most, while it writes. Less makes more segments, and each slows a search.
_POPULARITY_STEP = 0.03  # what four times the plays add to a score, as a share of it
_COMMON_FROM = 3  # titles; a word that so many have is taken to be typed as it was meant
_LEAST_HITS, _MOST_HITS = 64, 100_000


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_float_field("weight", fast=True)
    for name in ("whole", "any_order", "title", "people"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("tags", "description"):
        builder.add_text_field(name, tokenizer_name="stems", index_option="freq")
    return builder.build()


SCHEMA = _schema()
STEMS = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


class TextIndex:
    """Searches see a change once `write`, `commit` and `reopen` have been called in turn.

    Only `commit` is slow, and it may run on another thread.
    """

    def __init__(self, store: ItemStore) -> None:
        self._store = store
        self._index = tantivy.Index(SCHEMA)
        self._index.register_tokenizer("stems", STEMS)
        self._index.config_reader("manual")
        self._writer = self._index.writer(_WRITER_BYTES, 1)
        self._searcher = self._index.searcher()
        self._changed = set(store.rows.values())
        self._written: dict[int, int] = {}
        # By row, as the searcher has them. A row may since have passed to another video.
        self._keys = np.zeros(len(store.live), np.int64)
        self._popularity = np.full(len(store.live), -1, np.int8)  # -1 without a document
        store.on_change.append(lambda row, *_: self._changed.add(row))
        store.on_grow.append(self._grow)

    @property
    def pending(self) -> int:
        return len(self._changed)

    def note_plays(self, rows: np.ndarray) -> None:
        """Mark those of these videos whose plays have grown by a step."""
        store = self._store
        grew = store.live[rows] & (_steps(store.plays[rows]) != self._popularity[rows])
        self._changed.update(rows[grew].tolist())

    def write(self, most: int) -> None:
        store = self._store
        for _ in range(min(most, len(self._changed))):
            row = self._changed.pop()
            if self._popularity[row] >= 0:
                self._writer.delete_documents_by_term("row", row)
            self._popularity[row] = -1
            if video := store.whole(row):
                self._popularity[row] = steps = int(_steps(store.plays[row]))
                self._writer.add_document(_document(row, video, store.tags[row], steps))
                self._written[row] = store.keys[row]

    def commit(self) -> None:
        self._writer.commit()
        self._index.reload()

    def reopen(self) -> None:
        self._searcher = self._index.searcher()
        self._keys[[*self._written]] = [*self._written.values()]
        self._written = {}

    def catch_up(self) -> None:
        if self.pending:
            self.write(self.pending)
            self.commit()
            self.reopen()

    def is_common(self, word: str) -> bool:
        return self._searcher.doc_freq("title", word) >= _COMMON_FROM

    def matches(self, query: tantivy.Query) -> bool:
        return bool(self._searcher.search(query, 1, count=False).hits)

    def best(self, query: tantivy.Query, k: int, eligible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first: at least `k` eligible ones, if so many match."""
        limit = max(2 * k, _LEAST_HITS)
        while True:
            hits = self._searcher.search(query, limit, count=False, weight_by_field="weight").hits
            if not hits:
                return NO_ROWS, np.zeros(0)
            scores, addresses = zip(*hits, strict=True)
            rows = np.array(self._searcher.fast_field_values("row", [*addresses]), np.int64)
            kept = eligible[rows] & (self._keys[rows] == self._store.keys[rows])
            if np.count_nonzero(kept) >= k or len(hits) < limit or limit >= _MOST_HITS:
                return rows[kept], np.array(scores)[kept]
            limit *= 8

    def _grow(self, capacity: int) -> None:
        self._keys, self._popularity = grown(self._keys, capacity), grown(self._popularity, capacity, -1)


def _steps(plays: np.ndarray) -> np.ndarray:
    """1 from the first play, 2 from the fourth, 3 from the sixteenth. A video is indexed again at each."""
    return (np.frexp(plays)[1] + 1) // 2


def _document(row: int, video: Video, tags: Iterable[str], popularity: int) -> tantivy.Document:
    described = [video, video.show] if video.show else [video]
    titles = [title for each in described for title in (each.title, *(each.titles or {}).values()) if title]
    wholes = [words for title in titles for words in whole_titles(title)]
    names = chain.from_iterable((video.people or {}).values())
    fields = {
        "whole": set(map(run_together, wholes)),
        "any_order": set(map(in_any_order, wholes)),
        "title": set().union(*map(title_words, titles)),
        "people": spelled(" ".join(names)),
        "tags": spelled(" ".join(tags)),
        "description": spelled((video.description or "")[:_DESCRIPTION_READ]),
    }
    document = tantivy.Document()
    document.add_integer("row", row)
    # Tantivy multiplies a score by log2(2 + weight).
    document.add_float("weight", 2 ** (1 + _POPULARITY_STEP * popularity) - 2)
    for name, terms in fields.items():
        if terms:
            document.add_text(name, " ".join(terms))
    return document
