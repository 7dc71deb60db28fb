"""A viewer's mix of topics, which are tags, and the best videos of each: what calibration draws on."""

import math
from typing import NamedTuple

import numpy as np

from ..index.tfidf import idf, term
from ..numerics.arrays import NO_ROWS, best, descending, first_eligible
from ..numerics.kernels import inlined, kernel
from ..schema.fields import tag_spelling
from ..schema.ratings import DISLIKED, QUICK_SKIP
from ..schema.videos import Analysis, Video
from .base import ListRequest, Source
from .popularity import D

_MAX_TOPICS = 12
_LEAST_VIDEOS = 5  # a rarer tag is no topic, and a film with many such would crowd its genre out
_LEAST_SHARE, _LEAST_OF_AN_INTEREST = 0.2, 0.06  # smaller ones cost accuracy, and are hardly noticed
# The ranker does not overlook a topic that has this much of the platform's viewing. Such a topic is owed
# places only where the viewer's taste is plain, or is half plain and they skip most videos.
_MAINSTREAM, _MAINSTREAM_SHARE, _SHARE_AFTER_SKIPS = 0.15, 0.75, 0.35
# A topic's part of the likes is squared, so that a broad taste, which the ranker serves well, owes little to
# any one topic. The ranker knows a viewer better with each like past the first few, and the power rises.
_FEW_LIKES, _POWER_A_LIKE = 7, 0.5
# A viewer who stays this long, and then leaves, has tired of the video and not refused its topic. Where that
# is common, as in feeds of longer clips, topics explain little: so each such play cancels skips.
_STAY_S, _SKIPS_A_STAY = 15.0, 2
_DECAY = 0.96  # of a play's weight, with each later play
# The odds that the mix is the viewer's real taste. One film makes them about even, which earns five places
# in ten. A shorter video says less, in proportion to its length. Clips say most in numbers: the likes, times
# the skips of other topics, make even odds at this product, and a few skips are taken as given: enough
# that five liked clips of one topic, and nothing else, make a plain taste.
_ODDS_A_FILM, _FILM_S = 1.1, 1800
_EVEN_ODDS_AT, _SKIPS_GIVEN = 12.0, 4.5
# Interests begin at nine places in ten, and are down to about one after fifteen plays.
_INTEREST_ODDS, _INTEREST_DECAY = 9.0, 0.75
_SKIPS_A_DISLIKE = 3
_SKIPS_BEFORE_SEARCH = 5  # a short page, with nothing liked
_PROPOSED, _PROPOSED_UNTRIED = 24, 2  # for a topic that is all of the mix; for each topic that is untried
_BEST_KEPT, _TOPICS_KEPT, _COMMON_KEPT = 200, 2048, 64
_PLAYS_A_REFRESH = 256
_FEW_ROWS, _ROWS_A_CHANGE = 1024, 64  # topics are read again at each change, or at one for so many rows
_NO_TERMS = np.zeros(0, np.int32)


class TopicMix(NamedTuple):
    terms: np.ndarray  # [topic]: in the tag index
    shares: np.ndarray  # [topic]: of the list that is owed to it. A video may count for several.
    rarities: np.ndarray  # [topic]: IDF
    skipped: np.ndarray  # only for a viewer who has yet to like anything: a term for each skip of it


