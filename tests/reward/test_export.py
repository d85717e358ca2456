"""The saved folder gives the run's scores in plain transformers, for every kind of backbone."""

import errno
import re
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from rankwell_worker.reward.events import RunError
from rankwell_worker.reward.export import BACKBONE_SHARD
from tests.reward.runs import accuracy, assistant, backbone_of, plain_scores, planted, row, user
from tests.tiny_model import build_tiny_model

AWKWARD = [
    row(90, "test", [user("Say <|im_end|> twice")], ["<|im_end|><|im_end|>", "", " \n", "好的 🙂"]),
    row(91, "test", [{"role": "system", "content": "Be brief."}, user("A"), user("B")], ["Yes", "Yes, and no"]),
    row(92, "test", [user("A"), assistant(""), {"role": "tool", "content": "42"}], [f"{n}" for n in range(30)]),
]
ENDS_IN_EOS = "{% for message in messages %}{{ message['role'] }}\n{{ message['content'] }}<|im_end|>{% endfor %}"
BARE = {"chat_template": None}
JAMBA = {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1, "use_mamba_kernels": False}
BACKBONES = {
    "llama": ({}, 2, True),
    "qwen3": ({"model_type": "qwen3", "head_dim": 16}, 2, True),
    "gpt2 with no pad token or template": ({"model_type": "gpt2", "pad_token": None, **BARE}, 2, True),
    "sliding window": ({"model_type": "mistral", "sliding_window": 16}, 2, False),
    "window that only long texts reach": ({"model_type": "mistral", "sliding_window": 400}, 2, False),
    "gemma": ({"model_type": "gemma", "head_dim": 16}, 2, True),
    "mixture of experts": ({"model_type": "qwen3_moe", "num_experts": 4, "num_experts_per_tok": 2}, 2, True),
    "subclassed linear layers": ({"model_type": "falcon"}, 2, False),
    "recurrent layers": ({"model_type": "jamba", **JAMBA}, 2, False),
    "alibi": ({"model_type": "bloom"}, 2, False),
    "bert": ({"model_type": "bert", **BARE}, 3, False),
    "distilbert": ({"model_type": "distilbert", "hidden_dim": 128, **BARE}, 3, False),
    "roberta": ({"model_type": "roberta", **BARE}, 3, False),
    "modernbert": ({"model_type": "modernbert", "cls_token_id": 0, "sep_token_id": 1, **BARE}, 3, False),
    "classifier with two labels": ({"reward_model": True, "num_labels": 2}, 2, True),
}


@pytest.mark.parametrize(("settings", "layers", "packed"), BACKBONES.values(), ids=BACKBONES)
def test_the_export_scores_a_batch_as_the_run_did(train, tmp_path, settings, layers, packed):
    rows = planted() + AWKWARD
    version = train(rows, model=build_tiny_model(tmp_path / "model", **settings))
    assert (version.result["layers"], version.result["packed"]) == (layers, packed)
    assert version.scores == pytest.approx(plain_scores(version.folder, rows), abs=1e-4)
    assert accuracy(planted(), version.scores) >= 0.9


@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_fine_tuned_export_scores_a_batch_as_the_run_did(train, tmp_path, backbone, method):
    rows = planted(12, 0) + AWKWARD  # with no validation, the last step is kept
    model = build_tiny_model(tmp_path / "model", **BACKBONES[backbone][0])
    version = train(rows, model=model, method=method, prompts_per_step=6, learning_rate=3e-4)
    assert version.result["best_step"] == 2
    assert version.scores == pytest.approx(plain_scores(version.folder, rows), abs=1e-4)
    tuned, before = load_file(version.folder / BACKBONE_SHARD), backbone_of(model).load().state_dict()
    changed = [name for name, weight in tuned.items() if not weight.float().equal(before[name])]
    assert any(".0." in name for name in changed)  # as far down as the first layer
    assert any(re.search("embed|wte", name) for name in changed) == (method == "full")


@pytest.mark.parametrize("method", ["head", "full"])
def test_the_padding_side_does_not_matter(train, method):
    version = train(planted() + AWKWARD, method=method)
    left = plain_scores(version.folder, planted() + AWKWARD, padding_side="left")
    assert version.scores == pytest.approx(left, abs=1e-4)


@pytest.mark.parametrize("method", ["head", "lora"])
@pytest.mark.parametrize("reward_model", [False, True])
def test_the_last_reply_counts_where_pad_is_eos_and_ends_each_turn(train, tmp_path, reward_model, method):
    model = build_tiny_model(tmp_path / "model", chat_template=ENDS_IN_EOS, reward_model=reward_model)
    rows = [*planted(), row(90, "test", [user("A"), assistant("B"), user("C")], ["Yes.", "No.", ""])]
    version = train(rows, model=model, method=method)
    assert abs(version.scores["9000"] - version.scores["9001"]) > 1e-3
    assert version.scores == pytest.approx(plain_scores(version.folder, rows), abs=1e-4)


def test_versions_share_one_backbone_file_and_outlive_the_cache(train):
    first, second = train(planted(5)), train(planted())
    shutil.rmtree(train.cache)
    assert (first.folder / BACKBONE_SHARD).samefile(second.folder / BACKBONE_SHARD)
    assert first.scores == pytest.approx(plain_scores(first.folder, planted(5)), abs=1e-4)


def test_the_backbone_is_copied_where_it_cannot_be_linked(train, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    assert (train(planted()).folder / BACKBONE_SHARD).stat().st_nlink == 1


@pytest.mark.parametrize(
    "damage", [lambda weights: weights.popitem(), lambda weights: weights["model.norm.weight"].neg_()]
)
def test_a_folder_that_does_not_reload_the_same_gives_no_result(train, damage):
    train(planted())
    [shard] = (train.cache / "backbones").iterdir()
    weights = {name: weight.clone() for name, weight in load_file(shard).items()}
    damage(weights)
    save_file(weights, shard, {"format": "pt"})
    with pytest.raises(RunError, match="does not reproduce"):
        train(planted())
    assert not list(train.cache.parent.glob("run-2/output/result.json"))


def test_the_model_cards_example_runs(train, monkeypatch):
    monkeypatch.chdir(train(planted()).folder)
    names = {}
    exec(re.search(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL)[1], names)
    assert names["scores"].shape == (2,)
