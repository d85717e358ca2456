"""One of several processes: it saves the gradient that it is left with."""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from tests.reward.learning import examples, learner_of

if __name__ == "__main__":
    model, folder = map(Path, sys.argv[1:])
    rank = int(os.environ["RANK"])
    learner = learner_of(model, micro_batch_tokens=[2048, 128][rank])
    for prompts in (5, 1):
        loss = learner.differentiate(examples(), np.arange(prompts))
        save_file(learner.gradients() | {"loss": torch.tensor(loss)}, folder / f"{prompts}-{rank}")
