import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from rankwell.web.access import SESSION_COOKIE
from tests import servers
from tests.needs import need
from tests.serving.asking import BAD, GOOD, PROMPT


@pytest.mark.slow
def test_on_a_dark_phone_a_manager_tries_a_version_copies_a_snippet_and_makes_and_revokes_a_url(shared, world):
    program, address = need(servers.find_chromium(), "Chromium"), shared.installation.address
    phone = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark", "permissions": ["clipboard-read"]}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=servers.CHROMIUM_FLAGS)
        page, complaints = browser.new_page(**phone), []
        page.context.add_cookies([{"name": SESSION_COOKIE, "value": world["mia"].session, "url": address}])
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{address}/projects/p/use?version=2")
        for label, text in {"Prompt": PROMPT, "Response A": GOOD, "Response B": BAD, "What it is for": "Phone"}.items():
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Score them").click()
        page.get_by_text("P(A beats B)").wait_for(timeout=120_000)
        page.get_by_role("button", name="Copy").first.click()
        assert page.evaluate("navigator.clipboard.readText()") == "rankwell model export p ./p-v2 --version 2"
        page.get_by_role("button", name="Create URL").click()
        assert page.get_by_label("Score-only URL").input_value().startswith(f"{address}/api/v1/rewards/v2/chatml/")
        assert not Axe().run(page).response["violations"]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.get_by_role("button", name="Revoke").first.click()
        page.get_by_text("Phone").wait_for(state="detached")
    assert not complaints and not world.count("score_urls WHERE label = 'Phone'")
