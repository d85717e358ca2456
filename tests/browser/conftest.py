"""Chromium, and the test's world served to it."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import servers
from tests.browser.desk import LAN_HOST, Desk, Site
from tests.needs import need

expect.set_options(timeout=20_000)


@pytest.fixture
def database_kind():
    return "sqlite"


@pytest.fixture(scope="module")  # while Playwright is open, nothing else can run an event loop
def chromium():
    program = need(servers.find_chromium(), "Chromium")
    # To the browser, a name other than localhost is plain HTTP on a LAN: no Sec-Fetch-Site, and no Secure cookies.
    rules = f"MAP {LAN_HOST} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND"
    flags = [*servers.CHROMIUM_FLAGS, f"--host-resolver-rules={rules}"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser


@pytest.fixture
def new_page(chromium):
    """Opens pages, each in a profile of its own. A script error or a breach of the CSP fails the test."""
    contexts, complaints = [], []

    def open_page(port, **options):
        settings = {"base_url": f"http://{LAN_HOST}:{port}", "viewport": {"width": 1440, "height": 900}} | options
        contexts.append(chromium.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture
def site(world, new_page):
    made = Site(world, new_page)
    made.start()
    yield made
    made.stop()


@pytest.fixture
def annotate(world, site):
    """Loads rows, and opens the annotation page as ann."""

    def begin(rows, browser=None, **settings):
        world.load(rows)
        if settings:
            world.configure(**settings)
        return Desk(site.open("ann", "/projects/p/annotate", **browser or {})).ready()

    return begin
