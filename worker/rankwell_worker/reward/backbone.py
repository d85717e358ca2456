"""A pretrained transformer made ready for a reward head: its depth, tokenizer, limits and weights."""

import copy
import json
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES,
)

from rankwell_worker.reward.cache import Features, digest
from rankwell_worker.reward.encoding import Limits, TextEncoder, fix_chat_template
from rankwell_worker.reward.events import RunError
from rankwell_worker.reward.pretrained import Pretrained
from rankwell_worker.reward.refusals import absent_weights, mismatched, needs_own_code, require_unquantized, unreadable

DEPTH = 2 / 3  # of a decoder's layers; those above it specialise in predicting the next token


@dataclass(frozen=True)
class Head:
    """The last linear layer, which turns a response's features into its reward."""

    weight: NDArray[np.float32]
    bias: float = 0.0

    @classmethod
    def zero(cls, width: int) -> "Head":
        return cls(np.zeros(width, np.float32))

    def score(self, features: Features) -> NDArray[np.float64]:
        # Not BLAS, whose rounding depends on a row's place: equal features must get equal scores.
        return cast(NDArray[np.float64], np.einsum("nw,w->n", features, self.weight, dtype=np.float64) + self.bias)

    def cooled(self, temperature: float) -> "Head":
        return Head(self.weight / np.float32(temperature), self.bias / temperature)


@dataclass(frozen=True)
class Backbone:
    pretrained: Pretrained
    config: PreTrainedConfig
    tokenizer: PreTrainedTokenizerBase
    limits: Limits
    is_reward_model: bool
    fingerprint: str  # the same for all backbones that give a text the same features

    @property
    def layers(self) -> int:
        return int(self.config.get_text_config().num_hidden_layers)

    @property
    def is_decoder(self) -> bool:
        return is_decoder(self.config)

    @cached_property
    def outline(self) -> PreTrainedModel:
        """The model's shapes, without its weights."""
        with torch.device("meta"):
            return cast(PreTrainedModel, AutoModelForSequenceClassification.from_config(copy.deepcopy(self.config)))

    @property
    def width(self) -> int:
        return find_head(self.outline)[1].in_features

    def load(self, dtype: torch.dtype = torch.float32) -> PreTrainedModel:
        """The frozen model, on the CPU. Unless it is a reward model already, its head is zero."""
        try:
            model, report = AutoModelForSequenceClassification.from_pretrained(
                self.pretrained.folder,
                config=copy.deepcopy(self.config),
                dtype=dtype,
                use_safetensors=True,
                trust_remote_code=False,
                use_kernels=False,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        except (FileNotFoundError, SafetensorError) as error:
            raise unreadable(self.pretrained, error) from error
        model.eval().requires_grad_(False)
        for name in absent_weights(report):
            is_in_body = name.startswith(f"{model.base_model_prefix}.") and ".pooler." not in name
            if is_in_body or self.is_reward_model:
                raise mismatched(self.pretrained, name)
            _pass_through(name, model.get_parameter(name))
        if not self.is_reward_model:
            for parameter in find_head(model)[1].parameters():
                parameter.zero_()
        return cast(PreTrainedModel, model)


def open_backbone(pretrained: Pretrained, layers: int | None = None) -> Backbone:
    """Read everything but the weights. `layers` is the most to keep; a reward model keeps all, as its head needs."""
    try:
        _check_supported(pretrained)
        config = AutoConfig.from_pretrained(pretrained.folder, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(pretrained.folder, trust_remote_code=False, padding_side="right")
        fix_chat_template(tokenizer)
    except (OSError, ValueError, ImportError) as error:
        raise unreadable(pretrained, error) from error
    if config.is_encoder_decoder:
        raise RunError("%(model)s is an encoder-decoder. Choose a decoder or an encoder.", model=pretrained.name)

    is_classifier = any(name.endswith("ForSequenceClassification") for name in config.architectures or [])
    is_reward_model = is_classifier and config.num_labels == 1
    if not is_reward_model and (layers or is_decoder(config)):
        config = _cut(config, layers)
    text_config = config.get_text_config()
    limits = Limits.within(getattr(text_config, "max_position_embeddings", None))

    pad_id = getattr(text_config, "pad_token_id", None)
    if not is_reward_model or pad_id is None or not 0 <= pad_id < len(tokenizer):
        pad_id = _pick_pad_id(pretrained, tokenizer, limits)
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(pad_id)
    config.pad_token_id = text_config.pad_token_id = pad_id
    config.num_labels, config.problem_type = 1, None
    vars(config).pop("auto_map", None)

    fingerprint = digest(pretrained.revision, text_config.num_hidden_layers, pad_id, tokenizer.chat_template)
    return Backbone(pretrained, config, tokenizer, limits, is_reward_model, fingerprint)


def find_head(model: PreTrainedModel) -> tuple[str, torch.nn.Linear]:
    """The layer that gives the reward, and its name, which varies with the architecture."""
    layers = [(name, layer) for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)]
    return next((name, layer) for name, layer in reversed(layers) if layer.out_features == 1)


def read_head(model: PreTrainedModel) -> Head:
    _, layer = find_head(model)
    return Head(layer.weight[0].numpy(force=True).copy(), 0.0 if layer.bias is None else layer.bias.item())


def _check_supported(pretrained: Pretrained) -> None:
    settings = json.loads((pretrained.folder / "config.json").read_bytes())
    if settings.get("model_type") not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES:
        if "auto_map" in settings:
            raise needs_own_code(pretrained)
        raise RunError(
            "transformers cannot put a reward head on %(model)s (its type is %(type)s). "
            "Choose a text model such as Llama, Qwen or BERT, or upgrade transformers.",
            model=pretrained.name,
            type=settings.get("model_type"),
        )
    require_unquantized(pretrained, settings)


def is_decoder(config: PreTrainedConfig) -> bool:
    kind = config.model_type
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES


def _cut(config: PreTrainedConfig, most: int | None) -> PreTrainedConfig:
    """The config of the lower layers, or the whole one if its architecture has no such config."""
    cut = copy.deepcopy(config)
    text_config = cut.get_text_config()
    layers = text_config.num_hidden_layers
    kept = min(most or round(layers * DEPTH), layers)
    try:
        for name, value in list(vars(text_config).items()):
            if "layer" in name and isinstance(value, list | tuple) and len(value) == layers:
                setattr(text_config, name, value[:kept])
        text_config.num_hidden_layers = kept
        return type(config).from_dict(cut.to_dict())
    except Exception:  # each architecture validates its config in its own way
        return config


def _pick_pad_id(pretrained: Pretrained, tokenizer: PreTrainedTokenizerBase, limits: Limits) -> int:
    """A special token, if possible not the one that closes a conversation: a decoder is read before closing pads."""
    [sample] = TextEncoder(tokenizer, limits).encode([([{"role": "user", "content": "Hi"}], ["Hello"])])
    special = [tokenizer.pad_token_id, tokenizer.unk_token_id, *tokenizer.all_special_ids]
    candidates = [token for token in special if token is not None]
    if not candidates:
        raise RunError(
            "The tokenizer of %(model)s has no special token to pad with. Give it a pad token, and save it again.",
            model=pretrained.name,
        )
    return int(min(candidates, key=lambda token: token == sample.tokens[-1]))


def _pass_through(name: str, parameter: torch.Tensor) -> None:
    """Make a new layer below the head (a pooler, say) an identity: a random one would differ from the cached run's."""
    if parameter.ndim == 2:
        torch.nn.init.eye_(parameter)
    else:
        parameter.fill_(0.0 if name.endswith("bias") else 1.0)
