"""The folder that runs share. Its files appear whole, by renaming, and never change, so runs need no locks."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

Features = NDArray[np.float32]  # (responses, width)
T = TypeVar("T")

KEY_BYTES = 16
ABANDONED_SECONDS = 24 * 3600
SMALL_SEGMENT_BYTES = 4 << 20
MAX_SMALL_SEGMENTS = 64


def digest(*parts: object) -> str:
    """A file name that stands for these JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def feature_key(tokens: NDArray[np.int32]) -> bytes:
    return hashlib.sha256(tokens.tobytes()).digest()[:KEY_BYTES]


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

    def find(self, wanted: set[bytes]) -> dict[bytes, Features]:
        found: dict[bytes, Features] = {}
        seen: set[Path] = set()
        # Listing again finds the segment into which another run has just merged the ones that vanished.
        while unseen := self._segments() - seen:
            seen |= unseen
            for segment in unseen:
                found |= _read_segment(segment, wanted)
        return found

    def add(self, features: dict[bytes, Features]) -> None:
        if not features:
            return
        keys = np.frombuffer(b"".join(features), np.uint8).reshape(-1, KEY_BYTES)
        with publishing(self._folder / f"{uuid.uuid4().hex}.safetensors") as partial:
            partial.write_bytes(save({"keys": keys, "features": np.stack(list(features.values()))}))

    def merge_small_segments(self) -> None:
        """Keep the number of files in step with the amount of data, not with the number of runs."""
        small = []
        for segment in self._segments():
            with suppress(FileNotFoundError):
                if segment.stat().st_size < SMALL_SEGMENT_BYTES:
                    small.append(segment)
        if len(small) <= MAX_SMALL_SEGMENTS:
            return
        self.add({key: vector for segment in small for key, vector in _read_segment(segment).items()})
        for segment in small:
            segment.unlink(missing_ok=True)

    def _segments(self) -> set[Path]:
        return set(self._folder.glob("*.safetensors"))


def _read_segment(path: Path, wanted: set[bytes] | None = None) -> dict[bytes, Features]:
    try:
        with safe_open(path, framework="numpy") as segment:
            keys = [row.tobytes() for row in segment.get_tensor("keys")]
            rows = [row for row, key in enumerate(keys) if wanted is None or key in wanted]
            if not rows:
                return {}
            return dict(zip((keys[row] for row in rows), segment.get_tensor("features")[rows], strict=True))
    except (OSError, SafetensorError):
        return {}  # merged away or damaged: what it held is found elsewhere or encoded again
