"""A loaded backbone that turns token sequences into the input of its head. Every method and all scoring use it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from transformers import PreTrainedModel

from rankwell_worker.reward import attention
from rankwell_worker.reward.backbone import Backbone, find_head
from rankwell_worker.reward.cache import Features
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.hardware import Hardware, is_out_of_memory, use_onednn
from rankwell_worker.reward.packing import Tokens, pack, packed_length
from rankwell_worker.reward.shortcuts import Shortcuts

FEWEST_BATCH_TOKENS = 64
SHORTEST_IN_BATCH = 0.8  # of the longest, in a padded batch

Batches = Iterator[tuple[list[int], torch.Tensor]]
T = TypeVar("T")


class Network:
    def __init__(self, model: PreTrainedModel, hardware: Hardware, dtype: torch.dtype, *, packed: bool) -> None:
        """Takes `model` over. Its matrix products are in `dtype`, through autocast unless all of its weights are."""
        self.device = device = hardware.device
        self.batch_tokens = hardware.batch_tokens
        self._model, self._dtype, self._packed = model, dtype, packed
        self._autocast = torch.autocast(device.type, dtype, enabled=model.get_input_embeddings().weight.dtype != dtype)
        self._pad_id: int = model.config.pad_token_id
        # Without its head the model returns features, pooled in whatever way its architecture pools.
        model.set_submodule(find_head(model)[0], torch.nn.Identity())
        model.config.use_cache = model.config.get_text_config().use_cache = False
        if packed:
            model.set_attn_implementation(attention.PACKED_ATTENTION)
            self._shortcuts = Shortcuts(model, dtype)
        torch.nn.Module.to(model, device)

    @classmethod
    def frozen(cls, backbone: Backbone, hardware: Hardware, dtype: torch.dtype, *, packed: bool) -> "Network":
        model = backbone.load(dtype)
        network = cls(model, hardware, dtype, packed=packed)
        if hardware.device.type == "cpu":
            use_onednn(model)
            _store_transposed(model)
        return network

    def within_memory(self, work: Callable[[], T], events: Events) -> T:
        """Do `work`, from its start and with batches half as large each time that memory runs out."""
        while True:
            try:
                return work()
            except Exception as error:
                if not is_out_of_memory(error) or self.batch_tokens <= FEWEST_BATCH_TOKENS:
                    raise
            self.batch_tokens //= 2  # out here, where the error no longer holds on to the failed batch's tensors
            torch.cuda.empty_cache()
            events.log(f"Out of memory, so a micro-batch is now at most {self.batch_tokens:,} tokens.")

    def length(self, sequences: Sequence[Tokens]) -> int:
        """The tokens that it takes to compute these together."""
        return packed_length(sequences) if self._packed else sum(map(len, sequences))

    def batches(self, sequences: Sequence[Tokens]) -> Batches:
        """Each batch's positions in `sequences`, and its features in fp32, with gradients if those are on."""
        return self._packed_batches(sequences) if self._packed else self._padded_batches(sequences)

    @torch.no_grad()
    def features(self, sequences: Sequence[Tokens]) -> Features:
        positions, features = zip(*self.batches(sequences), strict=True)
        return torch.cat(features).numpy(force=True)[np.argsort(np.concatenate(positions))]

    def _packed_batches(self, sequences: Sequence[Tokens]) -> Batches:
        order = sorted(range(len(sequences)), key=lambda n: sequences[n].tobytes())
        done = 0
        for row in pack((self._without_closing_pads(sequences[n]) for n in order), self.batch_tokens):
            ends = [int(path[-1]) for path in row.paths]
            self._shortcuts.scored = torch.tensor(sorted(set(ends)), device=self.device)
            with self._autocast:
                states = self._model.base_model(
                    input_ids=torch.tensor([row.tokens], device=self.device),
                    position_ids=torch.tensor([row.positions], device=self.device),
                    packed_attention=attention.BY_DEVICE[self.device.type](row, self._dtype, self.device),
                ).last_hidden_state[0, ends]
            yield order[done : done + len(row.paths)], states.float()
            done += len(row.paths)

    def _padded_batches(self, sequences: Sequence[Tokens]) -> Batches:
        order = sorted(range(len(sequences)), key=lambda n: -len(sequences[n]))
        done = 0
        while done < len(order):
            longest = len(sequences[order[done]])
            candidates = order[done : done + max(1, self.batch_tokens // longest)]
            batch = [n for n in candidates if len(sequences[n]) >= longest * SHORTEST_IN_BATCH]
            ids = torch.full((len(batch), longest), self._pad_id)
            mask = torch.zeros_like(ids)
            for row, n in enumerate(batch):
                ids[row, : len(sequences[n])] = torch.tensor(sequences[n])
                mask[row, : len(sequences[n])] = 1
            with self._autocast:
                states = self._model(input_ids=ids.to(self.device), attention_mask=mask.to(self.device)).logits
            yield batch, states.float()
            done += len(batch)

    def _without_closing_pads(self, tokens: Tokens) -> Tokens:
        """transformers reads a decoder at the last token that is not the pad, even where that is also EOS."""
        return tokens[: np.flatnonzero(tokens != self._pad_id).max(initial=0) + 1]


def _store_transposed(model: torch.nn.Module) -> None:
    """On AMD, torch's own fp32 product is an eighth faster if it need not transpose the weights. Shapes stay."""
    for module in model.modules():
        if type(module) is torch.nn.Linear and module.weight.dtype == torch.float32:
            module.weight.data = module.weight.T.contiguous().T
