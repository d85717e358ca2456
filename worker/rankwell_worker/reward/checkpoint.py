"""Fine-tuning's state on disk, from which a run that was killed goes on as if it had not been."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from rankwell_worker.reward.cache import publishing
from rankwell_worker.reward.events import Curve
from rankwell_worker.reward.learner import Learner, Weights

SECONDS = 60.0
MOST_TIME_SAVING = 0.02  # as a share of the run's: a large model is saved less often


@dataclass
class Progress:
    curve: Curve
    step: int = 0
    best: Weights = field(default_factory=dict)  # at `curve.best`; empty while that is the fitted head


class Checkpoint:
    def __init__(self, folder: Path, identity: str, seconds: float = SECONDS) -> None:
        """`identity` stands for the model, data and recipe: no other run's state is ever taken up."""
        self._path = folder / f"{identity}.safetensors"
        #: RANKWELL_CHECKPOINT_SECONDS (`60`): How often fine-tuning saves what a killed run resumes from; less often
        #: where saving would take over 2% of the time.
        self._seconds = float(os.environ.get("RANKWELL_CHECKPOINT_SECONDS", seconds))
        self._due_at = time.monotonic() + self._seconds

    def save_if_due(self, learner: Learner, progress: Progress) -> None:
        began = time.monotonic()
        if began < self._due_at:
            return
        tensors = {f"best/{name}": weight for name, weight in progress.best.items()}
        for name, weight in learner.weights.items():
            tensors |= {f"{part}/{name}": value for part, value in learner.optimizer.state[weight].items()}
            tensors[f"weight/{name}"] = weight.data
        notes = {"step": str(progress.step), "curve": json.dumps(asdict(progress.curve))}
        for leftover in self._path.parent.glob("*.partial"):  # of a run that was killed as it saved
            leftover.unlink()
        with publishing(self._path) as partial:
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, partial, notes)
        now = time.monotonic()
        self._due_at = now + max(self._seconds, (now - began) / MOST_TIME_SAVING)

    def restore(self, learner: Learner) -> Progress | None:
        """None where there is no whole checkpoint."""
        with suppress(FileNotFoundError, SafetensorError), safe_open(self._path, framework="pt") as saved:
            notes = saved.metadata()
            progress = Progress(Curve(**json.loads(notes["curve"])), int(notes["step"]))
            for key in saved.keys():  # noqa: SIM118
                part, _, name = key.partition("/")
                weight, value = learner.weights[name], saved.get_tensor(key)
                if part == "weight":
                    weight.data.copy_(value)
                elif part == "best":
                    progress.best[name] = value.clone()
                else:
                    like = torch.empty((), device=weight.device) if part == "step" else torch.empty_like(weight)
                    learner.optimizer.state[weight][part] = like.copy_(value)
            learner.refresh()
            return progress
        return None
