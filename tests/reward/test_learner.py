"""A step's gradient and update, against plain transformers, TRL and torch."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from rankwell_worker.reward import attention
from rankwell_worker.reward.loss import CENTRING
from tests.reward.learning import (
    by_name,
    distance,
    examples,
    learner_of,
    plain_gradients,
    plain_loss,
    plain_model,
)
from tests.reward.runs import Heard, backbone_of, pair
from tests.tiny_model import build_tiny_model

ALL = np.arange(5)
NOISY = {"attention_dropout": 0.5, "hidden_dropout_prob": 0.5, "resid_pdrop": 0.5}
BACKBONES = {
    "llama": ({}, True),
    "qwen3": ({"model_type": "qwen3", "head_dim": 16}, True),
    "gpt2": ({"model_type": "gpt2"}, True),
    "sliding window": ({"model_type": "mistral", "sliding_window": 16}, False),
    "bert": ({"model_type": "bert"}, False),
    "modernbert": ({"model_type": "modernbert", "cls_token_id": 0, "sep_token_id": 1}, False),
}


@pytest.mark.parametrize(("settings", "packed"), BACKBONES.values(), ids=BACKBONES)
def test_the_gradient_is_that_of_separate_passes_without_dropout_at_any_micro_batch(tmp_path, settings, packed):
    model = build_tiny_model(tmp_path, **settings | NOISY)
    expected = plain_gradients(model, examples())
    for tokens in (4096, 300, 64):  # all at once, a few prompts at a time, and less than one
        learner = learner_of(model, packed=packed, micro_batch_tokens=tokens)
        learner.differentiate(examples(), ALL)
        assert distance(learner.gradients(), expected) < 1e-4


@pytest.mark.parametrize("kind", attention.BY_DEVICE.values())
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_each_attention_gives_that_gradient_to_its_precision(llama, monkeypatch, kind, dtype, tolerance):
    monkeypatch.setitem(attention.BY_DEVICE, "cpu", kind)
    learner = learner_of(llama, dtype)
    learner.differentiate(examples(), ALL)
    assert distance(learner.gradients(), plain_gradients(llama, examples())) < tolerance


def test_loss_and_gradient_equal_trls_on_plain_pairs(llama, tmp_path):
    from datasets import Dataset
    from trl import RewardConfig, RewardTrainer

    data = examples([[pair(0, 1, 1, 0)]] * 5)
    ids = [tokens.tolist() for tokens in data.tokens.read(range(10))]
    rows = Dataset.from_dict({"chosen_ids": ids[::2], "rejected_ids": ids[1::2]})
    config = RewardConfig(tmp_path, use_cpu=True, bf16=False, center_rewards_coefficient=CENTRING, report_to="none")
    trainer = RewardTrainer(plain_model(llama), config, None, rows, processing_class=backbone_of(llama).tokenizer)
    batch = trainer.data_collator(list(rows))
    trainer.compute_loss(trainer.model, batch).backward()
    config.center_rewards_coefficient = None

    learner = learner_of(llama)
    assert learner.differentiate(data, ALL) == pytest.approx(trainer.compute_loss(trainer.model, batch).item(), 1e-5)
    assert distance(learner.gradients(), by_name(trainer.model, lambda weight: weight.grad)) < 1e-4


def test_steps_equal_torchs_adamw_on_a_clipped_gradient(llama):
    learner, plain = learner_of(llama), plain_model(llama)
    start = by_name(plain, lambda weight: weight.detach().clone())
    optimizer, norms = torch.optim.AdamW(plain.parameters(), 1e-3, weight_decay=0), []
    for _ in range(4):
        learner.step(examples(), ALL, 1e-3)
        optimizer.zero_grad()
        plain_loss(plain, examples()).backward()
        norms.append(torch.nn.utils.clip_grad_norm_(plain.parameters(), 1))
        optimizer.step()
    ours, theirs = (
        {name: side[name].cpu() - start[name] for name in start}
        for side in (learner.weights, by_name(plain, lambda w: w))
    )
    assert max(norms) > 2 * min(norms) and max(norms) > 1  # or clipping would not show
    assert distance(ours, theirs) < 0.01


def test_updates_too_small_for_bf16_add_up_in_the_fp32_weights(llama):
    learner, rows = learner_of(llama, torch.bfloat16), np.arange(14)
    before = learner.score(examples().tokens, rows)
    for _ in range(30):
        learner.step(examples(), ALL, 1e-5)
    assert {weight.dtype for weight in learner.weights.values()} == {torch.float32}
    assert examples().pairs.loss(learner.score(examples().tokens, rows)) < 0.8 * examples().pairs.loss(before)


def test_running_out_of_memory_halves_the_micro_batch_and_leaves_the_gradient_whole(llama, monkeypatch):
    rows, events = [], Heard()

    def greedy(row, dtype, device):
        rows.append(len(row.tokens))
        if len(rows) > 1 and len(row.tokens) > 200:  # after one micro-batch has left its gradient
            torch.empty(2**50, device=device)
        return attention.AtOnce(row, dtype, device)

    learner = learner_of(llama, events=events, micro_batch_tokens=512)
    monkeypatch.setitem(attention.BY_DEVICE, learner.network.device.type, greedy)
    learner.differentiate(examples(), ALL)
    assert "a micro-batch is now at most 256 tokens" in events.text
    assert distance(learner.gradients(), plain_gradients(llama, examples())) < 1e-4


def test_two_processes_with_uneven_batches_give_the_gradient_of_one(llama, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command = [*launcher, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "tests.reward.one_rank"]
    subprocess.run([*command, llama, tmp_path], check=True, timeout=120)
    for prompts in (5, 1):  # three and two, and one and none
        alone = learner_of(llama)
        loss = alone.differentiate(examples(), np.arange(prompts))
        for rank in (0, 1):
            shared = load_file(tmp_path / f"{prompts}-{rank}")
            assert shared.pop("loss").item() == pytest.approx(loss, 1e-5)
            assert distance(shared, alone.gradients()) < 1e-5
