"""What a run learns, and what it makes of a live version."""

import random
from types import SimpleNamespace

import pytest

from rankwell_worker.reward import network
from rankwell_worker.reward.fit import DEFAULT_L2
from rankwell_worker.reward.packing import pack
from tests.reward.runs import accuracy, pair, plain_scores, planted, row, user
from tests.tiny_model import build_tiny_model


def test_a_planted_preference_is_learnt_on_unseen_prompts(train):
    rows = planted()
    assert accuracy(rows, train(rows).scores) == 1


@pytest.mark.parametrize("method", ["head", "lora", "full"])
def test_shuffled_labels_stay_at_chance(train, method):
    rows = planted(100, 30, 200)
    coin = random.Random(0)
    for prompt in rows:
        prompt["pairs"] = [pair(0, 1, *coin.sample([0, 1], 2))]
    scores = train(rows, method=method).scores
    assert 0.4 < accuracy(rows, scores) < 0.6
    assert max(map(abs, scores.values())) < 1


@pytest.mark.parametrize("method", ["head", "full"])
def test_test_labels_change_nothing(train, method):
    rows = planted()
    flipped = [prompt | {"pairs": [pair(0, 1, 0, 1)]} if prompt["split"] == "test" else prompt for prompt in rows]
    assert train(flipped, method=method).scores == train(rows, method=method).scores


def test_nothing_but_ties_gives_a_constant_model(train):
    rows = [prompt | {"pairs": [pair(0, 1, 0, 0, 1)]} if prompt["split"] == "train" else prompt for prompt in planted()]
    assert accuracy(rows, train(rows).scores) == 0.5


def test_one_pair_and_no_held_out_prompts_train_with_the_defaults(train):
    live = train(planted())
    result = train(planted(1, 0, 0), live=live.folder).result
    assert (result["l2"], result["temperature"], result["scores"], result["live_scores"]) == (DEFAULT_L2, 1, {}, {})


def test_a_pair_that_truncation_makes_identical_is_left_out_and_counted(train):
    texts = ["x" * 400 + ending for ending in ("yes", "no")]
    rows = [*planted(), row(90, "train", [user("Hi")], texts), row(91, "test", [user("Ho")], texts)]
    version = train(rows)
    assert version.result["identical"] == [[9000, 9001, "train", 1], [9100, 9101, "test", 1]]
    assert version.result["truncated"] == 4
    assert version.scores["9100"] == version.scores["9101"]
    assert {key: version.scores[key] for key in train(planted()).scores} == train(planted()).scores


def test_a_score_does_not_depend_on_its_neighbours(train, tmp_path):
    texts = [f"Reply number {n}. " * n for n in range(12)]
    crowded = train([*planted(), row(90, "test", [user("Hi")], texts)])
    train.cache = tmp_path / "empty"
    alone = train([*planted(1, 0, 0), row(90, "test", [user("Hi")], texts[5:6])], live=crowded.folder)
    assert alone.result["live_scores"]["9000"] == pytest.approx(crowded.scores["9005"], abs=1e-4)


def test_the_live_version_is_scored_from_the_same_features(train):
    live = train(planted(5))
    rows = planted(start=100)
    assert train(rows, live=live.folder).result["live_scores"] == pytest.approx(
        plain_scores(live.folder, rows), abs=1e-4
    )


@pytest.mark.parametrize("model_type", ["llama", "bert"])
def test_a_live_version_on_another_backbone_is_scored_by_its_own(train, tmp_path, model_type):
    other = build_tiny_model(tmp_path / "other", model_type=model_type, seed=1)
    live = train(planted(), model=other)
    rows = planted() + planted(start=100)
    assert train(rows, live=live.folder).result["live_scores"] == pytest.approx(
        plain_scores(live.folder, rows), abs=1e-4
    )


def test_a_live_version_whose_folder_is_gone_does_not_stop_training(train, tmp_path):
    assert train(planted(), live=tmp_path / "gone").result["live_scores"] is None


@pytest.mark.parametrize(
    "settings", [{}, {"model_type": "bert"}, {"pad_token": None, "chat_template": "{{ messages }}<|im_end|>"}], ids=str
)
def test_an_existing_reward_model_is_kept_whole_and_zero_steps_give_its_scores(train, tmp_path, monkeypatch, settings):
    monkeypatch.setattr("rankwell_worker.reward.fit.minimize", lambda loss, start, **_: SimpleNamespace(x=start))
    model = build_tiny_model(tmp_path / "reward", reward_model=True, **settings)
    rows = planted(4, 0, 1)
    rows[-1] = row(90, "test", [user("Hi")], ["Hello."])
    version = train(rows, model=model)
    assert version.result["layers"] == 3
    assert version.scores == pytest.approx(plain_scores(model, rows), abs=1e-4)


def test_an_earlier_version_carries_what_it_learnt_into_a_run_that_starts_from_it(train):
    earlier = train(planted())
    rows = [row(90, "train", [user("Hi")], ["One.", "Two."]), *planted(0, 0, 10, start=100)]
    version = train(rows, model=earlier.folder)
    assert [version.result[key] for key in ("layers", "model")] == [earlier.result[key] for key in ("layers", "model")]
    assert accuracy(rows, version.scores) == 1


def test_a_run_from_an_earlier_version_keeps_its_head_where_new_labels_would_make_it_worse(train):
    earlier = train(planted())
    rows = [prompt | {"pairs": [pair(0, 1, 0, 1)]} if prompt["split"] == "train" else prompt for prompt in planted()]
    version = train(rows, model=earlier.folder)
    assert (version.result["l2"], version.result["revision"]) == (None, earlier.result["revision"])
    assert {key: score * version.result["temperature"] for key, score in version.scores.items()} == pytest.approx(
        earlier.scores, abs=1e-4
    )


def test_the_micro_batch_also_bounds_the_rows_that_are_encoded(train, monkeypatch):
    train(planted(1, 0, 0))  # which checks packing, on a long row
    budgets = []
    monkeypatch.setattr(network, "pack", lambda sequences, budget: budgets.append(budget) or pack(sequences, budget))
    assert train(planted(), micro_batch_tokens=100).result["micro_batch_tokens"] == 100
    assert set(budgets) == {100}
