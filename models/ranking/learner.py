"""Counts the stream, and trains the ranker on it."""

from collections.abc import Sequence

from ..cohorts.learner import CohortLearner
from ..watches import Watch
from .arrays import Arrays, prefixed, section
from .engine import Engine


class Learner:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.frozen = engine.options.frozen
        self._cohorts = CohortLearner(engine)

    def learn(self, watches: Sequence[Watch]) -> list[tuple[str, bytes]]:
        self.engine.count(watches)
        return self._cohorts.learn(watches)

    def stats(self) -> dict[str, float]:
        return {"plays": self.engine.store.trends.tick} | self._cohorts.stats()

    def dump(self) -> Arrays:
        return prefixed("cohorts", self._cohorts.dump())

    def restore(self, arrays: Arrays) -> None:
        self._cohorts.restore(section("cohorts", arrays))

    def close(self) -> None:
        pass
