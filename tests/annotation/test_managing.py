import re

import pytest

from rankwell.registry import versions
from tests.world import planted, unjudged


def listed(world, **query):
    return re.findall(r'/items/(\d+)"', world["rev"].get("/projects/p/items", params=query).text)


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("école", ["1"]),
        ('"hi"', ["2"]),
        ("100%", ["2"]),
        ("%", ["2"]),
        ("你好", ["3"]),
        ("x-7", ["3"]),
        ("content", []),
    ],
)
def test_search_reads_prompts_responses_and_ids_as_plain_text(world, words, found):
    world.load(
        [
            {"prompt": "ÉCOLE?", "responses": ["a", "b"]},
            {"prompt": 'Say "hi"', "responses": ["100% sure", "b"]},
            {"prompt": "Greet", "responses": ["你好世界", "b"], "id": "x-7"},
        ]
    )
    assert listed(world, q=words) == found


def test_flags_and_items_that_everyone_skipped_reach_the_reviewer(world):
    world.load(unjudged(1))
    ann, bob = world["ann"], world["bob"]
    assert ann.skip(ann.lease(), flag=" ").status_code == 422
    ann.skip(ann.lease(), flag="<b>broken</b>")
    assert (listed(world, show="flagged"), listed(world, show="skipped")) == (["1"], [])
    bob.skip(bob.lease())
    assert listed(world, show="skipped") == listed(world, show="waiting") == ["1"]
    assert "Skipped by everyone" in world["rev"].get("/projects/p").text
    assert "&lt;b&gt;broken" in world["rev"].get("/projects/p/items/1").text
    world["rev"].post("/projects/p/items/1/dismiss-flags")
    assert listed(world, show="flagged") == []


def test_a_withdrawn_item_leaves_the_queue_and_the_exports_until_it_is_restored(world):
    world.load(planted(1))
    world.set_overlap(2)
    world["ann"].lease()
    world["mia"].post("/projects/p/items/1/withdrawn", data={"withdrawn": True})
    assert (world["ann"].lease(), world.export("trl"), listed(world, show="withdrawn")) == (None, [], ["1"])
    world["mia"].post("/projects/p/items/1/withdrawn", data={"withdrawn": False})
    assert (len(world["ann"].judge_all()), len(world.export("trl")), listed(world, show="judged")) == (1, 2, ["1"])


def test_erasing_takes_only_the_texts_that_no_other_item_uses(world):
    world.load([{"prompt": "Q", "responses": pair, "best": 0} for pair in (["private", "b"], ["b", "c"])])
    world["mia"].post("/projects/p/items/1/erase")
    assert {text for (text,) in world.sql("SELECT text FROM responses")} == {"b", "c"}
    assert len(world.export("trl")) == 1
    world["mia"].post("/projects/p/items/2/erase")
    assert world.count("prompts") == world.count("judgments") == 0


def test_deleting_asks_says_what_goes_and_spares_other_projects(world):
    world.load(planted(3) + unjudged(2))
    world.load(planted(2), project="other")
    world["ann"].judge_all()
    world.leave_out("ann")  # their judgments go too
    folder = versions.project_folder(world.deployment.home, world.project().id)
    folder.mkdir(parents=True)
    assert re.search(r"Judgments</dt><dd>5<", world["mia"].get("/projects/p/settings/delete").text)
    assert world["mia"].post("/projects/p/settings/delete", data={"name": "q"}).status_code == 422
    assert world["mia"].post("/projects/p/settings/delete", data={"name": "p"}).status_code == 303
    assert (world.count("judgments"), world.count("responses"), world.count("leases")) == (2, 4, 0)
    assert not folder.exists()


def test_an_archived_project_can_be_read_and_takes_no_more_data(world):
    world.load(planted(20))
    mia = world["mia"]
    mia.post("/projects/p/settings/state", data={"state": "archived"})
    assert mia.post("/projects/p/imports", files={"file": b'{"prompt": "Q"}'}).status_code == 409
    assert mia.post("/projects/p/runs").status_code == 409
    assert len(mia.get("/projects/p/export").text.splitlines()) == 20


def test_guidelines_get_a_version_for_each_change(world):
    world.load(unjudged(1))
    for text in ("One", "One\r\n", "Two"):
        world["mia"].post("/projects/p/settings/guidelines", data={"markdown": text})
    assert world.sql("SELECT version, text FROM guidelines ORDER BY version") == [(1, "One"), (2, "Two")]


def test_a_manager_sets_the_schedule_within_its_ranges(world):
    world.load(unjudged(1))
    form = {"schedule_minutes": 5, "schedule_judgments": 7}
    assert world["mia"].post("/projects/p/settings/training", data=form | {"schedule_minutes": 0}).status_code == 422
    assert world["mia"].post("/projects/p/settings/training", data=form).status_code == 200
    project = world.project()
    assert (project.schedule_on, project.schedule_judgments) == (False, 7)


def test_a_flag_outlives_a_verdict_from_a_stale_tab(world):
    world.load(unjudged(1))
    world["ann"].skip(lease := world["ann"].lease(), flag="Cut off")
    world["ann"].judge(lease, best=0)
    assert listed(world, show="flagged") == ["1"] and "Cut off" in world["rev"].get("/projects/p/items/1").text


def test_a_withdrawn_item_comes_back_only_to_deliver_a_finished_verdict(world):
    world.load(unjudged(1))
    lease = world["ann"].lease()["lease"]
    world["mia"].post("/projects/p/items/1/withdrawn", data={"withdrawn": True})
    assert "Question" not in world["ann"].on_page("next", lease=lease).text
    assert "Question" in world["ann"].on_page("next", lease=lease, is_finished=True).text


def test_an_empty_list_of_items_leads_to_generation_while_prompts_await_it(world):
    world.load([{"prompt": "Why?"}])
    assert 'href="/projects/p/generations">Generate responses' in world["mia"].get("/projects/p/items").text


def test_a_rating_cannot_be_taken_for_the_number_of_a_response(world):
    world.load([{"prompt": "Q", "responses": ["a", "b"], "ranks": [1, 2], "ratings": [2, 1]}])
    assert '<span class="chip">1</span> 2/10' in world["rev"].get("/projects/p/items/1").text
