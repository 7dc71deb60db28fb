"""The item store: gives each video a row, which is its place in every array of this process."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np

from ..numerics.arrays import Arrays, from_array, grown, prefixed, section, to_array
from ..schema.fields import id_key, tag_spelling
from ..schema.ratings import length_weight
from ..schema.videos import ACTIVE_VIDEOS, LIVE, Analysis, Video
from .past_plays import PastPlays
from .short_keys import ShortKeyTable
from .tfidf import MAX_TAGS, MAX_WORDS, TfIdfIndex, name_term, term
from .vectors.spaces import EmbeddingSpaces
from .watermark import Watermark
from .words import people, words

MAX_UNKNOWN_VIDEOS = 50_000  # that have plays, and are not, or no longer, in the catalogue
_PLAYED_SHARE = 0.8  # of the bound: the most videos that have counts. The rest is room for new uploads.
_SHED_ONE_IN, _COOLING = 16, 0.9  # when they are that many, the coldest give their counts up, and all cool
_PAST_PLAYS_KEPT = 8  # times the bound
_AUTOMATIC_TAG_WEIGHT = 0.4  # beside a tag that a person gave, since it is often wrong
_DESCRIPTION_WEIGHT = 0.6  # beside a word of the title
_CHANCE_OF_ONE_WORD = 0.85  # "Rovers v United" says nothing of "United 93"


class Archive(Protocol):
    """The whole catalogue, of which the store may hold only a part. `models/active_set.py` has it."""

    @property
    def partial(self) -> bool: ...

    def whole(self, video_id: str) -> Video | None: ...

    def recall(self, ids: Iterable[str], short_keys: Iterable[int]) -> None: ...

    def choose(self) -> None:
        """All counts have been replaced."""

    def gained_counts(self, video_id: str) -> None: ...

    def lost_counts(self, video_ids: list[str]) -> None: ...


class ItemStore:
    """Counts must not depend on when a replica hears of an upload or a deletion. So a video keeps its row,
    and its counts, while it is absent from the catalogue. The last row is never a video's.
    """

    def __init__(self, bound: int = ACTIVE_VIDEOS) -> None:
        self.bound = bound  # of the active set
        self.archive: Archive | None = None
        self.rows: dict[str, int] = {}  # of the catalogue's videos that are in the active set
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
        # These are told of a new capacity, of a row's new video or None, and of rows that lose their counts.
        self.on_grow: list[Callable[[int], None]] = [
            self.tag_index.grow,
            self.word_index.grow,
            self.embeddings.grow,
        ]
        self.on_change: list[Callable[[int, Video | None, Analysis | None], None]] = [self.embeddings.put]
        self.on_drop: list[Callable[[np.ndarray], None]] = []
        self.live = np.zeros(0, bool)  # in the catalogue
        self.keys, self.plays = np.zeros(0, np.int64), np.zeros(0, np.int64)  # `id_key` or -1; plays begun
        self.published = np.zeros(0)  # or 0
        self.arrived = np.zeros(0)  # by the watermark, so -inf for a video that was there before any play
        self.length_weights = np.zeros(0, np.float32)  # how much a play says about taste
        self.heat = np.zeros(0, np.float32)  # viewers, who count for less each time that counts are shed
        self._past_plays = PastPlays(_PAST_PLAYS_KEPT * bound)
        self._by_short_key = ShortKeyTable()
        self._free: list[int] = []
        self.reserve(63)

    def reserve(self, videos: int) -> None:
        if videos >= len(self.live):
            capacity = 1 << videos.bit_length()
            columns = self.live, self.keys, self.plays, self.published, self.heat
            self.live, self.keys, self.plays, self.published, self.heat = (
                grown(column, capacity) for column in columns
            )
            self.arrived = grown(self.arrived, capacity, -math.inf)
            self.length_weights = grown(self.length_weights, capacity, 1)
            # Scratch arrays by row. A kernel that uses one leaves it as it was: all -1, and all 0.
            self.places, self.sums = np.full(capacity, -1, np.int32), np.zeros(capacity, np.float32)
            self.version += 1
            for listener in self.on_grow:
                listener(capacity)

    def put(
        self, video: Video, analysis: Analysis | None, visual_tags: Sequence[str], returning: bool = False
    ) -> None:
        """`returning`: it comes back into the active set, and so is no new video."""
        row = self.rows[video.video_id] = self._row(video.video_id)
        if returning:
            self.arrived[row] = -math.inf
        self._describe(row, video, analysis, visual_tags)

    def remove(self, video_id: str) -> None:
        if (row := self.rows.pop(video_id, None)) is not None:
            self._describe(row, None, None, ())
            if video_id not in self.played:
                self._release(video_id)
            elif self.unknown >= 2 * MAX_UNKNOWN_VIDEOS:  # or new uploads could not use these rows
                self._drop_unknown()

    @property
    def partial(self) -> bool:
        """Whether the catalogue has videos that are not in memory."""
        return self.archive is not None and self.archive.partial

    def recall(self, ids: Iterable[str], short_keys: Iterable[int] = ()) -> None:
        """Bring these videos or shows into memory for a while. Call it before you make a `Lookup`."""
        if self.archive and self.archive.partial:
            self.archive.recall(ids, short_keys)

    def whole(self, row: int) -> Video | None:
        """With its description and embedding, which `videos` may leave out."""
        video = self.videos[row]
        return self.archive.whole(video.video_id) if video and self.archive else video

    def release_unused(self) -> None:
        """Free the rows of a snapshot's videos that have no counts, and have not come into the store."""
        for video_id in [id_ for id_ in self.known if id_ not in self.rows and id_ not in self.played]:
            self._release(video_id)

    def plays_of(self, video_id: str) -> int:
        row = self.played.get(video_id)
        return self._past_plays[id_key(video_id)] if row is None else int(self.plays[row])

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
            self.shed_coldest(room=1)
            row = self._row(video_id)
            self.played[video.video_id if (video := self.videos[row]) else video_id] = row
            self.plays[row] = self._past_plays[self.keys[row]]
            if self.archive:
                self.archive.gained_counts(video_id)
        return row

    def shed_coldest(self, room: int = 0) -> None:
        """If too many videos have counts to leave this room.

        It reads nothing of the catalogue, so every replica sheds the same videos at the same play.
        """
        if len(self.played) + room <= (most := int(_PLAYED_SHARE * self.bound)):
            return
        shed = self._lowest(self.played, self.heat, len(self.played) - most + most // _SHED_ONE_IN + room)
        rows = [*shed.values()]
        self._past_plays.add(self.keys[rows], self.plays[rows])
        self.heat *= _COOLING
        self._forget(shed)
        if self.archive:
            self.archive.lost_counts([*shed])

    def settle(self) -> None:
        for index in (self.tag_index, self.word_index, *self.embeddings.indexes.values()):
            index.settle()

    def dump(self) -> tuple[Arrays, np.ndarray]:
        """Also the rows that the arrays follow. Snapshots name videos by id, since rows are not portable."""
        rows = np.fromiter(self.known.values(), np.int64, len(self.known))
        played = np.array([video_id in self.played for video_id in self.known], bool)
        arrays = {"ids": to_array([*self.known]), "played": played, "plays": self.plays[rows]}
        arrays |= {"arrived": self.arrived[rows], "heat": self.heat[rows]}
        arrays |= prefixed("watermark", self.watermark.dump()) | prefixed("past", self._past_plays.dump())
        return arrays, rows

    def restore(self, arrays: Arrays) -> np.ndarray:
        """Returns the rows that the snapshot's arrays follow here."""
        ids = from_array(arrays["ids"], list[str])
        self.reserve(len(ids))
        rows = np.array([*map(self._row, ids)], np.int64)
        self.played = {
            video_id: self.known[video_id] for video_id, on in zip(ids, arrays["played"], strict=True) if on
        }
        self.watermark.restore(section("watermark", arrays))
        self._past_plays.restore(section("past", arrays))
        self.plays[:], self.heat[:], self.arrived[:] = 0, 0, self.watermark.now
        self.heat[rows] = arrays.get("heat", arrays["plays"])  # format 1 has none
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

    def _release(self, video_id: str) -> None:
        self._free.append(row := self.known.pop(video_id))
        self.keys[row] = -1  # or a search by key could find this row, once the video is back in another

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
        unknown = {id_: row for id_, row in self.known.items() if id_ not in self.rows}
        self._forget(self._lowest(unknown, self.plays, len(unknown) // 2 + 1))

    def _lowest(self, videos: dict[str, int], values: np.ndarray, n: int) -> dict[str, int]:
        """Keys break ties, since rows differ from one replica to another."""
        ids, rows = [*videos], np.fromiter(videos.values(), np.int64, len(videos))
        places = np.flatnonzero(values[rows] <= np.partition(values[rows], n - 1)[n - 1])
        places = places[np.lexsort((self.keys[rows[places]], values[rows[places]]))[:n]]
        return {ids[at]: videos[ids[at]] for at in places.tolist()}

    def _forget(self, videos: dict[str, int]) -> None:
        """Drop their counts, and free the rows of those that the store does not hold."""
        rows = np.fromiter(videos.values(), np.int64, len(videos))
        self.plays[rows] = self.heat[rows] = 0
        for listener in self.on_drop:
            listener(rows)
        for video_id in videos:
            self.played.pop(video_id, None)
            if video_id not in self.rows:
                self._release(video_id)
        self.version += 1
