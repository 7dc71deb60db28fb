"""One viewer, and the form in which Redis holds them."""

import time
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from ..catalog import VideoFacts
from ..schema.arrival import CLOCK_TOLERANCE_S
from .bookmarks import Bookmarks
from .choices import Choices
from .clock import FutureRun
from .earlier import EarlierPlays
from .format_1 import pull_back, upgrade_plays
from .measured_play import STOPS
from .older import OlderVideos
from .plays import Play
from .profile import strongest
from .profiled_viewer import SHORT_HISTORY, ProfiledViewer
from .sign_ins import SignIn
from .viewer_fields import NEVER, NO_CHOICES

_FORMAT = 2
_SIGNED_IN = 0x80  # a flag on the format
HEADER_BYTES = 4  # the format, then the size of the slot
_ROOM_TO_GROW = 48  # bytes, for a play that is reported by heartbeats
_ALWAYS_STORED = 3  # fields of `_StoredViewer`
_LARGE_BYTES = 200_000  # twice what the heaviest honest viewer takes
_BASE_TAGS = 48
_IDS_IN_A_PART = 200  # even the longest ids then take under 500 KB


class _StoredViewer(Struct, array_like=True, gc=False):
    """All of a viewer but a play that is under way. Stored as an array: add fields at the end only."""

    user_id: str
    plays: list[Play]
    length: int
    profile: bytes = b""
    profile_stamp: int = 0
    older: bytes = b""
    retired_until: float | None = None
    impressions: dict[str, list[float]] = {}
    merged: list[str] = []
    account: str | None = None  # format 1 only
    forgotten: dict[int, float] = {}
    sign_ins: list[SignIn] = []
    future_runs: list[FutureRun] = []
    erased_until: float | None = None
    early_sign_outs: list[tuple[float, bytes]] = []
    choices: Choices | None = None
    bookmarks: bytes = b""
    opinion_times: dict[int, float] = {}
    base_profile: bytes = b""


_encode = msgspec.msgpack.Encoder().encode
_decode_past = msgspec.msgpack.Decoder(_StoredViewer).decode
_decode_play = msgspec.msgpack.Decoder(Play).decode


