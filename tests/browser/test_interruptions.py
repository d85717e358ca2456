"""Nothing that an annotator has done is lost."""

from playwright.sync_api import expect

from tests.browser.desk import Desk, ranks_by_text, submit_credentials
from tests.world import unjudged


def winners(world):
    return [min(ranks_by_text(row), key=ranks_by_text(row).get) for row in world.export()]


def test_a_reload_keeps_the_order_and_a_half_made_ranking(annotate):
    desk = annotate(unjudged(3, responses=5))
    texts = desk.texts()
    desk.press("4", "2", "n", "h", "m")
    desk.page.reload()
    desk.ready().expect_places("", "2nd", "", "1st", "")
    assert desk.texts() == texts and desk.page.get_by_label("Note").input_value() == "hm"


def test_a_verdict_stays_on_screen_over_a_restart_and_then_arrives(world, site, annotate):
    desk = annotate(unjudged(2))
    site.stop()
    desk.press("2")
    expect(desk.page.get_by_text("cannot be reached")).to_be_visible()
    desk.expect_places("", "1st")
    texts = desk.finish(by=site.start)
    assert winners(world) == [texts[1]]
    expect(desk.page.get_by_text("cannot be reached")).to_be_hidden()


def test_a_verdict_whose_reply_was_lost_is_stored_once(world, site, annotate):
    desk = annotate(unjudged(2))

    def store_and_drop(route):
        world["ann"].on_page("judge", **route.request.post_data_json)
        route.abort()

    desk.page.route("**/judge", store_and_drop, times=1)
    texts = desk.finish("1")
    assert winners(world) == [texts[0]]


def test_a_verdict_given_offline_arrives_from_a_new_tab_after_its_item_went_to_someone_else(world, annotate):
    desk = annotate(unjudged(1))
    texts, profile = desk.texts(), desk.page.context
    profile.set_offline(True)
    desk.press("1")
    expect(desk.page.get_by_text("cannot be reached")).to_be_visible()
    desk.page.close()
    world.let_leases_run_out()
    world["bob"].lease()
    profile.set_offline(False)
    (tab := profile.new_page()).goto("/projects/p/annotate")
    expect(tab.get_by_text("You have finished")).to_be_visible()
    assert winners(world) == [texts[0]] and world.export()[0]["surplus"]


def test_a_verdict_given_after_the_sign_in_ended_arrives_after_the_next(world, annotate):
    desk = annotate(unjudged(1, responses=3))
    texts = desk.texts()
    world.sql("DELETE FROM credentials")
    desk.press("3", "1", "Enter")
    desk.page.get_by_role("link", name="Sign in and carry on").click()
    submit_credentials(desk.page, "ann")
    expect(desk.page.get_by_text("You have finished")).to_be_visible()
    assert winners(world) == [texts[2]]


def test_a_refused_verdict_stays_on_screen_with_the_reason(world, annotate):
    desk = annotate(unjudged(1, responses=3))
    world.configure(require_note=True)
    desk.press("3", "1", "Enter")
    expect(desk.page.locator('[data-alert="refused"]')).to_contain_text("asks for a note")
    desk.expect_places("2nd", "3rd", "1st")
    desk.finish("n", "k", "Enter")
    assert world.export()[0]["note"] == "k"


def test_an_item_that_another_tab_judged_can_be_left(world, annotate):
    desk = annotate(unjudged(2))
    world["ann"].judge(world["ann"].lease(), best=0)
    desk.press("2")
    assert desk.finish(by=desk.page.get_by_role("button", name="Go on").click) != desk.texts()


def test_a_revision_outlives_a_reload_and_a_lost_sign_in(world, site):
    world.load([{"prompt": "When?", "responses": ["Nearly the same, at nine.", "Nearly the same, at ten."]}])
    (lease,) = world["ann"].judge_all()
    desk = Desk(site.open("ann", f"/projects/p/history/{lease['lease']}")).ready()
    world.sql("DELETE FROM credentials")
    desk.press("2", "Enter")
    desk.page.get_by_role("link", name="Sign in and carry on").click()
    submit_credentials(desk.page, "ann")
    desk.page.wait_for_url("**/history")
    assert winners(world) == [lease["responses"][1]]


def test_a_revision_made_offline_arrives_when_the_history_is_next_opened(world, site):
    world.load(unjudged(1))
    (lease,) = world["ann"].judge_all()
    desk = Desk(site.open("ann", f"/projects/p/history/{lease['lease']}")).ready()
    desk.page.route("**/history", lambda route: route.abort())
    desk.press("2", "Enter")
    expect(desk.page.get_by_text("cannot be reached")).to_be_visible()
    desk.page.goto("/")
    desk.page.unroute("**/history")
    desk.page.goto("/projects/p/history")
    expect(desk.page.locator(".chip").first).to_have_text(lease["responses"][1])


def test_a_proxy_that_says_too_many_requests_is_tried_again(world, annotate):
    desk = annotate(unjudged(1))
    desk.page.route("**/judge", lambda route: route.fulfill(status=429, body="<h1>Slow down</h1>"), times=1)
    assert [desk.finish("1")[0]] == winners(world)
