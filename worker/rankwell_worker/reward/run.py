"""One run, from a snapshot to a model folder and its held-out scores."""

import errno
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from rankwell_worker.reward.backbone import Backbone, open_backbone
from rankwell_worker.reward.dataset import Data, TokenFile, tokenize
from rankwell_worker.reward.events import DiskFullError, Events, RunError
from rankwell_worker.reward.export import MANIFEST, Manifest, verify_version
from rankwell_worker.reward.features import FeatureSource
from rankwell_worker.reward.hardware import Hardware, is_out_of_memory, precision_name
from rankwell_worker.reward.loss import Comparisons
from rankwell_worker.reward.methods import Trained, Training
from rankwell_worker.reward.options import Options, Selecting
from rankwell_worker.reward.pretrained import find_pretrained
from rankwell_worker.reward.recipe import TUNING, Recipe
from rankwell_worker.reward.scoring import VersionScorer, held_out_scores
from rankwell_worker.reward.selecting import Knowledge, pick_items

VERIFIED_ROWS = 4


def run(options: Options, events: Events) -> None:
    """Fill the output folder, `result.json` last, or raise RunError."""
    try:
        result = _result(options, events)
        if result:
            with (options.output / "result.json").open("w") as file:
                json.dump(result, file, allow_nan=False)
    except Exception as error:
        if is_out_of_memory(error):
            raise RunError(
                "The run ran out of memory. Choose a smaller model, or lora in place of full, "
                "or free some on the worker."
            ) from error
        # safetensors and tokenizers report a full disk in exceptions of their own, with only the system's words.
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise DiskFullError(
                "The worker's disk is full. Free some space and retrain; %(cache)s is safe to delete between runs.",
                cache=str(options.cache),
            ) from error
        raise


def _result(options: Options, events: Events) -> dict[str, Any] | None:
    if options.selecting:
        return _select(options, options.selecting, events)
    return _score_versions(options, events) if options.versions else _train(options, events)


def _select(options: Options, asked: Selecting, events: Events) -> dict[str, Any]:
    knowledge, hardware = Knowledge.load(asked.information), Hardware(halvings=options.halvings)
    source = FeatureSource(_open(knowledge.recipe, options.cache, hardware, events), hardware, options.cache, events)
    return pick_items(knowledge, source, options, asked, hardware, events)


def _score_versions(options: Options, events: Events) -> dict[str, Any]:
    scorer = VersionScorer(options, Hardware(halvings=options.halvings), events)
    return {"scores": [scorer.scores(folder, "a version") for folder in options.versions]}


def _train(options: Options, events: Events) -> dict[str, Any] | None:
    """None in every process but the first."""
    hardware = Hardware(options.recipe.micro_batch_tokens, options.halvings)
    backbone = _open(options.recipe, options.cache, hardware, events)
    source = FeatureSource(backbone, hardware, options.cache, events)
    events.log("Shared prefixes are encoded once." if source.packed else "This model takes plain padded batches.")
    data = tokenize(options.snapshot, backbone, options.cache, events)
    train = _training_pairs(data, backbone, options.recipe, events)
    weights = backbone.outline.num_parameters()
    recipe, reason = options.recipe.settled(hardware.device.type, hardware.memory, weights, train.prompts)
    events.log(f"Picked the {recipe.method} method: {reason}.")

    training = Training(source, data, train, replace(options, recipe=recipe), hardware, events)
    trained = training.run()
    if trained is None:
        return None
    scores = held_out_scores(trained.source, trained.head, data)
    encoded = source.encoded
    cached = sum(len(split.tokens) for split in data.splits.values()) - encoded
    if recipe.method == "head":
        events.log(f"{cached:,} responses came from the cache, and {encoded:,} were new.")
    live_scores = options.live and VersionScorer(options, hardware, events, (source, data)).scores(
        options.live, "the live version"
    )
    _verify(trained, data, options, events)

    return _describe(recipe, backbone) | {
        "device": hardware.device.type,
        "precision": precision_name(hardware.dtype),
        "micro_batch_tokens": hardware.batch_tokens,
        "processes": hardware.processes,
        "packed": source.packed,
        "l2": trained.l2,
        "temperature": trained.temperature,
        "steps": trained.steps,
        "best_step": trained.best_step,
        "encoded": encoded,
        "cached": cached,
        "truncated": data.truncated,
        "identical": data.identical,
        "doubts": training.doubts,
        "scores": scores,
        "live_scores": live_scores,
    }


def _open(recipe: Recipe, cache: Path, hardware: Hardware, events: Events) -> Backbone:
    pretrained = find_pretrained(recipe.backbone(hardware.device.type), cache, events)
    backbone = open_backbone(pretrained, recipe.layers)
    if is_version := (pretrained.folder / MANIFEST).exists():
        # The model card should credit what the version was made from, not name a folder on the server.
        made_from = Manifest.read(pretrained.folder)
        pretrained = replace(pretrained, name=made_from.backbone, revision=made_from.revision)
        backbone = replace(backbone, pretrained=pretrained, fingerprint=made_from.fingerprint)
    start = "its own reward head" if backbone.is_reward_model else "a new head"
    events.log(
        f"Using {backbone.layers} layers of {'an earlier version of ' * is_version}{pretrained.name}, with {start}, "
        f"on the {hardware.device.type.upper()}{f' in {hardware.processes} processes' * (hardware.processes > 1)}."
    )
    return backbone


def _training_pairs(data: Data, backbone: Backbone, recipe: Recipe, events: Events) -> Comparisons:
    if data.truncated:
        events.log(
            f"{data.truncated:,} responses or their prompts were cut to the limits of {backbone.limits.prompt:,} "
            f"tokens for a prompt and {backbone.limits.response:,} for a response."
        )
    if not data.splits["train"].votes.size:
        raise RunError(
            "Nothing is left to train on: within the first %(limit)s tokens, the two responses of every training pair "
            "are the same. Judge more items, or choose a model that reads longer texts.",
            limit=backbone.limits.response,
        )
    train = Comparisons.for_training(data.splits["train"], recipe)
    if not train.prompts:
        raise RunError("Nothing is left to train on: every training pair is a tie, and the recipe leaves ties out.")
    return train


def _verify(trained: Trained, data: Data, options: Options, events: Events) -> None:
    """On a few rows of different lengths from the shorter half, which make a cheap batch with some padding."""
    ordered = sorted(data.samples, key=lambda row: len(row.tokens))
    samples = ordered[:: max(1, len(ordered) // (2 * VERIFIED_ROWS))][:VERIFIED_ROWS]
    [features] = trained.source.get(
        "saving", (TokenFile(options.cache, (row.tokens for row in samples)), torch.float32)
    )
    events.progress("saving")
    verify_version(options.output / "model", samples, trained.head.score(features))


def _describe(recipe: Recipe, backbone: Backbone) -> dict[str, Any]:
    unused = {"head": TUNING, "lora": set(), "full": {"lora_rank"}}
    return asdict(recipe) | {
        **dict.fromkeys(unused[recipe.method]),
        "model": backbone.pretrained.name,
        "revision": backbone.pretrained.revision,
        "layers": backbone.layers,
        "prompt_limit": backbone.limits.prompt,
        "response_limit": backbone.limits.response,
    }
