"""From features to scores: by the network or, where there is none or it cannot help, by fixed weights."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from ..numerics.kernels import kernel
from ..sources.base import FeatureTable, ListRequest
from .candidates import CandidateSet
from .engine import Engine
from .negative_feedback import lowered
from .network import NEXT_PLAY, TASTE

# Each term of a fixed blend has a weight, and a floor. It counts as a share of the best candidate's value,
# unless even that is below the floor, and so too faint to go by. Content leads, as it needs no plays.
_BLEND = {"content": (4, 0.02), "following": (2.5, 0.3), "around": (1.5, 0.2), "heat": (1.2, 1e-5)}
_UNPLAYED = {"predicted": (4, 0.2)}  # the content model has learned which fields matter; cosines have not
_TOGETHER = 5  # brings that relation's small weights to the scale of `after` and `before`
# The less a video is played, the noisier its taste score, and the top of a list collects the lucky errors.
# So the odds are multiplied by this power of its share of the enjoyed plays.
_CAUTION, _LEAST_ENJOYED = 0.1, 2e-4
_REAL_CHOICE = 20  # candidates; of a few, one is often likelier than the rest
_MOSTLY_UNPLAYED = 0.9  # a ranker learns from plays, and knows little of a choice among videos with none


@kernel
def relative_scores(logits: np.ndarray) -> np.ndarray:
    """[candidate]. The best gets 1. Roots of the odds, so that a boost of 2 or 3 moves a video some way."""
    scores, highest = np.empty(len(logits)), logits.max() if len(logits) else 0
    for i in range(len(logits)):
        scores[i] = np.exp(np.float32(max(logits[i] - highest, -120) / 2))
    return scores


def logits(engine: Engine, table: FeatureTable) -> np.ndarray:
    """By taste."""
    return engine.network.logits(*engine.layout.inputs(table))[TASTE] if engine.network else blend(table)


@kernel
def _by_taste(logits: np.ndarray, lately: np.ndarray, steadily: np.ndarray) -> np.ndarray:
    """logits: [question, candidate]. The others are each candidate's share of the enjoyed plays."""
    answer, likeliest, odds = logits[TASTE].copy(), 0, np.float32(0)
    for i in range(len(answer)):
        answer[i] += _CAUTION * np.log(np.float32(_LEAST_ENJOYED) + lately[i] + steadily[i])
        likeliest = i if logits[NEXT_PLAY, i] > logits[NEXT_PLAY, likeliest] else likeliest
    for i in range(len(answer)):
        odds += np.exp(logits[NEXT_PLAY, i] - logits[NEXT_PLAY, likeliest])
    # A video that is likelier to come next than all the others together, such as the next lesson, leads.
    if 0 < odds < 2 and len(answer) >= _REAL_CHOICE:
        for i in range(len(answer)):
            answer[likeliest] = max(answer[likeliest], answer[i] + np.float32(0.01) * (i != likeliest))
    return answer


def blend(table: FeatureTable) -> np.ndarray:
    following = table["after_last"] + table["after_recent"]
    around = table["after_liked"] + table["before_liked"] + _TOGETHER * table["together_liked"]
    return _weighed(
        _BLEND, content=table["content"], following=following, around=around, heat=table["heat"] ** 0.5
    )


def mostly_unplayed(viewers: np.ndarray) -> bool:
    return len(viewers) - int(np.count_nonzero(viewers)) > _MOSTLY_UNPLAYED * len(viewers)


def by_ranker(engine: Engine, request: ListRequest, candidates: CandidateSet) -> np.ndarray:
    table = candidates.table
    return relative_scores(lowered(engine, request, table, logits(engine, table)))


def by_ranker_or_content(
    engine: Engine, request: ListRequest, candidates: CandidateSet, question: int = TASTE
) -> np.ndarray:
    table = candidates.table
    unplayed = mostly_unplayed(table["viewers"])
    if engine.network and not unplayed:
        both = engine.network.logits(*engine.layout.inputs(table))
        enjoyed = table["enjoyed_3000"], table["enjoyed_20000"]
        found = _by_taste(both, *enjoyed) if question == TASTE else both[question]
    elif unplayed and table["predicted_taste"].any():
        found = blend(table) / 2 + _weighed(_UNPLAYED, predicted=table["predicted_taste"])
    else:
        found = blend(table)
    return relative_scores(lowered(engine, request, table, found))


def influences(engine: Engine, table: FeatureTable) -> dict[str, np.ndarray]:
    """By source: what each candidate's logit loses, beside the others, if all are alike in its features."""
    whole, found = logits(engine, table), {}
    for source, span, _ in engine.layout.parts:
        if source.features:
            values = table.values.copy()
            values[span] = values[span].mean(axis=1, keepdims=True)
            loss = whole - logits(engine, replace(table, values=values))
            found[source.name] = loss - loss.mean()
    return found


def _weighed(terms: Mapping[str, tuple[float, float]], **values: np.ndarray) -> np.ndarray:
    parts = (
        weight / max(values[name].max(initial=0), floor) * values[name]
        for name, (weight, floor) in terms.items()
    )
    return reduce(np.add, parts)
