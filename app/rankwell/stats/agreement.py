"""How far votes on the same pairs agree."""

import numpy as np
from numpy.typing import NDArray


def pairwise_alpha(votes: NDArray[np.int64]) -> float | None:
    """Nominal alpha. `votes` has a row for each pair with two votes or more: for the first, ties, for the second.

    Each pair counts in both orders, so that the order in which it is listed cannot matter. None where the votes do
    not vary at all.
    """
    units = np.concatenate([votes, votes[:, ::-1]]).astype(np.float64)
    sizes, totals = units.sum(axis=1), units.sum(axis=0)
    expected = totals.sum() ** 2 - (totals**2).sum()
    if expected == 0:
        return None
    observed = ((sizes**2 - (units**2).sum(axis=1)) / (sizes - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / expected)


def agreement_rate(votes: NDArray[np.int64]) -> tuple[float | None, int]:
    """How often two votes that each prefer a response prefer the same one, and on how many pairs.

    Like a model's accuracy, it leaves ties out and counts each pair once.
    """
    wins = votes[:, ::2][votes[:, ::2].sum(axis=1) > 1]
    total = wins.sum(axis=1)
    return float(((wins * (wins - 1)).sum(axis=1) / (total * (total - 1))).mean()) if len(wins) else None, len(wins)
