"""A version's scores of responses, and the packing of arrays for the database."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwell.stats.estimates import Floats, Ids


@dataclass(frozen=True)
class Scores:
    ids: Ids  # rising
    values: Floats

    @classmethod
    def of(cls, by_id: Mapping[Any, float]) -> "Scores":
        """The keys may be numerals, as JSON has them."""
        return cls.unsorted(np.fromiter(map(int, by_id), np.int64), np.fromiter(by_id.values(), np.float64))

    @classmethod
    def unsorted(cls, ids: Ids, values: NDArray[np.floating]) -> "Scores":
        order = np.argsort(ids)
        return cls(ids[order], values[order].astype(np.float64))

    def __getitem__(self, ids: Ids) -> Floats:
        """Of responses that are all here."""
        return self.values[np.searchsorted(self.ids, ids)]

    def has(self, ids: Ids) -> NDArray[np.bool]:
        return np.isin(ids, self.ids)

    def gaps(self, pairs: NDArray[np.void]) -> Floats:
        return self[pairs["first"]] - self[pairs["second"]]

    def packed(self) -> bytes:
        return pack(steps=np.diff(self.ids, prepend=0), values=self.values)

    @classmethod
    def unpacked(cls, packed: bytes) -> "Scores":
        arrays = unpack(packed)
        return cls(np.cumsum(arrays["steps"]), arrays["values"])


def pack(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def unpack(packed: bytes) -> dict[str, NDArray[Any]]:
    return dict(np.load(io.BytesIO(packed)))
