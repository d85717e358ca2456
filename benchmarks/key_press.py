"""In Chromium: the time from a key press to the next item on screen, and the weight of the annotation page."""

import argparse
import random
from collections import Counter
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks import subject
from benchmarks.results import percentile, print_json, print_table
from rankwell.web.access import SESSION_COOKIE
from tests import servers

WARM_UP_PRESSES = 5
# The page ignores a press within 250 ms of a new item; the spread avoids keeping step with frames.
PAUSE_MS = (320, 400)

# An animation frame's callbacks run before its layout and paint, and a message posted from one arrives after them.
START_STOPWATCH = """() => {
  const stage = document.getElementById("stage");
  const lease = () => stage.querySelector(".item")?.dataset.lease;
  const isTypeset = () => [...stage.querySelectorAll("[data-math-style]")].every((it) => it.querySelector(".katex"));
  const before = lease();
  window.stopwatch = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("No new item came within 20 s.")), 20_000);
    let pressed;
    addEventListener("keydown", (event) => (pressed = event.timeStamp), { capture: true, once: true });
    const observer = new MutationObserver(() => {
      if (!lease() || lease() === before || !isTypeset()) return;
      observer.disconnect();
      const inDocument = performance.now() - pressed;
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve({ inDocument, painted: performance.now() - pressed });
      requestAnimationFrame(() => port2.postMessage(null));
    });
    observer.observe(stage, { childList: true, subtree: true });
  });
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=100)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()

    program = servers.find_chromium()
    if not program:
        raise SystemExit("Chromium was not found. Install it, or set CHROMIUM to its path.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=servers.CHROMIUM_FLAGS) as browser,
    ):
        sides = {database: time_presses(browser, database, options) for database in options.only}
        weights = weigh_pages(browser, options.only[0])
    print_table(sides)
    print_table(weights)
    print_json({"options": vars(options), "sides": sides, "bytes": weights})


def time_presses(browser, database, options):
    times = []
    with subject.installed(database) as rankwell:
        rankwell.import_pairs(options.items)
        rankwell.switch_retraining_off()
        with rankwell.serving(), cold_page(browser, rankwell, subject.PROJECT) as (page, _):
            for _ in range(WARM_UP_PRESSES + options.presses):
                page.evaluate(START_STOPWATCH)
                page.wait_for_timeout(random.uniform(*PAUSE_MS))
                page.keyboard.press(random.choice("12"))
                times.append(page.evaluate("window.stopwatch"))
        if (stored := rankwell.count_stored()) != len(times):
            raise SystemExit(f"{len(times)} presses left {stored} judgments on {database}.")
    painted, in_document = ([time[key] for time in times[WARM_UP_PRESSES:]] for key in ("painted", "inDocument"))
    return {
        "p50_ms": float(percentile(painted, 50)),
        "p95_ms": float(percentile(painted, 95)),
        "p50_before_frame_ms": float(percentile(in_document, 50)),
    }


def weigh_pages(browser, database):
    """Bytes on the wire, headers included, with an empty cache."""
    weights = {}
    with subject.installed(database) as rankwell, rankwell.installation.start("web"):
        for project, maths in [("without-maths", False), ("with-maths", True)]:
            rankwell.import_pairs(10, project=project, maths=maths)
            with cold_page(browser, rankwell, project) as (_, requests):
                sent = Counter()
                for request in requests:
                    sizes = request.sizes()
                    sent[request.resource_type] += sizes["responseHeadersSize"] + sizes["responseBodySize"]
            weights[project] = {
                "script": sent["script"],
                "style": sent["stylesheet"],
                "script_and_style": sent["script"] + sent["stylesheet"],
                "fonts": sent["font"],
                "everything": sent.total(),
            }
    return weights


@contextmanager
def cold_page(browser, rankwell, project):
    """A new annotator's page with its first item loaded, and the requests that this took."""
    session, _ = rankwell.add_annotator(f"reader-of-{project}", project)
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.add_cookies([{"name": SESSION_COOKIE, "value": session, "url": rankwell.address}])
        page, requests = context.new_page(), []
        page.on("requestfinished", lambda request: requests.append(request))
        page.goto(f"{rankwell.address}/projects/{project}/annotate", wait_until="networkidle")
        page.wait_for_selector(".item")
        yield page, list(requests)


if __name__ == "__main__":
    main()
