"""A language model made ready to reply: its weights, how it is prompted, and how it ends a reply."""

import json
from dataclasses import dataclass
from typing import Any, cast

from jinja2 import TemplateError
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from rankwell_worker.reward.backbone import is_decoder
from rankwell_worker.reward.encoding import alternating
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.hardware import Hardware, precision_name, use_onednn
from rankwell_worker.reward.pretrained import Pretrained
from rankwell_worker.reward.refusals import absent_weights, mismatched, needs_own_code, require_unquantized, unreadable
from rankwell_worker.reward.snapshot import Message

UNLIMITED_CONTEXT = 32_768  # for a model that states none


@dataclass(frozen=True)
class Policy:
    pretrained: Pretrained
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    stops: frozenset[int]

    @property
    def context(self) -> int:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or UNLIMITED_CONTEXT

    def encode(self, messages: list[Message]) -> list[int]:
        """Raises `TemplateError` for a conversation that the model's chat template will not take."""
        if not self.tokenizer.chat_template:
            return list(self.tokenizer.encode("\n\n".join(message["content"] for message in messages), verbose=False))
        try:
            text = self._render(messages)
        except TemplateError:
            text = self._render(alternating(messages))
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, tokens: list[int]) -> str:
        return cast(str, self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def _render(self, messages: list[Message]) -> str:
        return cast(str, self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))


def load_policy(pretrained: Pretrained, events: Events) -> Policy:
    hardware = Hardware()
    try:
        _check_supported(pretrained)
        tokenizer = AutoTokenizer.from_pretrained(pretrained.folder, trust_remote_code=False)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            pretrained.folder,
            dtype=hardware.dtype,
            device_map=hardware.device,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise unreadable(pretrained, error) from error
    model, report = loaded
    if absent := absent_weights(report):
        raise mismatched(pretrained, absent[0])
    model.eval().requires_grad_(False)
    if hardware.device.type == "cpu":
        use_onednn(model)
    events.log(f"Loaded {pretrained.name} on the {hardware.device.type.upper()}, in {precision_name(hardware.dtype)}.")
    if not tokenizer.chat_template:
        events.log("It has no chat template, so it continues each prompt's plain text.")
    return Policy(pretrained, model, tokenizer, _stops(model, tokenizer))


def _check_supported(pretrained: Pretrained) -> None:
    settings = json.loads((pretrained.folder / "config.json").read_bytes())
    require_unquantized(pretrained, settings)
    try:
        config = AutoConfig.from_pretrained(pretrained.folder, trust_remote_code=False)
    except ValueError:
        if "auto_map" not in settings:
            raise
        raise needs_own_code(pretrained) from None
    is_classifier = any(name.endswith("Classification") for name in config.architectures or [])
    if is_classifier or config.is_encoder_decoder or not is_decoder(config):
        raise RunError(
            "%(model)s is not a causal language model, so it cannot write responses. Choose one such as Llama or Qwen.",
            model=pretrained.name,
        )


def _stops(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> frozenset[int]:
    """The end-of-text tokens, and the one with which the chat template ends a reply, which configs often leave out."""
    stated = model.generation_config.eos_token_id
    stops = {*(stated if isinstance(stated, list) else [stated]), tokenizer.eos_token_id}
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        ending = cast(str, tokenizer.apply_chat_template(turns, tokenize=False)).rpartition("Hello")[2].lstrip()
        special = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
        stops |= special.intersection(tokenizer.encode(ending, add_special_tokens=False)[:1])
    return frozenset(stop for stop in stops if stop is not None)
