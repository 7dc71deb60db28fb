"""The rule re-ranker: a scenario's boosts, pins and caps, a show once, and a near-duplicate once."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from ..index.filter_index import CatalogIndex, spelled_tag
from ..index.filters import Clauses
from ..numerics.arrays import descending
from ..ranking.candidates import CandidateSet, Reason
from ..ranking.pipeline import Ranking
from ..schema.videos import TRAILER
from ..sources.base import ListRequest
from .progress import ViewerProgress
from .scenario import Cap, Pin, Scenario

_SPARE = 10  # asked for beyond the page, so that a second round is rare
_BOOSTED_DEPTH = 200  # how much deeper it looks for videos that a factor may lift
_DUPLICATE_MEMORY = 100  # copies rank side by side, so looking further back would find few
_SCORE_FLOOR = 1e-12  # lets a factor order the videos that score 0

_Group = tuple[int, str]  # a cap's number, and one of the values that it counts


class _Pick(Struct, gc=False):
    row: int
    sources: int
    score: float
    reason: Reason | None = None


class RuleReranker:
    """Serves one lookup. It remembers its picks, so that the rows of a home page share nothing."""

    def __init__(
        self, index: CatalogIndex, scenario: Scenario, progress: ViewerProgress,
        passing: Callable[[Clauses], np.ndarray], excluded: set[int], shown: list[int],
    ) -> None:  # fmt: skip
        self._index, self._scenario, self._progress, self._passing = index, scenario, progress, passing
        self._excluded = set(excluded)
        self._discounts = progress.impression_discounts()
        self._shown: list[int] = []
        self._series: set[str] = set()
        self._counts: Counter[_Group] = Counter()
        self.duplicates: list[int] = []  # left out for good
        self.more = False  # whether the last list goes on
        self.mark_shown(shown)

    def mark_shown(self, rows: list[int]) -> None:
        self._shown += rows
        self._excluded.update(rows)
        if self._scenario.series_once:
            self._series.update(filter(None, [self._index.videos[row].series_id for row in rows]))

    def leave_out_show(self, series_id: str) -> None:
        self._series.add(series_id)

    def give_back(self, rows: list[int]) -> None:
        """Picks that are not shown after all, which a later row may have."""
        self._shown = [row for row in self._shown if row not in rows]
        self._excluded.difference_update(rows)
        self._series.difference_update(self._index.videos[row].series_id for row in rows)

    def pick(
        self,
        offset: int | None,
        leaders: Sequence[tuple[int, Reason]],
        ranking: Ranking,
        request: ListRequest,
    ) -> CandidateSet:
        """`offset` is how many videos earlier pages had; with None, nothing is pinned.

        `leaders` come before the ranking. Pins keep their positions, but none comes before a next episode.
        """
        self._counts.clear()
        if request.anchor is not None:
            self._excluded.add(request.anchor)
        k, pinned = request.k, []
        heads = [(row, why) for row, why in leaders[:k] if self._place_first(row, request)]
        k -= len(heads)
        for pin in sorted(self._scenario.pins, key=lambda pin: pin.position):
            if offset is not None and offset < pin.position <= offset + request.k and len(pinned) < k:
                pinned += [(pin.position - offset - 1, row) for row in self._pinned(pin, ranking, request)]
        picks = self._fill(ranking, request, request.eligible, k - len(pinned))
        if heads:
            picks[:0] = [_Pick(row, 0, picks[0].score if picks else 1.0, why) for row, why in heads]
        place = 0 if heads and heads[0][1].kind == "continue" else -1
        for wanted, row in pinned:
            place = min(max(wanted, place + 1), len(picks))
            # It takes its neighbour's score, so that scores still fall down the list.
            score = picks[min(place, len(picks) - 1)].score if picks else 0.0
            picks.insert(place, _Pick(row, 0, score, Reason("pinned")))
        if not picks:
            return CandidateSet.of([])
        rows, sources, scores, reasons = zip(*map(astuple, picks), strict=True)
        return CandidateSet(np.array(rows), np.array(sources), np.array(scores), None, reasons)

    def weighed(self, candidates: CandidateSet) -> CandidateSet:
        """Best first after boosts, and after the discount for impressions that led to no play."""
        rows, scores = candidates.rows, np.maximum(candidates.scores, _SCORE_FLOOR, dtype=float)
        for boost in self._scenario.boosts:
            scores[self._passing(boost.clauses)[rows]] *= boost.factor
        if self._discounts:
            scores *= [self._discounts.get(row, 1.0) for row in rows.tolist()]
        return CandidateSet(rows, candidates.sources, scores).take(descending(scores))

    def _pinned(self, pin: Pin, ranking: Ranking, request: ListRequest) -> list[int]:
        if pin.video_id is None:
            return [
                pick.row
                for pick in self._fill(ranking, request, request.eligible & self._passing(pin.clauses), 1)
            ]
        id_, progress = str(pin.video_id), self._progress
        row = progress.chosen(id_, request.eligible)
        if row is None or row in self._excluded or row in progress.seen:
            return []
        if id_ not in self._index.store.rows and (
            id_ in self._series or progress.episodes.dropped(self._index.show(id_))
        ):
            return []
        self._admit(row, self._groups(row))
        return [row]

    def _place_first(self, row: int, request: ListRequest) -> bool:
        free = row not in self._excluded and self._index.videos[row].series_id not in self._series
        if free := free and bool(request.eligible[row]):
            self._admit(row, self._groups(row))
        return free

    def _fill(self, ranking: Ranking, request: ListRequest, allowed: np.ndarray, k: int) -> list[_Pick]:
        """Walks down the ranking, and asks for twice as much of it whenever the rules leave too little."""
        scenario, videos, self.more = self._scenario, self._index.videos, False
        picks: list[_Pick] = []
        watched = self._progress.not_to_copy() if request.anchor is None else []
        eligible, depth = allowed, k + _SPARE + min(len(self._discounts), _BOOSTED_DEPTH)
        if scenario.boosts:  # as deep as the usual candidates go, since a longer list searches further
            depth = max(depth, min(depth + _BOOSTED_DEPTH, request.longest_short))
        while True:
            found = self._ranked(ranking, request, eligible, depth)
            exhausted = len(found.rows) < depth
            if scenario.boosts or self._discounts:
                found = self.weighed(
                    found if exhausted else self._with_boosted(found, ranking, request, eligible, k)
                )
            earlier = watched + self._shown[-_DUPLICATE_MEMORY:]
            compared = np.concatenate([earlier, found.rows], dtype=np.int64) if earlier else found.rows
            copies = self._index.store.embeddings.duplicates(compared, len(earlier)).tolist()
            spent: set[str] = set()  # series
            columns = found.rows.tolist(), found.sources.tolist(), found.scores.tolist(), copies
            for ranked_row, sources, score, copy in zip(*columns, strict=True):
                row, video = ranked_row, videos[ranked_row]
                if video.series_id is not None or video.asset_type is not None:
                    row = self._stand_in(row, allowed, request.anchor, spent)
                if row is None or row in self._excluded:
                    continue
                groups = self._groups(row) if scenario.caps else []
                if copy:
                    self.duplicates.append(ranked_row)
                    self._excluded.add(ranked_row)
                elif len(picks) == k:
                    self.more = True
                    return picks
                elif groups and any(self._counts[group] >= scenario.caps[group[0]].max for group in groups):
                    self.more = True  # it waits for a later page
                else:
                    self._admit(row, groups)
                    picks.append(_Pick(row, sources, min(score, picks[-1].score) if picks else score))
            if exhausted or (self.more and len(picks) == k):
                return picks
            eligible = eligible.copy()
            eligible[self._left_out()] = False
            self._strike_out(eligible, found.rows, spent)
            depth *= 2

    def _left_out(self) -> np.ndarray:
        seen, excluded = self._progress.seen, self._excluded
        return np.concatenate((seen, np.fromiter(excluded, np.int64, len(excluded)))) if excluded else seen

    def _ranked(self, ranking: Ranking, request: ListRequest, eligible: np.ndarray, k: int) -> CandidateSet:
        rows, eligible = self._left_out(), self._index.scratch_copy(eligible)
        before, eligible[rows] = eligible[rows], False
        try:
            return ranking(request._replace(k=k, eligible=eligible))
        finally:
            eligible[rows] = before

    def _with_boosted(
        self, found: CandidateSet, ranking: Ranking, request: ListRequest, eligible: np.ndarray, k: int
    ) -> CandidateSet:
        """Boosted videos that rank too low to be found join at the lowest score that is."""
        lifting = [boost for boost in self._scenario.boosts if boost.factor > 1]
        highest = found.scores[-1] * math.prod(boost.factor for boost in lifting)
        if highest < self.weighed(found).scores[min(k + _SPARE // 2, len(found.rows) - 1)]:
            return found  # no boost could lift them on to the page
        for boost in lifting:
            if (boosted := self._passing(boost.clauses))[found.rows].sum() < k:
                boosted = boosted & eligible
                boosted[found.rows] = False
                extra = self._ranked(ranking, request, boosted, k)
                extra.scores = np.full(len(extra.rows), found.scores[-1])
                found = found.join(extra)
        return found

    def _stand_in(self, row: int, allowed: np.ndarray, anchor: int | None, spent: set[str]) -> int | None:
        """For a trailer its film, and for an episode the viewer's. `spent` gains the shows that have none."""
        progress, video = self._progress, self._index.videos[row]
        if video.asset_type == TRAILER:
            has_film, film = progress.promoted(video, allowed)
            if has_film:
                return None if film is None or self._index.videos[film].series_id in self._series else film
        if (series_id := video.series_id) is None:
            return row
        if series_id in self._series or series_id in spent:
            episode = None
        elif self._scenario.series_once:
            episode = progress.episode_for(row, allowed, anchor)
        else:
            episode = None if progress.episodes.dropped(self._index.show(series_id)) else row
        if episode is None or (episode in self._excluded and self._scenario.series_once):
            spent.add(series_id)
        return episode

    def _admit(self, row: int, groups: list[_Group]) -> None:
        series_id = self._index.videos[row].series_id
        self._shown.append(row)
        self._excluded.add(row)
        if series_id is not None and self._scenario.series_once:
            self._series.add(series_id)
        if groups:
            self._counts.update(groups)

    def _groups(self, row: int) -> list[_Group]:
        return [(at, value) for at, cap in enumerate(self._scenario.caps) for value in self._capped(cap, row)]

    def _capped(self, cap: Cap, row: int) -> list[str]:
        if cap.per is None:
            return [""] if self._passing(cap.clauses)[row] else []
        if cap.per == "tag":
            return list(map(spelled_tag, self._index.store.tags[row]))
        value = getattr(self._index.videos[row], f"{cap.per}_id")
        return [] if value is None else [value]

    def _strike_out(self, eligible: np.ndarray, passed: np.ndarray, spent_series: set[str]) -> None:
        """Drops whole series and full groups too, so that the next round does not wade through them."""
        eligible[passed] = False
        for series_id in spent_series:
            eligible[self._index.holders("series_id", series_id)] = False
        for (number, value), count in self._counts.items():
            if count >= (cap := self._scenario.caps[number]).max:
                field = "topics" if cap.per == "tag" else f"{cap.per}_id"
                full = self._passing(cap.clauses) if cap.per is None else self._index.holders(field, value)
                self.more = self.more or bool(eligible[full].any())
                eligible[full] = False
