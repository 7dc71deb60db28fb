"""How much each video is played: in all, lately, and at each part of the day.

Recent counts use forward decay (Cormode et al., "Forward Decay", ICDE 2009): each play adds a unit that
keeps growing, which shrinks all earlier plays without touching them.
"""

import math
from collections.abc import Iterable

import numpy as np

from ..numerics.arrays import Arrays, best, descending, first_eligible, places_of, top
from ..numerics.kernels import inlined, kernel, positions, prefetch
from ..schema.interactions import MOSTLY_WATCHED, Interaction
from ..schema.ratings import DISLIKED, ENJOYED, LIKED
from .base import Evidence, FeatureTable, ListRequest, Source

# The decayed counts, with half-lives in plays and not in hours, so that any level of traffic fits. `begun`
# counts first plays, `watched` those that passed half, and `heat`, which orders what is trending, both.
# `newcomers` counts enjoyed plays by how new their viewer is, and halves when 1,500 have been added to it.
_HALF_LIVES = {f"begun_{plays}": plays for plays in (100, 1000, 10_000, 100_000)}
_HALF_LIVES |= {f"watched_{plays}": plays for plays in (1000, 10_000, 100_000)} | {"heat": 8000}
_HALF_LIVES |= {"enjoyed_3000": 3000, "enjoyed_20000": 20_000, "newcomers": 1500}
_RATES, D = 1 / np.array([*_HALF_LIVES.values()]), positions(_HALF_LIVES)
_GROWTH = 2**_RATES
# Heat also halves every two days or, where those hold too few plays to tell a trend, every 1,500 plays.
_HEAT_HALF_LIFE_S, _HEAT_LEAST_PLAYS = 2 * 86400.0, 1500
_HEAT_OF_BEGINNING = 0.15  # passing half adds the rest, so that a much skipped video does not trend
_NEWCOMER_PLAYS = 20  # a viewer with so many counts as half a newcomer
_HEAT_FOR_NEWCOMERS = 0.02  # so that there is an order before anything is enjoyed
_LARGEST_UNIT = 1e100

# The totals. A tick is a first play that is not old history. `periods` begins eight columns.
_COUNTS = ("enjoyed", "viewers", "completed", "watched", "likes", "dislikes")
T = positions((*_COUNTS, "first_time", "last_time", "tick", "periods"))
# A share is drawn towards the platform's, as if it had this many more viewers. Likes are rarer, so need more.
_PRIOR_VIEWERS, _PRIOR_LIKERS = 4, 10

# The leaderboards: the decayed count that orders each, and the shares of candidates that it gives.
_BOARDS, _SHARES = (D.heat, D.begun_1000, D.begun_10000, D.begun_100, D.newcomers), (6, 3, 3, 1, 2)
HOTTEST, FOR_NEWCOMERS = _BOARDS.index(D.heat), _BOARDS.index(D.newcomers)
_LEADERS = 1024
_ALWAYS_TRENDING, _CALLED_TRENDING = 3, 100  # the hottest tenth of the catalogue, within these bounds
_REASON_WEIGHT = 0.002  # any personal reason is stronger

FEATURES = dict.fromkeys(_HALF_LIVES, 1e4) | {
    **{"viewers": 1, "mostly_watched_share": 2, "mean_watched": 2, "liked_share": 50, "enjoyed_share": 2},
    **{"hours_since_first": 1, "minutes_since_last": 1, "plays_since_last": 0.1},
    **{"part_of_day_lift": 1, "weekend_lift": 1, "popularity_fit_recent": 2, "popularity_fit_long": 2},
    **{"popularity_from_last": 10, "mean_watched_from_last": 50},
}
CONTEXT = ("popularity_recent", "popularity_long", "watched_beyond_others")
F, C = positions(FEATURES), positions(CONTEXT)


