"""Logs the candidates that a viewer could have been shown, at the moment when they begin a play."""

from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from ..ranking.candidates import CandidateSet
from ..ranking.engine import Engine
from ..ranking.network import NEXT_PLAY
from ..ranking.scorers import blend
from ..schema.fields import id_key
from ..schema.interactions import MOSTLY_WATCHED, SEQUENCE_FACTS, Interaction, UserSequence
from ..schema.ratings import ENJOYED
from ..sources.popularity import HOTTEST
from ..viewers.profile import unpack_profile
from ..viewers.viewer_fields import MAX_PLAYS
from .examples import CAPACITY, Examples, LoggedCandidates
from .shown import ShownList, ShownLists

T = TypeVar("T")

# Every play is logged at first. The share then falls by this power, since a busy stream has plays to spare.
_ALL_UNTIL, _FALLING, _LEAST_SHARE = 150_000, 1.5, 1 / 64
_MOST_A_SECOND, _BURST = 5, 1000  # by the watermark, so that a film ends before its example is dropped
_ENOUGH = 1.25 * CAPACITY  # logged plays, which leave little of the examples before them
_LONGEST_WAIT_S = 3600  # for a play to pass half, before its example counts as not completed
_OPEN_PLAYS, _SETS_KEPT, _HITS_KEPT = 100_000, 64, 2000
_TOP = 10  # a hit is a play of one of the first ten
_SEEN_CELLS, _SEEN_MARKS = 1 << 24, 1 << 19  # the table is cleared when 3% full


@dataclass(slots=True)
class _LoggedSet:
    time: float
    rows: np.ndarray
    candidates: LoggedCandidates
    trending: list[int]
    uses: int = 0


