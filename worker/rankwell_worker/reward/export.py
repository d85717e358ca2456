"""A version's folder: a plain transformers model. The `head` versions of one backbone share its shard."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save, save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

from rankwell_worker.reward.backbone import Backbone, Head, find_head, open_backbone
from rankwell_worker.reward.cache import digest, hash_file, publishing
from rankwell_worker.reward.encoding import Encoded, Limits
from rankwell_worker.reward.events import RunError
from rankwell_worker.reward.pretrained import Pretrained

BACKBONE_SHARD = "model-00001-of-00002.safetensors"
HEAD_SHARD = "model-00002-of-00002.safetensors"
MANIFEST = "rankwell.json"
SCORE_TOLERANCE = 1e-3

MODEL_CARD = """\
---
library_name: transformers
pipeline_tag: text-classification
tags: [reward-model, rankwell]
---

# Reward model

A Bradley-Terry reward model trained with Rankwell's `{method}` method, on {layers} layers of \
`{backbone}` (revision `{revision}`), whose licence applies. \
`sigmoid(a - b)` estimates the chance that a response with score `a` is preferred to one with score `b`.

```python
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

folder = "."
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSequenceClassification.from_pretrained(folder)

prompt = [{{"role": "user", "content": "What is the capital of France?"}}]
conversations = [[*prompt, {{"role": "assistant", "content": text}}] for text in ("Paris.", "Look it up.")]
texts = tokenizer.apply_chat_template(conversations, tokenize=False)
batch = tokenizer(texts, padding=True, add_special_tokens=False, return_tensors="pt")
with torch.no_grad():
    scores = model(**batch).logits[:, 0]
```

These are Rankwell's own scores for prompts of up to {prompt_limit} tokens, chat template included, and responses of \
up to {response_limit}. Beyond that, Rankwell drops the oldest turns of a prompt and the end of a response.
"""


@dataclass(frozen=True)
class Manifest:
    """What a version was made from; `fingerprint` names its features in the cache."""

    backbone: str
    revision: str
    method: str
    layers: int
    prompt_limit: int
    response_limit: int
    fingerprint: str

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / MANIFEST).read_bytes()))

    @property
    def limits(self) -> Limits:
        return Limits(self.prompt_limit, self.response_limit)


def save_version(
    folder: Path, backbone: Backbone, model: PreTrainedModel, head: Head, method: str, cache: Path
) -> None:
    """Write `model`, which `method` made of the backbone, with `head` in place of its own."""
    folder.mkdir()
    head_name, head_layer = find_head(model)
    head_weights = {f"{head_name}.{name}": weight for name, weight in head_layer.state_dict().items()}
    _write_head(folder, head_weights, head)
    weights = {name: weight for name, weight in model.state_dict().items() if name not in head_weights}

    def write_backbone(path: Path) -> None:
        save_file({name: _compact(weight) for name, weight in weights.items()}, path, {"format": "pt"})
        shutil.copymode(folder / HEAD_SHARD, path)  # safetensors ignores the umask

    fingerprint = backbone.fingerprint
    if method == "head":
        shared = cache / "backbones" / f"{fingerprint}.safetensors"
        if not shared.exists():
            with publishing(shared) as partial:
                write_backbone(partial)
        try:
            (folder / BACKBONE_SHARD).hardlink_to(shared)
        except OSError:
            shutil.copyfile(shared, folder / BACKBONE_SHARD)
    else:
        write_backbone(folder / BACKBONE_SHARD)
        fingerprint = digest(fingerprint, hash_file(folder / BACKBONE_SHARD))

    index = {
        "metadata": {"total_size": sum((folder / shard).stat().st_size for shard in (BACKBONE_SHARD, HEAD_SHARD))},
        "weight_map": dict.fromkeys(weights, BACKBONE_SHARD) | dict.fromkeys(head_weights, HEAD_SHARD),
    }
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    backbone.tokenizer.save_pretrained(folder)
    source, limits = backbone.pretrained, backbone.limits
    manifest = asdict(
        Manifest(source.name, source.revision, method, backbone.layers, limits.prompt, limits.response, fingerprint)
    )
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))
    (folder / "README.md").write_text(MODEL_CARD.format(**manifest), encoding="utf-8")


def replace_head(folder: Path, head: Head) -> None:
    _write_head(folder, list(load_file(folder / HEAD_SHARD)), head)


def saved_head(folder: Path) -> Head:
    weights = {name.rpartition(".")[2]: weight for name, weight in load_file(folder / HEAD_SHARD).items()}
    return Head(weights["weight"][0].numpy(), float(weights.get("bias", 0.0)))


def saved_backbone(folder: Path) -> Backbone:
    manifest = Manifest.read(folder)
    backbone = open_backbone(Pretrained(manifest.backbone, folder, manifest.revision))
    return replace(backbone, limits=manifest.limits, fingerprint=manifest.fingerprint)


def verify_version(folder: Path, samples: Sequence[Encoded], scores: NDArray[np.float64]) -> None:
    """Load the folder as an RL trainer does, and require the scores that the run had."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model, report = AutoModelForSequenceClassification.from_pretrained(folder, output_loading_info=True)
    batch = tokenizer([sample.text for sample in samples], padding=True, add_special_tokens=False, return_tensors="pt")
    with torch.inference_mode():
        reloaded = model(**batch).logits[:, 0].float().numpy()
    if report["missing_keys"] or not np.allclose(reloaded, scores, rtol=SCORE_TOLERANCE, atol=SCORE_TOLERANCE):
        raise RunError(
            "The saved model does not reproduce the run's scores (it is off by %(difference)s, with %(missing)s "
            "weights missing). Delete the worker's cache folder and retrain, or choose another model.",
            difference=format(np.abs(reloaded - scores).max(), ".2g"),
            missing=len(report["missing_keys"]),
        )


def _write_head(folder: Path, names: Iterable[str], head: Head) -> None:
    weights = {name: torch.tensor([head.bias] if name.endswith(".bias") else head.weight[None]) for name in names}
    (folder / HEAD_SHARD).write_bytes(save(weights, {"format": "pt"}))


def _compact(weight: torch.Tensor) -> torch.Tensor:
    """A copy in half the bytes where that loses nothing; the config has it loaded as fp32 again."""
    if weight.is_floating_point() and torch.equal(half := weight.bfloat16(), weight):
        return half.contiguous()
    return weight.clone(memory_format=torch.contiguous_format)
