"""Every page, full of data: accessible, and inside a phone's width."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from rankwell.accounts import links
from rankwell.core import jobs
from rankwell.core.errors import UserError
from rankwell.training import foreground, runs
from rankwell.training.recipe import Recipe
from tests.browser.desk import submit_credentials
from tests.world import jsonl, planted, ranked

RICH = "# Head\n\n```python\nprint('a', 1)  # b\n```\n\n|a|b|\n|-|-|\n|1|2|\n\n- [c](https://a.example) $x^2$\n\n"


def furnish(world, tiny_model):
    """Returns the path of each page."""
    world.load(jsonl(planted(200, origin="model")) + b"oops\n")
    world.load(ranked(30), split="test")
    world.load([{"prompt": f"Q{n}", "responses": [RICH + word for word in "abc"[: 2 + n % 2]]} for n in range(4)])
    admin, project = world["admin"], world.project()
    admin.post("/projects/p/settings/guidelines", data={"markdown": RICH})
    world.configure(ask_strength=True, ask_ratings=True)
    admin.judge(lease := admin.lease(), best=0, note="Why", strength="much")
    world["ann"].skip(world["ann"].lease(), flag="Why")
    admin.post("/projects/p/sets", data={"name": "Hard"}, files={"file": jsonl(planted(30, start=190)) + b"oops"})
    foreground.train(world.deployment, project, Recipe(model=str(tiny_model), method="lora"))
    foreground.score_sets(world.deployment, project)
    world.configure(recipe={"model": str(tiny_model), "ties": False})
    with world.db.write() as db:
        jobs.fail(db, jobs.claim(db, runs.start(db, project.id, "click")[0]), UserError("The run was cancelled."))
        runs.start(db, project.id, "schedule")
        invitation = links.create(db, "invitation", {"role": "annotator"}, project_id=project.id)
        reset = links.create(db, "reset", user_id=world["ann"].user.id)
    ((flagged,),) = world.sql("SELECT item_id FROM leases WHERE flag IS NOT NULL")
    of_project = ["", "/annotate", "/history", f"/history/{lease['lease']}", "/items", "/items/1", f"/items/{flagged}"]
    of_project += ["/data", "/imports/1", "/team", "/settings", "/settings/delete"]
    of_project += [f"/runs/{run.id}" for run in world.runs()]
    of_project += ["/recipe", "/versions", "/versions/1", "/versions/1/evaluation", "/versions/1/mistakes", "/sets"]
    of_project += ["/use", "/data/export", "/generations", "/items/1?queue=disputed", "/quality", "/quality/1"]
    of_project += [f"/review?show={show}" for show in ("disputed", "flagged", "doubted", "gold")]
    for content in (b"question,a,b,label\nQ,x,y,1\n", jsonl(ranked(3))):
        of_project.append(admin.post("/projects/p/imports", files={"file": content}).headers["location"][11:])
    return ["/", "/sign-in", "/account", "/people", "/audit", "/import", "/api/docs", "/nowhere", invitation, reset] + [
        f"/projects/p{path}" for path in of_project
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "browser",
    [{"color_scheme": "light"}, {"color_scheme": "dark", "locale": "zh-CN", "viewport": {"width": 375, "height": 700}}],
    ids=["desk", "dark-chinese-phone"],
)
def test_no_page_breaks_an_axe_rule_or_overflows(world, site, tiny_model, browser):
    page, broken = site.open("admin", "/", **browser), {}

    def check(name):
        page.wait_for_timeout(300)
        results = Axe().run(page).response["violations"]
        problems = [(rule["id"], rule["nodes"][0]["html"][:120]) for rule in results]
        if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
            problems.append("wider than the window")
        if problems:
            broken[name] = problems

    check("the empty first page")
    for path in furnish(world, tiny_model):
        page.goto(path)
        if re.search(r"annotate|history/", path):
            page.wait_for_selector(".item .katex")
            page.wait_for_timeout(300)
            page.keyboard.press("2")
            check(f"{path}, ranking")
            page.keyboard.press("?")
        check(path)
    assert not broken


def test_forms_answer_in_place_and_keep_what_was_typed(world, site):
    page = site.open("admin", "/import")
    page.get_by_label("Project name").fill("a/b")
    page.get_by_label("File").set_input_files(
        {"name": "rows.jsonl", "mimeType": "text/plain", "buffer": jsonl(planted(2))}
    )
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("cannot be a name").wait_for()
    page.get_by_label("Project name").fill("p")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("link", name="Team").click()
    page.get_by_role("button", name="Create invitation link").click()
    page.get_by_role("button", name="Revoke").wait_for()
    assert re.fullmatch(rf"http://rankwell.test:{site.port}/welcome#[\w-]+", page.get_by_label("Link").input_value())
    assert world.count("imports") == 1
    assert page.get_by_text("only on this machine").is_hidden()


def test_a_phone_shows_the_way_to_every_page_of_a_project(world, site):
    world.load(planted(2))
    page = site.open("mia", "/projects/p/review", viewport={"width": 375, "height": 700})
    assert page.eval_on_selector_all("nav", "all => all.map(nav => nav.scrollWidth <= nav.clientWidth)") == [True, True]


def test_a_phone_shows_who_did_each_thing_in_the_audit_log(world, site):
    world.load(planted(2))
    world["mia"].post("/api/v1/projects/p/invitations", json={"role": "annotator"})
    page = site.open("admin", "/audit", viewport={"width": 375, "height": 700})
    assert page.locator("td", has_text=world["mia"].user.name).first.is_visible()
    assert page.eval_on_selector(".table", "table => table.scrollWidth <= table.clientWidth")


def test_next_page_keeps_its_place_from_page_to_page(world, site):
    world.load(planted(101))
    page = site.open("rev", "/projects/p/items")
    onward = page.get_by_role("link", name="Next page")
    before = onward.bounding_box()["x"]
    onward.click()
    page.get_by_role("link", name="First page").wait_for()
    assert onward.bounding_box()["x"] == before


def test_a_slip_of_the_finger_makes_no_admin(world, site):
    world.load(planted(2))
    name, asked = world["ann"].user.name, []
    page = site.open("admin", "/people")
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.get_by_role("listitem").filter(has_text=name).get_by_role("button", name="Make admin").click()
    assert len(asked) == 1 and name in asked[0]
    assert world.count("users WHERE is_admin") == 1


def test_a_link_that_no_teammate_could_open_says_so(world, site):
    world.load(planted(2))
    page = site.open(None, f"http://localhost:{site.port}/sign-in?next=/projects/p/team")
    submit_credentials(page, world["mia"].user.name)
    page.get_by_role("button", name="Create invitation link").click()
    page.get_by_text("only on this machine").wait_for()
