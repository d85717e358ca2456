"""The model and the token ids that every side gets, and the arithmetic that they come to."""

import io
import random
import time

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModel, LlamaConfig, PreTrainedTokenizerFast

from benchmarks import public_data
from rankwell_worker.reward.encoding import TextEncoder
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.hardware import use_onednn
from rankwell_worker.reward.packing import packed_length
from rankwell_worker.reward.pretrained import find_pretrained

SMOLLM2_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
}


def model_folder(name, scratch, files):
    if name != "random":
        return find_pretrained(name, scratch, Events(io.StringIO())).folder
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=SMOLLM2_135M["vocab_size"], special_tokens=["<pad>"], show_progress=False)
    backend.train([str(path) for path in files], trainer)
    PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>").save_pretrained(scratch / name)
    AutoModel.from_config(LlamaConfig(**SMOLLM2_135M)).save_pretrained(scratch / name)
    return scratch / name


def steps(backbone, path, pairs_per_step):
    """Steps of whole prompts, drawn at random, with exactly so many pairs. A prompt is (sequences, pairs)."""
    encoder = TextEncoder(backbone.tokenizer, backbone.limits)
    rows, draw = list(public_data.preferences(path)), random.Random(0)
    while True:
        chosen = []
        while (pairs := sum(len(row[2]) for row in chosen)) != pairs_per_step:
            chosen = [*chosen, draw.choice(rows)] if pairs < pairs_per_step else []
            chosen = [row for n, row in enumerate(chosen) if row not in chosen[:n]]
        yield [([row.tokens for row in encoder.encode([row[:2]])], row[2]) for row in chosen]


def sequences(steps):
    return [tokens for step in steps for ids, _ in step for tokens in ids]


def count(steps, as_pairs):
    return sum(len(pairs if as_pairs else ids) for step in steps for ids, pairs in step)


def tokens(steps, shared, as_pairs):
    """What a side has to compute, without its padding."""
    if shared:
        return packed_length(sequences(steps))
    if as_pairs:
        return sum(len(ids[a]) + len(ids[b]) for step in steps for ids, pairs in step for a, b in pairs)
    return sum(map(len, sequences(steps)))


def operations_per_token(backbone):
    """Of the linear layers, in one forward pass; training takes three times as many, or twice with LoRA."""
    layers = (layer for layer in backbone.outline.modules() if isinstance(layer, torch.nn.Linear))
    return 2 * sum(layer.weight.numel() for layer in layers)


def peak_operations(device, dtype):
    """A second's worth in the best of several large matrix products, by the faster of torch's two CPU libraries."""
    size = 2048 if device.type == "cpu" else 8192
    matrix = torch.randn(size, size).to(device, dtype)
    layers = [torch.nn.Sequential(torch.nn.Linear(size, size, False, device, dtype)) for _ in range(2)]
    if device.type == "cpu":
        use_onednn(layers[1].requires_grad_(False))
    times = []
    with torch.no_grad():
        for layer in layers * 10:
            began = time.perf_counter()
            layer(matrix)[0, 0].item()
            times.append(time.perf_counter() - began)
    return 2 * size**3 / min(times)