class ExampleLogger:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.examples = Examples(engine.layout.names)
        self.shown, self.plays = ShownLists(), 0
        self.hits: deque[tuple[bool, bool]] = deque(maxlen=_HITS_KEPT)  # the served ranker's, and trending's
        self._credit, self._allowance, self._allowed_at = 0.0, float(_BURST), -np.inf
        self.skipping = False
        self._sets: OrderedDict[int, _LoggedSet] = OrderedDict()
        self._open: OrderedDict[tuple[int, str], tuple[int, bool, bool]] = OrderedDict()
        # Videos that have left a viewer's sequence, each at its row from a place that the viewer's key picks.
        self._seen, self._marks = np.zeros(_SEEN_CELLS, bool), 0

    def see(self, interaction: Interaction) -> None:
        """Call this before the interaction is counted: after that, its features would hold the answer."""
        it = interaction
        if (it.first or it.clicked) and it.sequence and it.sequence.videos:
            self._begin(it, it.sequence)
        if it.watched >= MOSTLY_WATCHED and (play := self._open.pop((it.viewer, it.video_id), None)):
            self.examples.complete(play[0])
            self.hits.append(play[1:])
        if (enjoyed := it.rating >= ENJOYED) != (it.was_rating >= ENJOYED):
            self.examples.label(it.viewer, id_key(it.video_id), enjoyed)

    def expect(self, plays: int) -> None:
        """So many first plays are known to wait. While their examples would replace ours, none is logged."""
        ahead = plays and plays * np.mean([_share(self.plays + plays * step // 20) for step in range(1, 21)])
        self.skipping = bool(ahead >= _ENOUGH)
        if self.skipping:
            self._allowance = _ENOUGH  # however close together they are

    def forget_viewer(self, viewer: int) -> None:
        self.examples.forget_viewer(viewer)
        self._sets.pop(viewer, None)

    def _begin(self, it: Interaction, sequence: UserSequence) -> None:
        self.plays += it.first
        if len(sequence.videos) >= MAX_PLAYS:
            self._mark_seen(it.viewer, sequence.videos[0])
        row = self._engine.rows.get(it.video_id)
        # A click in a list is a choice already, and the play that follows only says how it turned out.
        if self.skipping or row is None or (it.viewer, it.video_id) in self._open:
            return
        shown = self.shown.named_by(it, self._engine.rows)
        if (it.clicked and not shown) or not self._wanted(it):
            return
        # Plays of one time have no order, so they all choose from the candidates that came before them.
        logged = self._sets.get(it.viewer)
        if logged is None or logged.time != it.time:
            if np.frombuffer(sequence.facts, SEQUENCE_FACTS)["time"][-1] >= it.time:
                return
            logged = _keep(self._sets, it.viewer, self._candidates(it, sequence, shown), _SETS_KEPT)
        number, hit = -1, False
        logged.uses += 1
        if len(found := (logged.rows == row).nonzero()[0]) and len(logged.rows) > 1:
            at, video = int(found[0]), self._engine.videos[row]
            matures_at = it.time + min(MOSTLY_WATCHED * ((video and video.duration_s) or 0), _LONGEST_WAIT_S)
            logits = logged.candidates.logits[NEXT_PLAY]
            exposure = shown and self.shown.exposure(shown, logged.rows, logits, at)
            number = self.examples.add(
                logged.candidates, at, matures_at, logged.uses**-0.5, it.viewer, exposure
            )
            hit = bool(np.count_nonzero(logits >= logits[at]) <= _TOP)
        _keep(self._open, (it.viewer, it.video_id), (number, hit, row in logged.trending), _OPEN_PLAYS)

    def _wanted(self, it: Interaction) -> bool:
        watermark = self._engine.store.watermark
        if it.time < watermark.late_before and self._engine.network:
            return False  # old history meets today's trends, and would teach that trends mean nothing
        if not self.examples.has_room_for(it.viewer):
            return False
        if self.plays <= _ALL_UNTIL:
            return True
        self._credit += _share(self.plays)
        if self._credit < 1:
            return False
        self._credit -= 1
        if watermark.now > self._allowed_at:
            earned = _MOST_A_SECOND * (watermark.now - self._allowed_at)
            self._allowance = max(min(self._allowance + earned, _BURST), self._allowance)
            self._allowed_at = watermark.now
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True

    def _candidates(self, it: Interaction, sequence: UserSequence, shown: ShownList | None) -> _LoggedSet:
        engine = self._engine
        if it.profile:
            sequence = replace(sequence, tags=unpack_profile(it.profile))
        request, eligible = engine.request(sequence, it.time), engine.store.live.copy()
        eligible[request.seen] = False
        if sequence.length > len(sequence.videos):
            seen = self._seen[it.viewer % _SEEN_CELLS :][: len(eligible)]
            eligible[: len(seen)] &= ~seen
        request = request._replace(eligible=eligible, explore=False)
        candidates = engine.candidates(request)
        if shown:
            candidates = candidates.join(CandidateSet.of(shown.rows[eligible[shown.rows]]))
        table = engine.features(request, candidates.rows)
        inputs = engine.layout.inputs(table)
        logits = engine.network.logits(*inputs) if engine.network else np.tile(blend(table), (2, 1))
        logged = LoggedCandidates(engine.store.keys[table.rows], *inputs, logits, sequence.length)
        trending = engine.popularity.leading(HOTTEST, _TOP, eligible).tolist()
        return _LoggedSet(it.time, table.rows, logged, trending)

    def _mark_seen(self, viewer: int, video_id: str) -> None:
        row = self._engine.rows.get(video_id)
        if row is not None and (cell := viewer % _SEEN_CELLS + row) < _SEEN_CELLS:
            self._marks += 1
            if self._marks % _SEEN_MARKS == 0:
                self._seen[:] = False
            self._seen[cell] = True


def _share(plays: int) -> float:
    """How much is logged, once there have been so many plays."""
    return max((_ALL_UNTIL / max(plays, _ALL_UNTIL)) ** _FALLING, _LEAST_SHARE)


def _keep(latest: OrderedDict[Any, T], key: Any, value: T, most: int) -> T:
    latest[key] = value
    latest.move_to_end(key)
    if len(latest) > most:
        latest.popitem(last=False)
    return value
