"""Counts the stream, and trains the ranker, the factors and the cohorts on it."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from ..catalog.hashing import IdHasher
from ..child_process import ChildFailed, ChildProcess
from ..numerics.arrays import Arrays, prefixed, section
from ..ranking.engine import Engine
from ..ranking.features import InputNames
from ..ranking.migrations import FORMAT, upgraded_training
from ..ranking.network import NEXT_PLAY, TASTE, RankerNetwork
from ..schema.interactions import Interaction
from ..schema.served import Served
from .cohort_learner import CohortLearner
from .example_logger import ExampleLogger

log = logging.getLogger(__name__)

FIRST_ROUND = 2000  # examples; with fewer, the fixed blend does better
_GROWTH, _LONGEST_BETWEEN = 0.3, 3000  # a round is due after this share more examples, or this many
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000
_LISTS_A_ROUND, _PASSES = 60_000, 12  # a round takes a few seconds; half as many cost short videos 2%
_AVERAGED_FROM = 10_000  # examples; before that, each round is much better than the last
_OLDEST_WEIGHT = 0.3  # beside the newest example's
_UNFINISHED_WEIGHT = 0.05  # in judging a ranker, whose aim is plays that are mostly watched
_EXAMPLES_SAVED = 8000
_TOLERANCE = 1.005  # a fresher ranker is served unless its loss is higher by more than chance explains
# For taste, an example counts half at this length of history, so that a heavy viewer does not outvote many
# light ones. One with several enjoyed videos counts more, but not in proportion.
_HALF_AT_LENGTH, _SHARING_POWER = 8, 0.4
# The factors and the content model are fitted anew after this share more plays, within these bounds.
_FIT_GROWTH, _SOONEST_FIT, _LATEST_FIT = 0.05, 200, 500_000


class Learner:
    """Without a backlog, the result depends on the interactions and their order, not on their batches."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.frozen = engine, engine.options.frozen
        self.logger, self._cohorts = ExampleLogger(engine), CohortLearner(engine)
        self._trainer = ChildProcess(f"{__package__}.torch_ranker:train")  # torch and FAISS cannot share one
        self._weights: Arrays = {}  # the latest, published or not; the next round starts from them
        self._average: Arrays = {}  # over the rounds, which evens out each one's chance. This is published.
        self._due, self._rounds, self._published = FIRST_ROUND, 0, 0
        self._fit_due, self._closed = _SOONEST_FIT, False

    def learn(self, interactions: Iterable[Interaction], backlog: int = 0) -> list[tuple[str, bytes]]:
        """Returns the models that it has installed, for publishing. Blocks while one is trained.

        `backlog` is how many first plays are known to wait behind these. Far from its end, it only counts.
        """
        models: dict[str, bytes] = {}
        skipped = self.logger.skipping
        self.logger.expect(backlog)
        if skipped:  # the first examples need the models' features too
            self._install_due(models)
        for interaction in interactions:
            if interaction.erased:
                self.logger.forget_viewer(interaction.viewer)
                self.logger.shown.forget_viewer(interaction.viewer, interaction.time)
                self._cohorts.forget_viewer(interaction.viewer)
            elif interaction.clicked:  # which the engine does not count
                self.logger.see(interaction)
            self.engine.count((interaction,), self._see)
            self._install_due(models)
        return list(models.items())

    def show(self, lists: Iterable[Served], hasher: IdHasher) -> None:
        """Lists that were served. Give them before the interactions that name them."""
        for served in lists:
            if viewer_id := served.viewer_id:
                self.logger.shown.add(served, hasher.viewer_hash(viewer_id))

    def stats(self) -> dict[str, float]:
        cohorts = self.engine.cohorts.model
        figures: dict[str, float] = {
            "plays": self.engine.popularity.tick,
            "examples": self.logger.examples.added,
        }
        figures |= {"rounds": self._rounds, "rankers_published": self._published}
        figures["examples_from_lists"] = self.logger.shown.used
        if self.logger.hits:
            figures["hit_rate"], figures["trending_hit_rate"] = np.mean(self.logger.hits, 0).tolist()
        return figures | {"cohorts": len(cohorts.cohorts) if cohorts else 0}

    def dump(self) -> Arrays:
        return {
            "state": np.array([FORMAT, self.logger.plays, self._due, self._rounds, self._published]),
            "fit_due": np.array(self._fit_due),
            "inputs": self.engine.layout.names.joined(),
            "hits": np.array(self.logger.hits, bool),
            **prefixed("weights", self._weights),
            **prefixed("average", self._average),
            **prefixed("examples", self.logger.examples.dump(_EXAMPLES_SAVED)),
            **prefixed("positions", self.logger.shown.bias.dump()),
            **prefixed("cohorts", self._cohorts.dump()),
        }

    def restore(self, arrays: Arrays) -> None:
        arrays, self.logger = upgraded_training(arrays), ExampleLogger(self.engine)
        names = InputNames.split(arrays["inputs"], arrays["examples.features"].shape[2])
        _, self.logger.plays, self._due, self._rounds, self._published = arrays["state"].tolist()
        self._fit_due = int(arrays["fit_due"])
        self.logger.hits.extend(map(tuple, arrays["hits"].tolist()))
        self.logger.examples.restore(section("examples", arrays), names)
        self.logger.shown.bias.restore(section("positions", arrays))
        self._cohorts.restore(section("cohorts", arrays))
        self._weights, self._average = (
            weights and RankerNetwork(weights, names).realigned(self.engine.layout.names).weights
            for weights in (section("weights", arrays), section("average", arrays))
        )

    def close(self) -> None:
        self._closed = True
        self._trainer.close()

    def _see(self, interaction: Interaction) -> None:
        self.logger.see(interaction)
        self._cohorts.see(interaction)

    def _install_due(self, models: dict[str, bytes]) -> None:
        for name, blob in () if self.logger.skipping else self._models_due():
            if blob:
                self.engine.install(name, blob)
                models[name] = blob

    def _models_due(self) -> Iterator[tuple[str, bytes | None]]:
        pool = self.engine.sources["neighbours"]
        if pool.plays >= self._fit_due:
            self._fit_due = pool.plays + min(max(int(pool.plays * _FIT_GROWTH), _SOONEST_FIT), _LATEST_FIT)
            from .content_fitting import fit_content
            from .factor_fitting import fit_factors  # scikit-learn takes a second to load

            plays = pool.pooled()
            factors = fit_factors(plays, self.engine.store.keys)
            yield "factors", factors and factors.encode()
            content = fit_content(self.engine.sources["predicted"], plays)
            yield "predicted", content and content.encode()
        yield "cohorts", self._cohorts.fit_if_due()
        yield "ranker", self._train_if_due()

    def _train_if_due(self) -> bytes | None:
        """The new ranker, if it does no worse than the served one on plays that neither has trained on."""
        examples = self.logger.examples
        if examples.added < self._due:
            return None
        self._due = examples.added + min(int(examples.added * _GROWTH), _LONGEST_BETWEEN)
        if self.frozen:
            return None
        split = examples.added - min(int(examples.added * _HELD_OUT_SHARE), _MOST_HELD_OUT)
        taught, held_out = examples.take(0, split), examples.take(split, examples.added)
        if len(taught["weight"]) < FIRST_ROUND // 2 or not len(held_out["weight"]):
            return None  # erasures took the rest
        job = training_job(taught, self.engine.store.watermark.now, self._rounds)
        self._rounds += 1
        try:
            weights = self._trainer.call(job | prefixed("start", self._weights))
        except ChildFailed as error:
            if self._closed:  # a shutdown has ended the training
                return None
            return log.error("The ranker was not trained, and the next round will try again: %s.", error)
        if not all(np.isfinite(array).all() for array in weights.values()):
            return log.error("Training gave weights that are not finite. They are dropped.")
        earlier = self._average if examples.added >= _AVERAGED_FROM else {}
        self._weights = weights
        self._average = weights | {
            name: (array + weights[name]) / 2 for name, array in earlier.items() if "range" not in name
        }
        network = RankerNetwork(self._average, self.engine.layout.names)
        if loss(logits_of(network, held_out), held_out) > _TOLERANCE * loss(held_out["served"], held_out):
            return None
        self._published += 1
        return network.encode()


