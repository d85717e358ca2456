"""The arithmetic of ranks."""

from collections.abc import Sequence


def dense_ranks(ranks: Sequence[float]) -> list[int]:
    """The same order and ties, numbered from 1 without gaps: (2, 5, 5, 9) gives (1, 2, 2, 3)."""
    places = {rank: place for place, rank in enumerate(sorted(set(ranks)), 1)}
    return [places[rank] for rank in ranks]
