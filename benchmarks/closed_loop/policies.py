"""The recommenders in the loop: nextreel, and two standard peers."""

from collections import defaultdict, deque
from typing import Protocol

import numpy as np
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares

from nextreel.models import Recommender

from .world import K, Play, Viewer, World

_PLAYS_A_FIT, _PLAYS_FITTED = 5000, 200_000


class Policy(Protocol):
    def stock(self) -> None:
        """The catalogue has changed."""

    def show(self, viewer: Viewer) -> list[int]: ...

    def learn(self, viewer: Viewer, plays: list[Play]) -> None:
        """What came of the list that was shown last, or of a random one if none was asked for."""


class Nextreel:
    """With default settings. Without `told`, plays do not name their list, so what was shown is unknown."""

    def __init__(self, world: World, kind: str = "recommend", told: bool = True) -> None:
        self._world, self._told, self.recommender = world, told, Recommender()
        self._ask, self._stocked, self._list = getattr(self.recommender, kind), range(0), None

    def stock(self) -> None:
        before, now = set(self._stocked), set(self._world.catalogue)
        gone = [{"video_id": str(video), "deleted": True} for video in sorted(before - now)]
        self.recommender.add_videos([*gone, *map(self._world.upload, sorted(now - before))])
        self._stocked = self._world.catalogue

    def show(self, viewer: Viewer) -> list[int]:
        page = self._ask(viewer.name, k=K, now=self._world.now)
        self._list = page.id if self._told else None
        return [int(item.video_id) for item in page]

    def learn(self, viewer: Viewer, plays: list[Play]) -> None:
        source = {"user_id": viewer.name} | ({"recommendation_id": self._list} if self._list else {})
        self.recommender.observe(
            source | {"video_id": str(video), "watched": watched, "timestamp": self._world.now}
            for video, watched in plays
        )


class Trending:
    """By watched shares, which fade. `explored` places of each list go to random videos, half of them new."""

    def __init__(self, world: World, explored: int, half_life: float = 5000) -> None:
        self._world, self._explored, self._half_life = world, explored, half_life
        self._heat, self._unit = np.zeros(len(world.durations)), 1.0
        self._random = np.random.default_rng(0)

    def stock(self) -> None:
        self._heat /= self._unit
        self._unit = 1.0

    def show(self, viewer: Viewer) -> list[int]:
        first, end = self._world.catalogue.start, self._world.catalogue.stop
        scores = self._scores(viewer, slice(first, end))
        scores[[video - first for video in viewer.played if video >= first]] = -np.inf
        best = np.argpartition(-scores, K)[:K]
        shown = best[np.argsort(-scores[best])].tolist()
        for place in range(K - self._explored, K):
            tried = (
                len(scores) - 1 - self._random.integers(50 if self._random.random() < 0.5 else len(scores))
            )
            if scores[tried] > -np.inf and tried not in shown:
                shown[place] = int(tried)
        return [first + video for video in shown]

    def learn(self, viewer: Viewer, plays: list[Play]) -> None:
        for video, watched in plays:
            self._unit *= 2 ** (1 / self._half_life)
            self._heat[video] += watched * self._unit

    def _scores(self, viewer: Viewer, videos: slice) -> np.ndarray:
        return self._heat[videos].copy()


class Oracle(Trending):
    """Knows the hidden tastes. It shows how much there is to be had, as videos and viewers come and go."""

    def _scores(self, viewer: Viewer, videos: slice) -> np.ndarray:
        return -sum(np.logaddexp(0, -logits) for logits in self._world.logits(viewer, videos))


class Als(Trending):
    """Implicit ALS (Hu et al., 2008) on the plays that pass half, fitted anew every few thousand plays.

    A viewer is folded in at each list, from their plays until that moment. One with none gets trending.
    """

    def __init__(
        self, world: World, explored: int, factors: int, regularization: float, alpha: float
    ) -> None:
        super().__init__(world, explored)
        self._settings, self._alpha = (factors, regularization), alpha
        self._liked: defaultdict[str, list[int]] = defaultdict(list)
        self._latest: deque[tuple[str, int]] = deque(maxlen=_PLAYS_FITTED)
        self._since_fit, self._factors, self._gram = 0, np.zeros((0, factors)), np.zeros(0)

    def learn(self, viewer: Viewer, plays: list[Play]) -> None:
        super().learn(viewer, plays)
        liked = [video for video, watched in plays if watched >= 0.5]
        self._liked[viewer.name] += liked
        self._latest.extend((viewer.name, video) for video in liked)
        self._since_fit += len(plays)
        if self._since_fit >= _PLAYS_A_FIT:
            self._fit()

    def _fit(self) -> None:
        names, videos = zip(*self._latest, strict=True)
        rows, (known, columns) = (
            np.unique(names, return_inverse=True)[1],
            np.unique(videos, return_inverse=True),
        )
        model = AlternatingLeastSquares(*self._settings, alpha=self._alpha, iterations=8, random_state=0)
        model.fit(sp.csr_matrix((np.ones(len(rows), np.float32), (rows, columns))), show_progress=False)
        factors, regularization = self._settings
        self._factors, self._since_fit = np.zeros((len(self._heat), factors), np.float32), 0
        self._factors[known] = model.item_factors
        self._gram = self._factors.T @ self._factors + regularization * np.eye(factors, dtype=np.float32)

    def _scores(self, viewer: Viewer, videos: slice) -> np.ndarray:
        if not len(self._factors) or not (liked := self._factors[self._liked[viewer.name]]).any():
            return super()._scores(viewer, videos)
        taste = np.linalg.solve(self._gram + (self._alpha - 1) * liked.T @ liked, self._alpha * liked.sum(0))
        return self._factors[videos] @ taste
