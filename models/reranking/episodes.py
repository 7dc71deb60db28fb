"""Which episode of a show is the right one for a viewer, and in which version."""

from collections.abc import Container, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..index.filter_index import CatalogIndex
from ..index.shows import SAME_RELEASE_S, Show, arrival_time, live_state, release_time, watchable_from
from ..schema.videos import LATEST, Video
from ..sources.show_starts import ShowStarts
from ..viewers.plays import Play
from ..viewers.viewing import BEGUN, FINISHED, OPENED
from .played import PlayedRows

_MARKED_TOGETHER_S = 10  # episodes finished this close together were marked as watched, in any order
_SAME_CUT = 0.05  # versions whose lengths differ by less than this share have the same positions


class Place(NamedTuple):
    """The episode that a viewer watched last."""

    row: int
    number: int  # in `Show.episodes`
    time: float = 0.0  # 0 where only a mark of the play is left
    finished: bool = True
    again: bool = False  # a rewatch
    play: Play | None = None  # which may be of a deleted video
    ahead: bool = False  # the episode that they watched is deleted, and this is the one after it


class EpisodeStep(NamedTuple):
    """The episode to play."""

    row: int
    after: int | None = None  # the row of the episode that leads to it
    missing: int = 0  # how many episodes in between cannot be watched
    resumed: bool = False
    begun: Play | None = None  # the play to resume, which may be of another version


