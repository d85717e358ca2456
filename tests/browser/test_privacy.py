"""What pages load, and what they leave in the browser."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.desk import LAN_HOST, Desk, submit_credentials
from tests.scored import publish
from tests.world import PASSWORD, planted, unjudged

DRAFTS = "Object.keys(localStorage).filter((key) => key.startsWith('rankwell:draft')).length"


def test_pages_load_nothing_from_another_site(world, site):
    outward = "![a](http://elsewhere.test/a.png) <img src='http://elsewhere.test/b.png'> $x^2$"
    world.load([*planted(60), {"prompt": outward, "responses": [outward, "No"]}])
    publish(world.deployment)
    page, asked = site.open("admin", "/livez"), []
    page.on("request", lambda request: asked.append(urlsplit(request.url)))
    for path in ("/api/docs", "/projects/p", "/projects/p/versions/1/evaluation", "/projects/p/annotate"):
        page.goto(path)
    page.wait_for_selector(".item .katex")
    assert {url.hostname for url in asked} == {LAN_HOST}
    assert all(any(name in url.path for url in asked) for name in ("htmx", "chartjs", "katex"))


def test_the_password_does_not_stay_in_the_form_that_made_a_token(site):
    page = site.open("ann", "/account")
    page.get_by_label("What it is for").fill("script")
    page.get_by_label("Your password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_text("Copy this token").wait_for()
    expect(page.get_by_label("Your password")).to_have_value("")


def test_signing_out_clears_a_half_made_ranking_but_not_a_verdict_that_has_yet_to_arrive(annotate):
    desk = annotate(unjudged(1, responses=3))
    desk.press("2")
    assert desk.page.evaluate(DRAFTS) == 1
    desk.page.evaluate("localStorage.setItem('rankwell:draft:9:9:9', JSON.stringify({sent: {action: 'judge'}}))")
    desk.page.locator(".menu summary").click()
    desk.page.get_by_role("button", name="Sign out").click()
    desk.page.wait_for_url("**/sign-in")
    assert desk.page.evaluate("[Object.keys(localStorage), sessionStorage.length]") == [["rankwell:draft:9:9:9"], 0]


def test_signing_out_clears_the_other_tabs_too(annotate):
    desk = annotate(unjudged(2))
    desk.finish("1")
    (other := desk.page.context.new_page()).goto("/")
    other.locator(".menu summary").click()
    other.get_by_role("button", name="Sign out").click()
    desk.page.wait_for_url("**/sign-in")
    assert desk.page.evaluate("sessionStorage.length") == 0


def test_an_idle_page_drops_its_texts_within_a_minute_of_the_sessions_end_and_keeps_the_draft(world, site):
    world.load(unjudged(1, responses=3))
    page = site.open("ann", "/livez")
    page.clock.install()
    page.goto("/projects/p/annotate")
    Desk(page).ready().press("2")
    world.sql("DELETE FROM credentials")
    page.clock.fast_forward("01:00")
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    assert "Question 0" not in page.content()
    assert page.evaluate(f"[{DRAFTS}, sessionStorage.length]") == [1, 0]


def test_the_next_user_of_a_browser_clears_a_draft_but_leaves_an_unsent_verdict_to_its_owner(world, annotate):
    desk, _ = annotate(unjudged(2)), world["bob"]
    desk.page.evaluate("localStorage.setItem('rankwell:draft:9:9:9', JSON.stringify({note: 'Half made'}))")
    world.sql("DELETE FROM credentials")
    desk.press("2")
    expect(desk.page.get_by_text("You have been signed out")).to_be_visible()
    (other := desk.page.context.new_page()).goto("/sign-in?next=/projects/p/annotate")
    submit_credentials(other, "bob")
    Desk(other).ready().page.wait_for_timeout(4000)  # the longest pause between a page's tries
    assert other.evaluate("Object.values(localStorage).map((kept) => 'sent' in JSON.parse(kept))") == [True]
    desk.page.get_by_role("link", name="Sign in and carry on").click()
    submit_credentials(desk.page, "ann")
    expect(desk.page.get_by_text("You have judged 1")).to_be_visible()
