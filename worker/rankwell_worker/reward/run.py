"""One run of the `head` method, from a snapshot to a model folder and its held-out scores."""

import errno
import json
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from rankwell_worker.reward.backbone import open_backbone, read_head
from rankwell_worker.reward.cache import Features
from rankwell_worker.reward.checkpoint import Checkpoint, find_checkpoint
from rankwell_worker.reward.dataset import Dataset, tokenize
from rankwell_worker.reward.encoding import Encoded
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.export import Manifest, save_version, saved_head, verify_version
from rankwell_worker.reward.features import FeatureSource
from rankwell_worker.reward.fit import Comparisons, fit_head
from rankwell_worker.reward.hardware import fastest_dtype, pick_device
from rankwell_worker.reward.snapshot import Prompt, read_snapshot

DEFAULT_MODELS = {"cpu": "HuggingFaceTB/SmolLM2-135M-Instruct", "cuda": "Skywork/Skywork-Reward-V2-Qwen3-0.6B"}
VERIFIED_ROWS = 4


@dataclass(frozen=True)
class Options:
    snapshot: Path
    output: Path
    cache: Path
    model: str | None = None
    method: str = "auto"
    live: Path | None = None

    @classmethod
    def read(cls, path: Path) -> "Options":
        values = json.loads(path.read_bytes())
        paths = {name: Path(values[name]) for name in ("snapshot", "output", "cache", "live") if values.get(name)}
        return cls(**values | paths)


def run(options: Options, events: Events) -> None:
    """Write `model/` and then `result.json` into the output folder, or raise RunError."""
    try:
        _train(options, events)
    except (torch.OutOfMemoryError, MemoryError) as error:
        raise RunError("The run ran out of memory. Choose a smaller model, or free some on the worker.") from error
    except Exception as error:
        # safetensors and tokenizers report a full disk in exceptions of their own, with only the system's words.
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise RunError(
                "The worker's disk is full. Free some space and retrain; %(cache)s is safe to delete between runs.",
                cache=str(options.cache),
            ) from error
        raise


def _train(options: Options, events: Events) -> None:
    if options.method not in ("auto", "head"):
        raise RunError("There is no method called %(method)s. Choose auto or head.", method=options.method)
    if options.method == "auto":
        events.log("Picked the head method: the backbone stays frozen, and only new responses are encoded.")
    device = pick_device()
    backbone = open_backbone(find_checkpoint(options.model or DEFAULT_MODELS[device.type], options.cache, events))
    start = "its own reward head" if backbone.is_reward_model else "a new head"
    events.log(
        f"Using {backbone.layers} layers of {backbone.checkpoint.name} on the {device.type.upper()}, with {start}."
    )
    source = FeatureSource(backbone, device, options.cache, events)
    events.log("Shared prefixes are encoded once." if source.packed else "This model takes plain padded batches.")

    prompts = read_snapshot(options.snapshot)
    train, held_out = tokenize(prompts, backbone, events)
    if not train.pairs:
        raise RunError(
            "Nothing is left to train on: within the first %(limit)s tokens, the two responses of every training pair "
            "are the same. Judge more items, or choose a model that reads longer texts.",
            limit=backbone.limits.response,
        )
    truncated = sum(row.truncated for row in train.rows + held_out.rows)
    if truncated:
        events.log(
            f"{truncated:,} responses or their prompts were cut to the limits of {backbone.limits.prompt:,} tokens "
            f"for a prompt and {backbone.limits.response:,} for a response."
        )

    # Whatever is reported or compared with the export is in fp32; the fit does not mind bf16's rounding.
    samples = _short_rows(held_out.rows or train.rows)
    (train_features, train_cached), (exact_features, exact_cached) = source.get(
        (train.tokens, fastest_dtype(device)),
        (held_out.tokens + [sample.tokens for sample in samples], torch.float32),
    )
    held_out_features, sample_features = np.split(exact_features, [len(held_out.rows)])
    cached = int(train_cached.sum() + exact_cached[: len(held_out.rows)].sum())
    encoded = len(train.rows) + len(held_out.rows) - cached
    events.log(f"{cached:,} responses came from the cache, and {encoded:,} were new.")

    live_scores = None
    if options.live:
        try:
            live_scores = _score_live(options.live, Manifest.of(backbone), held_out_features, prompts, options, events)
        except (RunError, FileNotFoundError, json.JSONDecodeError, SafetensorError) as error:
            events.log(f"The live version could not be scored, so there is nothing to compare with: {error}")

    events.progress("fitting")
    model = backbone.load()
    fit = fit_head(
        read_head(model),
        train_features,
        Comparisons.of(train.pairs),
        held_out_features,
        Comparisons.of(held_out.pairs),
        partial(events.progress, "fitting"),
    )
    basis = f"picked on {len(held_out.pairs):,} validation prompts" if held_out.pairs else "the defaults"
    events.log(
        f"Fitted the head on {sum(map(len, train.pairs)):,} pairs of {len(train.pairs):,} prompts, "
        f"with an L2 penalty of {fit.l2:.3g} and a temperature of {fit.temperature:.2f} ({basis})."
    )

    events.progress("saving")
    save_version(options.output / "model", backbone, model, fit.head, options.cache)
    del model  # the check loads a second copy
    verify_version(options.output / "model", samples, fit.head.score(sample_features))
    result = {
        "method": "head",
        "model": backbone.checkpoint.name,
        "revision": backbone.checkpoint.revision,
        "device": device.type,
        "layers": backbone.layers,
        "prompt_limit": backbone.limits.prompt,
        "response_limit": backbone.limits.response,
        "packed": source.packed,
        "l2": fit.l2,
        "temperature": fit.temperature,
        "encoded": encoded,
        "cached": cached,
        "truncated": truncated,
        "identical": train.identical + held_out.identical,
        "scores": _by_id(held_out, fit.head.score(held_out_features)),
        "live_scores": None if live_scores is None else _by_id(held_out, live_scores),
    }
    (options.output / "result.json").write_text(json.dumps(result, allow_nan=False))


def _score_live(
    folder: Path, current: Manifest, features: Features, prompts: list[Prompt], options: Options, events: Events
) -> NDArray[np.float64]:
    """The live version's scores for the held-out responses, of which `features` are the current backbone's."""
    live = Manifest.read(folder)
    head = saved_head(folder)
    if not len(features):
        return np.empty(0)
    if (live.fingerprint, live.limits) != (current.fingerprint, current.limits):
        events.log(f"Scoring the live version, which rests on {live.layers} layers of {live.backbone}.")
        backbone = open_backbone(Checkpoint(live.backbone, folder, live.revision))
        backbone = replace(backbone, limits=live.limits, fingerprint=live.fingerprint)
        _, held_out = tokenize([prompt for prompt in prompts if prompt.split != "train"], backbone, events)
        source = FeatureSource(backbone, pick_device(), options.cache, events)
        [(features, _)] = source.get((held_out.tokens, torch.float32))
    return head.score(features)


def _short_rows(rows: list[Encoded]) -> list[Encoded]:
    """A few rows of different lengths from the shorter half, which make a cheap batch with some padding."""
    ordered = sorted(rows, key=lambda row: len(row.tokens))
    return ordered[:: max(1, len(ordered) // (2 * VERIFIED_ROWS))][:VERIFIED_ROWS]


def _by_id(dataset: Dataset, scores: NDArray[np.float64]) -> dict[str, float]:
    return dict(zip(map(str, dataset.response_ids), scores.tolist(), strict=True))
