"""The dashboard says what to do next, and counts a large project without the reader waiting."""

import re

import pytest

from rankwell.judgments import size
from rankwell.reports import progress
from tests.needs import only_sqlite
from tests.scored import polite, publish
from tests.world import planted, unjudged


def step(world):
    return re.search(r'data-step="(\w+)"', world["mia"].get("/projects/p").text)[1]


@only_sqlite
def test_the_advice_follows_a_project_from_nothing_to_a_usable_model(world):
    world["admin"].post("/api/v1/projects", json={"name": "p"})
    assert step(world) == "import"
    prompts = world.load([{"prompt": "No responses yet"}])
    assert step(world) == "generate" and "Nothing to judge yet" in world["ann"].on_page("next").text
    world.undo(prompts)
    world.load(planted(20))
    assert step(world) == "prompts"
    publish(world.deployment)
    world.load(unjudged(200))
    assert step(world) == "judge"
    world.load(planted(250))
    assert step(world) == "retrain"
    publish(world.deployment)
    assert step(world) == "use"
    publish(world.deployment, smaller=[len])
    assert step(world) == "more_labels"
    last = world.load(planted(100, start=500))
    publish(world.deployment)
    world.undo(last)
    assert step(world) == "removed"


@only_sqlite
@pytest.mark.parametrize(
    ("rows", "split", "expected"),
    [
        (planted(200), "train", "prompts"),
        (planted(200), "test", "nothing_to_train"),
        ([row | {"ranks": [1, 1]} for row in unjudged(200)], None, "judge"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_training_is_not_advised_where_it_could_give_no_figure(world, rows, split, expected):
    world.load(rows, split=split)
    assert step(world) == expected


@only_sqlite
def test_a_live_version_whose_test_pairs_are_gone_shows_no_accuracy(world):
    world.load(planted(200))
    publish(world.deployment)
    world.sql("UPDATE items SET withdrawn = TRUE WHERE prompt_id IN (SELECT id FROM prompts WHERE split = 'test')")
    assert not publish(world.deployment, len, live_score=polite).live
    for path in ("", "/versions", "/versions/1", "/versions/1/evaluation", "/versions/1/mistakes"):
        reply = world["mia"].get(f"/projects/p{path}")
        assert reply.status_code == 200 and "100.0%" not in reply.text.partition("Model card")[0]


@only_sqlite
@pytest.mark.parametrize(
    ("rows", "score", "expected"),
    [
        (planted(200), lambda text: 0.0, "chance"),
        (planted(200, origin="model"), polite, "human_labels"),
        ([row | {"chosen": row["chosen"] * 3} for row in planted(200)], polite, "length"),
        (
            planted(200) * 2 + [r | {"chosen": r["rejected"], "rejected": r["chosen"]} for r in planted(40)],
            polite,
            "guidelines",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_should_not_be_trusted_yet_is_not_recommended(world, rows, score, expected):
    world.load(rows)
    assert step(world) == "train"
    publish(world.deployment, score)
    assert step(world) == expected


def test_a_large_project_shows_its_last_count_until_the_tick_renews_it(world, monkeypatch):
    def shown():
        page = world["mia"].get("/projects/p").text
        return int(re.search(r'id="judgments">(\d+)', page)[1]), "Counted <time" in page

    monkeypatch.setattr(size, "LARGE", 10)
    world.load(planted(5) + unjudged(5))
    assert shown() == (5, False)
    world.load(planted(6))
    assert shown() == (6, False)
    world.load(planted(8))
    progress.recount_large(world.db)
    assert shown() == (6, True)
    world.sql("UPDATE censuses SET taken_at = '2000-01-01 00:00:00'")
    progress.recount_large(world.db)
    assert shown() == (8, True)
