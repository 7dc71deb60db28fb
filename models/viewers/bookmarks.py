"""Plays that are kept whole after they leave a viewer's latest ones: resume points and places in shows."""

import math
from collections.abc import Container

import msgspec
from msgspec import Raw, Struct

from .plays import Play

_MAX_BOOKMARKS = 500  # a lookup that resumes reads them all
_TRIMMED_TO = 0.95  # of the room, so that the next few need no sorting
_LARGE_PLAY_BYTES = 256
_MAX_LATE = 4
# When room runs out, ten times the viewing is worth a year of age. So clips cannot push out a film.
_TENFOLD_DAYS = 365
_ENTRY_BYTES = 16  # beside the id and the play


class _Entry(Struct, array_like=True, gc=False):
    play: Raw  # without its id
    worth: int
    show: int = 0  # stands for the show, if this is the viewer's place in it
    resumable: bool = True


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(dict[str, _Entry]).decode
_decode_play = msgspec.msgpack.Decoder(Play).decode


class Bookmarks(Struct, gc=False):
    """They are decoded only when they are needed, which most events and lookups are spared."""

    _stored: bytes = b""
    _entries: dict[str, _Entry] | None = None
    _size: int = 0

    def __bool__(self) -> bool:
        return bool(self._stored or self._entries)

    def __bytes__(self) -> bytes:
        if self._entries and not self._stored:
            self._stored = _encode(self._entries)
        return self._stored

    def plays(self) -> dict[str, Play]:
        return {video_id: _play(video_id, entry) for video_id, entry in self._open().items()}

    def among(self, video_ids: Container[str]) -> list[Play]:
        return [_play(id_, entry) for id_, entry in self._open().items() if id_ in video_ids]

    def get(self, video_id: str) -> Play | None:
        entry = self._open().get(video_id) if self else None
        return entry and _play(video_id, entry)

    def take(self, video_id: str) -> Play | None:
        if play := self.get(video_id):
            self._drop(video_id)
        return play

    def update(self, play: Play) -> None:
        """Store a change to a play that `get` gave."""
        entry = self._open()[play.video_id]
        self._drop(play.video_id)
        self._put(play, entry.worth, entry.show, entry.resumable)

    def add(self, play: Play, seconds: float, show: int, resumable: bool, room: int) -> None:
        """A place in a show replaces an earlier one. `room` is the bytes that all bookmarks may take."""
        entries = self._open()
        worth = int(play.latest // 86400 + _TENFOLD_DAYS * math.log10(max(seconds, 1))) if seconds else 0
        if show and (rival_id := next((key for key, it in entries.items() if it.show == show), None)):
            rival = entries[rival_id]
            if (_play(rival_id, rival).viewing.time, len(rival_id), rival_id) > (
                play.viewing.time, len(play.video_id), play.video_id,
            ):  # fmt: skip
                show = 0
                worth *= resumable
            elif rival.resumable:
                rival.show = 0
            else:
                self._drop(rival_id)
        if not worth:  # it is kept only while its late reports come in
            for video_id in [key for key, it in entries.items() if not it.worth][: 1 - _MAX_LATE]:
                self._drop(video_id)
        self._put(play, worth, show, resumable)
        if self._size > room or len(entries) > _MAX_BOOKMARKS:
            ranked = sorted([(it.worth, key) for key, it in entries.items()], reverse=True)
            while self._size > _TRIMMED_TO * room or len(entries) > _TRIMMED_TO * _MAX_BOOKMARKS:
                self._drop(ranked.pop()[1])

    def _open(self) -> dict[str, _Entry]:
        if self._entries is None:
            self._entries = _decode(self._stored) if self._stored else {}
            self._size = sum([_size(*each) for each in self._entries.items()])
        return self._entries

    def _put(self, play: Play, worth: int, show: int, resumable: bool) -> None:
        video_id, play.video_id = play.video_id, ""
        play.close()
        if len(packed := _encode(play.stored_form())) > _LARGE_PLAY_BYTES and worth:
            play.shrink()
            play.recalled = True
            play.close()
            packed = _encode(play.stored_form())
        play.video_id = video_id
        self._open()[video_id] = entry = _Entry(Raw(packed), worth, show, resumable)
        self._size, self._stored = self._size + _size(video_id, entry), b""

    def _drop(self, video_id: str) -> None:
        self._size, self._stored = self._size - _size(video_id, self._open().pop(video_id)), b""


def _play(video_id: str, entry: _Entry) -> Play:
    play = _decode_play(entry.play)
    play.video_id = video_id
    return play


def _size(video_id: str, entry: _Entry) -> int:
    return len(video_id) + len(entry.play) + _ENTRY_BYTES
