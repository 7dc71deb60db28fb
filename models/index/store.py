"""The item store: gives each video a row, which is its place in every array of this process."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..numerics.arrays import Arrays, from_array, grown, prefixed, section, to_array
from ..schema.fields import id_key, tag_spelling
from ..schema.ratings import length_weight
from ..schema.videos import LIVE, Analysis, Video
from .short_keys import ShortKeyTable
from .tfidf import MAX_TAGS, MAX_WORDS, TfIdfIndex, name_term, term
from .vectors.spaces import EmbeddingSpaces
from .watermark import Watermark
from .words import people, words

MAX_UNKNOWN_VIDEOS = 50_000  # that have plays, and are not, or no longer, in the catalogue
_AUTOMATIC_TAG_WEIGHT = 0.4  # beside a tag that a person gave, since it is often wrong
_DESCRIPTION_WEIGHT = 0.6  # beside a word of the title
_CHANCE_OF_ONE_WORD = 0.85  # "Rovers v United" says nothing of "United 93"


class ItemStore:
    """Counts must not depend on when a replica hears of an upload or a deletion. So a video keeps its row,
    and its counts, while it is absent from the catalogue. The last row is never a video's.
    """

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}  # of the catalogue's videos
        self.played: dict[str, int] = {}  # of the videos that have counts
        self.known: dict[str, int] = {}  # of both
        self.videos: list[Video | None] = []
        self.deleted_episodes: dict[str, Video] = {}  # the catalogue's own table
        self.tags: list[tuple[str, ...]] = []  # given and automatic
        self.version = 0  # changes with the catalogue
        self.watermark = Watermark()
        self.tag_index = TfIdfIndex(MAX_TAGS, _AUTOMATIC_TAG_WEIGHT)
        self.word_index = TfIdfIndex(MAX_WORDS, _DESCRIPTION_WEIGHT, _CHANCE_OF_ONE_WORD)
        self.embeddings = EmbeddingSpaces()
        # These are told of a new capacity, of a row's new video or None, and of rows that are given up.
        self.on_grow: list[Callable[[int], None]] = [
            self.tag_index.grow,
            self.word_index.grow,
            self.embeddings.grow,
        ]
        self.on_change: list[Callable[[int, Video | None, Analysis | None], None]] = [self.embeddings.put]
        self.on_drop: list[Callable[[np.ndarray], None]] = []
        self.live = np.zeros(0, bool)  # in the catalogue
        self.keys, self.plays = np.zeros(0, np.int64), np.zeros(0, np.int64)  # `id_key`; plays begun
        self.published = np.zeros(0)  # or 0
        self.arrived = np.zeros(0)  # by the watermark, so -inf for a video that was there before any play
        self.length_weights = np.zeros(0, np.float32)  # how much a play says about taste
        self._by_short_key = ShortKeyTable()
        self._free: list[int] = []
        self.reserve(63)

    def reserve(self, videos: int) -> None:
        if videos >= len(self.live):
            capacity = 1 << videos.bit_length()
            self.live, self.keys, self.plays, self.published = (
                grown(column, capacity) for column in (self.live, self.keys, self.plays, self.published)
            )
            self.arrived = grown(self.arrived, capacity, -math.inf)
            self.length_weights = grown(self.length_weights, capacity, 1)
            # Scratch arrays by row. A kernel that uses one leaves it as it was: all -1, and all 0.
            self.places, self.sums = np.full(capacity, -1, np.int32), np.zeros(capacity, np.float32)
            self.version += 1
            for listener in self.on_grow:
                listener(capacity)

    def put(self, video: Video, analysis: Analysis | None, visual_tags: Sequence[str]) -> None:
        row = self.rows[video.video_id] = self._row(video.video_id)
        self._describe(row, video, analysis, visual_tags)

    def remove(self, video_id: str) -> None:
        if (row := self.rows.pop(video_id, None)) is not None:
            self._describe(row, None, None, ())
            if video_id not in self.played:
                self._free.append(self.known.pop(video_id))

    @property
    def unknown(self) -> int:
        return len(self.known) - len(self.rows)

    def rows_of_short_keys(self, keys: np.ndarray) -> np.ndarray:
        """-1 for a video that has no row. One that has left the catalogue may still have one."""
        return self._by_short_key.rows(keys, self.keys, len(self.videos))

    def played_row(self, video_id: str) -> int:
        """The row to count a play of this video in."""
        if (row := self.played.get(video_id)) is None:
            if self.unknown >= MAX_UNKNOWN_VIDEOS:
                self._drop_unknown()
            row = self.played[video_id] = self._row(video_id)
        return row

    def settle(self) -> None:
        for index in (self.tag_index, self.word_index, *self.embeddings.indexes.values()):
            index.settle()

    def dump(self) -> tuple[Arrays, np.ndarray]:
        """Also the rows that the arrays follow. Snapshots name videos by id, since rows are not portable."""
        rows = np.fromiter(self.known.values(), np.int64, len(self.known))
        played = np.array([video_id in self.played for video_id in self.known], bool)
        arrays = {"ids": to_array([*self.known]), "played": played, "plays": self.plays[rows]}
        return arrays | {"arrived": self.arrived[rows]} | prefixed("watermark", self.watermark.dump()), rows

    def restore(self, arrays: Arrays) -> np.ndarray:
        """Returns the rows that the snapshot's arrays follow here."""
        ids = from_array(arrays["ids"], list[str])
        self.reserve(len(ids))
        rows = np.array([*map(self._row, ids)], np.int64)
        self.played = {
            video_id: self.known[video_id] for video_id, on in zip(ids, arrays["played"], strict=True) if on
        }
        self.watermark.restore(section("watermark", arrays))
        self.plays[:], self.arrived[:] = 0, self.watermark.now
        self.plays[rows], self.arrived[rows] = arrays["plays"], arrays["arrived"]
        self.version += 1
        return rows

    def _row(self, video_id: str) -> int:
        if (row := self.known.get(video_id)) is None:
            if not self._free:
                self._free.append(len(self.videos))
                self.videos.append(None)
                self.tags.append(())
                self.reserve(len(self.videos))
            row = self.known[video_id] = self._free.pop()
            self.keys[row], self.arrived[row] = id_key(video_id), self.watermark.now
            self._by_short_key.add(row)
        return row

    def _describe(
        self, row: int, video: Video | None, analysis: Analysis | None, visual_tags: Sequence[str]
    ) -> None:
        self.version += 1
        self.videos[row], self.live[row] = video, video is not None
        described = video or Video("")
        self.published[row] = described.published_at or 0
        self.length_weights[row] = length_weight(
            None if described.asset_type == LIVE else described.duration_s
        )
        tags = {tag_spelling(tag): tag for tag in described.tags}
        given = len(tags)
        for tag in visual_tags:
            tags.setdefault(tag_spelling(tag), tag)
        self.tags[row] = described.tags if len(tags) == len(described.tags) == given else (*tags.values(),)
        terms = [*map(term, tags)]
        self.tag_index.put(row, terms[:given], terms[given:])
        # As words, these lead from a video to the others of its series and of its owner.
        kin = [
            name_term(f"{kind} {id_}")
            for kind, id_ in enumerate((described.series_id, described.owner_id))
            if id_
        ]
        self.word_index.put(
            row, kin + people(described) + words(described.title), words(described.description)
        )
        for listener in self.on_change:
            listener(row, video, analysis)

    def _drop_unknown(self) -> None:
        """Forget the less played half of the videos that the catalogue does not have."""
        unknown = sorted((self.plays[row], id_) for id_, row in self.known.items() if id_ not in self.rows)
        rows = []
        for _, video_id in unknown[: len(unknown) // 2 + 1]:
            rows.append(self.known.pop(video_id))
            self.played.pop(video_id, None)
        self.plays[rows] = 0
        for listener in self.on_drop:
            listener(np.array(rows, np.int64))
        self._free += rows
        self.version += 1
