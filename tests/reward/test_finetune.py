"""Whole runs of `lora` and `full`."""

import random

import numpy as np
import pytest
import torch

from rankwell_worker.reward import checkpoint, finetune, learner
from rankwell_worker.reward.events import RunError
from rankwell_worker.reward.export import BACKBONE_SHARD
from rankwell_worker.reward.finetune import Validation, pace
from tests.reward.runs import Heard, accuracy, pair, plain_scores, planted, row, user
from tests.tiny_model import build_tiny_model

both_methods = pytest.mark.parametrize("method", ["lora", "full"])
BRISK = {"learning_rate": 2e-3, "epochs": 3, "prompts_per_step": 8}


def buried(train=64, validation=24, test=40):
    """The better response has a q among random letters, which a random frozen backbone hardly notices."""
    draw, rows = random.Random(0), []
    for number, split in enumerate(["train"] * train + ["validation"] * validation + ["test"] * test):
        texts = ["".join(draw.choices("bcdfgjkmvxzBCDFGJKMVXZ0123456789", k=90)) for _ in range(2)]
        rows.append(row(number, split, [user(f"{number}")], [f"{texts[0][:5]}q{texts[0][6:]}", texts[1]]))
    return rows


def validation_loss(rows, scores):
    pairs = [[scores[str(r["id"])] for r in prompt["responses"]] for prompt in rows if prompt["split"] == "validation"]
    return np.mean([np.logaddexp(0, worse - better) for better, worse in pairs])


@both_methods
def test_fine_tuning_learns_what_a_head_cannot_and_keeps_its_best_point(train, method):
    rows, events = buried(), Heard()
    version = train(rows, method=method, events=events, **BRISK | {"epochs": 6})
    assert accuracy(rows, train(rows).scores) < 0.85 < 0.94 < accuracy(rows, version.scores)
    curve = events.of("curve")[-1]
    step, loss = min(curve["validation"], key=lambda point: point[1])
    assert (curve["over"], len(curve["train"]), curve["best"], version.result["best_step"]) == ("steps", 12, step, step)
    assert validation_loss(rows, version.scores) == pytest.approx(loss, abs=0.01)


@both_methods
def test_fine_tuning_that_does_harm_gives_the_head_version(train, monkeypatch, method):
    monkeypatch.setattr(finetune, "pace", lambda step, steps: -1.0)  # uphill
    harmed, head = train(planted(), method=method, **BRISK), train(planted())
    assert (harmed.result["best_step"], harmed.scores) == (0, head.scores)
    assert (harmed.folder / BACKBONE_SHARD).samefile(head.folder / BACKBONE_SHARD)


def test_fine_tuning_that_diverges_keeps_the_best_point_so_far_and_says_what_to_do(train, monkeypatch):
    monkeypatch.setattr(finetune, "pace", lambda step, steps: 1.0 if step < 13 else 1e33)
    events = Heard()
    assert 0 < train(buried(), method="full", events=events, **BRISK).result["best_step"] < 14
    assert "Try a lower learning rate" in events.text


def test_a_long_run_is_checked_at_least_once_an_epoch(train):
    events = Heard()
    train(planted(2, 1, 0), method="full", epochs=30, events=events)
    assert [step for step, _ in events.of("curve")[-1]["validation"]] == list(range(31))


def test_a_point_that_only_seemed_better_during_training_is_not_published(train, monkeypatch):
    monkeypatch.setattr(Validation, "of", lambda self, learner: -1.0)
    events = Heard()
    version = train(planted(), method="full", learning_rate=0.5, events=events)
    assert (version.scores, events.of("curve")[-1]["best"]) == (train(planted()).scores, 0)


@both_methods
def test_the_seed_alone_decides_the_result(train, method):
    first, again, other = (train(buried(24, 0, 4), method=method, seed=seed, **BRISK).scores for seed in (1, 1, 2))
    assert first == again != other


@both_methods
def test_a_run_that_is_cut_off_resumes_and_ends_as_if_it_had_not_been(train, monkeypatch, method):
    class Cutting(Heard):
        def progress(self, stage, done=None, total=None):
            if (stage, done) == ("training", 17):
                raise KeyboardInterrupt

    whole, resumed = Heard(), Heard()
    expected = train(buried(), method=method, events=whole, **BRISK)
    monkeypatch.setenv("RANKWELL_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(checkpoint, "MOST_TIME_SAVING", 1e9)
    with pytest.raises(KeyboardInterrupt):
        train(buried(), method=method, events=Cutting(), **BRISK)
    assert train(buried(), method=method, events=resumed, **BRISK).scores == expected.scores
    assert "Resumed from the checkpoint at step 17 of 24" in resumed.text
    assert resumed.of("curve")[-1] == whole.of("curve")[-1]


def test_a_checkpoint_of_other_data_or_a_damaged_one_is_not_taken_up(train, monkeypatch):
    monkeypatch.setenv("RANKWELL_CHECKPOINT_SECONDS", "0")
    events, rows = Heard(), planted()
    train(rows, method="full")
    [saved] = train.resume.iterdir()
    train([rows[0] | {"pairs": [pair(0, 1, 0, 1)]}, *rows[1:]], method="full", events=events)
    saved.write_bytes(saved.read_bytes()[:-9])
    train(rows, method="full", events=events)
    assert "Resumed" not in events.text


def test_each_earlier_death_by_memory_halves_the_micro_batch(train):
    events = Heard()
    train(planted(), method="lora", halvings=2, micro_batch_tokens=1024, events=events)
    assert "micro-batches of 256 tokens" in events.text


def test_memory_that_no_micro_batch_fits_in_ends_in_advice(train, monkeypatch):
    monkeypatch.setattr(learner.Learner, "_scores", lambda *_: torch.empty(2**50))
    with pytest.raises(RunError, match="ran out of memory"):
        train(planted(), method="full")


@both_methods
def test_a_fine_tuned_version_can_be_the_live_one_and_the_start_of_another(train, method):
    rows = buried()
    live = train(rows, method=method, **BRISK)
    assert live.result["best_step"]
    later = train(rows, method=method, model=live.folder, live=live.folder)
    assert later.result["live_scores"] == pytest.approx(plain_scores(live.folder, rows), abs=1e-4)
    assert validation_loss(rows, later.scores) <= validation_loss(rows, live.scores) + 1e-4


@both_methods
def test_an_existing_reward_model_is_fine_tuned_whole_and_keeps_its_zero(train, tmp_path, method):
    model = build_tiny_model(tmp_path / "reward", model_type="bert", reward_model=True)
    rows = planted(24, 0, 10)
    version = train(rows, model=model, method=method, layers=1)
    assert version.result["layers"] == 3
    assert np.mean([*version.scores.values()]) == pytest.approx(np.mean([*plain_scores(model, rows).values()]), abs=0.3)


@pytest.mark.parametrize(("asked", "kept"), [(1, 1), (3, 3), (99, 3)])
def test_the_recipe_sets_the_depth(train, asked, kept):
    version = train(planted(8, 0, 2), method="full", layers=asked)
    assert version.result["layers"] == kept
    assert version.scores == pytest.approx(plain_scores(version.folder, planted(8, 0, 2)), abs=1e-4)


def test_the_learning_rate_warms_up_and_decays_and_no_step_is_wasted():
    rates = [pace(step, 30) for step in range(30)]
    assert rates == pytest.approx([1 / 3, 2 / 3, *(n / 28 for n in range(28, 0, -1))])
    assert pace(0, 1) == 1
