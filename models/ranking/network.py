"""The learned ranker, served with numpy. `training.py` has the same layers in torch."""

import io

import numpy as np

from ..arrays import Arrays, kernel, rough_log
from .signals import CONTEXT, SIGNALS, Table

FORMAT = 1
INPUTS = (*SIGNALS, *CONTEXT)
_SCALES = np.array([*SIGNALS.values()], np.float32)
_BLOCK = 48  # candidates in one product: few enough that BLAS wakes no thread


def squashed(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The signals on a logarithmic scale; and the context, followed by each signal's highest value."""
    return _squash(table.signals, _SCALES, table.context)


class Network:
    """Scores the chance that a video is begun, times the chance that it is then mostly watched."""

    def __init__(self, weights: Arrays) -> None:
        self.weights = weights

    @classmethod
    def decode(cls, blob: bytes) -> "Network | None":
        """None for a ranker that was trained on other signals, by another version."""
        weights = dict(np.load(io.BytesIO(blob)))
        fits = weights.pop("format") == FORMAT and tuple(weights.pop("inputs")) == INPUTS
        return cls(weights) if fits else None

    @classmethod
    def blank(cls) -> "Network":
        """Of one unit a layer, and indifferent to everything."""
        signals, context = len(SIGNALS), len(INPUTS)
        shapes: dict[str, tuple[int, ...]] = {
            "signal_range": (2, signals),
            "context_range": (2, context),
            "context": (1, context + 1),
        }
        shapes |= {"gate": (signals + 1, 2), "first": (1, signals + 1), "second": (1, 2), "heads": (2, 2)}
        shapes |= {"signal_mean": (signals,)}
        return cls({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})

    def encode(self) -> bytes:
        blob = io.BytesIO()
        np.savez(blob, allow_pickle=False, format=FORMAT, inputs=INPUTS, **self.weights)
        return blob.getvalue()

    def logits(self, signals: np.ndarray, context: np.ndarray) -> np.ndarray:
        """Of what `squashed` returns."""
        w = self.weights
        first = _first_layer(
            context, w["context_range"], w["context"], w["gate"], w["first"], w["signal_mean"]
        )
        hidden = first @ _blocks(signals, w["signal_range"])
        _rectify(hidden)
        return _heads(w["second"] @ hidden, w["heads"])[: signals.shape[1]]


@kernel
def _squash(signals: np.ndarray, scales: np.ndarray, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    out = np.empty_like(signals)
    wider = np.zeros(len(context) + len(signals), np.float32)
    for at in range(len(context)):
        wider[at] = context[at]
    for signal in range(len(signals)):
        scale, highest = scales[signal], np.int32(0)
        for i in range(signals.shape[1]):
            value = signals[signal, i]
            size = rough_log(np.float32(1) + abs(value) * scale)
            size = out[signal, i] = -size if value < 0 else size
            highest = max(highest, np.float32(size).view(np.int32))  # integers compare eight at a time
        wider[len(context) + signal] = np.int32(highest).view(np.float32)
    return out, wider


@kernel
def _first_layer(
    context: np.ndarray,
    limits: np.ndarray,
    summary: np.ndarray,
    gate: np.ndarray,
    first: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    """The context scales each signal and shifts each unit, once for a list. The last column is the bias."""
    known = np.ones(len(context) + 1, np.float32)
    for at in range(len(context)):
        known[at] = min(max(context[at], limits[0, at]), limits[1, at])
    state = np.ones(len(summary) + 1, np.float32)
    for unit in range(len(summary)):
        total = np.float32(0)
        for at in range(len(known)):
            total += summary[unit, at] * known[at]
        state[unit] = max(total, 0)
    gated = np.zeros(len(gate), np.float32)
    for output in range(len(gate)):
        total = np.float32(0)
        for at in range(len(state)):
            total += gate[output, at] * state[at]
        gated[output] = total
    layer = np.zeros((len(first) + 1, first.shape[1]), np.float32)
    for unit in range(len(first)):
        bias = first[unit, -1] + gated[len(means) + unit]
        for at in range(len(means)):
            more = first[unit, at] * gated[at]
            layer[unit, at] = first[unit, at] + more
            bias -= more * means[at]  # a signal is scaled about its mean
        layer[unit, -1] = bias
    layer[-1, -1] = 1  # a unit that is always 1 carries the next layer's bias
    return layer


@kernel
def _blocks(signals: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Signals stay within the range that training saw, since a network guesses wildly beyond it."""
    blocks = np.ones((-(-signals.shape[1] // _BLOCK), len(signals) + 1, _BLOCK), np.float32)
    for block in range(len(blocks)):
        for signal in range(len(signals)):
            low, high = limits[0, signal], limits[1, signal]
            values, out = signals[signal, block * _BLOCK : (block + 1) * _BLOCK], blocks[block, signal]
            for i in range(len(values)):
                out[i] = min(max(values[i], low), high)
    return blocks


@kernel
def _rectify(hidden: np.ndarray) -> None:
    values = hidden.reshape(-1)
    for i in range(len(values)):
        values[i] = max(values[i], np.float32(0))


@kernel
def _heads(hidden: np.ndarray, heads: np.ndarray) -> np.ndarray:
    logits = np.zeros(len(hidden) * _BLOCK, np.float32)
    enjoyed = np.empty(_BLOCK, np.float32)
    for block in range(len(hidden)):
        begun = logits[block * _BLOCK : (block + 1) * _BLOCK]
        enjoyed[:] = heads[1, -1]
        for unit in range(hidden.shape[1]):
            to_begun, to_enjoyed = heads[0, unit], heads[1, unit]
            for i in range(_BLOCK):
                active = max(hidden[block, unit, i], np.float32(0))
                begun[i] += to_begun * active
                enjoyed[i] += to_enjoyed * active
        for i in range(_BLOCK):
            begun[i] -= np.log(np.float32(1) + np.exp(min(-enjoyed[i], np.float32(30))))
    return logits
