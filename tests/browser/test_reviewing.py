from playwright.sync_api import expect

from rankwell.core import scanning
from rankwell.web import looking
from tests.browser.desk import Desk
from tests.world import unjudged


def test_a_reviewer_makes_gold_of_a_dispute_and_a_newcomer_learns_from_it(world, site):
    dispute = [{"prompt": "Tea?", "responses": ["Yes.", "No."], "best": best} for best in (0, 1)]
    world.load(dispute + unjudged(1))
    world.configure(qualification_items=1)
    page = site.open("rev", "/projects/p/review")
    page.get_by_role("link", name="Start reviewing").click()
    page.get_by_label("1 is better").check()
    page.get_by_label("Why").fill("It is <b>polite</b>.")
    page.get_by_label("Use as gold").check()
    page.get_by_role("button", name="Save and go on").click()
    expect(page.get_by_text("Nothing is waiting here")).to_be_visible()

    page = site.open("ann", "/projects/p/annotate")
    desk = Desk(page).ready()
    expect(page.get_by_text("Practice item 1")).to_be_visible()
    page.keyboard.press(str(desk.texts().index("Yes.") + 1))
    expect(page.get_by_role("status").filter(has_text="Right.")).to_contain_text("It is <b>polite</b>.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Question 0").first).to_be_visible()


def test_a_long_search_goes_on_by_itself_and_leaves_what_is_being_typed(world, site, monkeypatch):
    monkeypatch.setattr(scanning, "STRETCH", 20)
    monkeypatch.setattr(looking, "SECONDS", 0)
    world.load(unjudged(100))
    page = site.open("rev", "/projects/p/items?q=7a")
    page.get_by_role("searchbox").fill("next")
    expect(page.get_by_role("link", name="Question")).to_have_count(10)
    expect(page.get_by_text("Still looking")).to_have_count(0)
    expect(page.get_by_role("searchbox")).to_have_value("next")
