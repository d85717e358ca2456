"""Examples and a Learner without a run around them, and the same gradient from plain transformers."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from rankwell_worker.reward.backbone import Head, find_head
from rankwell_worker.reward.dataset import Dataset
from rankwell_worker.reward.encoding import Encoded
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.learner import HEAD, Examples, Learner
from rankwell_worker.reward.loss import CENTRING, Comparisons
from rankwell_worker.reward.recipe import Recipe
from rankwell_worker.reward.snapshot import Pair, Prompt
from tests.reward.runs import Heard, backbone_of, pair

# Votes of every kind, on prompts of two to five responses.
MIXED = [
    [pair(0, 1, 1, 0)],
    [pair(0, 1, 2, 1, 1), pair(0, 2, 0, 1), pair(1, 2, 0, 0, 1)],
    [[0, 1, 1, 0, 0, 1.5, 0], pair(2, 3, 1, 0), pair(1, 4, 0, 1)],
    [pair(0, 1, 0, 1)],
    [pair(0, 1, 1, 0)],
]


def dataset(prompts):
    """Each prompt is its pairs. Its responses get random tokens after a shared prefix."""
    data, draw = Dataset(Path(tempfile.gettempdir())), np.random.default_rng(0)
    for pairs in prompts:
        prefix = draw.integers(3, 200, draw.integers(5, 140))
        responses = 1 + max(max(votes[:2]) for votes in pairs)
        sequences = [np.append(prefix, draw.integers(3, 200, draw.integers(1, 60))) for _ in range(responses)]
        rows = [Encoded("", tokens.astype(np.int32), False) for tokens in sequences]
        data.add(Prompt("train", [], list(range(responses)), [], []), rows, [Pair(*votes) for votes in pairs])
    return data


def comparisons(prompts, **recipe):
    return Comparisons.for_training(dataset(prompts), Recipe(**recipe))


def examples(prompts=MIXED):
    data = dataset(prompts)
    return Examples(data.tokens, Comparisons.for_training(data, Recipe()), np.zeros(len(data.tokens)))


def head_of(model):
    return Head(np.random.default_rng(1).normal(0, 0.3, backbone_of(model).width).astype(np.float32))


def learner_of(model, dtype=torch.float32, packed=True, events=None, **recipe):
    recipe = Recipe(**{"method": "full"} | recipe)
    hardware = Hardware(recipe.micro_batch_tokens)
    hardware.dtype = dtype
    return Learner(backbone_of(model), head_of(model), recipe, hardware, events or Heard(), packed=packed)


def plain_model(model):
    plain = backbone_of(model).load()
    find_head(plain)[1].weight.copy_(torch.from_numpy(head_of(model).weight))
    return plain.requires_grad_(True)


def plain_loss(plain, data):
    """The mean over prompts, from one pass for each response."""
    sequences = data.tokens.read(range(len(data.tokens)))
    scores = torch.cat([plain(torch.tensor(tokens)[None].long()).logits[0] for tokens in sequences]).float()
    first, second = scores[data.pairs.first.copy()], scores[data.pairs.second.copy()]
    share, weight = torch.tensor(data.pairs.share).float(), torch.tensor(data.pairs.weight).float()
    losses = torch.nn.functional.binary_cross_entropy_with_logits(first - second, share, reduction="none")
    return (weight * (losses + CENTRING * (first + second) ** 2)).sum() / data.pairs.prompts


def by_name(plain, take):
    """Something of each weight, under the names that a Learner gives them."""
    head, layer = find_head(plain)
    body = {name: take(weight) for name, weight in plain.named_parameters() if not name.startswith(f"{head}.")}
    return body | {HEAD: take(layer.weight)[0]}


def plain_gradients(model, data):
    plain = plain_model(model)
    plain_loss(plain, data).backward()
    return by_name(plain, lambda weight: weight.grad)


def distance(ours, theirs):
    """Between two sets of tensors, relative to the size of the second."""
    assert ours.keys() == theirs.keys()
    first, second = (torch.cat([side[name].detach().cpu().flatten() for name in ours]) for side in (ours, theirs))
    return float((first - second).norm() / second.norm())
