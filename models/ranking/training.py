"""The training process. It reads jobs from standard input and answers each with new weights.

This is the one part of the ranking that loads torch, which must never share a process with FAISS.
"""

import sys

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .trainer import Arrays, receive, send

_FIRST, _SECOND, _STATE = 47, 16, 32
_BATCH, _RATE, _DECAY, _CONTEXT_DROPOUT = 128, 3e-3, 0.5, 0.3
_WARM_UP_STEPS = 10
_LEAST_SPREAD = 0.1


class Ranker(nn.Module):
    """Takes standardised inputs. Its weights are exchanged with the standardising folded in."""

    def __init__(self, signals: int, context: int) -> None:
        super().__init__()
        self.context, self.gate = nn.Linear(context, _STATE), nn.Linear(_STATE, signals + _FIRST)
        self.first, self.second = nn.Linear(signals, _FIRST), nn.Linear(_FIRST, _SECOND)
        self.heads = nn.Linear(_SECOND, 2)
        for layer in (self.gate, self.heads):
            layer.weight.data *= 0.3
            nn.init.zeros_(layer.bias)

    def forward(self, signals: Tensor, context: Tensor) -> Tensor:
        state = self.context(functional.dropout(context, _CONTEXT_DROPOUT, self.training)).relu()
        scale, shift = self.gate(state)[:, None].split([signals.shape[2], _FIRST], -1)
        hidden = (self.first(signals * (1 + scale)) + shift).relu_()
        return self.heads(self.second(hidden).relu_())


class Scale:
    def __init__(self, values: Tensor) -> None:
        self.mean, spread = values.mean(0), values.std(0)
        self.spread = spread.clamp(min=_LEAST_SPREAD)
        self.varies = spread > 0
        self.range = torch.stack(values.aminmax(dim=0))

    def __call__(self, values: Tensor) -> Tensor:
        return torch.addcmul(-self.mean / self.spread, values.float(), 1 / self.spread)


def train(job: Arrays) -> Arrays:
    torch.manual_seed(int(job["seed"]))
    signals, context, offsets, enjoyed, ripe, chances = (
        torch.from_numpy(job[name])
        for name in ("signals", "context", "offsets", "enjoyed", "ripe", "chances")
    )
    sample = signals[:: len(signals) // 4096 + 1].flatten(0, 1).float()
    scales = {"first": Scale(sample), "context": Scale(context)}
    ranker = Ranker(signals.shape[2], context.shape[1])
    with torch.no_grad():
        _load(ranker, job, scales)
    context, enjoyed = scales["context"](context), enjoyed.float()
    optimiser = torch.optim.AdamW(ranker.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    steps = int(job["lists"]) // _BATCH
    for step, batch in enumerate(torch.multinomial(chances, steps * _BATCH, True).view(steps, _BATCH)):
        optimiser.param_groups[0]["lr"] = _RATE * min(
            (step + 1) / _WARM_UP_STEPS, 1.5 * (1 - step / steps), 1
        )
        begun, watched = ranker(scales["first"](signals[batch]), context[batch]).unbind(-1)
        # The video that was played comes first in each list; `offsets` undo the sampling of the others.
        loss = -(begun + offsets[batch]).log_softmax(1)[:, 0].mean()
        loss += functional.binary_cross_entropy_with_logits(watched[:, 0], enjoyed[batch], ripe[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        return _saved(ranker, scales)


def _load(ranker: Ranker, job: Arrays, scales: dict[str, Scale]) -> None:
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


def _saved(ranker: Ranker, scales: dict[str, Scale]) -> Arrays:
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


if __name__ == "__main__":
    torch.set_num_threads(1)  # more gain little at this size, and would make the result depend on the machine
    torch.set_flush_denormal(True)
    while job := receive(sys.stdin.buffer):
        send(sys.stdout.buffer, train(job))