class EpisodeFinder:
    """Serves one lookup. `watchable` marks the videos that the viewer could play, whatever the list.

    `declined` has the rows that they are not interested in. With `start_over`, seen episodes count as unseen.
    """

    def __init__(
        self, index: CatalogIndex, starts: ShowStarts, played: PlayedRows, watchable: np.ndarray,
        declined: Container[int], language: str | None, now: float, start_over: bool,
    ) -> None:  # fmt: skip
        self._index, self._starts, self._played = index, starts, played
        self._watchable, self._declined = watchable, declined
        self._language, self._now, self._start_over = language, now, start_over
        self.series_keys = starts.series
        self._places: dict[Show, Place | None] = {}
        self._latest: dict[Show, bool] = {}
        self._marks: dict[Show, Place | None] = {}

    def ordered(self, series_id: str | None) -> Show | None:
        """The show, if it has an order: one that is given, numbered, or learned from newcomers."""
        show = None if series_id is None else self._index.show(series_id)
        return (
            show if show and show.episodes and (show.order or show.numbered or self.is_latest(show)) else None
        )

    def is_latest(self, show: Show) -> bool:
        if show not in self._latest:
            self._latest[show] = show.order == LATEST if show.order else self._starts.at_the_latest(show)
        return self._latest[show]

    def place(self, show: Show) -> Place | None:
        if show not in self._places:
            place, marked = self._find_place(show), self._marked(show)
            self._places[show] = marked if marked and (not place or place.time <= marked.time) else place
        return self._places[show]

    def dropped(self, show: Show) -> bool:
        """Whether the viewer disliked half of the episodes that they saw, and has not watched on since.

        So one weak episode does not drop a show that they follow.
        """
        played = self._played
        if not played.has_dislikes:
            return False
        if played.dislikes_show(show.series_id):
            return True
        if not (disliked := {show.places[row] for row in played.met(show) if played.disliked(row)}):
            return False
        if (place := self.place(show)) and place.number > max(disliked):
            return False
        seen = disliked | {show.places[row] for row in played.met(show) if played.finished(row)}
        return 2 * len(disliked) >= len(seen)

    def step(
        self, show: Show, mask: np.ndarray, near: int | None = None, unseen: bool = False
    ) -> EpisodeStep | None:
        """Where the viewer goes on, among the rows of `mask`. With `unseen`, a rewatch is passed over.

        `near` is a row whose version is wanted, if nothing else decides.
        """
        if self.dropped(show):
            return None
        place = self.place(show)
        if self.is_latest(show):
            return self._edition(show, place, mask, near)
        if place is None:
            # Whoever has turned the first episode down has no use for the second.
            declined = show.episodes[0][0] in self._declined
            return None if declined else self._first(show, range(len(show.episodes)), mask, near)
        if place.ahead:
            return self._first(show, range(place.number, len(show.episodes)), mask, near)
        rewatching = place.again and not unseen
        if not place.finished and (rewatching or not place.again) and self._can_watch(show, place.number):
            row = place.row if mask[place.row] else self._version(show, place.number, mask, place.row)
            if not self._played.disliked(place.row):
                return None if row is None else _resuming(show, row, place.play)
        if rewatching and (news := self._news(show, mask)) and self.came_out(news) > place.time:
            return news
        return self.following(show, place.row, mask, skip_finished=not rewatching)

    def following(
        self, show: Show, row: int, mask: np.ndarray, skip_finished: bool = True
    ) -> EpisodeStep | None:
        """The episode after this one."""
        number = show.places[row]
        numbers = chain(range(number + 1, len(show.episodes)), range(number + 1) if self._start_over else ())
        if (step := self._first(show, numbers, mask, row, skip_finished)) is None:
            return None
        missing, reached = 0, show.places[step.row]
        for between in range(number + 1, reached + 1):
            if between < reached and self._behind(show, between):
                missing = 0  # the viewer is past any gap before it
            else:
                absent = show.absent_before(between)
                if absent and self._played.saw_deleted_after(row):
                    absent = 0  # they probably watched it before it went
                missing += absent + (not self._can_watch(show, between))
        return step._replace(after=row, missing=missing)

    def came_out(self, step: EpisodeStep) -> float:
        """When the step's episode could first be watched, or 0 if it came with the episode before it."""
        if step.after is None:
            return 0.0
        time, before = (watchable_from(self._index.videos[row]) for row in (step.row, step.after))
        return min(time, self._now) if time > before + SAME_RELEASE_S else 0.0

    def opens_season(self, step: EpisodeStep) -> bool:
        videos = self._index.videos
        return step.after is not None and (videos[step.row].season or 1) > (videos[step.after].season or 1)

    def _news(self, show: Show, mask: np.ndarray) -> EpisodeStep | None:
        """The episode after the furthest that the viewer ever finished."""
        furthest = next(filter(self._played.finished, reversed(self._played.met(show))), None)
        return None if furthest is None else self.following(show, furthest, mask)

    def _edition(
        self, show: Show, place: Place | None, mask: np.ndarray, near: int | None
    ) -> EpisodeStep | None:
        """The latest edition that is out. For whoever has seen it, the next live event, if there is one."""
        current = coming = None
        for number in reversed(range(len(show.episodes))):
            if (row := self._version(show, number, mask, place.row if place else near)) is not None:
                if (release_time(show.members[row]) or 0) <= self._now:
                    current = row
                    break
                coming = row
            elif show.episodes[number][0] in self._declined:
                return None  # yesterday's news is no stand-in
        if place and place.ahead:
            place = None
        if place and not place.finished and mask[place.row] and not self._played.disliked(place.row):
            newer = current is not None and show.places[current] > place.number
            overtaken = newer and arrival_time(show.members[current or 0]) > place.time
            if not overtaken or self._played.live_state(place.row, self._now) == "live":
                return EpisodeStep(place.row, resumed=True)
        if current is not None and not self._behind(show, show.places[current]):
            return EpisodeStep(current, place.row if place and place.number < show.places[current] else None)
        if coming is not None and (current is None or live_state(show.members[coming], self._now)):
            return EpisodeStep(coming)
        return None

    def _first(
        self,
        show: Show,
        numbers: Iterable[int],
        mask: np.ndarray,
        near: int | None,
        skip_finished: bool = True,
    ) -> EpisodeStep | None:
        for number in numbers:
            row = self._version(show, number, mask, near)
            if row is not None and not self._behind(show, number, skip_finished):
                play = self._played.play(row)  # they may have begun it, and then gone back an episode
                return EpisodeStep(row, resumed=bool(play and self._played.viewing(play).stage == BEGUN))
        return None

    def _can_watch(self, show: Show, number: int) -> bool:
        return any(self._watchable[row] for row in show.episodes[number])

    def _behind(self, show: Show, number: int, finished: bool = True) -> bool:
        """Whether any version of the episode was disliked or, with `finished`, watched through."""
        played, rows = self._played, show.episodes[number]
        if finished and not self._start_over and (marked := self._marked(show)) and number <= marked.number:
            return True
        if not played.met(show):
            return False
        return any(map(played.disliked, rows)) or (
            finished and not self._start_over and any(map(played.finished, rows))
        )

    def _version(self, show: Show, number: int, mask: np.ndarray, near: int | None) -> int | None:
        """The version most like the one that the viewer watched, or else one in their language."""
        rows = [row for row in show.episodes[number] if mask[row]]
        if len(rows) < 2:
            return rows[0] if rows else None
        other = None if near is None else self._index.videos[near]
        watched = near in self._played.met(show)

        def fit(row: int) -> tuple[bool, ...]:
            video = show.members[row]
            same = bool(other and video.language == other.language)
            spoken = self._language is not None and self._language in (video.language, *video.languages)
            return watched and same, spoken, same, bool(other and video.attributes == other.attributes)

        return max(rows, key=fit)

    def _marked(self, show: Show) -> Place | None:
        """For a show that was marked as watched: the last episode that was out by then."""
        if show not in self._marks:
            self._marks[show] = None
            if show.episodes and (time := self._played.show_watched_at(show.series_id)) is not None:
                out = [watchable_from(show.video_at(number)) for number in range(len(show.episodes))]
                # An imported catalogue without dates seems to have come out after its own history.
                until = max(time, min(out) + SAME_RELEASE_S)
                number = max(number for number, each in enumerate(out) if each <= until)
                self._marks[show] = Place(show.episodes[number][0], number, time)
        return self._marks[show]

    def _find_place(self, show: Show) -> Place | None:
        played, best = self._played, None
        met = played.met(show)
        # A log that has only dates gives a day's episodes one time, so the number breaks ties.
        kept = [(play.latest, show.places[row], row, play) for row in met if (play := played.play(row))]
        deleted = played.of_deleted.get(show.series_id, ()) if show.numbered else ()
        for video, play in deleted:
            number, replaced = show.locate(video)
            if replaced:
                kept.append((play.latest, number, show.episodes[number][0], play))
        for latest, number, row, play in sorted(kept, key=lambda each: each[:3], reverse=True):
            leeway = _MARKED_TOGETHER_S if best and best.finished and best.again else 0
            if best and (latest + leeway, number) < (best.time, best.number):
                break  # no viewing is later than its play's last event
            viewing = played.viewing(play)
            running = viewing.stage != OPENED and played.live_state(row, self._now) == "live"
            finished = viewing.stage == FINISHED and not running
            if best and leeway and finished and abs(viewing.time - best.time) < leeway:
                later = number > best.number
            else:
                later = not best or (viewing.time, number) > (best.time, best.number)
            # A few seconds of an episode, by autoplay or by mistake, do not move the viewer's place.
            if later and (running or viewing.stage in (BEGUN, FINISHED)):
                best = Place(row, number, viewing.time, finished, viewing.again, play)
        if best := best or self._after_deleted(show, deleted):
            return best
        furthest = next(filter(played.finished, reversed(met)), None)
        return None if furthest is None else Place(furthest, show.places[furthest])

    def _after_deleted(self, show: Show, deleted: Iterable[tuple[Video, Play]]) -> Place | None:
        """The place of a viewer whose episodes are all gone, as on a server that deletes what was watched."""
        watched = [
            (viewing.time, show.locate(video)[0], play)
            for video, play in deleted
            if (viewing := self._played.viewing(play)).stage in (BEGUN, FINISHED)
        ]
        if not watched:
            return None
        time, number, play = max(watched, key=lambda each: each[:2])
        if number < len(show.episodes):
            return Place(show.episodes[number][0], number, time, False, play=play, ahead=True)
        return Place(show.episodes[-1][0], number - 1, time, play=play)


def _resuming(show: Show, row: int, play: Play | None) -> EpisodeStep:
    """Another version of an episode starts where this one was left, unless it is a different cut."""
    ours, theirs = show.members[row].duration_s, play and play.duration_s
    other_cut = ours and theirs and abs(ours - theirs) > _SAME_CUT * theirs
    return EpisodeStep(row, resumed=True, begun=None if other_cut else play)