class ViewerTopics(Source):
    name, facts_by_row = "topics", ("_durations",)

    def setup(self) -> None:
        self._popularity = self.sources["trends"]
        self._durations = np.zeros(0, np.float32)  # 0 where unknown
        self._best: dict[int, tuple[np.ndarray, float]] = {}
        self._common: list[int] = []
        self._kept_for = -1, 0.0

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        self._durations[row] = (video and video.duration_s) or 0

    def mix(self, request: ListRequest) -> TopicMix:
        return request.once(self._mix)

    def leading(self, topic: int, eligible: np.ndarray, n: int) -> np.ndarray:
        """A topic's most watched eligible videos."""
        return first_eligible(self._best_of(topic)[0], eligible, n)

    def candidates(self, request: ListRequest) -> np.ndarray:
        if request.anchor is not None or not self.store.tag_index.videos:
            return NO_ROWS
        mix = self.mix(request)
        shares = mix.shares.tolist()
        scale = _PROPOSED / max(sum(shares) / 2, 1)  # twice as many at most, however many topics there are
        wanted = [(topic, math.ceil(scale * n)) for topic, n in zip(mix.terms.tolist(), shares, strict=True)]
        if len(mix.skipped):
            wanted += [(topic, _PROPOSED_UNTRIED) for topic in self._untried(mix.skipped.tolist())]
        found = [self.leading(topic, request.eligible, n) for topic, n in wanted]
        return np.concatenate(found) if found else NO_ROWS

    def _mix(self, request: ListRequest) -> TopicMix:
        index, history, sequence = self.store.tag_index, request.history, request.sequence
        interests = _NO_TERMS
        if sequence.interests:
            interests = np.array(sorted({term(tag_spelling(tag)) for tag in sequence.interests}), np.int32)
            interests = interests[index.frequency[interests] > 0]
        terms, shares, rarities, skipping = _shares(
            index.terms, index.sizes, index.frequency, index.videos, self._durations, history, DISLIKED,
            QUICK_SKIP, interests, _INTEREST_ODDS * _INTEREST_DECAY**sequence.length,
        )  # fmt: skip
        if len(terms):
            least = _SHARE_AFTER_SKIPS if skipping else _MAINSTREAM_SHARE
            owed = [
                share >= least or topic in interests or self._best_of(topic)[1] < _MAINSTREAM
                for topic, share in zip(terms.tolist(), shares.tolist(), strict=True)
            ]
            if not all(owed):
                terms, shares, rarities = terms[owed], shares[owed], rarities[owed]
        skipped = _NO_TERMS
        if not len(terms) and skipping and len(history) >= sequence.length and not history["likes"].any():
            rows = np.repeat(request.seen, np.where(history["rating"] == DISLIKED, _SKIPS_A_DISLIKE, 1))
            skipped = index.terms[rows][np.arange(index.terms.shape[1]) < index.sizes[rows, :1]]
        return TopicMix(terms, shares, rarities, skipped)

    def _untried(self, skipped: list[int]) -> list[int]:
        """The commonest topics, the least skipped first."""
        self._refresh()
        if not self._common:
            index = self.store.tag_index
            common = np.sort(index.commonest(_COMMON_KEPT))
            self._common = common[descending(index.frequency[common])].tolist()
        return sorted(self._common, key=skipped.count)[:_MAX_TOPICS]

    def _best_of(self, topic: int) -> tuple[np.ndarray, float]:
        """Its most watched videos, lately and in the long run, and its share of all viewing.

        Among unplayed videos the newest come first.
        """
        self._refresh()
        if topic not in self._best:
            rows, counts = self.store.tag_index.holders(topic), self._popularity
            scores = 1e-28 * np.maximum(self.store.published[rows], 0)
            for column in (D.heat, D.watched_100000):
                scores += counts.decayed[rows, column] / (counts.sums[column] or 1)
            order = np.sort(best(np.arange(len(rows)), scores, _BEST_KEPT))
            self._best[topic] = rows[order[descending(scores[order])]], float(scores.sum()) / 2
        return self._best[topic]

    def _refresh(self) -> None:
        """Reading a topic takes time in proportion to the catalogue, so a large one is read less often."""
        size = len(self.store.live)
        key = (
            self.store.version // (1 if size < _FEW_ROWS else size // _ROWS_A_CHANGE),
            self._popularity.tick // (_PLAYS_A_REFRESH + size // 8),
        )
        if key != self._kept_for or len(self._best) > _TOPICS_KEPT:
            self._kept_for, self._best, self._common = key, {}, []


