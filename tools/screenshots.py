"""`python -m tools.screenshots HOME` retakes docs/images from the sample project.

In a new HOME it first trains two versions, on half of the sample's labels and on all, which takes some minutes.
"""

import base64
import sys
from importlib import resources
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from rankwell.projects import guidelines
from rankwell.transfer import sample
from tests import servers
from tests.browser.desk import Desk, submit_credentials
from tests.world import PASSWORD

IMAGES = Path(__file__).parents[1] / "docs/images"


def train(site: servers.Installation) -> None:
    half = site.home / "half.jsonl"
    half.write_bytes(b"".join((resources.files(sample) / "judged.jsonl").read_bytes().splitlines(keepends=True)[::2]))
    site.run("import", sample.NAME, half)
    site.sql("UPDATE projects SET is_sample = TRUE, schedule_on = FALSE, selection = 'random'")
    site.run("train", sample.NAME)
    deployment = Deployment(Settings.embedded(site.home))
    project = sample.install(deployment)
    with deployment.db.write() as db:
        guidelines.publish(db, project, (resources.files(sample) / "guidelines.md").read_text("utf-8"), "Rankwell")
    site.run("train", sample.NAME)
    site.run("user", "add", "admin", "--admin", "--password-stdin", input=PASSWORD)


def take(page: Page, name: str) -> None:
    page.wait_for_timeout(1500)  # for fonts and charts
    picture = page.context.new_cdp_session(page).send("Page.captureScreenshot", {"format": "webp", "quality": 90})
    (IMAGES / f"{name}.webp").write_bytes(base64.b64decode(picture["data"]))


def tour(page: Page, suffix: str) -> None:
    page.goto(f"/projects/{sample.NAME}")
    take(page, f"dashboard{suffix}")
    page.goto(f"/projects/{sample.NAME}/annotate")
    desk = Desk(page).ready()
    while "three fair dice" not in page.locator(".item").inner_text():
        desk.finish("s")
    for answer in ("no six. Each", "Roughly 42%"):
        desk.press(str(next(place for place, text in enumerate(desk.texts(), 1) if answer in text)))
    take(page, f"annotate{suffix}")
    desk.press("Backspace", "Backspace")


if __name__ == "__main__":
    site = servers.Installation(Path(sys.argv[1]).resolve())
    if not (site.home / "models").exists():
        train(site)
    with site.start("web"), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=servers.find_chromium(), args=servers.CHROMIUM_FLAGS)
        page = browser.new_page(base_url=site.address, viewport={"width": 1320, "height": 860})
        page.goto("/sign-in")
        submit_credentials(page, "admin")
        page.wait_for_url("/")
        tour(page, "")
        page.set_extra_http_headers({"Accept-Language": "zh-CN"})
        tour(page, ".zh-CN")
