"""What one viewer's state holds. `ProfiledViewer` adds their tag profile, and `Viewer` the stored form."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from typing import Self

from ..catalog import Erasure, VideoFacts
from ..schema.events import Event
from ..schema.fields import id_key
from ..schema.older import short_key
from .bookmarks import Bookmarks
from .choices import Choices
from .clock import FutureRun
from .earlier import EarlierPlays
from .older import OlderVideos
from .plays import Play
from .profile import Profile
from .sign_ins import SignIn, signed_in_at

MAX_PLAYS = 100
NEVER = -math.inf
NO_CHOICES = Choices()  # shared by all who have made none. `Viewer.own_choices` gives one to change.

_NONE: list = []  # shared, for the lists that are replaced and never changed


class ViewerFields:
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
        self._base: Profile | bytes = b""  # the profile before `plays`, until clips have outweighed it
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
            self.plays or self.impressions or self.merged or self.forgotten or self.account or self.choices
        )

    @property
    def empty(self) -> bool:
        """Whether there is nothing to store."""
        return not (self.sign_ins or self.known or self.older)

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

    def erase(self, erasure: Erasure) -> None:
        self.__init__(self._facts)
        self.erasure, self.erased_until = erasure, erasure.until
        self.past_changed = self.emptied = True

    def take_history(self) -> Self:
        """Move all that was watched to a new viewer. What concerns the id itself stays."""
        guest = copy(self)
        guest.sign_ins, guest.early_sign_outs, guest.future_runs = [], [], []
        self.plays, self.impressions, self.forgotten, self.older = [], {}, {}, OlderVideos()
        self.choices, self.kept, self.opinion_times, self._base = NO_CHOICES, Bookmarks(), {}, b""
        self.length, self.retired_until, self.emptied = 0, NEVER, True
        self.drop_profile()
        return guest

    def take_part(self, chosen: Callable[[float], bool]) -> Self:
        """Move the latest plays and the choices of the chosen times to a new viewer."""
        guest = type(self)(self._facts)
        guest.plays = [play for play in self.plays if chosen(play.latest)]
        self.plays = [play for play in self.plays if not chosen(play.latest)]
        if guest.plays:
            self.length, self.emptied = self.length - len(guest.plays), True
            self.drop_profile()
        if self.choices and guest.own_choices().merge(self.choices, chosen):
            self.choices, self.emptied = Choices().merge(self.choices, lambda time: not chosen(time)), True
        return guest
