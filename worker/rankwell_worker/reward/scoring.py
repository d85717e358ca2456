"""The scores of a snapshot's held-out responses, by a model in training or by saved versions."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError

from rankwell_worker.reward.backbone import Head
from rankwell_worker.reward.dataset import Data, tokenize
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.export import Manifest, saved_backbone, saved_head
from rankwell_worker.reward.features import FeatureSource
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.options import Options

Scores = dict[int, float]  # by response id


def held_out_scores(source: FeatureSource, head: Head, data: Data) -> Scores:
    splits = data.splits["validation"], data.splits["test"]
    matrices = source.get("scoring", *((split.tokens, torch.float32) for split in splits))
    return {
        response_id: score
        for split, features in zip(splits, matrices, strict=True)
        for response_id, score in zip(split.response_ids, head.score(features).tolist(), strict=True)
    }


class VersionScorer:
    """Versions that follow one another on the same backbone share its tokens."""

    def __init__(
        self, options: Options, hardware: Hardware, events: Events, at_hand: tuple[FeatureSource, Data] | None = None
    ) -> None:
        self._options, self._hardware, self._events, self._at_hand = options, hardware, events, at_hand

    def scores(self, folder: Path, name: str) -> Scores | None:
        """None if the folder cannot be read."""
        try:
            source, data = self._prepared(folder, name)
            return held_out_scores(source, saved_head(folder), data)
        except (RunError, FileNotFoundError, json.JSONDecodeError, SafetensorError) as error:
            self._events.log(f"{name.capitalize()} could not be scored: {error}")
            return None

    def _prepared(self, folder: Path, name: str) -> tuple[FeatureSource, Data]:
        made, options = Manifest.read(folder), self._options
        backbone = self._at_hand and self._at_hand[0].backbone
        if self._at_hand and backbone and (made.fingerprint, made.limits) == (backbone.fingerprint, backbone.limits):
            return self._at_hand
        self._events.log(f"Scoring {name}, which rests on {made.layers} layers of {made.backbone}.")
        source = FeatureSource(saved_backbone(folder), self._hardware, options.cache, self._events)
        self._at_hand = source, tokenize(options.snapshot, source.backbone, options.cache, self._events, skip="train")
        return self._at_hand
