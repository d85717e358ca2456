"""The folder that runs share. Its files appear whole, by renaming, and never change, so runs need no locks."""

import functools
import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

Features = NDArray[np.float32]  # (responses, width)
Keys = NDArray[np.bytes_]
T = TypeVar("T")

KEY = np.dtype("S16")
ABANDONED_SECONDS = 24 * 3600
SMALL_SEGMENT_BYTES = 4 << 20
MAX_SMALL_SEGMENTS = 64


def digest(*parts: object) -> str:
    """A file name that stands for these JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def feature_key(tokens: NDArray[np.int32]) -> bytes:
    return hashlib.sha256(tokens.tobytes()).digest()[: KEY.itemsize]


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write, which becomes `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob("*.partial"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                leftover.unlink()
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remember(cache: Path, key: str, compute: Callable[[], T]) -> T:
    """The JSON value stored under `key`, which is computed only if it is not there."""
    path = cache / "notes" / f"{key}.json"
    with suppress(FileNotFoundError, ValueError):
        return cast(T, json.loads(path.read_bytes()))
    value = compute()
    with publishing(path) as partial:
        partial.write_text(json.dumps(value))
    return value


class FeatureStore:
    """The features of one backbone at one precision, as segment files of keys and vectors."""

    def __init__(self, cache: Path, fingerprint: str, precision: str) -> None:
        self._folder = cache / "features" / f"{fingerprint}-{precision}"

    def find(self, wanted: Keys) -> Iterator[tuple[NDArray[np.intp], Features]]:
        """Positions in `wanted`, the first where a key repeats, and their features, a segment at a time."""
        order = np.argsort(wanted, kind="stable")
        seen: set[Path] = set()
        # Listing again finds the segment into which another run has just merged the ones that vanished.
        while len(wanted) and (unseen := self._segments() - seen):
            seen |= unseen
            for keys, read in _opened(unseen):
                places = order[np.searchsorted(wanted, keys, sorter=order).clip(max=len(wanted) - 1)]
                if (is_wanted := wanted[places] == keys).any():
                    yield places[is_wanted], read()[is_wanted]

    def add(self, keys: Keys, features: Features) -> None:
        if len(keys):
            with publishing(self._folder / f"{uuid.uuid4().hex}.safetensors") as partial:
                partial.write_bytes(save({"keys": keys[:, None].view(np.uint8), "features": features}))

    def merge_small_segments(self) -> None:
        """Keep the number of files in step with the amount of data, not with the number of runs."""
        small = []
        for segment in self._segments():
            with suppress(FileNotFoundError):
                if segment.stat().st_size < SMALL_SEGMENT_BYTES:
                    small.append(segment)
        if len(small) <= MAX_SMALL_SEGMENTS:
            return
        if parts := [(keys, read()) for keys, read in _opened(small)]:
            keys, features = map(np.concatenate, zip(*parts, strict=True))
            keys, first = np.unique(keys, return_index=True)
            self.add(keys, features[first])
        for segment in small:
            segment.unlink(missing_ok=True)

    def _segments(self) -> set[Path]:
        return set(self._folder.glob("*.safetensors"))


def _opened(segments: Iterable[Path]) -> Iterator[tuple[Keys, Callable[[], Features]]]:
    """Each segment's keys, and a way to read its features."""
    for path in segments:
        # One that was merged away or is damaged is passed over: what it held is found elsewhere or encoded again.
        with suppress(OSError, SafetensorError), safe_open(path, framework="numpy") as segment:
            yield segment.get_tensor("keys").view(KEY)[:, 0], functools.partial(segment.get_tensor, "features")
