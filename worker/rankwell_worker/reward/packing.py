"""Many token sequences in one row of a decoder, with each shared prefix laid out once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]


@dataclass
class Row:
    """A tree of tokens, flattened depth first. `paths[n]` lists the slots that spell the n-th sequence."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: list[NDArray[np.int64]] = field(default_factory=list)

    def add(self, sequence: Tokens, shared: int) -> None:
        """Append a sequence whose first `shared` tokens are those of the one before it."""
        path = np.arange(len(sequence)) + len(self.tokens) - shared
        if shared:
            path[:shared] = self.paths[-1][:shared]
        self.paths.append(path)
        self.tokens += sequence[shared:].tolist()
        self.positions += range(shared, len(sequence))


def pack(sequences: Iterable[Tokens], row_tokens: int) -> Iterator[Row]:
    """Fill rows in the order given; sorted sequences share the most. One that is too long has a row to itself."""
    row = Row()
    previous: Tokens = np.empty(0, np.int32)
    for sequence in sequences:
        shared = _shared_length(previous, sequence)
        if row.paths and len(row.tokens) + len(sequence) - shared > row_tokens:
            yield row
            row, shared = Row(), 0
        row.add(sequence, shared)
        previous = sequence
    if row.paths:
        yield row


def packed_length(sequences: Sequence[Tokens]) -> int:
    """The slots that these take in one row."""
    ordered = sorted(sequences, key=np.ndarray.tobytes)
    return sum(map(len, ordered)) - sum(_shared_length(*neighbours) for neighbours in pairwise(ordered))


def _shared_length(first: Tokens, second: Tokens) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(first[:length] != second[:length])
    return int(differences[0]) if len(differences) else length
