"""Trains the ranker, in a child process. `ranking/network.py` serves the same layers.

This is the one part of the ranking that loads torch, which must never share a process with FAISS.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Arrays = dict[str, np.ndarray]  # not imported, so that this process does not load numba

_FIRST, _SECOND, _STATE = 47, 16, 32  # units; with the bias, the first layer fills whole vector registers
_BATCH, _RATE = 256, 2e-3
_DECAY, _CONTEXT_DROPOUT = 0.5, 0.3  # strong, since a round sees each example several times
_WARM_UP_STEPS, _COOLING = 10, 1.5  # the rate rises, holds for a third of the round, and falls to zero
_TASTE_WEIGHT = 0.5  # in the loss; more costs the next play, and gains taste nothing
_LEAST_SPREAD = 0.1  # so that a feature that hardly varies is not blown up
_SCALE_SAMPLE = 4096  # examples
_FIRST_GAIN = 0.3  # the gate and the heads start small, which makes the first steps steady


class TorchRanker(nn.Module):
    """Takes standardised inputs. Its weights are exchanged with the standardising folded in."""

    def __init__(self, features: int, context: int) -> None:
        super().__init__()
        self.context, self.gate = nn.Linear(context, _STATE), nn.Linear(_STATE, features + _FIRST)
        self.first, self.second = nn.Linear(features, _FIRST), nn.Linear(_FIRST, _SECOND)
        self.heads = nn.Linear(_SECOND, 3)
        for layer in (self.gate, self.heads):
            layer.weight.data *= _FIRST_GAIN
            nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        state = self.context(functional.dropout(context, _CONTEXT_DROPOUT, self.training)).relu()
        scale, shift = self.gate(state)[:, None].split([features.shape[2], _FIRST], -1)
        hidden = (self.first(features * (1 + scale)) + shift).relu_()
        return self.heads(self.second(hidden).relu_())


class Standardiser:
    def __init__(self, values: Tensor) -> None:
        self.mean, spread = values.mean(0), values.std(0)
        self.spread = spread.clamp(min=_LEAST_SPREAD)
        self.varies = spread > 0
        self.range = torch.stack(values.aminmax(dim=0))

    def __call__(self, values: Tensor) -> Tensor:
        return torch.addcmul(-self.mean / self.spread, values.float(), 1 / self.spread)


def train(job: Arrays) -> Arrays:
    torch.set_num_threads(1)  # more gain little at this size, and would make the result depend on the machine
    torch.set_flush_denormal(True)
    torch.manual_seed(int(job["seed"]))
    features, context, corrections, completed, matured, gains, chances = (
        torch.from_numpy(job[name])
        for name in ("features", "context", "corrections", "completed", "matured", "gains", "chances")
    )
    sample = features[:: len(features) // _SCALE_SAMPLE + 1].flatten(0, 1).float()
    scales = {"first": Standardiser(sample), "context": Standardiser(context)}
    ranker = TorchRanker(features.shape[2], context.shape[1])
    with torch.no_grad():
        _load(ranker, job, scales)
    context, completed = scales["context"](context), completed.float()
    optimiser = torch.optim.AdamW(ranker.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    steps = int(job["lists"]) // _BATCH
    for step, batch in enumerate(torch.multinomial(chances, steps * _BATCH, True).view(steps, _BATCH)):
        optimiser.param_groups[0]["lr"] = _RATE * min(
            (step + 1) / _WARM_UP_STEPS, _COOLING * (1 - step / steps), 1
        )
        begun, watched, enjoyed = ranker(scales["first"](features[batch]), context[batch]).unbind(-1)
        # The video that was played comes first in each list; the corrections undo the negatives' sampling.
        loss = -(begun + corrections[batch]).log_softmax(1)[:, 0].mean()
        loss += functional.binary_cross_entropy_with_logits(watched[:, 0], completed[batch], matured[batch])
        taste = enjoyed + functional.logsigmoid(watched.detach()) + corrections[batch]
        loss -= _TASTE_WEIGHT * (taste.log_softmax(1) * gains[batch]).sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        return exported(ranker, scales)


def _load(ranker: TorchRanker, job: Arrays, scales: dict[str, Standardiser]) -> None:
    for name, layer in ranker.named_children():
        assert isinstance(layer, nn.Linear)
        scale = scales.get(name)
        if (stored := job.get(f"start.{name}")) is not None:
            layer.weight[:], layer.bias[:] = torch.from_numpy(stored[:, :-1]), torch.from_numpy(stored[:, -1])
            if scale:
                layer.bias.add_(layer.weight @ scale.mean)
                layer.weight.mul_(scale.spread)
        if scale:
            layer.weight.mul_(scale.varies)


def exported(ranker: TorchRanker, scales: dict[str, Standardiser]) -> Arrays:
    weights = {"signal_range": scales["first"].range, "context_range": scales["context"].range}
    weights["signal_mean"] = scales["first"].mean
    for name, layer in ranker.named_children():
        assert isinstance(layer, nn.Linear)
        weight, bias = layer.weight, layer.bias
        if scale := scales.get(name):
            weight = weight / scale.spread
            bias = bias - weight @ scale.mean
        weights[name] = torch.column_stack([weight, bias])
    return {name: np.ascontiguousarray(tensor.numpy()) for name, tensor in weights.items()}
