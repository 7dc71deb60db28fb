"""Session kNN: finds the latest sessions that are most like the viewer's, and lets their videos vote.

After Jannach and Ludewig, "When Recurrent Neural Networks meet the Neighborhood", RecSys 2017, with the
weights for position and age of Garg et al., "Sequence and Time Aware Neighborhood" (STAN), SIGIR 2019.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import Arrays, best
from ..numerics.kernels import drained, kernel, positions, prefetch
from ..schema.interactions import NO_VIEWER, SEQUENCE_FACTS, Interaction
from .base import FeatureTable, ListRequest, Source

FEATURES = {f"neighbours_{kind}": 300.0 for kind in ("next", "near", "alike", "liked")}
FEATURES |= {f"neighbours_{kind}": 3000.0 for kind in ("path", "fresh", "fresh_path", "closest", "latest")}
F = positions([name.removeprefix("neighbours_") for name in FEATURES])

SESSIONS, SESSION = 1 << 15, 64  # the pool's size, and the most plays in one session
_OVERLAP = 16  # a new session begins with this many of the viewer's earlier plays
_OUT_OF_ORDER = 4  # a play continues a session if the viewer's previous play is among its last so many
_LOGGED = 1 << 18  # plays, which the item embeddings learn from again
GRADES = 40  # to one point of a rating, which so fits a byte
_COMPLETED = 130  # the grade of a play that was half watched
_SEARCHED, _POSTINGS = 12, 64  # a search reads the latest sessions of each of the viewer's latest videos
_SESSION_SHARES, _SHARES = 8, 8
_FRESH_FOR, _LATEST_FOR = 6000, 750  # plays, after which a session's `fresh` and `latest` votes are a quarter
_PRIOR_POSTINGS, _PRIOR_LENGTH = 4, 8  # so that neither a rare video nor a short session is trusted too far
_UNFINISHED, _BEHIND = 0.3, 0.5  # weights: of a shared video that was not completed; of one played earlier
# By how many videos lie between: weights that fall fast, and slowly.
_CLOSELY, _NEARLY = (half / (half + np.arange(SESSION + 1, dtype=np.float32)) for half in (1, 4))
# Which votes choose the candidates.
_SUPPORT = np.zeros(len(F), np.float32)
_SUPPORT[[F.next, F.near, F.alike, F.fresh, F.fresh_path]] = 1, 1, 0.5, 1, 1


class PooledPlays(NamedTuple):
    """Each array has an entry for each pair of a viewer and a video."""

    viewers: np.ndarray  # numbered from 0
    rows: np.ndarray
    ratings: np.ndarray
    ages: np.ndarray  # in plays, since its session was last extended


class SessionKnn(Source):
    """A session here is a run of one viewer's first plays, however long they took."""

    name, features = "neighbours", FEATURES
    counts_by_row, other_counts = ("postings", "posted"), ("sizes", "owners", "extended")

    def setup(self) -> None:
        self.sessions = np.zeros((SESSIONS, SESSION), np.int32)  # the row plus 1, or 0
        self.grades = np.zeros((SESSIONS, SESSION), np.uint8)
        self.sizes, self.owners = np.zeros(SESSIONS, np.int32), np.full(SESSIONS, NO_VIEWER)
        self.extended = np.zeros(SESSIONS, np.int64)  # the number of each session's latest play
        # By row: a ring of the sessions that it was last played in, and how many it has been in.
        self.postings, self.posted = np.zeros((0, _POSTINGS), np.int16), np.zeros(0, np.int64)
        # A ring of cells. A cell is a session times SESSION, plus a position.
        self.log, self.plays = np.zeros(_LOGGED, np.int32), 0
        self._open: dict[int, int] = {}  # each viewer's latest session
        self._opened = 0
        self._sums = np.zeros(SESSIONS, np.float32)

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        viewer, sequence = interaction.viewer, interaction.sequence
        session, grade = self._open.get(viewer, -1), round(GRADES * interaction.rating)
        if sequence and len(earlier):
            pool = self.sessions, self.grades, self.sizes, self.postings, self.posted
            if (cell := _append(*pool, session, row, grade, earlier[-1])) < 0:
                session, facts = self._begin(viewer), np.frombuffer(sequence.facts, SEQUENCE_FACTS)
                cell = _start(*pool, session, row, grade, earlier, facts)
            self.log[self.plays % _LOGGED], self.extended[session] = cell, self.plays
            self.plays += 1
        elif session >= 0:
            _regrade(self.sessions, self.grades, session, row, grade)

    def forget_viewer(self, viewer: int) -> None:
        self._open.pop(viewer, None)
        theirs = ((self.owners == viewer) | (self.owners == NO_VIEWER)) & (self.sizes > 0)
        rows = np.setdiff1d(self.sessions[theirs], 0) - 1
        self.postings[rows] = np.where(theirs[self.postings[rows]], -1, self.postings[rows])
        self.sessions[theirs] = self.grades[theirs] = self.sizes[theirs] = 0
        self.owners[theirs] = NO_VIEWER

    def pooled(self) -> PooledPlays:
        """In an order that all replicas share. A session with no owner is a viewer of its own."""
        newest = (self._opened - np.arange(min(SESSIONS, self._opened))) % SESSIONS
        owners = self.owners[newest]
        viewers = np.unique(np.where(owners == NO_VIEWER, ~newest, owners), return_inverse=True)[1]
        order = viewers.argsort(kind="stable")
        sessions, at = _distinct(self.sessions, newest[order], viewers[order], len(self.posted))
        cells = newest[order][sessions], at
        ages = self.plays - self.extended[cells[0]]
        return PooledPlays(
            viewers[order][sessions], self.sessions[cells] - 1, self.grades[cells] / GRADES, ages
        )

    def candidates(self, request: ListRequest) -> np.ndarray:
        rows, votes = request.once(self._votes)
        return best(rows, _support(rows, votes, request.eligible), _SHARES * request.share)

    def recommend(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        """What viewers with the same likes mostly watched."""
        rows, votes = request.once(self._votes)
        kept = request.eligible[rows] & (votes[:, F.liked] > 0)
        return rows[kept], votes[kept, F.liked]

    def fill(self, request: ListRequest, table: FeatureTable, out: np.ndarray, context: np.ndarray) -> None:
        _gather(*request.once(self._votes), table.rows, self.store.places, out)

    def warm_up(self, request: ListRequest) -> None:
        super().warm_up(request)
        self.pooled()
        _regrade(self.sessions, self.grades, 0, 0, 0)

    def forget_rows(self, rows: np.ndarray) -> None:
        super().forget_rows(rows)
        self.sessions[np.isin(self.sessions, rows + 1)] = 0

    def dump(self, rows: np.ndarray) -> Arrays:
        places, used = np.zeros(len(self.posted) + 1, np.int32), self._opened + 1
        places[rows + 1] = 1 + np.arange(len(rows))
        return super().dump(rows) | {
            "sessions": places[self.sessions[:used]],
            "grades": self.grades[:used].copy(),
            "log": self.log[: self.plays].copy(),
            "plays": np.array(self.plays),
            "opened": np.array(self._opened),
        }

    def restore(self, arrays: Arrays, rows: np.ndarray) -> None:
        if arrays["postings"].dtype != self.postings.dtype:  # format 1 has cells there
            arrays = arrays | {"postings": arrays["postings"] // SESSION}
        super().restore(arrays, rows)
        used = len(arrays["sessions"])
        self.sessions[:used] = np.append(0, rows + 1).astype(np.int32)[arrays["sessions"]]
        self.grades[:used], self.log[: len(arrays["log"])] = arrays["grades"], arrays["log"]
        self.plays, self._opened = int(arrays["plays"]), int(arrays["opened"])
        by_age = np.roll(np.arange(SESSIONS), -self._opened - 1)
        self._open = dict(zip(self.owners[by_age].tolist(), by_age.tolist(), strict=True))

    def _begin(self, viewer: int) -> int:
        """A new session, in the place of the oldest."""
        self._opened += 1
        session = self._opened % SESSIONS
        if self._open.get(owner := int(self.owners[session])) == session:
            del self._open[owner]
        self._open[viewer], self.owners[session] = session, viewer
        self.sessions[session] = self.sizes[session] = 0
        return session

    def _votes(self, request: ListRequest) -> tuple[np.ndarray, np.ndarray]:
        found, overlaps = _search(self.postings, self.posted, request.history, self._sums)
        found = best(found, overlaps, _SESSION_SHARES * request.share)
        pool = self.sessions, self.grades, self.sizes, self.extended, self.plays
        return _vote(pool, self.posted, found, request.history, self.store.places)


@kernel
def _append(
    sessions: np.ndarray, grades: np.ndarray, sizes: np.ndarray, postings: np.ndarray, posted: np.ndarray,
    session: int, row: int, grade: int, previous: int,
) -> int:  # fmt: skip
    """The row's cell, or -1 if the play does not continue the session. sessions: [session, position]."""
    size = sizes[session]
    continues = size == 0 or previous + 1 in sessions[session, max(size - _OUT_OF_ORDER, 0) : size]
    if session < 0 or size == SESSION or not continues:
        return -1
    sessions[session, size], grades[session, size], sizes[session] = row + 1, grade, size + 1
    postings[row, posted[row] % _POSTINGS] = session
    posted[row] += 1
    return session * SESSION + size


@kernel
def _start(
    sessions: np.ndarray, grades: np.ndarray, sizes: np.ndarray, postings: np.ndarray, posted: np.ndarray,
    session: int, row: int, grade: int, earlier: np.ndarray, facts: np.ndarray,
) -> int:  # fmt: skip
    """Fills an empty session, and returns the row's cell. earlier, facts: [play], oldest first."""
    previous = -1
    for at in range(max(len(earlier) - _OVERLAP, 0), len(earlier)):
        if earlier[at] >= 0:
            graded = round(GRADES * facts[at].rating)
            _append(sessions, grades, sizes, postings, posted, session, earlier[at], graded, previous)
            previous = earlier[at]
    return _append(sessions, grades, sizes, postings, posted, session, row, grade, previous)


@kernel
def _regrade(sessions: np.ndarray, grades: np.ndarray, session: int, row: int, grade: int) -> None:
    for at in range(SESSION):
        if sessions[session, at] == row + 1:
            grades[session, at] = grade


@kernel
def _distinct(
    sessions: np.ndarray, chosen: np.ndarray, viewers: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each viewer's first cell for each video, as places in `chosen` and positions. chosen, viewers: [n]."""
    last_viewer, n = np.full(rows + 1, -1), 0
    places, cells = np.empty(len(chosen) * SESSION, np.int32), np.empty(len(chosen) * SESSION, np.int32)
    for i, session in enumerate(chosen):
        for at in range(SESSION):
            held = sessions[session, at]
            if held and last_viewer[held] != viewers[i]:
                last_viewer[held], places[n], cells[n], n = viewers[i], i, at, n + 1
    return places[:n], cells[:n]


@kernel
def _search(
    postings: np.ndarray, posted: np.ndarray, history: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """postings: [row, ring]. sums: [session]. Returns the sessions that overlap the history, and how far."""
    found, n = np.empty(_SEARCHED * _POSTINGS + 1, np.int64), 0
    for play in history[:_SEARCHED]:
        count = posted[play.row]
        pull = (play.recent + play.long) / math.log(_PRIOR_POSTINGS + count)
        for back in range(min(count, _POSTINGS)):
            session = postings[play.row, (count - 1 - back) % _POSTINGS]
            if session >= 0:  # or else it was erased
                found[n] = session
                n += sums[session] == 0
                sums[session] += pull * (1 - back / (4 * _POSTINGS))  # the newer wins a near tie
    return found[:n], drained(sums, found[:n])


@kernel
def _vote(
    pool: tuple, posted: np.ndarray, found: np.ndarray, history: Any, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """found: [session]. history: [play]. Returns the rows that those sessions hold, and votes [row, feature].

    While it runs, `places` marks the viewer's own videos from -2 down, and the rows voted for from 0 up.
    """
    sessions, grades, sizes, extended, plays = pool
    for session in found:
        prefetch(sessions, session)
    rarity = np.empty(len(history), np.float32)
    for i, play in enumerate(history):
        places[play.row], rarity[i] = -2 - i, 1 / math.log(_PRIOR_POSTINGS + posted[play.row])
    rows, n = np.empty(len(found) * SESSION, np.int64), 0
    votes = np.empty((len(rows), len(F)), np.float32)
    all_recent = all_long = all_liked = np.float32(1e-12)
    # A session's positions that the viewer has played, each with how many of the others come before it.
    shared, passed, others = (
        np.empty(SESSION, np.int64),
        np.empty(SESSION, np.int64),
        np.empty(SESSION, np.int64),
    )
    for session in found:
        size, common, unseen = sizes[session], 0, 0
        for at in range(size):
            row = sessions[session, at] - 1
            shared[common], passed[common], others[unseen] = at, unseen, at
            common += places[row] < -1
            unseen += row >= 0 and places[row] >= -1
        if not (unseen and common):
            continue
        meeting, latest = 0, len(history)  # where the session meets the latest play that the two share
        for j in range(common):
            i = -2 - places[sessions[session, shared[j]] - 1]
            if i < latest:
                meeting, latest = passed[j], i
        # The session's similarity, by each horizon. `path` is high if it has the same videos side by side.
        recent = long = liked = path = np.float32(0)
        for j in range(common):
            i = -2 - places[sessions[session, shared[j]] - 1]
            play = history[i]
            recent, long = recent + play.recent * rarity[i], long + play.long * rarity[i]
            completed = grades[session, shared[j]] >= _COMPLETED
            liked += play.liked * rarity[i] * np.float32(1.0 if completed else _UNFINISHED)
            path += (play.recent + play.long) * _NEARLY[abs(passed[j] - meeting)]
        age = np.float32(plays - extended[session])
        fresh, fresh_path = (
            (recent + long) / (1 + age / _FRESH_FOR) ** 2,
            path * path / (1 + age / _FRESH_FOR),
        )
        just_now = long / (1 + age / _LATEST_FOR) ** 2
        # Powers let the nearest sessions outvote the rest.
        recent, path, length = recent * recent, path * path * path, np.float32(size + _PRIOR_LENGTH)
        long, liked = long * long / length, max(liked, np.float32(0)) ** 2 / length
        all_recent, all_long, all_liked = all_recent + recent, all_long + long, all_liked + liked
        for j in range(unseen):
            row = sessions[session, others[j]] - 1
            if places[row] < 0:
                for feature in range(len(F)):
                    votes[n, feature] = 0
                places[row], rows[n], n = n, row, n + 1
            to, ahead = places[row], j >= meeting
            apart = j - meeting if ahead else meeting - 1 - j
            votes[to, F.next] += recent * _CLOSELY[apart] * np.float32(ahead)
            votes[to, F.near] += recent * _NEARLY[apart]
            votes[to, F.alike] += long
            votes[to, F.liked] += liked * np.float32(grades[session, others[j]] >= _COMPLETED)
            votes[to, F.path] += path * _CLOSELY[apart]
            votes[to, F.fresh] += np.float32(fresh) * _NEARLY[apart]
            votes[to, F.fresh_path] += np.float32(fresh_path) * _NEARLY[apart] ** 2
            closeness = path * _NEARLY[apart] * np.float32(1.0 if ahead else _BEHIND)
            votes[to, F.closest] = max(votes[to, F.closest], closeness)
            votes[to, F.latest] += np.float32(just_now)
    for i in range(n):
        places[rows[i]] = -1
        votes[i, F.next], votes[i, F.near] = votes[i, F.next] / all_recent, votes[i, F.near] / all_recent
        votes[i, F.alike], votes[i, F.liked] = votes[i, F.alike] / all_long, votes[i, F.liked] / all_liked
    for play in history:
        places[play.row] = -1
    return rows[:n], votes[:n]


@kernel
def _support(rows: np.ndarray, votes: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """votes: [row, feature]. As a matrix product, this would wake BLAS's threads."""
    support = np.zeros(len(rows), np.float32)
    for i in range(len(rows)):
        for feature in range(len(F)):
            support[i] += eligible[rows[i]] * _SUPPORT[feature] * votes[i, feature]
    return support


@kernel
def _gather(
    voted: np.ndarray, votes: np.ndarray, rows: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """votes: [voted, feature]. places: [row]. out: [feature, candidate]."""
    for at, row in enumerate(rows):
        places[row] = at
    for i, row in enumerate(voted):
        for feature in range(len(F) * (places[row] >= 0)):
            out[feature, places[row]] = votes[i, feature]
    for row in rows:
        places[row] = -1
