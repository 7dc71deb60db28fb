"""A simulated platform, whose viewers have hidden tastes and play only what a list offers them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

Record = dict[str, Any]

K = 24  # a page's videos
START, SECONDS_A_VISIT = 1.7e9, 10.0
VIDEOS, VIEWERS, TOPICS, DIMENSIONS = 2000, 500, 20, 16  # at any one time
VISITS_AN_UPLOAD = 100  # each upload replaces the oldest video
MEAN_VISITS = 10  # after which a viewer leaves, and a newcomer takes their place
WRONG_TAGS = 0.1
LOOKED_AT = 1 / np.arange(1, K + 1) ** 0.4  # the chance for each place
_MOST_VIDEOS = 20_000


class Play(NamedTuple):
    video: int
    watched: float


class Viewer(NamedTuple):
    name: str
    taste: np.ndarray
    played: list[int]


class World:
    """The same seed gives each recommender the same videos, and the same viewers in the same order."""

    def __init__(self, seed: int) -> None:
        random = self._random = np.random.default_rng(seed)
        self._choices = np.random.default_rng([seed, 1])
        self._centres = _unit(random.normal(size=(TOPICS, DIMENSIONS)))
        self._sizes = (sizes := 1 / np.sqrt(np.arange(1, TOPICS + 1))) / sizes.sum()
        topics = random.choice(TOPICS, _MOST_VIDEOS, p=self._sizes)
        self._vectors = _unit(self._centres[topics] + 0.2 * random.normal(size=(_MOST_VIDEOS, DIMENSIONS)))
        wrong = random.random(_MOST_VIDEOS) < WRONG_TAGS
        self._tags = np.where(wrong, random.integers(TOPICS, size=_MOST_VIDEOS), topics)
        # Quality keeps a viewer watching. Appeal gets the click, and has only partly to do with quality.
        self._quality = random.normal(0, 0.7, _MOST_VIDEOS)
        self._appeal = 0.4 * self._quality + random.normal(0, 0.6, _MOST_VIDEOS)
        self.durations = np.clip(random.lognormal(np.log(300), 0.4, _MOST_VIDEOS), 60, 1200).round()
        self.visits = self._arrivals = 0
        self._viewers = [self._newcomer() for _ in range(VIEWERS)]

    @property
    def now(self) -> float:
        return START + SECONDS_A_VISIT * self.visits

    @property
    def catalogue(self) -> range:
        oldest = self.visits // VISITS_AN_UPLOAD
        return range(oldest, oldest + VIDEOS)

    def upload(self, video: int) -> Record:
        published = START + (video - VIDEOS + 1) * VISITS_AN_UPLOAD * SECONDS_A_VISIT
        return {
            "video_id": str(video),
            "tags": [f"topic {self._tags[video]}"],
            "duration_s": float(self.durations[video]),
            "published_at": published,
        }

    def visitors(self) -> Iterator[Viewer]:
        """Those who come until the next upload, each once."""
        for place in self._random.choice(VIEWERS, VISITS_AN_UPLOAD, replace=False).tolist():
            yield self._viewers[place]
            self.visits += 1
            if self._random.random() < 1 / MEAN_VISITS:
                self._viewers[place] = self._newcomer()

    def choose(self, viewer: Viewer, shown: list[int]) -> list[Play]:
        """Each video is played if it is looked at and appeals, whatever becomes of the others."""
        random, videos = self._choices, np.array(shown)
        playing, watching = self.logits(viewer, videos)
        chances = LOOKED_AT[: len(shown)] * _sigmoid(playing)
        watched = _sigmoid(watching + random.normal(size=len(shown)))
        chosen = np.flatnonzero(random.random(len(shown)) < chances).tolist()
        viewer.played.extend(shown[at] for at in chosen)
        return [Play(shown[at], round(min(1.1 * float(watched[at]), 1), 3)) for at in chosen]

    def logits(self, viewer: Viewer, videos: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """What is hidden: of playing a video that is looked at, and of the share that is then watched."""
        liking = 5 * (self._vectors[videos] @ viewer.taste)
        return liking + self._appeal[videos] - 2.5, liking + self._quality[videos] - 2.2

    def _newcomer(self) -> Viewer:
        """They like two topics, one more than the other, and a particular kind of video within them."""
        random, self._arrivals = self._random, self._arrivals + 1
        first, second = self._centres[random.choice(TOPICS, 2, replace=False, p=self._sizes)]
        taste = _unit(first + 0.7 * second + 0.15 * random.normal(size=DIMENSIONS))
        return Viewer(f"viewer-{self._arrivals}", taste, [])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))
