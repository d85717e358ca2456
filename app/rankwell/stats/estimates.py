"""Means and correlations with 95% intervals. `prompt` names each value's prompt, within which values are correlated."""

import math
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.int64]

Z = 1.959964  # 95%


class Estimate(TypedDict):
    value: float
    low: float
    high: float
    n: int


class Difference(Estimate):
    verdict: Literal["better", "worse", "unclear"]


def by_prompt(values: Floats, prompt: Ids) -> tuple[Floats, Floats]:
    """Each prompt's total, and how many values it has."""
    cluster = np.unique(prompt, return_inverse=True)[1]
    return np.bincount(cluster, weights=values).astype(np.float64), np.bincount(cluster).astype(np.float64)


def student(clusters: int) -> float:
    """What takes the place of Z where a standard error rests on only so many clusters."""
    from scipy.special import stdtrit  # slow to import, and only a run needs it

    return float(stdtrit(max(1, clusters - 1), 0.975))


def mean(values: Floats, prompt: Ids) -> Estimate | None:
    """By Student's t and the cluster-robust standard error. One prompt alone gives none."""
    totals, sizes = by_prompt(values, prompt)
    if len(totals) < 2:
        return None
    centre, error = _ratio(totals, sizes)
    margin = student(len(totals)) * error
    return Estimate(value=centre, low=centre - margin, high=centre + margin, n=len(values))


def difference(new: Floats, old: Floats, prompt: Ids) -> Difference:
    """By how much one model's credits exceed another's on the same pairs.

    For the interval, a prompt that each model wins is added (after Bonett and Price), since two models that differ on
    only a few pairs would otherwise seem surely different, or surely alike.
    """
    totals, sizes = by_prompt(new - old, prompt)
    swing = math.sqrt(sizes.mean())
    centre, error = _ratio(np.append(totals, [swing, -swing]), np.append(sizes, [sizes.mean()] * 2))
    value = float(totals.sum() / sizes.sum())
    low, high = max(-1.0, min(value, centre - Z * error)), min(1.0, max(value, centre + Z * error))
    verdict: Literal["better", "worse", "unclear"] = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return Difference(value=value, low=low, high=high, n=len(new), verdict=verdict)


def spearman(first: Floats, second: Floats, prompt: Ids) -> Estimate | None:
    """The interval is Fisher's, with each prompt as one observation. None where there is too little to go on."""
    prompts = len(np.unique(prompt))
    if prompts < 4 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    value = float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])
    centre, margin = math.atanh(value * (1 - 1e-12)), Z * math.sqrt((1 + value**2 / 2) / (prompts - 3))
    return Estimate(value=value, low=math.tanh(centre - margin), high=math.tanh(centre + margin), n=len(first))


def _ratio(totals: Floats, sizes: Floats) -> tuple[float, float]:
    """The mean of all values, and its standard error."""
    centre, prompts = totals.sum() / sizes.sum(), len(totals)
    variance = ((totals - centre * sizes) ** 2).sum() * prompts / (prompts - 1) / sizes.sum() ** 2
    return float(centre), math.sqrt(variance)


def _ranks(values: Floats) -> Floats:
    """Equal values share the mean of their ranks, as in `scipy.stats`, whose import would add to every run."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[place]
    return ranks
