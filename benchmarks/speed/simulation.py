"""A simulated platform: its catalogue, its viewers' histories, and their players' heartbeats."""

import itertools
import random
import time
from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa

TOPICS, TAGS, WORDS, WIDTH = 200, 3000, 30_000, 768
HEARTBEAT_S = 10
_LONGEST_HISTORY = 300

Keyed = tuple[str, bytes]  # a Kafka record's key and value


def keyed(key: str, record: dict) -> Keyed:
    return key, msgspec.json.encode(record)


class Vectors:
    """Like an image encoder's output: a common offset, a falling spectrum, and topics within genres."""

    def __init__(self, topics: int) -> None:
        self.random = np.random.default_rng(0)
        self._scale = (np.arange(WIDTH) + 4.0).astype(np.float32) ** -0.7
        self._scale /= np.linalg.norm(self._scale)
        genres = self._noise(50)[self.random.integers(50, size=topics)]
        self._centres = 2 * self._noise(1) + 0.7 * genres + 0.7 * self._noise(topics)

    def of(self, topics: np.ndarray) -> np.ndarray:
        return self._centres[topics] + self._noise(len(topics))

    def _noise(self, count: int) -> np.ndarray:
        return self.random.standard_normal((count, WIDTH), np.float32) * self._scale


class Platform:
    """Video n is of topic n % TOPICS. Each viewer keeps to three topics, and low numbers are popular."""

    def __init__(self, videos: int, viewers: int) -> None:
        self.videos, self.viewers, self.now = videos, viewers, time.time()
        chance = np.random.default_rng(0)
        self.durations = chance.lognormal(5.2, 0.9, videos).clip(15, 7200).astype(int)
        self.lengths = 1 + chance.lognormal(0.5, 1.2, viewers).clip(0, _LONGEST_HISTORY - 1).astype(int)
        self._topics = (TOPICS * chance.random((viewers, 3)) ** 2).astype(int)
        self._vectors = Vectors(TOPICS)

    def uploads(self, numbers: range) -> Iterator[Keyed]:
        for video, embedding in self.described(numbers):
            yield keyed(video["video_id"], video | {"embedding": embedding.astype(float).round(3).tolist()})

    def described(self, numbers: range) -> Iterator[tuple[dict, np.ndarray]]:
        """A fifth are episodes, and a tenth have an availability window."""
        chance = random.Random(numbers.start)

        def skewed(name: str, kinds: int, count: int) -> list[str]:
            return [f"{name}{int(kinds ** chance.random())}" for _ in range(count)]

        for n in numbers:
            video = {
                "video_id": f"video-{n}",
                "title": " ".join(skewed("word", WORDS, 5)),
                "description": " ".join(skewed("word", WORDS, 20)),
                "tags": [f"topic{n % TOPICS}", *skewed("tag", TAGS, 3)],
                "duration_s": int(self.durations[n % self.videos]),
                "published_at": self.now - chance.uniform(0, 730 * 86400),
                "owner_id": f"studio{n % 997}",
                "attributes": {
                    "age": (0, 6, 12, 16, 18)[n // TOPICS % 5],
                    "tier": "premium" if n % 7 == 0 else "free",
                    "rare": n % 997 == 0,
                },
            }
            if (shelf := n // TOPICS) % 50 >= 40:
                video |= {"series_id": f"s{n % TOPICS}-{shelf // 50}", "episode": shelf % 50 - 39}
            if n % 10 == 3:
                video["available_until"] = self.now + chance.uniform(-10, 300) * 86400
            yield video, self._vectors.of(np.array([n % TOPICS]))[0]

    @cached_property
    def history(self) -> pa.Table:
        """Four weeks of plays, in sittings, by viewer. Ids are bare numbers here."""
        chance = np.random.default_rng(1)
        viewers = np.repeat(np.arange(self.viewers), self.lengths)
        count = len(viewers)
        resumes = (chance.random(count) < 0.4) | (np.diff(viewers, prepend=-1) > 0)
        sitting = resumes.cumsum() - 1
        within = np.arange(count) - np.flatnonzero(resumes)[sitting]
        began = self.now - chance.uniform(86400, 29 * 86400, sitting[-1] + 1)
        return pa.table(
            {
                "viewer": viewers,
                "video": self.choices(viewers, chance),
                "timestamp": (began[sitting] + 300 * within).round(3),
                "watched": (chance.random(count) ** 0.5).round(3),
            }
        )

    def askers(self, count: int) -> list[int]:
        """Different viewers, drawn by how much they watch: those who watch most also ask most."""
        keys = np.random.default_rng(2).exponential(size=self.viewers) / self.lengths
        return np.random.default_rng(3).permutation(keys.argsort()[:count]).tolist()

    def heartbeats(self, viewers: list[int], start: float) -> Iterator[Keyed]:
        """Without end. Every viewer reports once in each round."""
        players = [
            itertools.chain.from_iterable(self.plays(viewer, start + HEARTBEAT_S * at / len(viewers)))
            for at, viewer in enumerate(viewers)
        ]
        return map(next, itertools.cycle(players))

    def plays(self, viewer: int, moment: float, name: str = "viewer") -> Iterator[Iterator[Keyed]]:
        """One after another, without end."""
        chance, user_id = np.random.default_rng([viewer, int(moment)]), f"{name}-{viewer}"
        while True:
            video = int(self.choices([viewer], chance)[0])
            duration = int(self.durations[video])
            stop = min(duration, round(duration * 1.3 * chance.random(), 1))
            play = {"user_id": user_id, "video_id": f"video-{video}", "session_id": chance.bytes(8).hex()}
            yield _reports(play, moment, stop, "end" if stop == duration else "pause")
            moment += stop + 2

    def choices(self, viewers: np.ndarray | list[int], seed: int | np.random.Generator) -> np.ndarray:
        """A video for each viewer."""
        chance = np.random.default_rng(seed)
        topics = self._topics[viewers, chance.integers(3, size=len(viewers))]
        shelves = (self.videos // TOPICS * chance.random(len(viewers)) ** 4).astype(int)
        return shelves * TOPICS + topics


def _reports(play: dict, began: float, stop: float, ending: str) -> Iterator[Keyed]:
    beats = ((at, "progress" if at else "start") for at in range(0, int(stop) + 1, HEARTBEAT_S))
    for position, kind in itertools.chain(beats, [(stop, ending)]):
        report = {"type": kind, "position_s": position, "timestamp": round(began + position, 3)}
        yield keyed(play["user_id"], play | report)
