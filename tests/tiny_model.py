"""Tiny seeded transformers with a tokenizer, built without the network."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, PreTrainedTokenizerFast

GOOD_ENDING = "Glad to help."
BAD_ENDING = "Go away."
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "<|im_start|>{{ message['role'] }}\n{{ message['content'] }}<|im_end|>\n"
    "{% endfor %}"
)
_CORPUS = [
    "system\nuser\nassistant\n",
    "What is the answer to this question? Tell me about the number, please.",
    f"Here is the answer to your question. {GOOD_ENDING} {BAD_ENDING}",
]


def build_tiny_model(
    folder: Path,
    *,
    model_type: str = "llama",
    chat_template: str | None = CHAT_TEMPLATE,
    pad_token: str | None = "<|im_end|>",
    reward_model: bool = False,
    seed: int = 0,
    **settings: Any,
) -> Path:
    """Save a random model on which a head learns that GOOD_ENDING beats BAD_ENDING; `settings` go to its config."""
    tokenizer = _build_tokenizer(chat_template, pad_token)
    defaults = {
        "vocab_size": len(tokenizer),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 512,
        "initializer_range": 0.05,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    if reward_model:
        defaults["num_labels"] = 1
    config = AutoConfig.for_model(model_type, **defaults | settings)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = (AutoModelForSequenceClassification if reward_model else AutoModel).from_config(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _build_tokenizer(chat_template: str | None, pad_token: str | None) -> PreTrainedTokenizerFast:
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=384,
        special_tokens=["<s>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(_CORPUS, trainer)
    # Like Llama's, this tokenizer adds a BOS of its own unless it is told not to.
    backend.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="<|im_end|>",
        pad_token=pad_token,
        chat_template=chat_template,
    )
