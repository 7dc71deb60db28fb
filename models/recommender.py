"""The whole recommender in one object: the code that the servers run, with no servers."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .audience import Audience
from .binding import bind
from .catalog import Catalog, Metadata
from .events import convert_event
from .fields import BadRecord
from .ranking.engine import Engine
from .ranking.learner import Learner
from .ratings import Scale
from .videos import convert_video
from .viewer import Viewer

Record = Mapping[str, Any]
T = TypeVar("T")


class Item(NamedTuple):
    video_id: str
    score: float
    reason: str


class Recommender:
    def __init__(self, *, rating_scale: Scale = "linear", options: Any = None) -> None:
        self.catalog = Catalog()
        self.engine = Engine(options)
        self.learner = Learner(self.engine)
        self.audience = Audience(self.catalog, rating_scale)
        self._clock = 0.0
        bind(self.catalog, self.engine)

    def add_videos(self, videos: Iterable[Record]) -> None:
        """Add, replace or delete videos. Bad records raise `BadRecord`, after the others are applied."""
        checked, refusal = self._check(videos, convert_video)
        for video in checked:
            self.catalog.apply(Metadata(video.video_id, (video.updated_at, self._tick(), 0), video))
        if refusal:
            raise refusal

    def observe(self, events: Iterable[Record]) -> None:
        """Take in playback records. Bad ones raise `BadRecord`, after the others are applied."""
        checked, refusal = self._check(events, convert_event)
        self.learner.learn(self.audience.observe(checked))
        if refusal:
            raise refusal

    def recommend(
        self, user_id: str | int, k: int = 10, now: float | None = None, exclude: Iterable[str | int] = ()
    ) -> list[Item]:
        engine = self.engine
        now = time.time() if now is None else now
        trail = (self.audience.viewer(str(user_id)) or Viewer()).trail()
        ids = {*map(str, exclude), *trail.videos}
        excluded = np.array([engine.rows[each] for each in ids if each in engine.rows], np.int64)
        rows, scores = engine.for_viewer(trail, now=now, k=k, excluded=excluded)
        videos = [engine.videos[row] for row in rows]
        return [
            Item(video.video_id, float(score), "")
            for video, score in zip(videos, scores, strict=True)
            if video
        ]

    def _tick(self) -> float:
        """Now, but later than the last time, so that records without a time keep their order."""
        self._clock = max(time.time(), self._clock + 1e-6)
        return self._clock

    def _check(
        self, records: Iterable[Record], convert: Callable[[Any, float], T]
    ) -> tuple[list[T], BadRecord | None]:
        checked, faults = [], []
        for index, record in enumerate([records] if isinstance(records, Mapping) else records):
            try:
                checked.append(convert(record, self._tick()))
            except BadRecord as fault:
                faults.append(f"record {index}: {fault}")
        if not faults:
            return checked, None
        return checked, BadRecord(
            f"{len(faults)} refused and {len(checked)} applied; {'; '.join(faults[:3])}"
        )
