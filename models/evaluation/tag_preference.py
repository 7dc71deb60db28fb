"""How well the tags predicted for a viewer match the tags of what they go on to watch."""

from collections import defaultdict
from typing import Any

import numpy as np

from .descriptions import Bags
from .errors import mean

TAGS = 50  # the most watched
FEWEST_UPCOMING = 3
_PLOTTED = 60  # viewers


class TagPreferences:
    def __init__(self, tags: Bags, watched: np.ndarray) -> None:
        self._table = tags.table
        uses = np.bincount(watched, minlength=tags.table.shape[0]) @ tags.table
        self._columns = (-uses).argsort(kind="stable")[: min(TAGS, np.count_nonzero(uses))]
        self._real: dict[int, np.ndarray] = {}
        self._predicted: dict[str, list[np.ndarray]] = defaultdict(list)

    def wants(self, viewer: int, upcoming: np.ndarray) -> bool:
        """Each viewer counts once."""
        return len(self._columns) > 2 and viewer not in self._real and upcoming[FEWEST_UPCOMING - 1] >= 0

    def add(self, viewer: int, upcoming: np.ndarray, predicted: dict[str, np.ndarray]) -> None:
        self._real[viewer] = self._table[upcoming[upcoming >= 0]].sum(0)[self._columns]
        for name, preference in predicted.items():
            self._predicted[name].append(preference[self._columns])

    def figures(self, plotted: str) -> dict[str, Any] | None:
        """`points` pair the shares that the predictor `plotted` gave with the real ones."""
        real = np.array(list(self._real.values()))
        if not len(real) or not (varied := real.std(1) > 0).any():
            return None
        predicted = {name: np.array(rows)[varied] for name, rows in self._predicted.items()}
        real = real[varied]
        viewers = np.arange(len(real))
        pairs = np.stack([_shares(predicted[plotted][:_PLOTTED]), _shares(real[:_PLOTTED])], 2).reshape(-1, 2)
        return {
            "viewers": len(real),
            "tags": len(self._columns),
            "predictors": {
                name: mean("pearson", (_standard(rows) * _standard(real)).mean(1), viewers)
                for name, rows in predicted.items()
            },
            "points": pairs[pairs.max(1) > 0].round(3).tolist(),
        }


def _standard(rows: np.ndarray) -> np.ndarray:
    """A row that prefers nothing becomes zeros, and so correlates with nothing."""
    return (rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-12)


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(rows.sum(1, keepdims=True), 1e-12)
