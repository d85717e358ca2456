"""Which votes make an annotator's figures."""

from dataclasses import asdict
from datetime import timedelta

import numpy as np
import orjson
import pytest

from benchmarks.simulated_team import LEFT, LONGER, PEOPLE, RANDOM, Team
from rankwell.annotation import leases, queue, submit
from rankwell.core.columns import now
from rankwell.formats.rows import Verdict
from rankwell.judgments import annotators, size
from rankwell.quality import agreement, figures, measuring
from rankwell.quality.tables import measurements
from rankwell.reports import quality
from rankwell.reports.report import report
from tests.needs import SHARED_DATA, needs_shared_data, only_sqlite
from tests.world import planted, unjudged


def measured(world):
    with world.db.snapshot() as db:
        return quality.of_project(db, world.project().id)


def rows(world):
    return {row["name"]: row for row in measured(world).rows.values()}


def share(estimate):
    return estimate and (estimate["value"], estimate["n"])


def vote(annotator, ranks, item=0, **more):
    return {
        "prompt": f"Q{item}",
        "responses": ["a", "bb", "ccc"][: len(ranks)],
        "ranks": ranks,
        "annotator": annotator,
    } | more


def test_a_row_matches_figures_worked_by_hand(world):
    others = [
        vote(name, ranks, item) for name in "bc" for item, ranks in enumerate([[1, 2], [1, 2], [1, 2], [1, 2, 3]])
    ]
    own = [
        vote("a", [1, 2], 0, shown=[1, 0], seconds=2),
        vote("a", [2, 1], 1, shown=[1, 0], seconds=4),
        vote("a", [1, 1], 2, seconds=30),
        vote("a", [1, 3, 2], 3),
    ]
    world.load(others + own)
    row = rows(world)["a"]
    assert (row["judgments"], share(row["seconds"]), share(row["ties"])) == (4, (4, 3), (0.25, 4))
    assert share(row["consensus"]) == (pytest.approx((1 + 0 + 2 / 3) / 3), 3)
    assert share(row["longer"]) == (pytest.approx((0 + 1 + 1 / 3) / 3), 3)
    assert share(row["earlier"]) == (0.5, 2) and rows(world)["b"]["earlier"] is None
    assert (row["dissents"], row["others"]["longer"], row["others"]["gold"]) == ([4, 2], 0, None)


@only_sqlite
def test_models_reviewers_and_nameless_votes_have_no_row(world):
    world.load([vote("a", [1, 2]), vote("judge", [2, 1], origin="model"), vote(None, [1, 2])])
    world.load([vote(annotators.as_reviewer("rev"), [2, 1], purpose="review")])
    assert {name: share(row["consensus"]) for name, row in rows(world).items()} == {"a": (1, 1)}
    assert measured(world).couples == []


@only_sqlite
@pytest.mark.parametrize("why", [{"purpose": "tie-break"}, {"rejudged": True}], ids=["tie-break", "re-judge"])
def test_a_vote_that_was_asked_for_because_of_the_others_counts_only_as_work(world, why):
    world.load([vote("a", [1, 2]), vote("b", [2, 1]), vote("c", [1, 2], **why)])
    found = {name: (row["judgments"], share(row["consensus"])) for name, row in rows(world).items()}
    assert found == {"a": (1, (0, 1)), "b": (1, (0, 1)), "c": (1, None)}


@only_sqlite
def test_nobody_agrees_with_themselves(world):
    world.load([vote("a", [1, 2], note="first"), vote("a", [1, 2], note="again")])
    assert rows(world)["a"]["consensus"] is None


def test_gold_and_the_qualification_round_are_marked_apart(world):
    world.load(planted(4, gold=True) + unjudged(1))
    world.configure(qualification_items=1, qualification_percent=0, gold_percent=100)
    ann = world["ann"]
    for right in (False, True, True, False):
        lease = ann.lease()
        ann.judge(lease, best=["Glad" in text for text in lease["responses"]].index(right))
    row = rows(world)["ann"]
    assert (share(row["qualification"]), share(row["gold"])) == ((0, 1), (pytest.approx(2 / 3), 3))
    assert len(row["missed"]) == 1 and row["consensus"] is None


@only_sqlite
def test_a_large_project_is_measured_by_the_tick_and_again_only_after_a_change_and_a_pause(world, monkeypatch):
    monkeypatch.setattr(size, "LARGE", 2)
    world.load(planted(3, annotator="a"))
    assert measured(world) is None
    assert "a worker counts" in world["rev"].get("/projects/p/quality").text
    assert world["rev"].get("/api/v1/projects/p/annotators").status_code == 409

    def tick(pause_is_over=True):
        if pause_is_over:
            world.sql(measurements.update().values(next_at=now() - timedelta(seconds=1)))
        measuring.measure_due(world.db)
        return measured(world).counted_at

    first = tick()
    assert tick() == first
    world.load(planted(3, annotator="b"))
    assert tick() > first and set(rows(world)) == {"a", "b"}
    world.load(planted(3, annotator="c"))
    tick(pause_is_over=False)
    assert set(rows(world)) == {"a", "b"}
    assert "Counted" in world["rev"].get("/projects/p/quality").text


