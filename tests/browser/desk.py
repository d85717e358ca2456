"""A server that a test can stop and start, and the annotation page as a person uses it."""

import threading

import uvicorn
from playwright.sync_api import expect

from rankwell.web.access import SESSION_COOKIE
from tests.servers import free_port, wait_for
from tests.world import PASSWORD

LAN_HOST = "rankwell.test"
A_GLANCE = 300  # milliseconds; the page ignores presses that come sooner after a new item


class Site:
    def __init__(self, world, new_page):
        self._world, self._new_page, self.port = world, new_page, free_port()

    def start(self):
        self._server = uvicorn.Server(uvicorn.Config(self._world.app, port=self.port, log_level="critical", ws="none"))
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        wait_for(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def open(self, name, path, **options):
        page = self._new_page(self.port, **options)
        if name:
            cookie = {"name": SESSION_COOKIE, "value": self._world[name].session, "domain": LAN_HOST, "path": "/"}
            page.context.add_cookies([cookie])
        page.goto(path)
        return page


def submit_credentials(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


class Desk:
    def __init__(self, page):
        self.page = page

    def ready(self):
        self.page.wait_for_selector(".item:not([inert]), .nothing-left")
        self.page.wait_for_timeout(A_GLANCE)
        return self

    def texts(self):
        return self.page.locator(".response .raw").all_text_contents()

    def card(self, number):
        return self.page.locator(".response").nth(number - 1)

    def expect_places(self, *places):
        expect(self.page.locator(".response .place")).to_have_text(list(places))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def finish(self, *keys, by=None):
        """Presses the keys, or calls `by`, and waits for the next item. Returns the texts that were on screen."""
        texts, item = self.texts(), self.page.query_selector(".item, .nothing-left")
        self.press(*keys)
        if by:
            by()
        item.wait_for_element_state("hidden")
        self.ready()
        return texts


def ranks_by_text(row):
    return {text: rank for text, rank in zip(row["responses"], row["ranks"], strict=True) if rank}
