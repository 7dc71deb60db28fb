"""From the engine's ranking to a page: boosts, pins, caps, a series once, and a near-duplicate once."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .filters import Clauses
from .history import History
from .index import CatalogIndex, Selection, spelled_tag
from .scenarios import Cap, Pin, Scenario

# How many rows, among which, but for which -> rows and their scores, best first.
Source = Callable[[int, Selection, np.ndarray], tuple[np.ndarray, np.ndarray]]

_SPARE = 10  # asked for beyond the page, so that a second round is rare
_BOOSTED_DEPTH = 200
_DUPLICATE_MEMORY = 100  # copies rank side by side, so looking further back would find few
_SCORE_FLOOR = 1e-12  # lets a factor order the videos that score 0


class Pick(NamedTuple):
    row: int
    score: float
    pinned: bool = False


class Picker:
    """Picks for one lookup. It remembers its picks, so that the rows of a home page share nothing."""

    def __init__(
        self,
        index: CatalogIndex,
        scenario: Scenario,
        history: History,
        select: Callable[[Clauses], Selection],
        now: float,
        barred: set[int],
        shown: list[int],
    ) -> None:
        self._index, self._scenario, self._history, self._select, self._now = (
            index,
            scenario,
            history,
            select,
            now,
        )
        self._barred = barred | history.barred()
        self._fading = history.fading(now)
        self._shown: list[int] = []
        self._series: set[str] = set()
        self._counts: Counter[tuple[int, str]] = Counter()
        self._anchor: int | None = None
        self.duplicates: list[int] = []  # left out for good
        self.more = False  # whether the last list goes on
        self.mark_shown(shown)

    def mark_shown(self, rows: list[int]) -> None:
        self._shown += rows
        self._barred.update(rows)
        if self._scenario.series_once:
            self._series.update(filter(None, (self._index.videos[row].series_id for row in rows)))

    def give_back(self, rows: list[int]) -> None:
        """Picks that are not shown after all, which a later row may have."""
        self._shown = [row for row in self._shown if row not in rows]
        self._barred.difference_update(rows)
        self._series.difference_update(self._index.videos[row].series_id for row in rows)

    def pick(
        self,
        source: Source,
        selection: Selection,
        k: int,
        *,
        offset: int | None = None,
        anchor: int | None = None,
    ) -> list[Pick]:
        """`offset` is how many videos earlier pages had; without it nothing is pinned."""
        self._anchor, self.more = anchor, False
        self._counts.clear()
        if anchor is not None:
            self._barred.add(anchor)
        pinned = []
        for pin in sorted(self._scenario.pins, key=lambda pin: pin.position):
            if offset is not None and offset < pin.position <= offset + k and len(pinned) < k:
                pinned += [(pin.position - offset - 1, row) for row in self._pinned(pin, source, selection)]
        self.more = False
        picks = self._fill(source, selection, k - len(pinned))
        place = -1
        for wanted, row in pinned:
            place = min(max(wanted, place + 1), len(picks))
            # It takes its neighbour's score, so that scores still fall down the list.
            picks.insert(place, Pick(row, picks[min(place, len(picks) - 1)].score if picks else 0.0, True))
        return picks

    def _pinned(self, pin: Pin, source: Source, selection: Selection) -> list[int]:
        if pin.video_id is None:
            return [pick.row for pick in self._fill(source, self._within(selection, pin.clauses), 1)]
        rows = self._index.rows_of([str(pin.video_id)])
        if not rows or not selection.mask[rows[0]] or rows[0] in self._barred:
            return []
        self._admit(rows[0], self._groups(rows[0]))
        return rows

    def _fill(self, source: Source, selection: Selection, k: int) -> list[Pick]:
        picks: list[Pick] = []
        caps, mask = self._scenario.caps, selection.mask
        seen = self._history.not_to_copy() if self._anchor is None else []
        passed: set[int] = set()
        spent_series: set[str] = set()
        depth = k + _SPARE + min(len(self._fading), _BOOSTED_DEPTH)
        if self._scenario.boosts:
            depth += _BOOSTED_DEPTH
        while True:
            excluded = self._barred | passed if passed else self._barred
            rows, scores, exhausted = self._ranked(source, selection, depth, _array(excluded), k)
            earlier = seen + self._shown[-_DUPLICATE_MEMORY:]
            compared = np.concatenate([earlier, rows], dtype=np.intp) if earlier else rows
            copies = self._index.engine.duplicates(compared)[len(earlier) :]
            for ranked_row, score, copy in zip(rows.tolist(), scores.tolist(), copies.tolist(), strict=True):
                row, series_id = ranked_row, self._index.videos[ranked_row].series_id
                if series_id is not None and self._scenario.series_once:
                    row = None if series_id in spent_series else self._right_episode(row, series_id, mask)
                    if row is None:
                        spent_series.add(series_id)
                        continue
                if copy:
                    self.duplicates.append(ranked_row)
                    self._barred.add(ranked_row)
                    continue
                groups = self._groups(row) if caps else []
                if len(picks) == k:
                    self.more = True
                    return picks
                if groups and any(self._counts[group] >= caps[group[0]].max for group in groups):
                    self.more = True  # it waits for a later page
                    continue
                self._admit(row, groups)
                picks.append(Pick(row, min(score, picks[-1].score) if picks else score))
            if exhausted or (self.more and len(picks) == k):
                return picks
            passed.update(rows.tolist())
            selection = self._without(selection, spent_series)
            depth *= 2

    def _ranked(
        self, source: Source, selection: Selection, depth: int, excluded: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        rows, scores = source(depth, selection, excluded)
        exhausted = len(rows) < depth
        boosts = self._scenario.boosts
        if not boosts and not self._fading:
            return rows, scores, exhausted
        for boost in boosts:
            if not exhausted and boost.factor > 1 and self._select(boost.clauses).mask[rows].sum() < k:
                # The boosted videos rank too low to be here. They join at the lowest score that is.
                within = self._within(selection, boost.clauses)
                extra = source(k, within, np.concatenate([excluded, rows]))[0]
                rows = np.concatenate([rows, extra])
                scores = np.concatenate([scores, np.full(len(extra), scores[-1])])
        scores = self.weigh(rows, scores)
        order = np.argsort(-scores, kind="stable")
        return rows[order], scores[order], exhausted

    def weigh(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The scores after boosts and after impressions that led to no play."""
        scores = np.maximum(scores, _SCORE_FLOOR, dtype=float)
        for boost in self._scenario.boosts:
            scores[self._select(boost.clauses).mask[rows]] *= boost.factor
        if self._fading:
            scores *= [self._fading.get(row, 1.0) for row in rows.tolist()]
        return scores

    def _right_episode(self, row: int, series_id: str, mask: np.ndarray) -> int | None:
        if series_id in self._series:
            return None
        if self._index.videos[row].episode is None:
            return row
        episode = self._history.up_next(series_id, mask, self._anchor)
        return None if episode in self._barred else episode

    def _admit(self, row: int, groups: list[tuple[int, str]]) -> None:
        self._shown.append(row)
        self._barred.add(row)
        if (series_id := self._index.videos[row].series_id) is not None and self._scenario.series_once:
            self._series.add(series_id)
        if groups:
            self._counts.update(groups)

    def _groups(self, row: int) -> list[tuple[int, str]]:
        return [
            (number, value)
            for number, cap in enumerate(self._scenario.caps)
            for value in self._capped(cap, row)
        ]

    def _capped(self, cap: Cap, row: int) -> list[str]:
        if cap.per is None:
            return [""] if self._select(cap.clauses).mask[row] else []
        if cap.per == "tag":
            return list(map(spelled_tag, self._index.engine.tags_of(row)))
        value = getattr(self._index.videos[row], f"{cap.per}_id")
        return [] if value is None else [value]

    def _within(self, selection: Selection, clauses: Clauses) -> Selection:
        return Selection(selection.mask & self._select(clauses).mask, self._now)

    def _without(self, selection: Selection, spent_series: set[str]) -> Selection:
        """Drops whole series and full groups, so that the next round does not wade through them."""
        mask = selection.mask.copy()
        for series_id in spent_series:
            mask[self._index.holders("series_id", series_id)] = False
        for (number, value), count in self._counts.items():
            cap = self._scenario.caps[number]
            if count >= cap.max:
                if cap.per is None:
                    full = self._select(cap.clauses).mask
                else:
                    full = self._index.holders("topics" if cap.per == "tag" else f"{cap.per}_id", value)
                self.more = self.more or bool(mask[full].any())
                mask[full] = False
        return Selection(mask, self._now)


def _array(rows: set[int]) -> np.ndarray:
    return np.fromiter(rows, np.intp, len(rows))
