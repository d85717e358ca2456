import json
import math
import tracemalloc

import numpy as np
import pytest

from rankwell.registry import evaluation
from rankwell.registry.evaluation import PAIR
from rankwell.registry.scores import Scores
from rankwell.training import snapshot
from tests.needs import only_sqlite
from tests.world import planted


def freeze(world, tmp_path):
    with world.db.snapshot() as db:
        frozen = snapshot.write(db, world.project().id, tmp_path / "snapshot.jsonl")
    return frozen, [json.loads(line) for line in (tmp_path / "snapshot.jsonl").read_text().splitlines()]


def test_a_pair_counts_once_by_its_vote_share():
    pairs = np.array([(1, 1, 2, 3, 1, -5), (2, 3, 4, 0, 1, 0)], PAIR)
    figures = evaluation.test_figures(pairs, Scores.of({1: 1.0, 2: 0.0, 3: 0.0, 4: 2.0}), model_labelled=False)
    assert (figures["accuracy"], figures["length_baseline"], figures["pairs"]) == (0.875, 0.375, 2)


def test_a_constant_model_scores_half_and_does_not_go_live():
    figures = evaluation.validation_figures(np.array([(1, 1, 2, 1, 0, 0)], PAIR), Scores.of({1: 0.3, 2: 0.3}), None)
    assert (figures["accuracy"], figures["loss"]) == (0.5, pytest.approx(math.log(2)))
    assert evaluation.decide(figures, has_live=False) == "no_better_than_chance"


@pytest.mark.parametrize(
    ("live_loss", "decision"),
    [(None, "first"), (None, "live_unreadable"), (0.6, "no_worse"), (0.5, "no_worse"), (0.49, "worse")],
)
def test_a_version_goes_live_when_its_validation_loss_is_no_worse(live_loss, decision):
    assert evaluation.decide({"loss": 0.5, "live_loss": live_loss}, has_live=decision != "first") == decision


def test_the_snapshot_holds_each_prompt_once_with_its_votes_ties_and_strengths(world, tmp_path):
    world.load(
        [
            {"prompt": "Q", "responses": ["a", "b", "c"], "ranks": [1, 2, 2]},
            {"prompt": "Q", "responses": ["b", "a"], "best": 0, "strength": "much"},
            {"prompt": "Q", "responses": ["a", "b"], "best": 0, "strength": "slightly"},
            {"prompt": "Bad", "responses": ["a", "b"], "all_bad": True},
        ]
    )
    frozen, (line,) = freeze(world, tmp_path)
    assert [response["text"] for response in line["responses"]] == ["a", "b", "c"]
    assert sorted(line["pairs"]) == [[0, 1, 2, 1, 0, 1.5, 1.5], [0, 2, 1, 0, 0, 1, 0], [1, 2, 0, 0, 1, 0, 0]]
    assert (frozen.total, frozen.ties) == (4, 1)


@only_sqlite
def test_taking_a_snapshot_needs_no_more_memory_for_more_training_preferences(world, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_BATCH", 5)
    ranking = {"responses": list("abcdefghijklmnop"), "ranks": list(range(1, 17)), "group": "a"}  # 120 preferences

    def peak_with(prompts):
        world.load([ranking | {"prompt": f"Q{n}"} for n in range(prompts)], split="train")
        freeze(world, tmp_path)  # fills the caches of compiled statements
        tracemalloc.start()
        with world.db.snapshot() as db:
            frozen = snapshot.write(db, world.project().id, tmp_path / "snapshot.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert frozen.account()["used"]["train"] == 120 * prompts
        return peak

    assert peak_with(15) * 1.5 > peak_with(150)


@pytest.mark.parametrize(("human", "rests_on_models"), [(10, True), (25, False)])
def test_model_labels_leave_the_headline_once_people_gave_enough_and_all_is_accounted_for(
    world, tmp_path, human, rests_on_models
):
    world.load(planted(40, origin="model") + planted(human), split="test")
    world.load(planted(30, start=100))
    world["mia"].post("/projects/p/items/1/withdrawn", data={"withdrawn": True})
    frozen, lines = freeze(world, tmp_path)
    frozen.save(tmp_path / "account.npz")
    frozen = snapshot.Snapshot.load(tmp_path / "account.npz")
    in_test, in_train = (next(line for line in lines if line["split"] == split) for split in ("test", "train"))
    frozen.settle(
        [
            [*(response["id"] for response in reversed(line["responses"])), line["split"], sum(line["pairs"][0][2:4])]
            for line in (in_test, in_train)
        ]
    )
    account = frozen.account()
    assert frozen.test_is_model_labelled == rests_on_models == ("model_labelled_test" not in account["left_out"])
    assert (account["left_out"]["withdrawn"], account["left_out"]["identical"]) == (2, 3)
    assert account["total"] == 70 + human == sum(account["used"].values()) + sum(account["left_out"].values())