class Popularity(Source):
    name, features, context = "trends", FEATURES, CONTEXT
    counts_by_row, other_counts = ("totals", "decayed"), ("overall", "sums", "units")

    def setup(self) -> None:
        self.totals, self.overall = np.zeros((0, T.periods + 8)), np.zeros(T.periods + 8)
        self.decayed, self.sums, self.units = np.zeros((0, len(D))), np.zeros(len(D)), np.ones(len(D))
        self._leaders = np.full((len(_BOARDS), _LEADERS), -1, np.int64)  # rows, best first, then -1
        self._decayed_to = -math.inf

    @property
    def tick(self) -> float:
        return float(self.overall[T.tick])

    @property
    def all_viewers(self) -> float:
        """The sum of all videos' viewers."""
        return self.overall.item(T.viewers)

    @property
    def completed_share(self) -> float:
        """Of all first plays, those that passed half."""
        return min(float(self.overall[T.completed] / (self.overall[T.viewers] + 1)), 1.0)

    def viewers(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.totals[:, T.viewers][rows]

    def recent_viewers(self, rows: np.ndarray) -> np.ndarray:
        """Each counts half after 10,000 more plays of the platform."""
        return self.decayed[rows, D.begun_10000] / self.units[D.begun_10000]

    def viewers_of(self, row: int) -> float:
        return self.totals.item(row, T.viewers)

    def leading(self, board: int, n: int, eligible: np.ndarray) -> np.ndarray:
        return first_eligible(self._leaders[board], eligible, n)

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        it, sequence, watermark = interaction, interaction.sequence, self.store.watermark
        completed, now = sequence is not None and it.was_watched < MOSTLY_WATCHED <= it.watched, watermark.now
        if _count(
            self.totals, self.overall, self.decayed, self.sums, self.units, self._leaders, row,
            it.first, it.begun, completed, it.time >= watermark.late_before, it.length,
            float(it.was_watched), float(it.watched), float(it.was_rating), float(it.rating), float(it.time),
            sequence.utc_offset_min if sequence else 0, now - it.time if now > it.time else 0.0,
            now - self._decayed_to if self._decayed_to > -math.inf else 0.0, watermark.pace_s,
        ):  # fmt: skip
            self._decayed_to = now

    def candidates(self, request: ListRequest) -> np.ndarray:
        hottest = request.k if request.long else 0
        return _from_all_boards(self._leaders, request.share, hottest, request.eligible)

    def recommend(self, request: ListRequest, board: int = HOTTEST) -> tuple[np.ndarray, np.ndarray]:
        """By the board's count. Viewers of all time break ties, and the newest of the unplayed lead."""
        rows, column = self.leading(board, request.k, request.eligible), _BOARDS[board]
        if len(rows) < request.k:
            rows = np.flatnonzero(request.eligible)
        scores = _scores(
            self.totals, self.overall, self.decayed, self.sums, self.store.published, column, rows
        )
        if len(rows) > request.k:
            order = np.sort(best(np.arange(len(rows)), scores, request.k))
            rows, scores = rows[order], scores[order]
        order = top(scores, request.k, 0.0)
        return rows[order], scores[order]

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        counts = self.totals, self.overall, self.decayed, self.sums
        _features(
            counts, request.history, request.now, request.sequence.utc_offset_min, table.rows, out, context
        )

    def explain(self, request: ListRequest, rows: np.ndarray) -> Iterable[Evidence]:
        last = min(_CALLED_TRENDING, max(len(self.store.rows) // 10, _ALWAYS_TRENDING))
        yield Evidence("trending", places_of(rows, self._leaders[HOTTEST, :last]) >= 0, weight=_REASON_WEIGHT)

    def forget_rows(self, rows: np.ndarray) -> None:
        super().forget_rows(rows)
        self._choose_leaders()

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        super().restore(arrays, rows)
        self._decayed_to = self.store.watermark.now
        self._choose_leaders()

    def _choose_leaders(self) -> None:
        self._leaders[:] = -1
        for board, column in enumerate(_BOARDS):
            played = np.flatnonzero(self.decayed[:, column])
            rows = played[descending(self.decayed[played, column])[:_LEADERS]]
            self._leaders[board, : len(rows)] = rows


@inlined
def _period(time: float, utc_offset_min: int) -> int:
    """The part of the viewer's day (night, morning, afternoon, evening), plus 4 at the weekend."""
    day, second = divmod(int(time) + 60 * utc_offset_min, 86400)
    return second // 21600 + 4 * ((day + 3) % 7 >= 5)


@kernel
def _count(
    totals: np.ndarray, overall: np.ndarray, decayed: np.ndarray, sums: np.ndarray, units: np.ndarray,
    leaders: np.ndarray, row: int, first: bool, begun: bool, completed: bool, current: bool, length: int,
    was_watched: float, watched: float, was_rating: float, rating: float, time: float, offset: int,
    age_s: float, elapsed_s: float, pace_s: float,
) -> bool:  # fmt: skip
    """Returns whether the decayed counts have changed."""
    prefetch(decayed, row)
    liked, enjoyed = _tally(
        totals, overall, row, first, completed, was_watched, watched, was_rating, rating, time, offset, age_s,
        current,
    )  # fmt: skip
    if not (first or completed or enjoyed):
        return False
    chosen = first and (begun or liked)  # a dislike alone makes no trend
    _add(
        decayed, sums, units, leaders, row, first, chosen, completed, enjoyed, length, current, age_s,
        elapsed_s, pace_s,
    )  # fmt: skip
    return True


@inlined
def _tally(
    totals: np.ndarray, overall: np.ndarray, row: int, first: bool, completed: bool, was_watched: float,
    watched: float, was_rating: float, rating: float, time: float, offset: int, age: float, current: bool,
) -> tuple[bool, bool]:  # fmt: skip
    """totals: [row, total]. overall: [total]. Returns whether a like is news, and enjoyment."""
    mine, likes = totals[row], int(rating == LIKED) - int(was_rating == LIKED)
    enjoyed = int(rating >= ENJOYED) - int(was_rating >= ENJOYED)
    for tally in (mine, overall):
        tally[T.enjoyed] += enjoyed
        tally[T.viewers] += first
        tally[T.completed] += completed
        tally[T.watched] += min(watched, 1.0) - min(was_watched, 1.0)
        tally[T.likes] += likes
        tally[T.dislikes] += int(rating == DISLIKED) - int(was_rating == DISLIKED)
        tally[T.periods + _period(time, offset)] += first
    if first:
        alone = mine[T.viewers] == 1
        mine[T.first_time] = time if alone else min(mine[T.first_time], time)
        # A date from a wrong clock stands only until the next play.
        mine[T.last_time] = time if alone else max(min(mine[T.last_time], time + age), time)
        if current:
            mine[T.tick] = overall[T.tick] = overall[T.tick] + 1
    return likes > 0, enjoyed > 0


@inlined
def _add(
    decayed: np.ndarray, sums: np.ndarray, units: np.ndarray, leaders: np.ndarray,
    row: int, first: bool, chosen: bool, completed: bool, enjoyed: bool, length: int, current: bool,
    age_s: float, elapsed_s: float, pace_s: float,
) -> None:  # fmt: skip
    """decayed: [row, count]. sums, units: [count]. `elapsed_s` is how far the watermark has moved."""
    half_life_s = max(_HEAT_HALF_LIFE_S, _HEAT_LEAST_PLAYS * pace_s)
    warmth = 2.0 ** -min(age_s / half_life_s, 500.0)
    heat = warmth * (chosen * _HEAT_OF_BEGINNING + completed * (1 - _HEAT_OF_BEGINNING))
    heat_halvings = min(elapsed_s / half_life_s, 20.0) + first * warmth * _RATES[D.heat]
    begun, completed, enjoyed = first and current, completed and current, enjoyed and current
    for column in range(len(D)):
        if column == D.heat:
            weight, growth = heat, 2.0**heat_halvings
        elif column == D.newcomers:
            weight = enjoyed * _NEWCOMER_PLAYS / (_NEWCOMER_PLAYS + length) + _HEAT_FOR_NEWCOMERS * heat
            growth = 2.0 ** (weight * _RATES[column])
        else:
            counted = begun if column < D.watched_1000 else completed if column < D.heat else enjoyed
            weight, growth = 1.0 * counted, _GROWTH[column] if begun else 1.0
        units[column] *= growth
        if units[column] > _LARGEST_UNIT:
            for other in range(len(decayed)):
                decayed[other, column] /= _LARGEST_UNIT
            units[column], sums[column] = units[column] / _LARGEST_UNIT, sums[column] / _LARGEST_UNIT
        before = decayed[row, column]
        decayed[row, column] += weight * units[column]
        sums[column] += weight * units[column]
        for board in range(len(_BOARDS)):
            if _BOARDS[board] == column and decayed[row, column] > before:
                _promote(decayed, column, leaders, board, row)


@inlined
def _promote(decayed: np.ndarray, column: int, leaders: np.ndarray, board: int, row: int) -> None:
    """Moves a row whose count has grown up its board, by a binary search. leaders: [board, place]."""
    value, low, high = decayed[row, column], 0, _LEADERS
    while low < high:
        middle = (low + high) // 2
        other = leaders[board, middle]
        if other < 0 or other == row or decayed[other, column] < value:
            high = middle
        else:
            low = middle + 1
    below = leaders[board, low:]
    was = len(below) - 1  # or a newcomer pushes the last one out
    for place in range(len(below)):
        was = min(was, place if below[place] == row else _LEADERS)
    for place in range(was):  # unsigned indexes spare numba its check for negative ones
        below[np.uint64(was - place)] = below[np.uint64(was - place - 1)]
    below[:1] = row


@kernel
def _scores(
    totals: np.ndarray, overall: np.ndarray, decayed: np.ndarray, sums: np.ndarray, published: np.ndarray,
    column: int, rows: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """published: [row]. Returns a score for each of `rows`, of which the best gets 1."""
    scores, highest = np.empty(len(rows)), 1e-30
    for i, row in enumerate(rows):
        scores[i] = decayed[row, column] / (sums[column] or 1.0)
        scores[i] += 1e-6 * totals[row, T.viewers] / (overall[T.viewers] + 1)
        scores[i] += 1e-28 * (max(published[row], 0) + 1e9)
        highest = max(highest, scores[i])
    for i in range(len(rows)):
        scores[i] /= highest
    return scores


@kernel
def _from_all_boards(leaders: np.ndarray, share: int, hottest: int, eligible: np.ndarray) -> np.ndarray:
    """Each board's shares of rows, and at least so many of the hottest. leaders: [board, place]."""
    rows, n = np.empty(leaders.size, np.int64), 0
    for board, shares in enumerate(_SHARES):
        for row in first_eligible(
            leaders[board], eligible, max(shares * share, hottest * (board == HOTTEST))
        ):
            rows[n], n = row, n + 1
    return rows[:n]


@kernel
def _features(
    counts: tuple, history: np.ndarray, now: float, offset: int, rows: np.ndarray, out: np.ndarray,
    context: np.ndarray,
) -> None:  # fmt: skip
    """history: [play]. rows: [candidate]. out: [feature, candidate]. context: [context feature]."""
    totals, overall, decayed, sums = counts
    everyone = overall[T.viewers] + 1
    usual_completed, usual_watched = overall[T.completed] / everyone, overall[T.watched] / everyone
    usual_liked = (overall[T.likes] - overall[T.dislikes]) / everyone
    usual_enjoyed = overall[T.enjoyed] / everyone
    recent = long = beyond = 0.0
    for play in history:
        tally = totals[play.row]
        fame = math.log(np.float32(1 + tally[T.viewers]))
        recent, long = recent + play.recent * fame, long + play.long * fame
        beyond += play.long * (play.watched - (tally[T.watched] + usual_watched) / (tally[T.viewers] + 1))
    context[C.popularity_recent], context[C.popularity_long] = recent, long
    context[C.watched_beyond_others] = beyond
    prior = _PRIOR_VIEWERS
    last = totals[history[0].row if len(history) else -1]
    last_fame = math.log(np.float32(1 + last[T.viewers]))
    last_watched = (last[T.watched] + prior * usual_watched) / (last[T.viewers] + prior)
    per_sum = np.empty(len(D))
    for column in range(len(D)):
        per_sum[column] = 1 / (sums[column] + 1e-200)
    period = _period(now, offset)
    part, week = T.periods + period % 4, T.periods + period // 4 * 4
    part_share = (overall[part] + overall[part + 4] + 1) / everyone
    week_share = (overall[week] + overall[week + 1] + overall[week + 2] + overall[week + 3] + 1) / everyone
    for i, row in enumerate(rows):
        ahead = rows[min(i + 8, len(rows) - 1)]
        prefetch(totals, ahead)
        prefetch(decayed, ahead)
        for column in range(len(D)):
            out[F.begun_100 + column, i] = decayed[row, column] * per_sum[column]
        tally = totals[row]
        viewers = out[F.viewers, i] = tally[T.viewers]
        out[F.mostly_watched_share, i] = (tally[T.completed] + prior * usual_completed) / (viewers + prior)
        out[F.mean_watched, i] = watched = (tally[T.watched] + prior * usual_watched) / (viewers + prior)
        out[F.enjoyed_share, i] = (tally[T.enjoyed] + prior * usual_enjoyed) / (viewers + prior)
        net_likes = tally[T.likes] - tally[T.dislikes]
        out[F.liked_share, i] = (net_likes + _PRIOR_LIKERS * usual_liked) / (viewers + _PRIOR_LIKERS)
        if viewers:
            out[F.hours_since_first, i] = max(now - tally[T.first_time], 0.0) / 3600
            out[F.minutes_since_last, i] = max(now - tally[T.last_time], 0.0) / 60
            out[F.plays_since_last, i] = overall[T.tick] - tally[T.tick]
        in_part = tally[part] + tally[part + 4]
        in_week = tally[week] + tally[week + 1] + tally[week + 2] + tally[week + 3]
        out[F.part_of_day_lift, i] = (in_part + prior) / (viewers * part_share + prior) - 1
        out[F.weekend_lift, i] = (in_week + prior) / (viewers * week_share + prior) - 1
        fame = math.log(np.float32(1 + viewers))
        out[F.popularity_fit_recent, i], out[F.popularity_fit_long, i] = abs(fame - recent), abs(fame - long)
        out[F.popularity_from_last, i] = abs(fame - last_fame)
        out[F.mean_watched_from_last, i] = abs(watched - last_watched)
