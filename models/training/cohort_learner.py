"""Keeps the sequences of the latest viewers, and fits the cohorts anew as plays add up."""

from collections import OrderedDict

import numpy as np

from ..numerics.arrays import Arrays, from_array, to_array
from ..ranking.engine import Engine
from ..schema.interactions import NO_VIEWER, SEQUENCE_FACTS, Interaction, UserSequence, pack_facts
from ..sources.cohorts import DEPTH

SAMPLE = 4096  # viewers
_SOONEST, _LATEST, _GROWTH = 20, 200_000, 0.2  # plays between two fits, and their share of all plays


class CohortLearner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # What came before a viewer's latest play, and that play's video, share watched and rating.
        self._sample: OrderedDict[int, tuple[UserSequence, str, float, float]] = OrderedDict()
        self._plays, self._due = 0, _SOONEST

    def see(self, interaction: Interaction) -> None:
        it, sample, sequence = interaction, self._sample, interaction.sequence
        self._plays += it.first
        known = sample.get(it.viewer)
        if known and known[1] == it.video_id and not (sequence and sequence.videos):
            sequence = known[0]
        if sequence is not None and sequence.videos:
            sample[it.viewer] = sequence, it.video_id, it.watched, it.rating
            sample.move_to_end(it.viewer)
            if len(sample) > SAMPLE:
                sample.popitem(last=False)

    def fit_if_due(self) -> bytes | None:
        if self._plays < self._due:
            return None
        while self._due <= self._plays:
            self._due += min(max(int(self._due * _GROWTH), _SOONEST), _LATEST)
        from .cohort_fitting import fit_cohorts  # scikit-learn takes a second to load

        model = fit_cohorts(self._engine.store, self._sequences(), self._engine.options.cohorts)
        return model and model.encode()

    def forget_viewer(self, viewer: int) -> None:
        for key in [key for key in self._sample if key == viewer or key <= NO_VIEWER]:
            del self._sample[key]

    def dump(self) -> Arrays:
        sample = to_array([*zip(self._sample, self._sequences(), strict=True)])
        return {"state": np.array([self._plays, self._due]), "sample": sample}

    def restore(self, arrays: Arrays) -> None:
        self._plays, self._due = arrays["state"].tolist()
        self._sample.clear()
        for key, whole in from_array(arrays["sample"], list[tuple[int, UserSequence]]):
            _, watched, rating = np.frombuffer(whole.facts, SEQUENCE_FACTS)[-1].item()
            before = UserSequence(whole.videos[:-1], whole.facts[: -SEQUENCE_FACTS.itemsize])
            self._sample[key] = before, whole.videos[-1], watched, rating

    def _sequences(self) -> list[UserSequence]:
        """Whole, and without their times, which the cohorts do not need."""
        sequences = []
        for before, video_id, watched, rating in self._sample.values():
            facts = bytearray(
                before.facts[(1 - DEPTH) * SEQUENCE_FACTS.itemsize :] + pack_facts(0, watched, rating)
            )
            np.frombuffer(facts, SEQUENCE_FACTS)["time"] = 0
            sequences.append(UserSequence([*before.videos[1 - DEPTH :], video_id], bytes(facts)))
        return sequences
