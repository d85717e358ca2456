"""A version's stored figures, against the same worked out from the imported rows with other libraries."""

import math
from itertools import combinations
from types import SimpleNamespace

import choix
import numpy as np
import pytest
from scipy import special, stats
from sklearn import calibration, metrics

from rankwell.registry import records, versions
from rankwell.reports.report import report
from rankwell.stats.bradley_terry import PRIOR_PRECISION
from tests.needs import only_sqlite
from tests.scored import polite, publish
from tests.world import SOURCES, planted, ranked


def score(text):
    return float(text.split()[0])


def figures(world):
    with world.db.read() as db:
        return report(db, world.project(), versions.current(db, world.project().id))


def test_every_figure_matches_an_independent_one(world):
    rows = list(ranked(150))
    world.load(rows, split="test")
    world.load(planted(5), split="train")
    publish(world.deployment, lambda text: score(text) if text[0] in "+-" else 0.0)
    found = figures(world)
    test, analysis = found["test"], found["analysis"]
    pairs = [
        SimpleNamespace(row=row, chosen=a, rejected=b, gap=score(a["text"]) - score(b["text"]))
        for row in rows
        for (_, a), (_, b) in combinations(sorted(zip(row["ranks"], row["responses"], strict=True)), 2)
    ]
    gap = np.array([pair.gap for pair in pairs])

    def accuracy(keep):
        kept = [pair.gap > 0 for pair in pairs if keep(pair)]
        return pytest.approx(metrics.accuracy_score([True] * len(kept), kept)), len(kept)

    def stated(estimate):
        assert estimate["low"] < estimate["value"] < estimate["high"] or estimate["value"] in (0, 1)
        return estimate["value"], estimate["n"]

    assert (test["accuracy"], test["pairs"]) == accuracy(lambda pair: True)
    assert test["log_loss"] == pytest.approx(metrics.log_loss([1] * len(gap), special.expit(gap), labels=[0, 1]))
    right, sure = calibration.calibration_curve(gap > 0, special.expit(abs(gap)), n_bins=20)
    assert [(point["confidence"], point["value"]) for point in analysis["reliability"]] == [
        pytest.approx(point) for point in zip(sure, right, strict=True)
    ]
    sizes = np.histogram(special.expit(abs(gap)), 10, (0.5, 1))[0]
    assert test["ece"] == pytest.approx(np.average(abs(right - sure), weights=sizes[sizes > 0]))
    by_prompt = [np.mean([pair.gap > 0 for pair in pairs if pair.row is row]) for row in rows]
    assert stated(analysis["per_prompt"]) == (pytest.approx(np.mean(by_prompt)), 150)

    responses = [
        (response["text"], rating)
        for row in rows
        for response, rating in zip(row["responses"], row["ratings"], strict=True)
    ]
    rewards = [score(text) for text, _ in responses]
    assert analysis["ratings"]["value"] == pytest.approx(stats.spearmanr(rewards, [r for _, r in responses]).statistic)
    lengths = [len(text) for text, _ in responses]
    assert analysis["length"]["correlation"]["value"] == pytest.approx(stats.spearmanr(rewards, lengths).statistic)
    bins = analysis["length"]["bins"]
    assert np.average([b["value"] for b in bins], weights=[b["n"] for b in bins]) == pytest.approx(np.mean(rewards))
    assert stated(analysis["shorter_won"]) == accuracy(lambda p: len(p.chosen["text"]) < len(p.rejected["text"]))
    assert analysis["over_length"]["value"] == pytest.approx(test["accuracy"] - test["length_baseline"])
    assert {row["name"]: row["value"] for row in analysis["strength"]} == {
        name: pytest.approx(np.mean([p.gap for p in pairs if p.row["strength"] == name]))
        for name in ("slightly", "much")
    }

    belongs = {
        "source": lambda pair, name: name in (pair.chosen["source"], pair.rejected["source"]),
        "annotator": lambda pair, name: pair.row["annotator"] == name,
        "turns": lambda pair, name: len(pair.row["prompt"]) // 2 + 1 == int(name),
        "strength": lambda pair, name: pair.row["strength"] == name,
        "topic": lambda pair, name: pair.row["topic"] == name,
    }
    assert [group["field"] or group["facet"] for group in analysis["slices"]] == list(belongs)
    for group, is_in in zip(analysis["slices"], belongs.values(), strict=True):
        for row in group["rows"]:
            assert stated(row) == accuracy(lambda pair, row=row, is_in=is_in: is_in(pair, row["name"]))

    names = list(SOURCES)
    matches = [(names.index(pair.chosen["source"]), names.index(pair.rejected["source"])) for pair in pairs]
    board = analysis["leaderboard"]
    assert [row["name"] for row in board] == names
    assert [row["value"] for row in board] == pytest.approx(
        choix.opt_pairwise(3, matches, PRIOR_PRECISION / 2), abs=1e-3
    )
    of_large = [score(r["text"]) for row in rows for r in row["responses"] if r["source"] == names[0]]
    assert (board[0]["reward"], board[0]["responses"]) == (pytest.approx(np.mean(of_large)), len(of_large))

    mistakes = analysis["mistakes"]
    assert mistakes[0]["confidence"] == pytest.approx(special.expit(-gap.min()))
    assert len({mistake["item_id"] for mistake in mistakes}) == len(mistakes) == 50
    page = world["rev"].get("/projects/p/versions/1/evaluation").text
    assert "&lt;b&gt;large" in page and "<b>large" not in page
    assert (
        min(pairs, key=lambda pair: pair.gap).rejected["text"].strip()
        in world["rev"].get("/projects/p/versions/1/mistakes").text
    )


@only_sqlite
def test_model_labels_are_in_no_slice_and_on_no_leaderboard_once_people_gave_enough(world):
    rows = list(ranked(40))
    world.load(rows, split="test")
    world.load(planted(5), split="train")

    def analysed():
        version = publish(world.deployment, len)
        with world.db.read() as db:
            return records.analysis_of(db, version)

    before = analysed()
    flipped = [
        row | {"ranks": row["ranks"][::-1], "ratings": row["ratings"][::-1], "annotator": "a judge"} for row in rows
    ]
    world.load(flipped, origin="model")
    assert analysed() == before


@only_sqlite
def test_a_tie_is_half_a_win_and_the_headline_gives_the_annotators_agreement(world):
    responses = [{"text": "Glad", "source": "a"}, {"text": "No", "source": "b"}]
    votes = [("x", [1, 2]), ("y", [1, 2]), ("z", [2, 1]), ("w", [1, 1])]
    world.load([{"prompt": "Q", "responses": responses, "annotator": name, "ranks": ranks} for name, ranks in votes])
    world.load(planted(200))
    publish(world.deployment)
    first, second = figures(world)["analysis"]["leaderboard"]
    assert (first["n"], first["value"] - second["value"]) == (4, pytest.approx(math.log(2.5 / 1.5), abs=0.03))
    assert 'id="agreement">33.3%' in world["rev"].get("/projects/p").text


@only_sqlite
def test_the_learning_curve_runs_from_the_fewest_labels_to_the_headline(world):
    world.load(planted(200))
    version = publish(world.deployment, polite, smaller=[lambda text: 0.0, lambda text: -polite(text)])
    learning = figures(world)["analysis"]["learning"]
    assert [(point["labels"], point["value"]) for point in learning["points"]] == [(250, 0), (500, 0.5), (1000, 1)]
    assert (learning["gain"]["value"], learning["gain"]["verdict"], version.test["accuracy"]) == (0.5, "better", 1)
