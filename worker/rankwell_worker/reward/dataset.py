"""A snapshot as one backbone sees it: a row of tokens per response, and pairs of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rankwell_worker.reward.backbone import Backbone
from rankwell_worker.reward.encoding import Encoded, TextEncoder
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.packing import Tokens
from rankwell_worker.reward.snapshot import Pair, Prompt

TOKENIZER_BATCH = 256  # prompts


@dataclass
class Dataset:
    rows: list[Encoded] = field(default_factory=list)
    response_ids: list[int] = field(default_factory=list)
    pairs: list[list[Pair]] = field(default_factory=list)  # by prompt, between rows; never a test prompt's
    identical: list[tuple[int, int]] = field(default_factory=list)  # response ids that the model cannot tell apart

    @property
    def tokens(self) -> list[Tokens]:
        return [row.tokens for row in self.rows]


def tokenize(prompts: Sequence[Prompt], backbone: Backbone, events: Events) -> tuple[Dataset, Dataset]:
    """The train prompts, and the held-out ones."""
    encoder = TextEncoder(backbone.tokenizer, backbone.limits)
    train, held_out = Dataset(), Dataset()
    for start in range(0, len(prompts), TOKENIZER_BATCH):
        events.progress("tokenizing", start, len(prompts))
        batch = prompts[start : start + TOKENIZER_BATCH]
        rows = iter(encoder.encode([(prompt.messages, prompt.responses) for prompt in batch]))
        for prompt in batch:
            _add(train if prompt.split == "train" else held_out, prompt, [next(rows) for _ in prompt.responses])
    return train, held_out


def _add(dataset: Dataset, prompt: Prompt, rows: list[Encoded]) -> None:
    offset = len(dataset.rows)
    dataset.rows += rows
    dataset.response_ids += prompt.response_ids
    usable = []
    for pair in prompt.pairs:
        if np.array_equal(rows[pair.first].tokens, rows[pair.second].tokens):
            dataset.identical.append((prompt.response_ids[pair.first], prompt.response_ids[pair.second]))
        else:
            usable.append(pair._replace(first=offset + pair.first, second=offset + pair.second))
    if usable and prompt.split != "test":
        dataset.pairs.append(usable)
