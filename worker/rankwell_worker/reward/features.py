"""What the frozen backbone makes of each token sequence, from the cache where it has been seen before."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers import PreTrainedModel

from rankwell_worker.reward.backbone import Backbone, find_head
from rankwell_worker.reward.cache import Features, FeatureStore, digest, feature_key, remember
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.hardware import use_onednn
from rankwell_worker.reward.packing import PACKED_ATTENTION, Tokens, last_hidden_states, pack

BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}
SAVE_SECONDS = 3.0  # the most work that a cancelled run loses, apart from the batch in hand
PACKING_TOLERANCE = 1e-4  # relative to a feature's size


class FeatureModel:
    """A loaded backbone that gives the input of its head."""

    def __init__(self, backbone: Backbone, device: torch.device, dtype: torch.dtype, *, packed: bool) -> None:
        self._model: PreTrainedModel = backbone.load(dtype)
        self._pad_id: int = backbone.config.pad_token_id
        self._packed = packed
        # Without its head the model returns features, pooled in whatever way its architecture pools.
        self._model.set_submodule(find_head(self._model)[0], torch.nn.Identity())
        if packed:
            self._model.set_attn_implementation(PACKED_ATTENTION)
        if device.type == "cpu":
            use_onednn(self._model)
        torch.nn.Module.to(self._model, device)

    def batches(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Features]]:
        """Each batch's positions in `sequences`, and its features."""
        budget = BATCH_TOKENS[self._model.device.type]
        for positions, states in (self._packed_batches if self._packed else self._padded_batches)(sequences, budget):
            yield positions, states.float().numpy(force=True)

    def features(self, sequences: Sequence[Tokens]) -> Features:
        positions, features = zip(*self.batches(sequences), strict=True)
        return np.concatenate(features)[np.argsort(np.concatenate(positions))]

    @torch.inference_mode()
    def _packed_batches(self, sequences: Sequence[Tokens], budget: int) -> Iterator[tuple[list[int], torch.Tensor]]:
        order = sorted(range(len(sequences)), key=lambda n: sequences[n].tobytes())
        done = 0
        for row in pack((self._without_closing_pads(sequences[n]) for n in order), budget):
            yield order[done : done + len(row.paths)], last_hidden_states(self._model, row)
            done += len(row.paths)

    @torch.inference_mode()
    def _padded_batches(self, sequences: Sequence[Tokens], budget: int) -> Iterator[tuple[list[int], torch.Tensor]]:
        order = sorted(range(len(sequences)), key=lambda n: -len(sequences[n]))
        done = 0
        while done < len(order):
            longest = len(sequences[order[done]])
            batch = order[done : done + max(1, budget // longest)]
            ids = torch.full((len(batch), longest), self._pad_id)
            mask = torch.zeros_like(ids)
            for row, n in enumerate(batch):
                ids[row, : len(sequences[n])] = torch.from_numpy(sequences[n])
                mask[row, : len(sequences[n])] = 1
            device = self._model.device
            yield batch, self._model(input_ids=ids.to(device), attention_mask=mask.to(device)).logits
            done += len(batch)

    def _without_closing_pads(self, tokens: Tokens) -> Tokens:
        """transformers reads a decoder at the last token that is not the pad, even where that is also EOS."""
        return tokens[: np.flatnonzero(tokens != self._pad_id).max(initial=0) + 1]


class FeatureSource:
    """Features through the cache. The weights are loaded only when something is not there."""

    def __init__(self, backbone: Backbone, device: torch.device, cache: Path, events: Events) -> None:
        self._backbone = backbone
        self._device = device
        self._cache = cache
        self._events = events

    @cached_property
    def packed(self) -> bool:
        backbone = self._backbone
        circumstances = (backbone.limits.total, self._device.type, torch.__version__, transformers.__version__)
        key = digest("packing", backbone.fingerprint, circumstances)
        return backbone.is_decoder and remember(self._cache, key, self._packing_is_exact)

    def get(self, *requests: tuple[Sequence[Tokens], torch.dtype]) -> list[tuple[Features, NDArray[np.bool_]]]:
        """For each request, its sequences' features at its precision, and which of them were in the cache."""
        lookups = [_Lookup(self._cache, self._backbone, sequences, dtype) for sequences, dtype in requests]
        total, done = sum(len(lookup.missing) for lookup in lookups), 0
        for lookup in lookups:
            if lookup.missing:
                self._events.progress("encoding", done, total)
                for count in self._encode(lookup):
                    done += count
                    self._events.progress("encoding", done, total)
        return [(lookup.features(), lookup.was_cached) for lookup in lookups]

    def _encode(self, lookup: "_Lookup") -> Iterator[int]:
        model = FeatureModel(self._backbone, self._device, lookup.dtype, packed=self.packed)
        keys, sequences = list(lookup.missing), list(lookup.missing.values())
        unsaved: dict[bytes, Features] = {}
        started = saved_at = time.monotonic()
        for positions, features in model.batches(sequences):
            if not np.isfinite(features).all():
                raise RunError(
                    "%(model)s gave numbers that are not finite. Its weights may be damaged: "
                    "save or download it again, or choose another model.",
                    model=self._backbone.checkpoint.name,
                )
            unsaved.update(zip((keys[n] for n in positions), features, strict=True))
            if time.monotonic() - saved_at > SAVE_SECONDS:
                lookup.save(unsaved)
                unsaved, saved_at = {}, time.monotonic()
            yield len(positions)
        lookup.save(unsaved)
        lookup.store.merge_small_segments()
        seconds = time.monotonic() - started
        self._events.log(
            f"Encoded {len(keys):,} conversations in {lookup.precision} in {seconds:.1f} s, "
            f"at {sum(map(len, sequences)) / seconds:,.0f} tokens a second."
        )

    def _packing_is_exact(self) -> bool:
        """Compare with separate passes, at the greatest length, which is where a sliding window shows."""
        limits = self._backbone.limits
        ordinary = np.setdiff1d(
            np.arange(self._backbone.tokenizer.vocab_size), self._backbone.tokenizer.all_special_ids
        )
        longest, other = np.random.default_rng(0).choice(ordinary, (2, limits.total)).astype(np.int32)
        probes = [
            longest,
            *(np.concatenate([longest[:shared], other[n : n + 5]]) for n, shared in enumerate((0, 9, 9))),
        ]
        separate = FeatureModel(self._backbone, self._device, torch.float32, packed=False).features(probes)
        try:
            packed = FeatureModel(self._backbone, self._device, torch.float32, packed=True).features(probes)
        except torch.OutOfMemoryError:
            raise
        except Exception:  # an architecture that takes no positions or attention of ours fails in its own way
            return False
        return np.allclose(packed, separate, rtol=PACKING_TOLERANCE, atol=PACKING_TOLERANCE * np.abs(separate).mean())


class _Lookup:
    """Sequences, with what the cache holds of them at one precision."""

    def __init__(self, cache: Path, backbone: Backbone, sequences: Sequence[Tokens], dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.precision = str(dtype).removeprefix("torch.")
        self.store = FeatureStore(cache, backbone.fingerprint, self.precision)
        self._keys = [feature_key(tokens) for tokens in sequences]
        self._found = self.store.find(set(self._keys))
        self.was_cached = np.array([key in self._found for key in self._keys], bool)
        self.missing = {
            key: tokens for key, tokens in zip(self._keys, sequences, strict=True) if key not in self._found
        }

    def save(self, features: dict[bytes, Features]) -> None:
        self.store.add(features)
        self._found |= features

    def features(self) -> Features:
        return np.stack([self._found[key] for key in self._keys])
