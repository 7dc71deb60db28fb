"""Simulated viewers. They choose by a hidden taste, never by what they are recommended."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from .catalogue import Record, Subjects

# The web app offers these, and nobody else plays as them.
FEATURED = [f"simulated-{name}" for name in ("ada", "bruno", "chloe", "dev", "emeka", "freya")]
CROWD = [f"simulated-{number:03}" for number in range(1, 301)]
HEARTBEAT_S = 2

_LANGUAGES = ["en", "fr", "es", "de"]
_PAST_S = 6 * 3600
_UNKNOWN_DURATION_S, _LONGEST_STAY_S = 10, 60


class SimulatedPlay(NamedTuple):
    video: Record
    watched: float
    liked: bool


class SimulatedViewer:
    def __init__(self, user_id: str, number: int, subjects: Subjects, language: str | None = None) -> None:
        self.user_id = user_id
        self._random = random.Random(user_id)
        names = list(subjects)
        self._interest = {name: 0.015 for name in names}
        second = number + self._random.choice([-1, 1, 1, 2])
        self._interest[names[second % len(names)]] = self._random.uniform(0.1, 0.7)
        self._interest[names[number % len(names)]] = 1.0
        self._subjects = subjects
        self._language = language or self._random.choices(_LANGUAGES, [5, 2, 1, 1])[0]
        self._seen: set[str] = set()
        self._latest: Record = {}

    def choose(self) -> SimulatedPlay:
        """Prefers the next episode, and then unseen videos in the viewer's subjects and language."""
        subject = self._random.choices(list(self._subjects), self._subject_weights())[0]
        videos = self._subjects[subject]
        video = self._random.choices(videos, [self._video_weight(*each) for each in enumerate(videos)])[0]
        self._seen.add(video["video_id"])
        self._latest = video
        if self._random.random() > 0.35 + 0.6 * self._interest[subject] ** 0.5:
            return SimulatedPlay(video, self._random.uniform(0.03, 0.3), False)
        return SimulatedPlay(video, 1.0, self._random.random() < 0.2)

    def reports(self, choice: SimulatedPlay, now: float) -> Iterator[Record]:
        """What their player sends, one report every `HEARTBEAT_S`."""
        play = self._play(choice.video) | {"session_id": f"{now:.3f}"}
        duration_s = choice.video.get("duration_s")
        stay_s = round(min(choice.watched * (duration_s or _UNKNOWN_DURATION_S), _LONGEST_STAY_S), 1)
        yield play | {"type": "start", "position_s": 0}
        for position_s in range(HEARTBEAT_S, int(stay_s), HEARTBEAT_S):
            yield play | {"type": "progress", "position_s": position_s}
        ending = "end" if stay_s == duration_s else "pause"
        yield play | {"type": ending, "position_s": stay_s, "liked": choice.liked}

    def summary(self, choice: SimulatedPlay, time: float) -> Record:
        return self._play(choice.video) | {
            "watched": round(choice.watched, 2),
            "liked": choice.liked,
            "timestamp": time,
        }

    def _play(self, video: Record) -> Record:
        spoken = video.get("language")
        return {
            "user_id": self.user_id,
            "video_id": video["video_id"],
            "audio_language": spoken,
            "subtitle_language": self._language if spoken and spoken != self._language else None,
        }

    def _subject_weights(self) -> list[float]:
        return [
            self._interest[name] * (0.02 + sum(v["video_id"] not in self._seen for v in videos) / len(videos))
            for name, videos in self._subjects.items()
        ]

    def _video_weight(self, place: int, video: Record) -> float:
        if video["video_id"] in self._seen:
            return 1e-4
        if episode := video.get("episode"):
            latest = self._latest.get("series_id"), self._latest.get("episode")
            if latest == (video["series_id"], episode - 1):
                return 10
            if episode > 1:
                return 0.1
        return (3 if video.get("language") == self._language else 1) / (1 + place / 4)


def crowd(subjects: Subjects) -> list[SimulatedViewer]:
    return [SimulatedViewer(user_id, number, subjects) for number, user_id in enumerate(CROWD)]


def past(people: list[SimulatedViewer], subjects: Subjects, now: float) -> list[Record]:
    """The last hours' plays, in time order. Featured viewers come first: two subjects, and a show begun."""
    rng, plays = random.Random(0), []
    videos = sum(map(len, subjects.values()))
    for person in people:
        start = now - rng.uniform(3600, _PAST_S)
        count = min(rng.randint(6, 14), max(videos // 3, 1))
        plays += [person.summary(person.choose(), start + 120 * step) for step in range(count)]
    shelves = list(subjects.values())
    pilots = [video for shelf in shelves for video in shelf if video.get("episode") == 1]
    for number, user_id in enumerate(FEATURED):
        person = SimulatedViewer(user_id, number, subjects, _LANGUAGES[number % len(_LANGUAGES)])
        if pilots:
            pilot = SimulatedPlay(pilots[(number + 1) % len(pilots)], 1.0, False)
            plays.append(person.summary(pilot, now - _PAST_S - 3600))
        for step in range(count := min(5, max(videos // 3, 1))):
            shelf = shelves[(number + step % 2) % len(shelves)]
            choice = SimulatedPlay(shelf[(2 + step) % len(shelf)], 0.4 if step == 2 else 1.0, step == 3)
            plays.append(person.summary(choice, now - _PAST_S - 120 * (count - step)))
    return sorted(plays, key=lambda play: play["timestamp"])


def mistakes(video_id: str) -> list[Record]:
    """From a faulty player, so that the console has dead letters to show."""
    report = {"user_id": "simulated-faulty-player", "video_id": video_id}
    return [report | {"type": "progress", "position_s": -4}, report | {"watched": 1, "timestamp": "teatime"}]


def live(people: list[SimulatedViewer], at_once: int, now: float) -> Iterator[list[Record]]:
    """Yields the reports of all running players, once for each heartbeat, without end."""
    rng = random.Random(now)
    players: dict[SimulatedViewer, Iterator[Record]] = {}
    while True:
        if len(players) < at_once and (person := rng.choice(people)) not in players:
            players[person] = person.reports(person.choose(), now)
        reports = {person: next(player, None) for person, player in players.items()}
        players = {person: players[person] for person, report in reports.items() if report}
        yield [report for report in reports.values() if report]
        now += HEARTBEAT_S
