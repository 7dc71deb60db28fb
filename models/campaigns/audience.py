"""The viewers most likely to enjoy a video: those who enjoyed the videos that are most like it.

Similarity is worked out once for the whole catalogue, so each of a viewer's plays costs one look-up.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ..lists import Lists, Lookup, Query
from ..lists.query import Territory
from ..lists.scenarios import ScenarioName
from ..schema.fields import Time, tag_spelling
from ..schema.older import RATINGS, SHORT_KEY_SHIFT, keys_and_states
from ..schema.ratings import DISLIKED, Scale, preference, rate
from ..sources.content import CONTENT_SOURCES
from ..sources.covisitation import CoVisitation
from ..viewers.viewer import Viewer

MAX_AUDIENCE = 100_000

# Similarity is in standard deviations above its mean over all plays. These four were tuned on the dev split.
_LEAST_SIMILARITY = 1.0  # only what exceeds it counts
_LENGTH_POWER, _PRIOR_PLAYS = 0.3, 5  # a long history holds similar videos by chance too
_RETURN_HALF_LIFE_S = 90 * 86400  # someone who was here today counts twice as much as someone long gone

_UNPLAYED_WEIGHT = 0.1  # a video weighs its plays plus this, in the mean and the standard deviation
_MAX_SIMILAR = 50_000
_ROWS_AT_ONCE = 2000
_SAVED, _INTEREST = 0.5, 2.0  # in likes of a similar video
_TIE_BREAK = 0.001  # among viewers with no similar video, it puts the active ones first


class AudienceQuery(Struct, forbid_unknown_fields=True):
    k: Annotated[int, Meta(ge=1, le=MAX_AUDIENCE, description="How many viewers.")] = 100
    scenario: Annotated[ScenarioName | None, Meta(description="Its filter must allow the video.")] = None
    territory: Annotated[Territory | None, Meta(description="Where viewers are, in place of their own.")] = (
        None
    )
    now: Annotated[Time | None, Meta(description="Answer as at this time, such as a release date.")] = None


class AudienceMember(Struct, gc=False):
    user_id: str
    score: Annotated[
        float, Meta(description="Higher is likelier. Below 0, they have disliked videos like it.")
    ]


class AudienceSearch:
    """Exhaust `prepare`, `offer` each viewer, and then take `worst_first`.

    The catalogue may change between any two steps. Raises `UnknownVideo` and `BadQuery`.
    """

    def __init__(self, lists: Lists, video_id: str, query: AudienceQuery, scale: Scale) -> None:
        self._lists, self._video_id, self._query = lists, video_id, query
        self._scale: Scale = scale
        lookup = self._lookup(None)
        self._now, row = lookup.now, lookup.about(video_id).anchor or 0
        self._tags = {tag_spelling(tag) for tag in lookup.index.videos[row].tags}
        # Whoever has played any episode of a show has seen the show.
        rows = [row] if video_id in lists.engine.rows else [*lookup.index.show(video_id).members]
        self._own = {lookup.index.videos[each].video_id for each in rows}
        self._own_keys = lists.engine.store.keys[rows] >> SHORT_KEY_SHIFT
        self._similar: dict[str, float] = {}
        self._keys, self._weights = np.zeros(1, np.int64), np.zeros(1)  # the same by short key, in its order
        self._best: list[tuple[float, str]] = []
        self._chosen: set[str] = set()

    def prepare(self) -> Iterator[None]:
        """Finds the similar videos, in steps of a few milliseconds."""
        engine, store, video_ids, parts = self._lists.engine, self._lists.engine.store, [], []
        for start in range(0, len(store.live), _ROWS_AT_ONCE):
            rows = start + np.flatnonzero(store.live[start : start + _ROWS_AT_ONCE])
            request = self._lookup(None).about(self._video_id)
            if len(rows := rows[rows != request.anchor]):
                table = engine.features(request, rows, (*CONTENT_SOURCES, CoVisitation.name))
                signals = np.array([table["content"], table["together_liked"]])
                parts.append((signals, store.plays[rows] + _UNPLAYED_WEIGHT, store.keys[rows]))
                video_ids += [store.videos[row].video_id for row in rows.tolist()]
            yield
        if not parts:
            return
        signals, plays, keys = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        similarity = np.zeros(len(plays))
        for signal in signals:
            apart = signal - np.average(signal, weights=plays)
            similarity += apart / math.sqrt(np.average(apart**2, weights=plays) + 1e-9)
            yield
        # In a catalogue of two or three topics, no video is a whole deviation above the mean.
        similarity -= min(_LEAST_SIMILARITY, similarity.max() / 2)
        similar = np.flatnonzero(similarity > 0)
        if len(similar) > _MAX_SIMILAR:
            similar = similar[np.argpartition(similarity[similar], -_MAX_SIMILAR)[-_MAX_SIMILAR:]]
        if len(similar := similar[np.argsort(keys[similar])]):
            self._keys, self._weights = keys[similar] >> SHORT_KEY_SHIFT, similarity[similar]
        for start in range(0, len(similar), _ROWS_AT_ONCE):
            yield
            self._similar |= {
                video_ids[at]: float(similarity[at]) for at in similar[start:][:_ROWS_AT_ONCE].tolist()
            }

    def offer(self, viewer: Viewer, whole: Callable[[], Viewer | None]) -> None:
        """`viewer` need not be rated. `whole` gives the rated viewer, and is called only for the best."""
        if (score := self._score(viewer)) is None:
            return
        entry, full = (score, viewer.user_id), len(self._best) == self._query.k
        if (full and entry <= self._best[0]) or viewer.user_id in self._chosen or viewer.account:
            return
        if (checked := whole()) and checked.known and self._may_be_told(checked):
            self._chosen.add(viewer.user_id)
            if full:
                self._chosen.remove(heapq.heapreplace(self._best, entry)[1])
            else:
                heapq.heappush(self._best, entry)

    def worst_first(self) -> Iterator[AudienceMember]:
        while self._best:
            score, user_id = heapq.heappop(self._best)
            yield AudienceMember(user_id, round(score, 6))

    def _score(self, viewer: Viewer) -> float | None:
        """None for someone who has played the video, or who has no plays and no choices."""
        similar, own, total = self._similar, self._own, 0.0
        for play in viewer.plays:
            if (video_id := play.video_id) in own:
                return None
            if video_id in similar:
                liking = preference(rate(play.watched, play.opinion, self._scale, play.duration_s))
                total += similar[video_id] * liking * abs(liking)
        if viewer.older:
            keys, states = keys_and_states(viewer.older)
            if np.isin(keys, self._own_keys).any():
                return None
            at = np.searchsorted(self._keys, keys) % len(self._keys)
            likings = preference(RATINGS[states]) * (self._keys[at] == keys)
            total += float(self._weights[at] @ (likings * np.abs(likings)))
        if choices := viewer.choices:
            total += _SAVED * sum(similar.get(video_id, 0) for video_id in choices.saves)
            total += preference(DISLIKED) * sum(similar.get(video_id, 0) for video_id in choices.declines)
            total += _INTEREST * len(self._tags.intersection(map(tag_spelling, choices.settings.interests)))
        elif not viewer.plays:
            return None
        away_s = max(self._now - viewer.plays[-1].latest, 0) if viewer.plays else math.inf
        total = total / (viewer.length + _PRIOR_PLAYS) ** _LENGTH_POWER + _TIE_BREAK * math.log1p(
            viewer.length
        )
        return total * (1 + 0.5 ** (away_s / _RETURN_HALF_LIFE_S))

    def _may_be_told(self, viewer: Viewer) -> bool:
        lookup = self._lookup(viewer)
        return (row := lookup.row_for(self._video_id)) is not None and row not in lookup.progress.seen

    def _lookup(self, viewer: Viewer | None) -> Lookup:
        asked = self._query
        self._lists.engine.store.recall([self._video_id])
        return self._lists.lookup(
            Query(scenario=asked.scenario, territory=asked.territory, now=asked.now), viewer
        )