class Viewer(ProfiledViewer):
    """`Viewer()` is someone unknown. The reducer changes viewers; everything else only reads them."""

    __slots__ = ()

    def pack(self) -> bytes:
        """Make the viewer compact, in memory too, and return the form that the caller is about to store."""
        over = self._over()
        if self._earlier is None and self._packed and len(over) > SHORT_HISTORY:
            self._earlier = EarlierPlays()
        if self._earlier:
            self._earlier.close(self.plays)
        for play in over[len(self._earlier.sizes) if self._earlier else 0 :]:
            if not play.detail:
                play.close()
        if self._profile and isinstance(self._profile, dict):
            self._profile = _encode(self._profile)
        if isinstance(self._base, dict):
            self._base = _encode(strongest(self._base, _BASE_TAGS))
        if len(stored := self.encode()) > _LARGE_BYTES:  # perhaps a bot that scrubs through every video
            for play in self.plays[:-1]:
                play.shrink()
                play.close()
            self.revised()
            stored = self.encode()
        self._slot, self.past_changed, self._packed = int.from_bytes(stored[1:HEADER_BYTES]), False, True
        return stored

    def encode(self) -> bytes:
        """A header, any play that is under way in a slot with a little room to grow, then the rest."""
        over = self._over()
        slot = _sized(self.plays[-1]) + bytes(_ROOM_TO_GROW) if len(over) < len(self.plays) else b""
        profile = b"", 0
        if (held := self._profile) and len(self.plays) > SHORT_HISTORY:
            profile = held if isinstance(held, bytes) else _encode(held), self.stamps()
        # Only as much of a `_StoredViewer` as is needed.
        forms = self._earlier.stored_forms(over) if self._earlier else [play.stored_form() for play in over]
        past = [self.user_id, forms, self.length]
        rare = (
            self.sign_ins or self.future_runs or self.erased_until > NEVER or self.choices is not NO_CHOICES
        )
        if rare or self.older or self.impressions or self.merged or self.forgotten:
            retired_until = None if self.retired_until == NEVER else self.retired_until
            erased_until = None if self.erased_until == NEVER else self.erased_until
            base = self._base if isinstance(self._base, bytes) else _encode(self._base)
            past += *profile, bytes(self.older), retired_until, self.impressions, self.merged, None
            past += self.forgotten, self.sign_ins, self.future_runs, erased_until, self.early_sign_outs
            choices = self.choices if self.choices is not NO_CHOICES and self.choices else None
            past += choices, bytes(self.kept), self.opinion_times, base
            while len(past) > _ALWAYS_STORED and not past[-1]:
                past.pop()
        elif profile[0]:
            past += profile
        kind = _FORMAT | _SIGNED_IN * (self.account is not None)
        return bytes([kind]) + len(slot).to_bytes(3) + slot + _encode(past)

    def encode_newest(self) -> bytes | None:
        """What to write after the header, if only a play under way has changed since `pack` or `decode`."""
        if self.past_changed or not self._slot:
            return None
        play = self.plays[-1]  # `playing` and `_sized` are spelled out, since this runs for each heartbeat
        if not play.reports or play.reports[-1][3] in STOPS:
            return None
        size = len(encoded := _encode(play))
        return size.to_bytes(3) + encoded if size + 3 <= self._slot else None

    def encode_in_parts(self) -> Iterator[bytes]:
        """Viewers that add up to this one's history, each of which fits a Kafka record."""
        if len(whole := self.encode()) <= _LARGE_BYTES:
            yield whole
            return
        part = Viewer()
        part.older, part.retired_until, part.forgotten = self.older, self.retired_until, self.forgotten
        part.kept, part.opinion_times = self.kept, self.opinion_times
        yield part.encode()
        for choices in self.choices.parts(_IDS_IN_A_PART // 2):
            part = Viewer()
            part.choices = choices
            yield part.encode()
        for play in self.plays:
            part = Viewer()
            part.plays = [play]
            yield part.encode()
        impressions = list(self.impressions.items())
        for start in range(0, max(len(self.merged), len(impressions)), _IDS_IN_A_PART):
            part, these = Viewer(), slice(start, start + _IDS_IN_A_PART)
            part.merged, part.impressions = self.merged[these], dict(impressions[these])
            yield part.encode()

    def _over(self) -> list[Play]:
        """The plays that are no longer under way."""
        return self.plays[:-1] if self.plays and self.plays[-1].playing else self.plays

    @classmethod
    def decode(cls, stored: bytes, facts: Mapping[str, VideoFacts] = {}) -> "Viewer":
        """Its plays are not rated: `ReducerContext.open` does that."""
        if (version := stored[0] & ~_SIGNED_IN) > _FORMAT:
            raise ValueError(f"a viewer is stored in format {version}, which needs a newer nextreel")
        viewer = cls(facts)
        viewer._slot = int.from_bytes(stored[1:HEADER_BYTES])
        stored_past, under_way = split_stored(stored)
        past = _decode_past(stored_past)
        viewer.user_id, viewer.plays, viewer.length = past.user_id, past.plays, past.length
        viewer._profile, viewer.profile_stamp = past.profile, past.profile_stamp
        viewer.impressions, viewer.forgotten, viewer.merged = past.impressions, past.forgotten, past.merged
        viewer.sign_ins = [(0, past.account)] if past.account else past.sign_ins
        viewer.early_sign_outs, viewer.future_runs = past.early_sign_outs, past.future_runs
        if past.erased_until is not None:
            viewer.erased_until = past.erased_until
        if past.choices is not None:
            viewer.choices = past.choices
        if past.retired_until is not None:
            viewer.older = OlderVideos.of_format_1(past.older) if version == 1 else OlderVideos(past.older)
            viewer.retired_until, viewer.kept = past.retired_until, Bookmarks(past.bookmarks)
            viewer.opinion_times, viewer._base = past.opinion_times, past.base_profile
        if under_way:
            viewer.plays.append(under_way)
        if version == 1:
            viewer._upgrade()
        return viewer

    def _upgrade(self) -> None:
        """From format 1."""
        upgrade_plays(self.plays, self.older)
        now = time.time() + CLOCK_TOLERANCE_S
        if any(each > now for each in (*(play.latest for play in self.plays), *self.forgotten.values())):
            arrived = pull_back(self.plays, self.future_runs, now)
            self.forgotten = {
                key: until if until <= now else arrived for key, until in self.forgotten.items()
            }
            self.retired_until = min(self.retired_until, arrived)
        self.past_changed = True  # or a heartbeat would write its play into the old form


def account_of(stored: bytes | None) -> str | None:
    """Who is signed in on the stored device. For most ids, the header alone says that nobody is."""
    return Viewer.decode(stored).account if stored and stored[0] & _SIGNED_IN else None


def split_stored(stored: bytes) -> tuple[bytes, Play | None]:
    """The part of a stored viewer that heartbeats leave alone, and the play under way, not yet rated."""
    slot, start = int.from_bytes(stored[1:HEADER_BYTES]), HEADER_BYTES + 3
    play = stored[start : start + int.from_bytes(stored[HEADER_BYTES:start])] if slot else None
    return stored[HEADER_BYTES + slot :], _decode_play(play) if play else None


def _sized(play: Play) -> bytes:
    encoded = _encode(play)
    return len(encoded).to_bytes(3) + encoded