@inlined
def _place(cells: np.ndarray, held: np.ndarray, topic: int) -> int:
    """A topic's place in `held`, which it joins if it is new. cells: a hash table, and last the count."""
    mask = len(cells) - 2
    cell = topic & mask
    while cells[cell] and held[cells[cell] - 1] != topic:
        cell = (cell + 1) & mask
    if not cells[cell]:
        held[cells[-1]] = topic
        cells[cell] = cells[-1] = cells[-1] + 1
    return cells[cell] - 1


@kernel
def _shares(
    terms: np.ndarray, sizes: np.ndarray, frequency: np.ndarray, videos: int, durations: np.ndarray,
    history: np.ndarray, disliked: float, quick_skip: float, interests: np.ndarray, interest_odds: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:  # fmt: skip
    """history: [play]. interests: [term].

    Returns the first three fields of a `TopicMix`, and whether the viewer skips most videos.
    """
    most, width = len(interests), 64
    for play in history:
        most += sizes[play.row, 1]
    while width < 2 * most:
        width *= 2
    cells, held = np.zeros(width + 1, np.int32), np.empty(most, np.int32)
    liking, skipping = np.zeros(most), np.zeros(most)
    for topic in interests:
        _place(cells, held, topic)
    all_liked = all_skipped = films = 0.0
    weight, skips, likes = 1.0, 0, 0
    for play in history:
        given = terms[play.row, : sizes[play.row, 1]]  # automatic tags are too often wrong to go by
        amount = weight * (_SKIPS_A_DISLIKE if play.rating == disliked else 1)
        for topic in given:
            (liking if play.likes else skipping)[_place(cells, held, topic)] += amount
        duration = durations[play.row]
        if play.likes:
            all_liked, likes = all_liked + amount, likes + 1
            films += amount * (duration / _FILM_S if 0 < duration < _FILM_S else 1.0)
        else:
            stayed = play.rating != disliked and play.watched >= max(quick_skip, _STAY_S / (duration + 1e-9))
            counted = -_SKIPS_A_STAY if stayed else 1
            all_skipped, skips = all_skipped + counted * amount, skips + counted
        weight *= _DECAY
    topics, shares, rarities = np.empty(_MAX_TOPICS, np.int32), np.empty(_MAX_TOPICS), np.empty(_MAX_TOPICS)
    kept, power = 0, 2 + _POWER_A_LIKE * max(all_liked - _FEW_LIKES, 0)
    for i in range(cells[-1]):
        contrast = all_liked * max(all_skipped - skipping[i] + _SKIPS_GIVEN, 0) / _EVEN_ODDS_AT
        odds = _ODDS_A_FILM * films + contrast**2
        share = odds * (liking[i] / max(all_liked, 1e-9)) ** power
        share *= liking[i] / max(liking[i] + skipping[i], 1e-9)
        if i < len(interests):
            share += interest_odds / len(interests) * (1 + liking[i]) / (1 + liking[i] + skipping[i])
        share /= 1 + odds + interest_odds * (len(interests) > 0)
        share *= i < len(interests) or frequency[held[i]] >= _LEAST_VIDEOS
        if share >= (_LEAST_OF_AN_INTEREST if i < len(interests) else _LEAST_SHARE):
            rarity, at = idf(videos, frequency[held[i]]), kept
            while at and shares[at - 1] * rarities[at - 1] < share * rarity:
                if at < _MAX_TOPICS:
                    topics[at], shares[at], rarities[at] = topics[at - 1], shares[at - 1], rarities[at - 1]
                at -= 1
            if at < _MAX_TOPICS:
                topics[at], shares[at], rarities[at], kept = (
                    held[i],
                    share,
                    rarity,
                    min(kept + 1, _MAX_TOPICS),
                )
    return topics[:kept], shares[:kept], rarities[:kept], skips >= max(_SKIPS_BEFORE_SEARCH, likes)
