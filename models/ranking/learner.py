"""Counts the stream, and trains the ranker on it."""

from collections.abc import Sequence

from ..watches import Watch
from .arrays import Arrays
from .engine import Engine


class Learner:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.frozen = engine.options.frozen

    def learn(self, watches: Sequence[Watch]) -> list[tuple[str, bytes]]:
        self.engine.count(watches)
        return []

    def stats(self) -> dict[str, float]:
        return {"plays": self.engine.store.trends.tick}

    def dump(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass

    def close(self) -> None:
        pass
