"""The Bradley-Terry fit of a linear head on fixed features, and the choice of its penalty and temperature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from rankwell_worker.reward.backbone import Head
from rankwell_worker.reward.cache import Features
from rankwell_worker.reward.snapshot import Pair

Vector = NDArray[np.float64]

CENTRING = 0.01
# The L2 penalty stands against a loss summed over prompts, so one value suits little data and much.
DEFAULT_L2 = 2.0
L2_GRID = DEFAULT_L2 * 3.0 ** np.arange(3, -5, -1)
TEMPERATURES = 2.0 ** np.linspace(-2, 4, 49)
# Standard deviations of log-normal priors around the defaults: a few validation prompts cannot move a setting far.
L2_SPREAD = 1.5
TEMPERATURE_SPREAD = 0.5


@dataclass(frozen=True)
class Comparisons:
    """Pairs of rows of a feature matrix, with the first row's share of the votes."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    share: Vector
    weight: Vector  # sums to one for each prompt

    @classmethod
    def of(cls, prompts: Sequence[Sequence[Pair]]) -> "Comparisons":
        pairs = [pair for prompt in prompts for pair in prompt]
        return cls(
            np.array([pair.first for pair in pairs], np.int64),
            np.array([pair.second for pair in pairs], np.int64),
            np.array([pair.share for pair in pairs]),
            np.array([1 / len(prompt) for prompt in prompts for _ in prompt]),
        )

    def margins(self, scores: Vector) -> Vector:
        return scores[self.first] - scores[self.second]

    def loss(self, margins: Vector) -> float:
        """Cross-entropy between the vote shares and sigmoid(margin), summed over prompts."""
        return float((self.weight * (np.logaddexp(0, margins) - self.share * margins)).sum())


@dataclass(frozen=True)
class Fit:
    head: Head  # with the temperature folded in
    l2: float
    temperature: float


class Objective:
    """The training loss as a function of the step from the starting head, in standardised units."""

    def __init__(self, start: Head, features: Features, pairs: Comparisons) -> None:
        self._start = start
        self._features = features
        self._pairs = pairs
        self._start_margins = pairs.margins(start.score(features))
        self._scale = _feature_scale(features, pairs)

    def __call__(self, step: Vector, l2: float) -> tuple[float, Vector]:
        """The loss and its gradient."""
        pairs, rows = self._pairs, len(self._features)
        change = (self._features @ (step / self._scale).astype(np.float32)).astype(np.float64)  # (rows,)
        margins = self._start_margins + pairs.margins(change)
        # Only the change is centred: an existing reward model keeps its own zero.
        sums = change[pairs.first] + change[pairs.second]
        loss = pairs.loss(margins) + CENTRING * (pairs.weight * sums**2).sum() + l2 / 2 * (step**2).sum()

        by_margin = pairs.weight * (expit(margins) - pairs.share)
        by_sum = 2 * CENTRING * pairs.weight * sums
        by_row = np.bincount(pairs.first, by_sum + by_margin, rows) + np.bincount(
            pairs.second, by_sum - by_margin, rows
        )
        return loss, (by_row.astype(np.float32) @ self._features) / self._scale + l2 * step

    def head(self, step: Vector, temperature: float = 1.0) -> Head:
        weight = (self._start.weight + step / self._scale) / temperature
        return Head(weight.astype(np.float32), self._start.bias / temperature)


def fit_head(
    start: Head,
    train_features: Features,
    train: Comparisons,
    validation_features: Features,
    validation: Comparisons,
    progress: Callable[[int, int], None],
) -> Fit:
    """Fit for each penalty, strongest first, and keep the penalty and temperature that validation supports best."""
    objective = Objective(start, train_features, train)
    step = np.zeros(len(start.weight))
    candidates = []
    for done, l2 in enumerate(L2_GRID.tolist()):
        progress(done, len(L2_GRID))
        step = minimize(objective, step, args=(l2,), jac=True, method="L-BFGS-B", options={"maxiter": 500}).x
        margins = validation.margins(objective.head(step).score(validation_features))
        for temperature in TEMPERATURES.tolist():
            surprise = (np.log(l2 / DEFAULT_L2) / L2_SPREAD) ** 2 + (np.log(temperature) / TEMPERATURE_SPREAD) ** 2
            candidates.append((validation.loss(margins / temperature) + surprise / 2, l2, temperature, step))
    _, l2, temperature, step = min(candidates, key=lambda candidate: candidate[0])
    return Fit(objective.head(step, temperature), l2, temperature)


def _feature_scale(features: Features, pairs: Comparisons) -> Vector:
    """Divisors that give the difference within a pair a length of about one, whatever the backbone."""
    spread = np.zeros(features.shape[1])
    for chunk in np.array_split(np.arange(len(pairs.first)), len(pairs.first) // 4096 + 1):
        spread += pairs.weight[chunk] @ (features[pairs.first[chunk]] - features[pairs.second[chunk]]) ** 2
    spread /= pairs.weight.sum()
    # Half way to the mean, so that a feature that hardly varies in a few pairs is not blown up.
    return np.sqrt((spread + (spread.mean() or 1.0)) / 2 * len(spread))
