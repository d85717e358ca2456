"""Attention over a packed row, in which each token sees only its own conversation."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from rankwell_worker.reward.packing import Row

PACKED_ATTENTION = "rankwell_packed"
QUERY_BLOCK = 128  # a block reads no key after its own end, which skips most of the masked half of attention
KEY_STEP = 32  # CPU kernels are built for each shape, and are fastest on whole vectors

# Queries, keys and values as (heads, slots, head width), and the scale of their products; gives (slots, heads, width).
Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, float], torch.Tensor]


class InBlocks:
    """For a CPU: plain matrix products over only the keys that a few queries can see.

    In bf16 this trains several times as fast as torch's fused kernel does there.
    """

    def __init__(self, row: Row, dtype: torch.dtype, device: torch.device) -> None:
        keys, self._masks, filled = [], [], 0
        for path in row.paths:
            new = len(path) - int(np.searchsorted(path, filled))
            stops = np.linspace(len(path) - new, len(path), -(-new // QUERY_BLOCK) + 1).astype(int)
            for start, stop in pairwise(stops.tolist()):
                keys.append(np.pad(path[:stop], (0, -stop % KEY_STEP), "edge"))
                mask = torch.full((stop - start, len(keys[-1])), -torch.inf, dtype=dtype, device=device)
                self._masks.append(mask.triu_(start + 1))
            filled += new
        self._keys = torch.from_numpy(np.concatenate(keys)).to(device)

    def __call__(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float) -> torch.Tensor:
        query_counts, key_counts = zip(*(mask.shape for mask in self._masks), strict=True)
        dtype, (heads, _, width), key_heads = self._masks[0].dtype, query.shape, len(key)
        # One gather and splits, because the gradient of each separate slice would be as large as the row.
        keys, values = (
            states.to(dtype).transpose(0, 1).index_select(0, self._keys).split(key_counts) for states in (key, value)
        )
        queries = (query.to(dtype) * scale).split(query_counts, 1)
        outputs = []
        for mask, some_queries, some_keys, some_values in zip(self._masks, queries, keys, values, strict=True):
            scores = torch.bmm(some_queries.reshape(key_heads, -1, width), some_keys.transpose(0, 1).contiguous().mT)
            scores.detach().view(heads, *mask.shape).add_(mask)  # adding a constant leaves the gradient as it is
            mixed = torch.bmm(scores.softmax(-1), some_values.transpose(0, 1).contiguous())
            outputs.append(mixed.view(heads, len(mask), -1).transpose(0, 1))
        return torch.cat(outputs)


class AtOnce:
    """For a GPU, where a kernel's launch costs more than a block's arithmetic: one fused call with one mask."""

    def __init__(self, row: Row, dtype: torch.dtype, device: torch.device) -> None:
        last_reader = np.arange(len(row.tokens))
        for path in row.paths:
            last_reader[path] = np.maximum(last_reader[path], path[-1])
        slots = torch.arange(len(row.tokens), device=device)
        sees = (slots[:, None] >= slots) & (slots[:, None] <= torch.from_numpy(last_reader).to(device))
        self._mask = torch.zeros_like(sees, dtype=dtype).masked_fill_(~sees, -torch.inf)

    def __call__(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float) -> torch.Tensor:
        # CUDA's kernel that takes a mask wants as many heads of keys as of queries.
        query, key, value = (
            part.to(self._mask.dtype).repeat_interleave(len(query) // len(part), 0)[None]
            for part in (query, key, value)
        )
        return scaled_dot_product_attention(query, key, value, attn_mask=self._mask, scale=scale)[0].transpose(0, 1)


BY_DEVICE: dict[str, type[InBlocks | AtOnce]] = {"cpu": InBlocks, "cuda": AtOnce}


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,  # (1, heads, slots, head width)
    key: torch.Tensor,  # (1, key heads, slots, head width)
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    packed_attention: Attend,
    scaling: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return packed_attention(query.squeeze(0), key.squeeze(0), value.squeeze(0), scale)[None], None


AttentionInterface.register(PACKED_ATTENTION, _attend)
