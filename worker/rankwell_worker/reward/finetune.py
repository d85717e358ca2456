"""The fine-tuning loop of `lora` and `full`: from a fitted head to the point with the least validation loss."""

import math
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from rankwell_worker.reward.checkpoint import Checkpoint, Progress
from rankwell_worker.reward.dataset import TokenFile
from rankwell_worker.reward.events import Curve, Events
from rankwell_worker.reward.fit import Calibration
from rankwell_worker.reward.learner import Examples, Learner
from rankwell_worker.reward.loss import Comparisons, Rows, Vector
from rankwell_worker.reward.recipe import Recipe

WARM_UP = 0.1  # of the steps
CHECKS_PER_EPOCH, ENOUGH_CHECKS = 4, 20  # but never fewer than one an epoch
MOST_CHECKED_PROMPTS = 1000  # the final comparison with the head takes them all
STEPS_PER_POINT, CURVE_POINTS = 4, (10, 100)  # one step's loss is too noisy to read


class Validation:
    """The validation loss at the temperature that suits the scores, as it would be for their export."""

    def __init__(self, tokens: TokenFile, pairs: Comparisons, head_scores: Vector) -> None:
        self._tokens = tokens
        self._rows, self._pairs = pairs.of_prompts(
            np.random.default_rng(0).permutation(pairs.prompts)[:MOST_CHECKED_PROMPTS]
        )
        self.of_head = self._loss(head_scores[self._rows]) if pairs.prompts else None

    def of(self, learner: Learner) -> float:
        return self._loss(learner.score(self._tokens, self._rows))

    def _loss(self, scores: Vector) -> float:
        return Calibration.of(self._pairs, scores).loss / self._pairs.prompts


def fine_tune(
    learner: Learner, train: Examples, validation: Validation, recipe: Recipe, checkpoint: Checkpoint, events: Events
) -> Progress:
    """With no validation prompts, the last point is the one that is kept."""
    steps = math.ceil(recipe.epochs * math.ceil(train.pairs.prompts / recipe.prompts_per_step))
    epochs = math.ceil(recipe.epochs)
    checks = _spread(steps, max(epochs, min(ENOUGH_CHECKS, CHECKS_PER_EPOCH * epochs)))
    points = _spread(steps, int(np.clip(steps // STEPS_PER_POINT, *CURVE_POINTS)))
    progress = checkpoint.restore(learner)
    if progress:
        events.log(f"Resumed from the checkpoint at step {progress.step:,} of {steps:,}.")
    else:
        first = [] if validation.of_head is None else [(0, validation.of_head)]
        progress = Progress(Curve("steps", steps, validation=first, best=0))
    curve = progress.curve
    events.curve(curve)
    events.progress("training", progress.step, steps)

    losses = []
    for prompts in islice(_batches(train.pairs.prompts, recipe), progress.step, steps):
        assert recipe.learning_rate
        loss = learner.step(train, prompts, recipe.learning_rate * pace(progress.step, steps))
        if loss is None:
            events.log(f"Fine-tuning diverged at step {progress.step + 1:,}, and stops. Try a lower learning rate.")
            break
        losses.append(loss)
        progress.step = step = progress.step + 1
        if step in points:
            curve.train.append((step, float(np.mean(losses))))
            losses.clear()
        if curve.validation and step in checks and math.isfinite(checked := validation.of(learner)):
            curve.validation.append((step, checked))
        best = min(curve.validation, key=lambda point: point[1])[0] if curve.validation else steps
        if best == step and learner.is_first_process:
            curve.best = step
            progress.best.clear()
            progress.best |= {name: weight.detach().to("cpu", copy=True) for name, weight in learner.weights.items()}
        if step in points or step in checks:
            events.curve(curve)
        if learner.is_first_process:
            checkpoint.save_if_due(learner, progress)
        events.progress("training", step, steps)
    return progress


def pace(step: int, steps: int) -> float:
    """The share of the learning rate for a step, counted from zero: it rises, and then falls, in straight lines."""
    rising = math.ceil(steps * WARM_UP)
    return min((step + 1) / rising, (steps - step) / (steps - rising + 1))


def _batches(prompts: int, recipe: Recipe) -> Iterator[Rows]:
    for epoch in count():
        order = np.random.default_rng([recipe.seed, epoch]).permutation(prompts)
        yield from np.array_split(order, math.ceil(prompts / recipe.prompts_per_step))


def _spread(steps: int, points: int) -> set[int]:
    return {math.ceil(steps * point / points) for point in range(1, points + 1)}
