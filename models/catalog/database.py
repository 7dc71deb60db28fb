"""Every video's entries on disk, so that the catalogue may be larger than memory.

The file is a temporary SQLite database. It has no name, and goes when its process ends. SQLite makes it only
once its cache is full, in `TMPDIR` or else in the first of /var/tmp and /tmp that it can write to.
"""

import sqlite3
import weakref
from collections.abc import Iterator

import msgspec

from ..numerics.bounded import drop_oldest
from ..schema.fields import id_key
from ..schema.older import SHORT_KEY_SHIFT
from ..schema.videos import SERIES, Video
from .video_entries import VideoEntries

# A video's place in the order of freshness: when it was first uploaded, and its id.
Freshness = tuple[float, str]

_KEPT_DECODED = 256  # videos; one change or one request reads the same few many times
_PAGE = 100  # videos that a scan reads at once

# `series_id` and `uploaded_at` are null for a deleted video, and for a series record.
_SETUP = """
PRAGMA page_size = 16384;
PRAGMA cache_size = -16000;
PRAGMA journal_mode = OFF;
PRAGMA secure_delete = ON;
CREATE TABLE videos (key INTEGER, id TEXT, series_id TEXT, uploaded_at REAL, entries BLOB);
CREATE INDEX by_key ON videos (key);
CREATE INDEX by_series ON videos (series_id, id) WHERE series_id NOT NULL;
CREATE INDEX by_freshness ON videos (uploaded_at, id) WHERE uploaded_at NOT NULL;
BEGIN;
"""
_BY_FRESHNESS = """
SELECT uploaded_at, id FROM videos WHERE uploaded_at NOT NULL AND (uploaded_at, id) {0} (?, ?)
ORDER BY uploaded_at {1}, id {1}
"""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(VideoEntries).decode


class VideoDatabase:
    def __init__(self) -> None:
        # Threads take turns with it. Nothing must outlast the process, so its one transaction never ends.
        connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        connection.executescript(_SETUP)
        weakref.finalize(self, connection.close)
        self._run = connection.execute
        self._decoded: dict[str, tuple[int | None, VideoEntries]] = {}  # each with its row, if it has one

    def read(self, video_id: str) -> VideoEntries:
        """Empty for an unknown id. Whoever changes them must `write` them."""
        return (self._decoded.get(video_id) or self._fetch(video_id))[1]

    def write(self, video_id: str, entries: VideoEntries, video: Video | None) -> None:
        """`video` is what the entries add up to."""
        row = (self._decoded.get(video_id) or self._fetch(video_id))[0]
        listed = video and video.asset_type != SERIES
        placing = (video.series_id, video.first_uploaded_at) if video and listed else (None, None)
        try:
            if row and not video:  # a row that shrinks in its place would keep its page from being used again
                self._run("DELETE FROM videos WHERE rowid = ?", (row,))
                row = None
            row = self._run(
                "REPLACE INTO videos (rowid, key, id, series_id, uploaded_at, entries) VALUES (?,?,?,?,?,?)",
                (row, id_key(video_id), video_id, *placing, _encode(entries)),
            ).lastrowid
        except sqlite3.OperationalError as error:
            raise OSError(
                f"The catalogue's temporary file cannot be written: {error}. "
                "Set TMPDIR to a folder with more room."
            ) from None
        self._decoded[video_id] = row, entries

    def shrink_cache(self) -> None:
        """Loading needs the index in memory. Afterwards the system's own cache of the file is enough."""
        self._run("PRAGMA cache_size = -2000")

    def scan(self) -> Iterator[tuple[str, VideoEntries]]:
        """In order of arrival, deleted videos too. The database may change meanwhile."""
        row, query = 0, "SELECT rowid, id, entries FROM videos WHERE rowid > ? ORDER BY rowid LIMIT ?"
        while page := self._run(query, (row, _PAGE)).fetchall():
            row = page[-1][0]
            for at, video_id, packed in page:
                if video_id not in self._decoded:
                    self._keep(video_id, at, _decode(packed))
            for _, video_id, _ in page:
                yield video_id, self.read(video_id)

    def members(self, series_id: str) -> list[str]:
        """In order of arrival."""
        found = self._run("SELECT id FROM videos WHERE series_id = ? ORDER BY +rowid", (series_id,))
        return [video_id for (video_id,) in found]

    def with_short_key(self, key: int) -> list[str]:
        keys = key << SHORT_KEY_SHIFT, (key + 1) << SHORT_KEY_SHIFT
        return [
            video_id for (video_id,) in self._run("SELECT id FROM videos WHERE key >= ? AND key < ?", keys)
        ]

    def fresher(self, than: Freshness) -> Iterator[Freshness]:
        """From that place on, oldest first. Write nothing until you have done with it."""
        return self._run(_BY_FRESHNESS.format(">=", "ASC"), than)

    def staler(self, than: Freshness) -> Iterator[Freshness]:
        """Before that place, newest first. Write nothing until you have done with it."""
        return self._run(_BY_FRESHNESS.format("<", "DESC"), than)

    def _fetch(self, video_id: str) -> tuple[int | None, VideoEntries]:
        query = "SELECT rowid, entries FROM videos WHERE key = ? AND id = ?"
        found = self._run(query, (id_key(video_id), video_id)).fetchone()
        if found is None:
            return self._keep(video_id, None, VideoEntries())
        return self._keep(video_id, found[0], _decode(found[1]))

    def _keep(self, video_id: str, row: int | None, entries: VideoEntries) -> tuple[int | None, VideoEntries]:
        drop_oldest(self._decoded, _KEPT_DECODED)
        kept = self._decoded[video_id] = row, entries
        return kept
