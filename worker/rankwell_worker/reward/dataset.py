"""A snapshot as one backbone sees it. Tokens wait on disk: memory holds only an index of responses and pairs."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from rankwell_worker.reward.backbone import Backbone
from rankwell_worker.reward.cache import KEY, Keys, feature_key
from rankwell_worker.reward.encoding import Encoded, TextEncoder
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.packing import Tokens
from rankwell_worker.reward.snapshot import Pair, Prompt, Split, read_snapshot

TOKENIZER_BATCH = 512  # responses
SAMPLES_FROM = 64  # of the first responses


class TokenFile:
    """A list of token sequences in a nameless file, with the key of each."""

    def __init__(self, folder: Path, sequences: Iterable[Tokens] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])  # in bytes
        self._keys = bytearray()
        self.extend(sequences)

    def extend(self, sequences: Iterable[Tokens]) -> None:
        for tokens in sequences:
            self._ends.append(self._ends[-1] + self._file.write(tokens.tobytes()))
            self._keys += feature_key(tokens)
        self._file.flush()

    def read(self, rows: Iterable[int]) -> list[Tokens]:
        spans = ((self._ends[row + 1] - self._ends[row], self._ends[row]) for row in rows)
        return [np.frombuffer(os.pread(self._file.fileno(), *span), np.int32) for span in spans]

    @property
    def keys(self) -> Keys:
        return np.frombuffer(self._keys, KEY)

    def __len__(self) -> int:
        return len(self._ends) - 1


class Dataset:
    """One split: a row for each response, and the votes on pairs of rows."""

    def __init__(self, folder: Path) -> None:
        self.tokens = TokenFile(folder)
        self.response_ids = array("q")
        self._votes = array("i")
        self._strengths = array("f")

    def add(self, prompt: Prompt, rows: list[Encoded], pairs: list[Pair]) -> None:
        offset = len(self.tokens)
        self.tokens.extend(row.tokens for row in rows)
        self.response_ids.extend(prompt.response_ids)
        for pair in pairs:
            self._votes.extend((offset, offset + pair.first, offset + pair.second, *pair[2:5]))
            self._strengths.extend(pair[5:])

    @property
    def votes(self) -> NDArray[np.int32]:
        """(6, pairs): a number that rises with the prompt, the two rows, the wins of each, and the ties."""
        return np.frombuffer(self._votes, np.int32).reshape(-1, 6).T

    @property
    def strengths(self) -> NDArray[np.float32]:
        """(2, pairs)"""
        return np.frombuffer(self._strengths, np.float32).reshape(-1, 2).T


@dataclass
class Data:
    splits: dict[Split, Dataset]
    samples: list[Encoded] = field(default_factory=list)  # on which to check the export
    truncated: int = 0
    # Pairs that the model cannot tell apart: two response ids, their split, and the votes that preferred either.
    identical: list[tuple[int, int, Split, int]] = field(default_factory=list)

    def add(self, prompt: Prompt, rows: list[Encoded]) -> None:
        usable = []
        keys = [row.tokens.tobytes() for row in rows]
        for pair in prompt.pairs:
            if keys[pair.first] == keys[pair.second]:
                first, second = prompt.response_ids[pair.first], prompt.response_ids[pair.second]
                self.identical.append((first, second, prompt.split, pair.first_wins + pair.second_wins))
            elif prompt.split != "test":
                usable.append(pair)
        self.splits[prompt.split].add(prompt, rows, usable)
        self.samples += rows[: SAMPLES_FROM - len(self.samples)]
        self.truncated += sum(row.truncated for row in rows)


def tokenize(snapshot: Path, backbone: Backbone, folder: Path, events: Events, *, skip: Split | None = None) -> Data:
    encoder = TextEncoder(backbone.tokenizer, backbone.limits)
    data = Data({split: Dataset(folder) for split in get_args(Split)})
    with snapshot.open("rb") as lines:
        total, done = sum(1 for _ in lines), 0
    for batch in _batches(prompt for prompt in read_snapshot(snapshot) if prompt.split != skip):
        events.progress("tokenizing", done, total)
        rows = iter(encoder.encode([(prompt.messages, prompt.responses) for prompt in batch]))
        for prompt in batch:
            data.add(prompt, [next(rows) for _ in prompt.responses])
        done += len(batch)
    return data


def _batches(prompts: Iterable[Prompt]) -> Iterator[list[Prompt]]:
    batch, responses = [], 0
    for prompt in prompts:
        batch.append(prompt)
        responses += len(prompt.responses)
        if responses >= TOKENIZER_BATCH:
            yield batch
            batch, responses = [], 0
    if batch:
        yield batch
