"""The reviewer's queue, and what runs and exports make of a verdict."""

import json
import re

from rankwell.training import schedule, snapshot
from tests.needs import only_sqlite
from tests.scored import publish
from tests.world import planted, unjudged

API = "/api/v1/projects/p"


def votes(prompt, *bests, **more):
    return [
        {"prompt": prompt, "responses": ["a", "b"], "best": best, "annotator": f"p{n}", **more}
        for n, best in enumerate(bests)
    ]


def queue(world, show, **query):
    return [
        (row["prompt"][0]["content"], row["votes"])
        for row in world["rev"].get(f"{API}/review", params={"show": show, **query}).json()["results"]
    ]


def learnt(world, tmp_path):
    """Each prompt's wins for a and for b, and what was left out."""
    with world.db.snapshot() as db:
        frozen = snapshot.write(db, world.project().id, tmp_path / "snapshot")
    account = frozen.account()
    assert account["total"] == sum(account["used"].values()) + sum(account["left_out"].values())
    lines = map(json.loads, (tmp_path / "snapshot").read_text().splitlines())
    return {line["prompt"][0]["content"]: line["pairs"][0][2:4] for line in lines}, account["left_out"]


def consensus(world):
    rows = map(json.loads, world["mia"].get(f"{API}/export?consensus=true").text.splitlines())
    return [row["chosen"][0]["content"] for row in rows]


def test_a_verdict_wins_in_training_and_consensus_and_the_votes_are_kept(world, tmp_path):
    world.load(votes("Close", 0, 0, 1) + votes("Close", 0, id="twin") + votes("Clear", 0, 0, 0, 1))
    world.sql("UPDATE prompts SET split = 'train'")
    assert queue(world, "disputed") == [("Close", [2, 1])]
    for name, choice in (("mia", 0), ("rev", 1)):
        reply = world[name].post("/projects/p/items/1/review", data={"choice": choice, "queue": "disputed"})
    assert reply.headers["location"] == "/projects/p/review?show=disputed" and queue(world, "disputed") == []
    assert learnt(world, tmp_path) == ({"Close": [0, 1], "Clear": [3, 1]}, {"overruled": 4})
    assert consensus(world) == ["b", "a"] and len(world.export()) == 9

    world.load(exported := world.export_bytes(), project="q")
    assert world.export_bytes(project="q") == exported and world.count("items WHERE reviewed") == 2

    world["rev"].delete(f"{API}/items/1/review")
    assert learnt(world, tmp_path) == ({"Close": [3, 1], "Clear": [3, 1]}, {}) and consensus(world) == ["a", "a"]


@only_sqlite
def test_the_test_set_rests_on_votes_that_were_asked_for_blindly(world, tmp_path):
    tie_break = votes("Level", 1, annotator="third", purpose="tie-break")
    world.load(votes("Level", 0, 1) + tie_break + votes("Reviewed", 0) + votes("Gold", 0, gold=True), split="test")
    world["rev"].put(f"{API}/items/2/review", json={"best": 1})
    assert learnt(world, tmp_path) == ({"Level": [1, 1], "Reviewed": [1, 0]}, {"settling": 2, "gold": 1})
    assert consensus(world) == ["b", "b", "a"]


def test_runs_and_the_queue_of_disagreements_follow_when_someone_is_left_out(world, tmp_path):
    world.load(votes("Q", 0, 1), split="validation")
    world.leave_out("p0")
    assert learnt(world, tmp_path) == ({"Q": [0, 1]}, {"annotator": 1}) and queue(world, "disputed") == []


def test_flags_and_likely_errors_wait_until_they_are_settled(world):
    world.load(unjudged(1) + votes("Fine", 0) + votes("Odd", 0) + votes("Odder", 0))
    world["ann"].skip(world["ann"].lease(), flag="Nonsense")
    world.sql("UPDATE items SET doubt = id * 0.2 WHERE id > 2")
    assert queue(world, "flagged") == [("Question 0", None)]
    assert queue(world, "doubted") == [("Odder", None), ("Odd", None)] and queue(world, "doubted", cursor=4) == [
        ("Odd", None)
    ]
    world["rev"].put(f"{API}/items/1/review", json={"all_bad": True})
    reply = world["rev"].post("/projects/p/items/4/review", data={"choice": "tie", "queue": "doubted"})
    assert reply.headers["location"] == "/projects/p/items/3?queue=doubted"
    assert queue(world, "flagged") == [] and world["bob"].lease() is None


