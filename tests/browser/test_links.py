"""One-time links, as their holders open them."""

import pytest
from playwright.sync_api import expect

from rankwell.accounts import links
from tests.browser.desk import submit_credentials
from tests.world import secret_of, unjudged


@pytest.fixture
def invitation(world):
    world.load(unjudged(1))
    project = world.project()
    with world.db.write() as db:
        return links.create(db, "invitation", {"role": "annotator"}, project_id=project.id)


def test_a_newcomer_joins_and_no_request_has_the_secret_in_its_address(world, site, invitation):
    page, sent = site.open(None, "/livez"), []
    page.on("request", lambda request: sent.append(request.url.partition("#")[0] + request.headers.get("referer", "")))
    page.goto(invitation)
    expect(page.get_by_label("Name")).to_be_focused()
    expect(page).to_have_title("Join p · Rankwell")
    submit_credentials(page, "neo")
    page.wait_for_selector(".item")
    assert world.count("members") == 1 and secret_of(invitation) not in "".join(sent) + page.url


def test_the_link_outlasts_a_choice_of_theme_and_a_sign_in(world, site, invitation):
    world["outsider"]
    page = site.open(None, invitation)
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Dark").click()
    page.wait_for_url("**/welcome")
    page.get_by_role("link", name="I already have an account").click()
    page.wait_for_url("**/sign-in?next=/welcome")
    submit_credentials(page, "outsider")
    page.get_by_role("button", name="Join as outsider").click()
    page.wait_for_selector(".item")


def test_a_link_that_an_earlier_release_made_still_opens(site, invitation):
    page = site.open(None, f"/welcome/{secret_of(invitation)}")
    expect(page.get_by_role("heading")).to_have_text("Join p")


def test_a_spent_link_leads_to_sign_in_and_a_good_one_can_be_pasted_over_it(site, invitation):
    page = site.open(None, "/welcome#spent")
    expect(page.get_by_role("alert")).to_contain_text("has been used or has expired")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    page.goto(invitation)
    expect(page.get_by_role("heading")).to_have_text("Join p")
