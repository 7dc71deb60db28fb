"""What a viewer has said outright. The latest word on each thing counts, in any order of arrival."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from ..schema.events import Scope
from ..schema.settings import RESTRICTIONS, ViewerSettings

MAX_SAVED = MAX_NOT_INTERESTED = 1000
MAX_CLICKS = 32
_MAX_TAKEN_BACK = 200  # these only stop a late or repeated event from undoing them
_BEFORE_ALL_S = 2.0**35  # longer than the span of the times that records may state
_NO_SETTINGS = ViewerSettings()


class NotInterested(NamedTuple):
    video_id: str
    scope: Scope
    target: str | None  # the video's show or owner, as the catalogue had it at the time
    time: float


class Choices(Struct, array_like=True, gc=False):
    """Stored as an array: add fields at the end only. Each number is a time."""

    clicks: list[tuple[float, str]] = []  # the latest, with their videos
    stated: dict[str, tuple[float, Any]] = {}  # by the setting's name
    saves: dict[str, float] = {}
    unsaves: dict[str, float] = {}
    declines: dict[str, dict[Scope, tuple[float, str | None]]] = {}  # by video
    unrates: dict[str, float] = {}
    undeclines: dict[str, float] = {}  # each `unrate` with a scope

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    @property
    def settings(self) -> ViewerSettings:
        if not self.stated:
            return _NO_SETTINGS
        return msgspec.convert({name: value for name, (_, value) in self.stated.items()}, ViewerSettings)

    def setting(self, name: str) -> Any:
        """One of `settings`, as it is stored, or None."""
        return self.stated[name][1] if name in self.stated else None

    def saved(self) -> list[str]:
        """My list, latest first."""
        return sorted(self.saves, key=lambda video_id: (-self.saves[video_id], video_id))

    def not_interested(self) -> list[NotInterested]:
        """Latest first."""
        found = [
            NotInterested(video_id, scope, target, time)
            for video_id, scopes in self.declines.items()
            for scope, (time, target) in scopes.items()
        ]
        return sorted(found, key=lambda each: (-each.time, each.video_id, each.scope))

    def click(self, video_id: str, time: float) -> bool:
        """Whether it is news. One that is older than all those kept is taken for a repeat."""
        clicks, click = self.clicks, (time, video_id)
        if click in clicks or (len(clicks) == MAX_CLICKS and click < clicks[0]):
            return False
        self.clicks = sorted([*clicks, click])[-MAX_CLICKS:]
        return True

    def state(self, name: str, value: Any, time: float, as_guest: bool = False) -> None:
        """What was set for a guest never lifts a restriction of the account that they sign in to."""
        if as_guest and name in RESTRICTIONS and time > -_BEFORE_ALL_S / 2:
            time -= _BEFORE_ALL_S
        held = self.stated.get(name)
        if held is None or (time, repr(value)) > (held[0], repr(held[1])):
            self.stated[name] = time, value

    def save(self, video_id: str, time: float) -> None:
        if video_id not in self.unsaves or time > self.unsaves[video_id]:
            self.unsaves.pop(video_id, None)
            _note(self.saves, video_id, time, MAX_SAVED)

    def unsave(self, video_id: str, time: float) -> None:
        if time >= self.saves.get(video_id, time):
            self.saves.pop(video_id, None)
            _note(self.unsaves, video_id, time, _MAX_TAKEN_BACK)

    def decline(self, video_id: str, scope: Scope, target: str | None, time: float) -> None:
        for times in (self.unrates, self.undeclines):
            if any(id_ in times and time <= times[id_] for id_ in (video_id, target)):
                return
        scopes = self.declines.setdefault(video_id, {})
        held_time, held_target = scopes.get(scope, (time, None))
        scopes[scope] = max(time, held_time), held_target or target
        if len(self.declines) > MAX_NOT_INTERESTED:  # single videos go before shows and owners
            declines = self.declines
            del declines[min(declines, key=lambda key: ([*declines[key]] != ["video"], _last(declines[key])))]

    def unrate(self, video_id: str, time: float) -> None:
        _note(self.unrates, video_id, time, _MAX_TAKEN_BACK)
        self._drop_declines(video_id, time)

    def undecline(self, video_id: str, time: float) -> None:
        _note(self.undeclines, video_id, time, _MAX_TAKEN_BACK)
        self._drop_declines(video_id, time)

    def _drop_declines(self, video_id: str, time: float) -> None:
        """A show's or an owner's own id also takes back what was said of it through a video."""
        for declined, scopes in list(self.declines.items()):
            for scope, (said, target) in list(scopes.items()):
                if said <= time and video_id in (declined, target):
                    del scopes[scope]
            if not scopes:
                del self.declines[declined]

    def is_taken_back(self, video_id: str, time: float) -> bool:
        """Whether an `unrate` came after an opinion of this time."""
        return video_id in self.unrates and time <= self.unrates[video_id]

    def merge(self, other: "Choices", chosen: Callable[[float], bool], as_guest: bool = False) -> "Choices":
        """Add what the other said at the chosen times."""
        for time, video_id in other.clicks:
            if chosen(time):
                self.click(video_id, time)
        for name, (time, value) in other.stated.items():
            if chosen(time if time > -_BEFORE_ALL_S / 2 else time + _BEFORE_ALL_S):
                self.state(name, value, time, as_guest)
        for say, times in (
            (self.save, other.saves),
            (self.unsave, other.unsaves),
            (self.unrate, other.unrates),
            (self.undecline, other.undeclines),
        ):
            for video_id, time in times.items():
                if chosen(time):
                    say(video_id, time)
        for video_id, scope, target, time in other.not_interested():
            if chosen(time):
                self.decline(video_id, scope, target, time)
        return self

    def parts(self, ids: int) -> Iterator["Choices"]:
        """Choices that add up to these, with about this many ids each."""
        yield Choices(self.clicks, self.stated)
        for name in ("saves", "unsaves", "declines", "unrates", "undeclines"):
            items = list(getattr(self, name).items())
            for start in range(0, len(items), ids):
                yield Choices(**{name: dict(items[start : start + ids])})  # pyright: ignore[reportArgumentType]


def _note(times: dict[str, float], video_id: str, time: float, most: int) -> None:
    times[video_id] = max(time, times.get(video_id, time))
    if len(times) > most:
        del times[min(times, key=lambda key: (times[key], key))]


def _last(scopes: dict[Scope, tuple[float, str | None]]) -> float:
    return max(time for time, _ in scopes.values())
