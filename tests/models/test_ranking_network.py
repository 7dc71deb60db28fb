"""The served network against torch's, and rankers that were trained on other features."""

import subprocess
import sys

import numpy as np
import pytest

from nextreel.models.ranking.features import InputNames
from nextreel.models.ranking.network import RankerNetwork

NAMES = InputNames(("a", "b", "c", "d"), ("x", "y"))
# In a process of its own, since torch and FAISS cannot share one.
_IN_TORCH = """
import sys, numpy as np, torch
from nextreel.models.training.torch_ranker import Standardiser, TorchRanker, exported
torch.manual_seed(0)
features, context = 3 + 2 * torch.randn(5, 100, 4), 1 + torch.randn(5, 6)
ranker = TorchRanker(4, 6).eval()
scales = {"first": Standardiser(features.flatten(0, 1)), "context": Standardiser(context)}
with torch.no_grad():
    for parameter in ranker.parameters():
        parameter.normal_(0, 0.3)
    begun, completed, enjoyed = ranker(scales["first"](features), scales["context"](context)).unbind(-1)
    logits = torch.stack([begun, enjoyed], 1) + torch.nn.functional.logsigmoid(completed)[:, None]
    np.savez(sys.argv[1], features=features, contexts=context, logits=logits, **exported(ranker, scales))
"""


@pytest.fixture(scope="module")
def from_torch(tmp_path_factory):
    path = tmp_path_factory.mktemp("torch") / "ranker.npz"
    subprocess.run([sys.executable, "-c", _IN_TORCH, path], check=True)
    weights = dict(np.load(path))
    features = np.ascontiguousarray(weights.pop("features").transpose(0, 2, 1))
    return features, weights.pop("contexts"), weights.pop("logits"), RankerNetwork(weights, NAMES)


def test_the_served_network_gives_torchs_logits(from_torch):
    features, contexts, expected, network = from_torch
    served = np.array([*map(network.logits, features, contexts)])
    assert expected.std(2).min() > 0.1
    # It leaves out those heads' biases, which are the same for every candidate.
    np.testing.assert_allclose(served + network.weights["heads"][[0, 2], -1:], expected, atol=1e-3)


def test_a_ranker_finds_its_features_by_name(from_torch):
    (features, *_), (context, *_), _, network = from_torch
    features, context, limits = features.copy(), context.copy(), network.weights["context_range"]
    # "b" and "x" are gone, and count as usual. "new" and "z" have come.
    features[1], context[[0, 3]] = network.weights["signal_mean"][1], limits.mean(0)[[0, 3]]
    moved = network.realigned(InputNames(("d", "new", "a", "c"), ("z", "y")))
    np.testing.assert_allclose(
        moved.logits(features[[3, 3, 0, 2]], context[[1, 1, 5, 5, 2, 4]]),
        network.logits(features, context),
        atol=1e-3,
    )


def test_a_ranker_from_before_the_head_for_taste_answers_both_questions_as_it_did(from_torch):
    (features, *_), (context, *_), _, network = from_torch
    older = RankerNetwork(network.weights | {"heads": network.weights["heads"][:2]}, NAMES).realigned(NAMES)
    next_play, taste = network.logits(features, context)
    assert not np.allclose(next_play, taste, atol=0.1)
    np.testing.assert_allclose(older.logits(features, context), [next_play, next_play], atol=1e-3)
