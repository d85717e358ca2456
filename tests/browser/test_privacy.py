"""What pages load, and what they leave in the browser."""

from urllib.parse import urlsplit

from tests.browser.desk import LAN_HOST
from tests.scored import publish
from tests.world import planted, unjudged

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


def test_signing_out_clears_a_half_made_ranking_but_not_a_verdict_that_has_yet_to_arrive(annotate):
    desk = annotate(unjudged(1, responses=3))
    desk.press("2")
    assert desk.page.evaluate(DRAFTS) == 1
    desk.page.evaluate("localStorage.setItem('rankwell:draft:9:9:9', JSON.stringify({sent: {action: 'judge'}}))")
    desk.page.locator(".menu summary").click()
    desk.page.get_by_role("button", name="Sign out").click()
    desk.page.wait_for_url("**/sign-in")
    assert desk.page.evaluate("[Object.keys(localStorage), sessionStorage.length]") == [["rankwell:draft:9:9:9"], 0]