def test_the_api_reports_a_large_projects_last_agreement_with_its_time(world, monkeypatch):
    def reported():
        reply = world["rev"].get("/api/v1/projects/p/report").json()
        return reply["agreement"]["items"], bool(reply["agreement_counted_at"])

    world.load(planted(3, annotator="a") + planted(2, annotator="b"))
    monkeypatch.setattr(size, "LARGE", 2)
    assert reported() == (2, False)
    measuring.measure_due(world.db)
    world.load(planted(3, annotator="c"))
    assert reported() == (2, True)
    monkeypatch.setattr(size, "LARGE", 100)
    assert reported() == (3, False)


def printed(world):
    """By `rankwell quality` and `rankwell report`."""
    project = world.project()
    with world.db.snapshot() as db:
        return orjson.dumps([measuring.exact(db, project.id), report(db, project, None)["agreement"]])


def test_commands_use_the_ticks_count_while_nothing_has_changed(world, monkeypatch):
    world.load([vote("a", [1, 2]), vote("b", [2, 1]), *planted(1, gold=True), *unjudged(1)])
    counted = printed(world)
    measuring.measure_due(world.db)
    world.load([vote("a", [1, 2])], project="q")
    monkeypatch.delattr(figures, "measure")
    monkeypatch.delattr(agreement, "of_project")
    assert printed(world) == counted


@only_sqlite
@pytest.mark.parametrize(
    "change",
    [
        lambda world, first: world.load([vote("c", [1, 2])]),
        lambda world, first: world.undo(first),
        lambda world, first: world.leave_out("b"),
        lambda world, first: world["ann"].on_page("undo", lease=2),
        lambda world, first: world["mia"].patch("/api/v1/projects/p/items/1", json={"withdrawn": True}),
        lambda world, first: world["mia"].delete("/api/v1/projects/p/items/1"),
        lambda world, first: world.sql("UPDATE items SET gold = FALSE"),
    ],
    ids=["vote", "undone import", "left out", "taken back", "withdrawn", "erased", "gold no more"],
)
def test_commands_never_show_a_count_from_before_a_change(world, change):
    first = world.load([vote("a", [1, 2])])
    world.load([vote("b", [2, 1]), *planted(1, gold=True), *unjudged(1)])
    world.configure(gold_percent=100)
    for _ in range(2):
        world["ann"].judge(world["ann"].lease(), best=0)
    measuring.measure_due(world.db)
    before = printed(world)
    change(world, first)
    after = printed(world)
    world.sql(measurements.delete())
    assert before != after == printed(world)


@pytest.mark.slow
@only_sqlite
@needs_shared_data
@pytest.mark.parametrize(("name", "alpha", "people"), [("llmfao", 0.2914, 124), ("pandalm", 0.8682, 3)])
def test_public_votes_give_the_reference_values(world, name, alpha, people):
    world.load((SHARED_DATA / name / "votes.jsonl.gz").read_bytes())
    found = measured(world)
    assert (found.agreement["alpha"], len(found.rows)) == (pytest.approx(alpha, abs=5e-5), people)
    with world.db.read() as db:
        assert found.agreement == pytest.approx(asdict(agreement.of_project(db, world.project().id)))
    if name == "pandalm":  # the reference takes each pair in its listed order only
        assert [couple[4] for couple in found.couples] == pytest.approx([0.851, 0.885, 0.867], abs=1e-3)


@pytest.mark.slow
@only_sqlite
def test_of_twenty_simulated_annotators_at_the_real_queue_the_three_bad_ones_are_flagged(world, monkeypatch):
    team = Team(0)
    monkeypatch.setattr("random.random", team.chance.random)
    monkeypatch.setattr(
        "random.sample", lambda values, k: [values[at] for at in team.chance.permutation(len(values))[:k]]
    )
    monkeypatch.setattr("random.getrandbits", lambda bits: int(team.chance.integers(2**bits)))

    def listed(count, gold):
        for n, (gap, length) in enumerate(zip(*team.pairs(count, gold=gold), strict=True)):
            texts = [
                f"{side * gap:+.4f} {side * length:+.4f} " + "x" * round(300 + 50 * side * length) for side in (1, -1)
            ]
            yield {"prompt": f"{gold} {n}", "responses": texts} | ({"gold": True, "best": int(gap < 0)} if gold else {})

    world.load([*listed(700, False), *listed(30, True)])
    with world.db.write() as db:
        queue.set_overlap(db, world.project(), 3)
    project = world.project()
    with world.db.write() as db:
        people = annotators.enrol_all(db, project.id, [f"{n:02}" for n in range(PEOPLE)])
        for _ in range(100):
            for n in team.chance.permutation(PEOPLE):
                person = people[f"{n:02}"]
                lease = leases.take(db, project, person)
                gap, length = ([float(word)] for word in leases.show(db, lease).responses[0].split()[:2])
                [side] = team.verdicts(*map(np.array, ([n], gap, length, [1]))).tolist()
                submit.judge(db, project, person, lease, Verdict(ranks=[1 + (side < 0), 1 + (side > 0)]), 5.0)
    flagged = {
        int(row["name"]): {flag["kind"] for flag in row["flags"]} - {"guessing"} for row in measured(world).flagged
    }
    assert flagged == {LEFT: {"earlier"}, RANDOM: set(), LONGER: {"longer"}}