def training_job(examples: Arrays, now: float, seed: int) -> Arrays:
    n = len(examples["weight"])
    chances = examples["weight"] * np.geomspace(_OLDEST_WEIGHT, 1, n, dtype=np.float32)
    return examples | {
        "matured": (examples["matures_at"] <= now).astype(np.float32),
        "gains": gains(examples, chances),
        "chances": chances,
        "lists": np.array(min(_PASSES * n, _LISTS_A_ROUND)),
        "seed": np.array(seed),
    }


def gains(examples: Arrays, weights: np.ndarray) -> np.ndarray:
    """[example, place]: the targets of taste. An example's add up to 1 on average, by these weights."""
    found = examples["enjoyed"] * np.exp(examples["corrections"])  # a sampled video stands for several
    found /= (1 + found.sum(1, keepdims=True)) ** _SHARING_POWER
    found /= _HALF_AT_LENGTH + examples["length"][:, None]
    return found / np.float32(np.average(found.sum(1), weights=weights) or 1)


def logits_of(network: RankerNetwork, examples: Arrays) -> np.ndarray:
    features = np.ascontiguousarray(examples["features"].transpose(0, 2, 1), np.float32)
    return np.array([*map(network.logits, features, examples["context"])])


def loss(logits: np.ndarray, examples: Arrays) -> float:
    """The sum of both questions' log losses. Only order matters, so each one's best scale counts."""
    weights, corrections = examples["weight"], examples["corrections"]
    played = np.zeros_like(corrections)
    played[:, 0] = np.where(examples["completed"], 1, _UNFINISHED_WEIGHT)

    def at_scale(scaled: np.ndarray, targets: np.ndarray) -> float:
        surprise = np.logaddexp.reduce(scaled + corrections, 1, keepdims=True) - scaled
        return float(weights @ (targets * surprise).sum(1) / (weights @ targets.sum(1) or 1))

    return sum(
        min(at_scale(scale * logits[:, question], targets) for scale in (0.5, 0.7, 1, 1.4, 2))
        for question, targets in ((NEXT_PLAY, played), (TASTE, gains(examples, weights)))
    )
