"""The learned ranker, served with numpy. `training/torch_ranker.py` has the same layers in torch.

A small network with a head for each of three labels: a video is begun next, it is then mostly watched, and
it is enjoyed now or later. The request's context scales each feature and shifts each unit, as in FiLM
(Perez et al., AAAI 2018). Each layer's last column is its bias.
"""

import io

import numpy as np

from ..numerics.arrays import Arrays
from ..numerics.kernels import kernel
from .features import FeatureLayout, InputNames, by_name

FORMAT = 1
NEXT_PLAY, TASTE = range(2)  # the two questions that it answers
_BLOCK = 48  # candidates in one product: few enough that BLAS wakes no thread


class RankerNetwork:
    def __init__(self, weights: Arrays, names: InputNames) -> None:
        self.weights, self.names = weights, names

    @classmethod
    def decode(cls, blob: bytes, layout: FeatureLayout) -> "RankerNetwork | None":
        """None for a ranker of another format, or one whose features are mostly unknown here."""
        weights = dict(np.load(io.BytesIO(blob)))
        if weights.pop("format") != FORMAT:
            return None
        names = InputNames.split(weights.pop("inputs"), len(weights["signal_mean"]))
        known = 2 * len({*names.features} & {*layout.names.features}) > len(weights["signal_mean"])
        return cls(weights, names).realigned(layout.names) if known else None

    @classmethod
    def blank(cls, names: InputNames) -> "RankerNetwork":
        """Of one unit a layer, and indifferent to everything."""
        features, context = len(names.features), len(names.wide_context)
        shapes = {"signal_range": (2, features), "signal_mean": features, "context_range": (2, context)}
        shapes |= {"context": (1, context + 1), "gate": (features + 1, 2), "first": (1, features + 1)}
        shapes |= {"second": (1, 2), "heads": (3, 2)}
        return cls({name: np.zeros(shape, np.float32) for name, shape in shapes.items()}, names)

    def encode(self) -> bytes:
        blob = io.BytesIO()
        np.savez(blob, allow_pickle=False, format=FORMAT, inputs=self.names.joined(), **self.weights)
        return blob.getvalue()

    def realigned(self, names: InputNames) -> "RankerNetwork":
        """For other inputs. One that is gone stays at its usual value, and a new one has no effect yet."""
        w, old = dict(self.weights), self.names
        w["heads"] = w["heads"][np.arange(3) % len(w["heads"])]  # with two heads, taste is the next play
        units = tuple(range(len(w["first"])))
        w["gate"] = by_name(w["gate"], 0, old.features + units, names.features + units)
        for layer, usual, limits, before, after in (
            ("first", w["signal_mean"], "signal_range", old.features, names.features),
            ("context", w["context_range"].mean(0), "context_range", old.wide_context, names.wide_context),
        ):
            bias = w[layer][:, -1] + w[layer][:, :-1] @ (usual * ~np.isin(before, after))
            w[layer] = np.column_stack([by_name(w[layer][:, :-1], 1, before, after), bias])
            w[limits] = by_name(w[limits], 1, before, after)
        w["signal_mean"] = by_name(w["signal_mean"], 0, old.features, names.features)
        return RankerNetwork(w, names)

    def logits(self, features: np.ndarray, context: np.ndarray) -> np.ndarray:
        """[question, candidate], of what `FeatureLayout.inputs` returns."""
        w = self.weights
        first = _first_layer(
            context, w["context_range"], w["context"], w["gate"], w["first"], w["signal_mean"]
        )
        hidden = first @ _blocks(features, w["signal_range"])
        return _heads(w["second"] @ _rectified(hidden), w["heads"])[:, : features.shape[1]].copy()


@kernel
def _layer(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """weights: [unit, input + 1]. inputs: [input]. Returns [unit]."""
    outputs = np.empty(len(weights), np.float32)
    for unit in range(len(weights)):
        total = weights[unit, -1]
        for at in range(len(inputs)):
            total += weights[unit, at] * inputs[at]
        outputs[unit] = total
    return outputs


@kernel
def _rectified(values: np.ndarray) -> np.ndarray:
    """ReLU, in place, for any shape."""
    flat = values.reshape(-1)
    for i in range(len(flat)):
        flat[i] = max(flat[i], np.float32(0))
    return values


@kernel
def _first_layer(
    context: np.ndarray, limits: np.ndarray, summary: np.ndarray, gate: np.ndarray, first: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """The weights [unit + 1, feature + 1] for this context. gate: [feature + unit, summary unit + 1]."""
    known = np.empty(len(context), np.float32)
    for at in range(len(context)):
        known[at] = min(max(context[at], limits[0, at]), limits[1, at])
    gated = _layer(gate, _rectified(_layer(summary, known)))
    layer = np.zeros((len(first) + 1, first.shape[1]), np.float32)
    for unit in range(len(first)):
        bias = first[unit, -1] + gated[len(means) + unit]
        for at in range(len(means)):
            more = first[unit, at] * gated[at]
            layer[unit, at] = first[unit, at] + more
            bias -= more * means[at]  # a feature is scaled about its mean
        layer[unit, -1] = bias
    layer[-1, -1] = 1  # a unit that is always 1 carries the next layer's bias
    return layer


@kernel
def _blocks(features: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """[block, feature + 1, candidate], within the range that training saw: beyond it a network guesses."""
    blocks = np.ones((-(-features.shape[1] // _BLOCK), len(features) + 1, _BLOCK), np.float32)
    for block in range(len(blocks)):
        for feature in range(len(features)):
            low, high = limits[0, feature], limits[1, feature]
            values, out = features[feature, block * _BLOCK : (block + 1) * _BLOCK], blocks[block, feature]
            for i in range(len(values)):
                out[i] = min(max(values[i], low), high)
    return blocks


@kernel
def _heads(hidden: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """hidden: [block, unit, candidate]. heads: [label, unit + 1]. Returns [question, candidate].

    Both answers are multiplied by the chance that the video is mostly watched.
    """
    logits, completed = np.zeros((2, len(hidden) * _BLOCK), np.float32), np.empty(_BLOCK, np.float32)
    for block in range(len(hidden)):
        begun = logits[NEXT_PLAY, block * _BLOCK : (block + 1) * _BLOCK]
        enjoyed = logits[TASTE, block * _BLOCK : (block + 1) * _BLOCK]
        completed[:] = heads[1, -1]
        for unit in range(hidden.shape[1]):
            to_begun, to_completed, to_enjoyed = heads[0, unit], heads[1, unit], heads[2, unit]
            for i in range(_BLOCK):
                active = max(hidden[block, unit, i], np.float32(0))
                begun[i] += to_begun * active
                completed[i] += to_completed * active
                enjoyed[i] += to_enjoyed * active
        for i in range(_BLOCK):
            doubt = np.log(np.float32(1) + np.exp(min(-completed[i], np.float32(30))))
            begun[i], enjoyed[i] = begun[i] - doubt, enjoyed[i] - doubt
    return logits
