"""Many token sequences in one row of a decoder, with each shared prefix laid out once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

Tokens = NDArray[np.int32]

PACKED_ATTENTION = "rankwell_packed"
ROW_STEP = 64  # CPU kernels are built per shape, so rows come in few lengths
QUERY_BLOCK = 128  # a block reads no key after its own end, which skips most of the masked half of attention


@dataclass
class Row:
    """A tree of tokens, flattened. `paths[n]` lists the slots that spell the n-th sequence."""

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


@dataclass(frozen=True)
class Block:
    """Consecutive slots of one sequence, and the slots that they may attend to."""

    queries: slice
    keys: torch.Tensor
    mask: torch.Tensor  # (queries, keys), added to the attention scores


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


def last_hidden_states(model: PreTrainedModel, row: Row) -> torch.Tensor:
    """The state at each sequence's last token, (sequences, width), from a model set to PACKED_ATTENTION."""
    padding = [0] * (-len(row.tokens) % ROW_STEP)
    output = model.base_model(
        input_ids=torch.tensor([row.tokens + padding], device=model.device),
        position_ids=torch.tensor([row.positions + padding], device=model.device),
        use_cache=False,
        packed_blocks=list(_blocks(row, model.dtype, model.device)),
    )
    states: torch.Tensor = output.last_hidden_state[0, [int(path[-1]) for path in row.paths]]
    return states


def _shared_length(first: Tokens, second: Tokens) -> int:
    length = min(len(first), len(second))
    differences = np.flatnonzero(first[:length] != second[:length])
    return int(differences[0]) if len(differences) else length


def _blocks(row: Row, dtype: torch.dtype, device: torch.device) -> Iterator[Block]:
    filled = 0
    for path in row.paths:
        keys = torch.from_numpy(path).to(device)
        for start in range(int(np.searchsorted(path, filled)), len(path), QUERY_BLOCK):
            stop = min(start + QUERY_BLOCK, len(path))
            mask = torch.full((stop - start, stop), -torch.inf, dtype=dtype, device=device).triu(start + 1)
            yield Block(slice(filled, filled + stop - start), keys[:stop], mask)
            filled += stop - start


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,  # (1, heads, slots, head width)
    key: torch.Tensor,  # (1, key heads, slots, head width)
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    packed_blocks: list[Block],
    scaling: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    output = query.new_zeros(1, query.shape[2], query.shape[1], value.shape[3])
    for block in packed_blocks:
        output[:, block.queries] = scaled_dot_product_attention(
            query[:, :, block.queries],
            key.index_select(2, block.keys),
            value.index_select(2, block.keys),
            attn_mask=block.mask,
            scale=scaling,
            enable_gqa=True,
        ).transpose(1, 2)
    return output, None


AttentionInterface.register(PACKED_ATTENTION, _attend)