@only_sqlite
def test_each_empty_list_leads_to_the_next_and_the_last_to_the_dashboard(world):
    world.load(unjudged(1))
    paths = ["/projects/p/review"]
    while "review" in paths[-1]:
        paths.append(re.search(r'class="button primary" href="([^"]+)"', world["rev"].get(paths[-1]).text)[1])
    assert paths[1:] == ["/projects/p/review?show=flagged", "/projects/p/review?show=doubted", "/projects/p"]


def test_gold_is_made_from_a_reviewed_item_and_shows_how_people_do(world):
    world.load(unjudged(2, responses=3), split="train")
    assert world["rev"].put(f"{API}/items/1/gold", json={"gold": True}).status_code == 409
    assert (
        world["rev"].post("/projects/p/items/1/review", data={"choice": "ranks", "rank": [2, 1, ""]}).status_code == 422
    )
    world["rev"].post("/projects/p/items/1/review", data={"choice": "ranks", "rank": [2, 1, 3], "gold": True})
    world.configure(gold_percent=100)
    for name, text in (("ann", "Answer 0b"), ("bob", "Answer 0a"), ("cat", "Answer 0b")):
        lease = world[name].lease()
        world[name].judge(lease, best=lease["responses"].index(text))
    assert queue(world, "gold") == [("Question 0", [2, 1])]


@only_sqlite
def test_a_reviewer_cannot_take_an_item_out_of_the_test_set(world):
    world.load(votes("Q", 0), split="test")
    assert "Use as gold" not in world["rev"].get("/projects/p/items/1").text
    world["rev"].put(f"{API}/items/1/review", json={"best": 1})
    assert world["rev"].put(f"{API}/items/1/gold", json={"gold": True}).status_code == 409
    assert world.project().relabelled_at is None


@only_sqlite
def test_a_verdict_is_still_a_reviewer_s_after_a_trip_through_a_table(world):
    world.load(votes("Q", 0))
    world["rev"].put(f"{API}/items/1/review", json={"best": 1})
    table = world["mia"].get(f"{API}/export?format=csv&container=jsonl").content
    world.load(table, project="q")
    assert [row.get("purpose") for row in world.export(project="q")] == [None, "review"]


@only_sqlite
def test_a_mistake_that_is_judged_the_other_way_is_a_disagreement_and_once_settled_is_not_sent_again(world):
    rude = {"prompt": "Odd", "chosen": "Go away.", "rejected": "Glad to help."}
    world.load([rude], split="test")
    world.load(planted(20))
    publish(world.deployment)
    again = "/projects/p/versions/1/mistakes/1"
    world["rev"].post(again)
    lease = world["ann"].lease()
    world["ann"].judge(lease, best=lease["responses"].index("Glad to help."))
    assert queue(world, "disputed") == [("Odd", [1, 1])]
    world["rev"].put(f"{API}/items/1/review", json={"best": 1})
    assert world["rev"].post(again).status_code == 409


@only_sqlite
def test_the_schedule_and_the_advice_follow_when_labels_are_corrected(world):
    def runs_after_tick(long_after=True):
        if long_after:
            world.sql("UPDATE jobs SET created_at = '2000-01-01 00:00:00'")
        schedule.tick(world.deployment)
        return len(world.runs())

    world.load(planted(250) + planted(150, annotator="clicker"))
    world.configure(imported_at=None)
    publish(world.deployment)
    world.leave_out("clicker")
    assert "has changed the training data" in world["mia"].get("/projects/p").text
    assert (runs_after_tick(long_after=False), runs_after_tick()) == (1, 2)
    publish(world.deployment)
    page = world["mia"].get("/projects/p").text
    assert "After 100 more" in page and "have been removed" not in page
