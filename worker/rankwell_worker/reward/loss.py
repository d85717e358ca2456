"""The Bradley-Terry loss of every method, as a function of the responses' scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rankwell_worker.reward.dataset import Dataset
from rankwell_worker.reward.recipe import Recipe

Vector = NDArray[np.float64]
Rows = NDArray[np.integer]

CENTRING = 0.01


@dataclass(frozen=True)
class Comparisons:
    """Pairs of rows, grouped by prompt."""

    first: Rows
    second: Rows
    share: Vector  # the odds that the first should have
    weight: Vector
    bounds: Rows  # where each prompt's pairs start, and where the last one's end

    @classmethod
    def for_training(cls, data: Dataset, recipe: Recipe) -> "Comparisons":
        """Each prompt weighs one, times the mean strength of its votes."""
        prompt, first, second, *counts = data.votes
        wins, ties = np.array(counts[:2]), counts[2] * recipe.ties
        strengths = data.strengths if recipe.strength else wins
        if not recipe.vote_share:
            leads = wins > np.maximum(wins[::-1], ties)
            wins, strengths, ties = wins * leads, strengths * leads, ~leads.any(0) & recipe.ties
        votes, mass = wins.sum(0) + ties, strengths.sum(0, np.float64) + ties
        kept = votes > 0
        bounds = _bounds(prompt[kept])
        sizes = np.diff(bounds)
        share = (strengths[0] + ties / 2)[kept] / mass[kept]
        return cls(first[kept], second[kept], share, mass[kept] / votes[kept] / np.repeat(sizes, sizes), bounds)

    @classmethod
    def for_validation(cls, data: Dataset) -> "Comparisons":
        """As Rankwell reports it, whatever the recipe: each pair alike, by the votes that preferred a response."""
        prompt, first, second, wins, losses, _ = data.votes[:, data.votes[3:5].any(0)]
        bounds = _bounds(prompt)
        weight = np.full(len(prompt), (len(bounds) - 1) / max(len(prompt), 1))
        return cls(first, second, wins / (wins + losses), weight, bounds)

    @property
    def prompts(self) -> int:
        return len(self.bounds) - 1

    def of_prompts(self, prompts: Rows | list[int]) -> tuple[Rows, "Comparisons"]:
        """The rows that these prompts compare, and their pairs as positions in those rows."""
        starts, stops = self.bounds[:-1][prompts], self.bounds[1:][prompts]
        pairs = np.concatenate([np.empty(0, np.int64), *map(np.arange, starts, stops)])
        rows, places = np.unique([self.first[pairs], self.second[pairs]], return_inverse=True)
        bounds = np.append(0, np.cumsum(stops - starts))
        return rows, Comparisons(places[0], places[1], self.share[pairs], self.weight[pairs], bounds)

    def loss(self, scores: Vector) -> float:
        """Cross-entropy between the shares and the scores' odds, summed over prompts."""
        margins = scores[self.first] - scores[self.second]
        return float((self.weight * (np.logaddexp(0, margins) - self.share * margins)).sum())

    def objective(self, scores: Vector, start: Vector) -> tuple[float, Vector]:
        """The loss with its centring penalty, and the gradient of that by each score.

        Only the change from `start` is centred, so that an existing reward model keeps its own zero.
        """
        change, rows = scores - start, len(scores)
        sums = change[self.first] + change[self.second]
        by_margin = self.weight * (expit(scores[self.first] - scores[self.second]) - self.share)
        by_sum = 2 * CENTRING * self.weight * sums
        gradient = np.add(
            np.bincount(self.first, by_sum + by_margin, rows), np.bincount(self.second, by_sum - by_margin, rows)
        )
        return self.loss(scores) + CENTRING * float((self.weight * sums**2).sum()), gradient.astype(np.float64)


def _bounds(prompt: Rows) -> Rows:
    return np.append(np.unique(prompt, return_index=True)[1], len(prompt))
