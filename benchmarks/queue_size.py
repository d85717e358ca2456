"""The time of one lease in a queue of a million items, against one of ten thousand in the same state."""

import argparse
import asyncio
import json
import time
from contextlib import AsyncExitStack, ExitStack
from statistics import median

from benchmarks import long_queue, subject, workload
from benchmarks.results import note, print_json, print_table

PROGRESS_REQUESTS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000, help="items")
    parser.add_argument("--large", type=int, default=1_000_000, help="items")
    parser.add_argument("--leases", type=int, default=200, help="timed for each annotator on each side")
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()
    if options.leases >= min(options.small, options.large) // 10:
        parser.error("only a tenth of the items is left to lease: lower --leases")

    rows = {}
    for database in options.only:
        with ExitStack() as stack:
            sides = [stack.enter_context(subject.installed(database)) for _ in range(2)]
            for rankwell, count in zip(sides, (options.small, options.large), strict=True):
                began = time.perf_counter()
                long_queue.build(rankwell.db, subject.PROJECT, count)
                note(f"Built {count:,} items on {database} in {time.perf_counter() - began:.0f} s")
                stack.enter_context(rankwell.installation.start("web"))  # no worker, which would train on all this
            for name, (small, large) in asyncio.run(measure(sides, options.leases)).items():
                rows[f"{database}: {name}"] = {"small_ms": small, "large_ms": large, "ratio": large / small}
    print_table(rows)
    print_json({"options": vars(options), "rows": rows})


async def measure(sides, leases):
    """For each figure, its milliseconds on either side."""
    figures = {}
    for name in (long_queue.ON_THE_PAGE, long_queue.IMPORTED):
        async with AsyncExitStack() as stack:
            desks = [Desk(side, await stack.enter_async_context(workload.client(side.address)), name) for side in sides]
            # In the order of a first visit: the page asks for its progress only once it has an item.
            figures[f"{name}, first lease"] = await by_turns(desks, Desk.lease, 1)
            figures[f"{name}, lease"] = await by_turns(desks, Desk.lease, leases)
            figures[f"{name}, progress"] = await by_turns(desks, Desk.progress, PROGRESS_REQUESTS)
    return figures


async def by_turns(desks, action, repeats):
    turns = [[await action(desk) for desk in desks] for _ in range(repeats)]
    return [median(times) for times in zip(*turns, strict=True)]


class Desk:
    """Leases go through the API, where taking one is a request of its own; the page's route calls the same code."""

    def __init__(self, rankwell, browser, name):
        session, token = rankwell.add_annotator(name)
        self._browser = browser
        self._as_page, self._as_program = rankwell.page_headers(session), {"Authorization": f"Bearer {token}"}

    async def lease(self):
        api = f"/api/v1/projects/{subject.PROJECT}"
        reply, milliseconds = await self._timed("POST", f"{api}/leases", self._as_program)
        verdict = {"lease": json.loads(reply)["lease"], "ranks": [1, 2]}  # or the next request would only renew it
        await workload.fetch(self._browser, "POST", f"{api}/judgments", json=verdict, headers=self._as_program)
        return milliseconds

    async def progress(self):
        _, milliseconds = await self._timed("GET", f"/projects/{subject.PROJECT}/annotate/progress", self._as_page)
        return milliseconds

    async def _timed(self, method, path, headers):
        began = time.perf_counter()
        reply = await workload.fetch(self._browser, method, path, headers=headers, allow_redirects=False)
        return reply, 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    main()
