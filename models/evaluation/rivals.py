"""The other recommenders of a replay, each knowing only what the log has shown so far."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import sparse

from .baselines import Baseline, leading
from .log import Log, Past, Queries
from .peers import REFITS, Scorer, als, ease

# Near the best on the public logs. ALS's penalty grows with the log, or it would leave a small one nothing.
_EASE_PENALTY, _ALS_FACTORS, _ALS_PENALTY_A_ROOT, _MOST_ALS_PENALTY = 1000.0, 32, 0.2, 50.0
_RECENT = 10  # plays: the peers guess the next play best from a viewer's latest few


class Rivals:
    def __init__(self, log: Log, queries: Queries, baselines: Mapping[str, Baseline]) -> None:
        self._log, self._wanted, self.baselines = log, queries.wanted, baselines
        self.past = Past(log, queries.wanted)
        self._from = np.array([video.available_from or -np.inf for video in log.videos])
        self._until = np.array([video.available_until or np.inf for video in log.videos])
        self._refits = log.times[
            np.linspace(queries.start, len(log.times), REFITS, endpoint=False, dtype=int)
        ]
        self._fit, self._peers = -1, dict[str, Scorer]()

    def eligible(self, viewer: int) -> np.ndarray:
        eligible = (self._from <= self.past.now) & (self.past.now < self._until)
        eligible[self.past.seen(viewer)] = False
        return eligible

    def lists(self, viewer: int, k: int, *, next_play: bool) -> Iterator[tuple[str, np.ndarray]]:
        """At the moment that `past` has reached. Popularity breaks every tie."""
        eligible, fans, favourites = self.eligible(viewer), self.past.fans, self.past.favourites(viewer)
        yield "popularity", leading(fans, eligible, k)
        tie_break = fans * (1e-9 / (fans.max() + 1))
        for name, score in self._fitted().items():
            scores = score(favourites[-_RECENT:] if next_play else favourites) if len(favourites) else 0
            yield name, leading(scores + tie_break, eligible, k)
        for name, baseline in self.baselines.items() if next_play else ():
            scores = baseline.scores(favourites) if len(favourites) else 0
            yield name, leading(scores + tie_break, eligible, k)

    def _fitted(self) -> dict[str, Scorer]:
        log, now = self._log, self.past.now
        if (fit := self._refits.searchsorted(now, "right")) != self._fit:
            known = self._wanted & (log.ended < now)
            pairs, shape = (log.viewer[known], log.video[known]), (len(log.user_ids), len(log.videos))
            plays = sparse.csr_array((np.ones(known.sum(), np.float32), pairs), shape)
            penalty = min(_ALS_PENALTY_A_ROOT * (1 + plays.nnz) ** 0.5, _MOST_ALS_PENALTY)
            self._peers.clear()  # frees the old weights first
            self._peers |= {"ease": ease(plays, _EASE_PENALTY), "als": als(plays, _ALS_FACTORS, penalty)}
            self._fit = fit
        return self._peers
