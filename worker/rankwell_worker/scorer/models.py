"""Versions in memory, and their scores of a batch."""

import gc
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch

from rankwell.core.errors import UnavailableError, UserError
from rankwell.formats.rows import Message
from rankwell.registry.versions import Version
from rankwell_worker.reward import snapshot
from rankwell_worker.reward.backbone import Head
from rankwell_worker.reward.encoding import Limits, TextEncoder
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.export import Manifest, saved_backbone, saved_head
from rankwell_worker.reward.features import FeatureSource
from rankwell_worker.reward.hardware import Hardware, is_out_of_memory
from rankwell_worker.reward.network import Network

log = logging.getLogger(__name__)

Sample = tuple[list[Message], str]
BackboneKey = tuple[str, Limits]


@dataclass(frozen=True)
class Reward:
    """A version's own part. Those with the same key can use one `Model`."""

    version: Version
    key: BackboneKey
    head: Head

    @classmethod
    def read(cls, home: Path, version: Version) -> "Reward":
        with _loading(version):
            manifest = Manifest.read(version.model_folder(home))
            return cls(version, (manifest.fingerprint, manifest.limits), saved_head(version.model_folder(home)))


class Scored(NamedTuple):
    score: float
    truncated: bool


Part = tuple[Head, Sequence[Sample]]  # one caller's share of a batch


class Model:
    """A version's backbone, in fp32 as for its stored scores. For one thread at a time."""

    def __init__(self, home: Path, version: Version) -> None:
        self._events = Events(sys.stderr)
        with _loading(version):
            backbone, hardware = saved_backbone(version.model_folder(home)), Hardware()
            packed = FeatureSource(backbone, hardware, home / "cache", self._events).packed
            self._network = Network.frozen(backbone, hardware, torch.float32, packed=packed)
        self._encoder = TextEncoder(backbone.tokenizer, backbone.limits)

    def score(self, parts: Sequence[Part]) -> list[list[Scored] | UserError]:
        """Each part's scores, or why it has none. If the batch fails, each part is tried by itself."""
        try:
            return [*self._score(parts)] if parts else []
        except Exception as error:
            if len(parts) == 1:
                return [_explained(error)]
        return [result for part in parts for result in self.score([part])]

    @torch.inference_mode()
    def _score(self, parts: Sequence[Part]) -> list[list[Scored]]:
        groups = groupby((sample for _, samples in parts for sample in samples), lambda sample: sample[0])
        prompts = [(cast(list[snapshot.Message], prompt), [text for _, text in group]) for prompt, group in groups]
        encoded = self._encoder.encode(prompts)
        tokens, cuts = [row.tokens for row in encoded], (row.truncated for row in encoded)
        features = self._network.within_memory(lambda: self._network.features(tokens), self._events)
        if not np.isfinite(features).all():
            raise FloatingPointError("the features are not finite")
        shares = np.split(features, np.cumsum([len(samples) for _, samples in parts])[:-1])
        return [
            [Scored(score, next(cuts)) for score in head.score(share).tolist()]
            for (head, _), share in zip(parts, shares, strict=True)
        ]


def free_memory() -> None:
    """After a model has been dropped. Its modules refer to themselves, so that alone frees nothing."""
    gc.collect()
    torch.cuda.empty_cache()


@contextmanager
def _loading(version: Version) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error("Version %s of project %s could not be loaded: %r", version.number, version.project_id, error)
        raise UnavailableError(
            "Version %(number)s could not be loaded. The scorer's log says why: check that it has enough memory, "
            "and the same data folder as the worker.",
            number=version.number,
        ) from None


def _explained(error: Exception) -> UserError:
    if isinstance(error, RunError):
        return UserError(error.message, **error.values)
    if is_out_of_memory(error):
        return UnavailableError("The scorer ran out of memory. Try again in a moment, or free some on its machine.")
    log.error("A request could not be scored.", exc_info=error)
    return UserError("The model failed on this text, so leave it out. The scorer's log has the details.")
