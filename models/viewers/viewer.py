"""One viewer's state, and its stored form."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import reduce

import msgspec
from msgspec import Struct

from ..catalog import NO_FACTS, Erasure, VideoFacts
from ..schema.arrival import CLOCK_TOLERANCE_S
from ..schema.events import Event
from ..schema.fields import id_key
from ..schema.interactions import UserSequence, pack_facts
from ..schema.older import short_key
from ..schema.ratings import NEUTRAL
from .bookmarks import Bookmarks
from .choices import Choices
from .clock import FutureRun
from .earlier import EarlierPlays
from .format_1 import pull_back, upgrade_plays
from .measured_play import STOPS
from .older import OlderVideos
from .plays import Play
from .profile import ALPHA, Profile, one_spelling, step_size, stepped, strongest
from .sign_ins import SignIn, signed_in_at

MAX_PLAYS = 100
NEVER = -math.inf
NO_CHOICES = Choices()  # shared by all who have made none. `Viewer.own_choices` gives one to change.

_NONE: list = []  # shared, for the lists that are replaced and never changed

_FORMAT = 2
_SIGNED_IN = 0x80  # a flag on the format
HEADER_BYTES = 4  # the format, then the size of the slot
_ROOM_TO_GROW = 48  # bytes, for a play that is reported by heartbeats
_ALWAYS_STORED = 3  # fields of `_StoredViewer`
_SHORT_HISTORY = 8  # plays, whose profile takes longer to store than to work out
_LARGE_BYTES = 200_000  # twice what the heaviest honest viewer takes
_TAGS_IN_AN_INTERACTION = 32
_BASE_TAGS = 48
_SAID_IN_A_SEQUENCE = 100  # the latest videos that were declined, and that were saved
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
_decode_profile = msgspec.msgpack.Decoder(Profile).decode
_decode_play = msgspec.msgpack.Decoder(Play).decode


class Viewer:
    """`Viewer()` is someone unknown. The reducer changes viewers; everything else only reads them."""

    __slots__ = (
        "_base",
        "_earlier",
        "_facts",
        "_packed",
        "_profile",
        "_slot",
        "choices",
        "early_sign_outs",
        "emptied",
        "erased_until",
        "erasure",
        "forgotten",
        "future_runs",
        "hashed",
        "impressions",
        "kept",
        "length",
        "merged",
        "older",
        "opinion_times",
        "past_changed",
        "plays",
        "profile_stamp",
        "retired_until",
        "sign_ins",
        "user_id",
    )  # fmt: skip

    def __init__(self, facts: Mapping[str, VideoFacts] = {}) -> None:
        self.user_id = ""
        self.plays: list[Play] = []  # one for each of the latest videos, oldest first
        # Over all plays but the newest, so that a heartbeat leaves it alone. It is decoded only when it is
        # needed, and worked out from the plays while it is empty.
        self._profile: Profile | bytes = b""
        self.profile_stamp = 0  # `stamps()` when it was stored
        self._base: Profile | bytes = (
            b""  # the profile before `plays`, while clips have not yet outweighed it
        )
        self.choices = NO_CHOICES
        self.kept = Bookmarks()  # some videos of `older`, whole
        self.opinion_times: dict[int, float] = {}  # by short key, for the latest opinions in `older`
        self.length = 0  # how many videos were played in all
        self.older = OlderVideos()  # the videos that have left `plays`
        self.retired_until = NEVER  # the time of the newest of those
        self.impressions: dict[str, list[float]] = {}  # when each unplayed video was shown
        self.forgotten: dict[int, float] = {}  # by `id_key`: plays up to this time were removed
        self.merged: list[str] = _NONE  # the ids that were merged into this one
        self.sign_ins: list[SignIn] = []  # the accounts that this id was merged into
        # Sign-outs that may have overtaken their sign-in: the time, and a hash of the account.
        self.early_sign_outs: list[tuple[float, bytes]] = _NONE
        self.future_runs: list[FutureRun] = []
        self.erased_until = NEVER  # stored, to tell a viewer who came back from a copy before the erasure
        # The rest is not stored.
        self._facts = facts
        self._earlier: EarlierPlays | None = None  # only for a viewer who is stored again and again
        self.hashed: tuple[object, int] | None = None  # a hasher, and what it makes of this id
        self.erasure: Erasure | None = None
        self.past_changed = False  # more than the newest play has changed since it was stored
        self.emptied = False  # erased or merged away, so their cached lists must go too
        self._slot, self._packed = 0, False

    @property
    def account(self) -> str | None:
        """Who is signed in on this device now."""
        return signed_in_at(self.sign_ins) if self.sign_ins else None

    @property
    def known(self) -> bool:
        """Whether there is anything to show. A device that was signed out is unknown again."""
        return bool(
            self.plays or self.impressions or self.merged or self.forgotten or self.choices or self.account
        )

    @property
    def empty(self) -> bool:
        """Whether there is nothing to store."""
        return not (self.known or self.sign_ins or self.older)

    @property
    def language(self) -> str | None:
        """The principal language: the viewer's setting, or else that of most recent plays."""
        if self.choices.stated and (stated := self.choices.setting("language")):
            return stated
        spoken = [play.language for play in reversed(self.plays) if play.language]
        return Counter(spoken).most_common(1)[0][0] if spoken else None

    def index_of(self, video_id: str) -> int | None:
        for at, play in enumerate(self.plays):
            if play.video_id == video_id:
                return at
        return None

    def play_of(self, video_id: str) -> Play | None:
        """Among the latest plays and the bookmarks."""
        at = self.index_of(video_id)
        return self.kept.get(video_id) if at is None else self.plays[at]

    @property
    def bookmarks(self) -> dict[str, Play]:
        """Copies of the older plays that are a resume point or a place in a show. They have no rating."""
        return self.kept.plays() if self.kept else {}

    def has_removed(self, event: Event) -> bool:
        """Whether the event's video has been removed from the history since."""
        return (event.received or event.time) <= self.forgotten.get(id_key(event.video_id), NEVER)

    def own_choices(self) -> Choices:
        """The choices, for a change."""
        if self.choices is NO_CHOICES:
            self.choices = Choices()
        self.past_changed = True
        return self.choices

    def sequence(self) -> UserSequence:
        """For a lookup."""
        sequence = self.sequence_before(len(self.plays), tags=False)
        if self.plays:
            newest, rating = self.plays[-1], self.plays[-1].rating
            if rating < NEUTRAL and newest.playing and not newest.opinion:  # it has begun, and is no skip yet
                facts = pack_facts(newest.latest, newest.watched, rating := NEUTRAL)
                sequence.facts = sequence.facts[: -len(facts)] + facts
            tags = self._facts.get(newest.video_id, NO_FACTS).tags
            sequence.tags = stepped(self._past_profile(), tags, rating, newest.duration_s)
        sequence.older = bytes(self.older)
        if (choices := self.choices) is not NO_CHOICES:
            sequence.declined = tuple(
                each.video_id for each in choices.not_interested()[:_SAID_IN_A_SEQUENCE]
            )
            sequence.saved = tuple(choices.saved()[:_SAID_IN_A_SEQUENCE])
        return sequence

    def sequence_before(self, at: int, tags: bool = True) -> UserSequence:
        """For an interaction: the plays before this index. Only the newest have a tag profile at hand."""
        plays = self.plays[:at]
        offsets = [play.utc_offset_min for play in self.plays[-8:] if play.utc_offset_min is not None]
        if self._earlier:
            facts = self._earlier.sequence_facts(self.plays, at)
        else:
            facts = b"".join([pack_facts(play.latest, play.watched, play.rating) for play in plays])
        sequence = UserSequence(
            [play.video_id for play in plays],
            facts,
            self.length - (len(self.plays) - at),
            offsets[-1] if offsets else 0,
            self.language,
        )
        if tags and at and at >= len(self.plays) - 1:
            profile = self._past_profile()
            profile = self._stepped(profile, plays[-1]) if at == len(self.plays) else profile
            sequence.tags = strongest(profile, _TAGS_IN_AN_INTERACTION)
        if self.choices.stated:
            sequence.interests = tuple(self.choices.setting("interests") or ())
        return sequence

    def tags(self) -> Profile:
        """The moving average, without IDF, strongest first."""
        return one_spelling(self._stepped(self._past_profile(), self.plays[-1])) if self.plays else {}

    @property
    def lacks_profile(self) -> bool:
        return not self._profile and len(self.plays) > _SHORT_HISTORY

    def step_profile(self) -> None:
        """Call it when a new play has come after the newest."""
        if self._profile:
            self._profile = self._stepped(self._past_profile(), self.plays[-2])
        elif self.lacks_profile:
            self._past_profile()

    def take_oldest(self, late: Play | None) -> Play:
        """It goes into the base profile, which matters only while most of the plays after it are clips."""
        retired = self.plays.pop(0)
        if self._earlier:
            self._earlier.drop_oldest(retired)
        if retired is not late and (self._base or step_size(self.plays[-1].duration_s) < ALPHA):
            if sum([step_size(play.duration_s) for play in self.plays]) > ALPHA * MAX_PLAYS / 2:
                self._base = b""
            else:
                self._base = self._stepped(self._base_profile(), retired)
        return retired

    def forget_older(self, video_id: str) -> bool:
        """Returns whether the video was among the older ones."""
        if found := self.older.discard(video_id):
            self._base = b""  # its part in that cannot be taken out
        self.kept.take(video_id)
        self.opinion_times.pop(short_key(video_id), None)
        return found

    def drop_profile(self) -> None:
        """Call it when an earlier play, or its video, has changed."""
        self._profile, self._earlier, self.past_changed = b"", None, True

    def revised(self) -> None:
        """Call it when an earlier play has changed in a way that leaves the profile as it is."""
        self._earlier, self.past_changed = None, True

    def stamps(self) -> int:
        """A checksum of the catalogue's facts that the profile rests on."""
        stamps, count = (self._earlier.stamps, len(self._earlier.sizes)) if self._earlier else (0, 0)
        return stamps + sum([play.stamp for play in self.plays[count:-1]])

    def _past_profile(self) -> Profile:
        if not self._profile:
            self._profile = reduce(self._stepped, self.plays[:-1], self._base_profile())
        elif isinstance(self._profile, bytes):
            self._profile = _decode_profile(self._profile)
        return self._profile

    def _base_profile(self) -> Profile:
        if isinstance(self._base, bytes):
            return _decode_profile(self._base) if self._base else {}
        return self._base

    def _stepped(self, profile: Profile, play: Play) -> Profile:
        return stepped(profile, self._facts.get(play.video_id, NO_FACTS).tags, play.rating, play.duration_s)

    def erase(self, erasure: Erasure) -> None:
        self.__init__(self._facts)
        self.erasure, self.erased_until = erasure, erasure.until
        self.past_changed = self.emptied = True

    def take_history(self) -> "Viewer":
        """Move all that was watched to a new viewer. What concerns the id itself stays."""
        guest = copy(self)
        guest.sign_ins, guest.early_sign_outs, guest.future_runs = [], [], []
        self.plays, self.impressions, self.forgotten, self.older = [], {}, {}, OlderVideos()
        self.choices, self.kept, self.opinion_times, self._base = NO_CHOICES, Bookmarks(), {}, b""
        self.length, self.retired_until, self.emptied = 0, NEVER, True
        self.drop_profile()
        return guest

    def take_part(self, chosen: Callable[[float], bool]) -> "Viewer":
        """Move the latest plays and the choices of the chosen times to a new viewer."""
        guest = Viewer(self._facts)
        guest.plays = [play for play in self.plays if chosen(play.latest)]
        self.plays = [play for play in self.plays if not chosen(play.latest)]
        if guest.plays:
            self.length, self.emptied = self.length - len(guest.plays), True
            self.drop_profile()
        if self.choices and guest.own_choices().merge(self.choices, chosen):
            self.choices, self.emptied = Choices().merge(self.choices, lambda time: not chosen(time)), True
        return guest

    def pack(self) -> bytes:
        """Make the viewer compact, in memory too, and return the form that the caller is about to store."""
        over = self._over()
        if self._earlier is None and self._packed and len(over) > _SHORT_HISTORY:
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
        if (held := self._profile) and len(self.plays) > _SHORT_HISTORY:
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
            past += self.choices or None, bytes(self.kept), self.opinion_times, base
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
