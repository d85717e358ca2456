"""How well scores agree with preferences. Every array has one entry for each distinct pair of responses.

`gap` is the first response's score less the second's, and `share` the part of the votes that chose the first.
"""

import numpy as np

from rankwell.stats.estimates import Estimate, Floats, Ids, by_prompt
from rankwell.stats.shares import wilson

_RESAMPLES = 2000
_CALIBRATION_BINS = 10


def credit(gap: Floats, share: Floats) -> Floats:
    """The part of each pair's votes that the scores agree with. Equal scores count half."""
    return np.where(gap > 0, share, np.where(gap < 0, 1 - share, 0.5))


def log_loss(gap: Floats, share: Floats) -> float:
    return float(np.mean(share * np.logaddexp(0, -gap) + (1 - share) * np.logaddexp(0, gap)))


def confidence_bins(gap: Floats) -> tuple[Floats, Ids]:
    """The model's odds on the response that it prefers, and which of ten equally wide bins from 0.5 to 1 that is in."""
    confidence = 1 / (1 + np.exp(-np.abs(gap)))
    return confidence, np.minimum(((confidence - 0.5) * 2 * _CALIBRATION_BINS).astype(np.int64), _CALIBRATION_BINS - 1)


def calibration_error(gap: Floats, share: Floats) -> float:
    """The mean distance between a bin's confidence and its accuracy."""
    confidence, bins = confidence_bins(gap)
    return float(np.abs(np.bincount(bins, weights=confidence - credit(gap, share))).sum() / len(gap))


def estimate(credits: Floats, prompt: Ids) -> Estimate:
    low, high = interval(credits, prompt)
    return Estimate(value=float(credits.mean()), low=low, high=high, n=len(credits))


def interval(credits: Floats, prompt: Ids) -> tuple[float, float]:
    """A 95% interval for the mean credit, by a bootstrap over prompts, since one prompt's pairs are correlated.

    A bootstrap understates doubt where there is little to resample: ten right out of ten give [1, 1]. So the interval
    is never narrower than Wilson's, for as many independent pairs as these are worth.
    """
    per_prompt = np.column_stack(by_prompt(credits, prompt))
    # Prompts with the same total and size are interchangeable, so a resample is one multinomial draw over the kinds.
    kinds, counts = np.unique(per_prompt, axis=0, return_counts=True)
    resamples = np.random.default_rng(0).multinomial(len(per_prompt), counts / len(per_prompt), size=_RESAMPLES) @ kinds
    low, high = np.quantile(resamples[:, 0] / resamples[:, 1], [0.025, 0.975])
    _, least, most = wilson(credits.mean(keepdims=True), np.array([_effective_pairs(*per_prompt.T)]))
    return min(float(low), least.item()), max(float(high), most.item())


def _effective_pairs(totals: Floats, sizes: Floats) -> float:
    """By the design effect. One prompt all right and one all wrong are added, lest a lucky run hide the correlation."""
    pairs = sizes.sum()
    totals, sizes = np.append(totals, [sizes.mean(), 0]), np.append(sizes, [sizes.mean()] * 2)
    share = totals.sum() / sizes.sum()
    effect = ((totals - share * sizes) ** 2).sum() / (sizes.sum() * share * (1 - share))
    return float(pairs / max(1.0, effect))
