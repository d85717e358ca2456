"""Rankwell's own step and scoring, set up as a run sets them up."""

import io
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.trainers import work
from rankwell_worker.reward.backbone import Head, open_backbone
from rankwell_worker.reward.dataset import Dataset
from rankwell_worker.reward.encoding import Encoded
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.learner import Examples, Learner
from rankwell_worker.reward.loss import Comparisons
from rankwell_worker.reward.network import Network
from rankwell_worker.reward.pretrained import Pretrained
from rankwell_worker.reward.recipe import Recipe
from rankwell_worker.reward.snapshot import Pair, Prompt


def whole_backbone(folder):
    return open_backbone(Pretrained(folder.name, folder, ""), layers=10**6)


class Trainer:
    def __init__(self, folder, method):
        backbone = whole_backbone(folder)
        head = Head(np.random.default_rng(0).normal(0, 0.02, backbone.width).astype(np.float32))
        self._recipe = Recipe(method=method)
        self._learner = Learner(backbone, head, self._recipe, Hardware(), Events(io.StringIO()), packed=True)
        self.weights = sum(weight.numel() for weight in self._learner.weights.values())

    def prepare(self, steps):
        data = Dataset(Path(tempfile.gettempdir()))
        for sequences, pairs in (prompt for step in steps for prompt in step):
            prompt = Prompt(
                "train", [], list(range(len(sequences))), [], [Pair(*pair, 1, 0, 0, 1, 0) for pair in pairs]
            )
            data.add(prompt, [Encoded("", tokens, False) for tokens in sequences], prompt.pairs)
        examples = Examples(data.tokens, Comparisons.for_training(data, self._recipe), np.zeros(len(data.tokens)))
        ends = np.cumsum([len(step) for step in steps])

        def train(start_clock):
            start_clock()
            for prompts in np.split(np.arange(ends[-1]), ends[:-1]):
                self._learner.step(examples, prompts, 1e-5)

        return train


class Scorer:
    def __init__(self, folder, dtype):
        backbone = whole_backbone(folder)
        self._network = Network.frozen(backbone, Hardware(), dtype, packed=True)
        self._head = Head.zero(backbone.width)

    def prepare(self, steps):
        sequences = work.sequences(steps)

        def score(start_clock):
            start_clock()
            self._head.score(self._network.features(sequences))

        return score
