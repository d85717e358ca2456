"""How long a project's pages take for a manager, from a server that has just started."""

import asyncio
import time
from statistics import median

from benchmarks import subject, workload
from benchmarks.results import percentile

REPEATS = 20


def measure(rankwell, paths):
    """A row of figures for each path."""
    session, _ = rankwell.add_annotator("manager", role="manager")
    with rankwell.installation.start("web"):
        found = asyncio.run(_browse(rankwell, session, paths))
    return {
        path: {"first ms": times[0], "median ms": median(times), "p95 ms": percentile(times, 95)}
        for path, times in found.items()
    }


async def _browse(rankwell, session, paths):
    times = {path: [] for path in paths}
    async with workload.client(rankwell.address) as browser:
        for path in paths * REPEATS:
            began = time.perf_counter()
            headers = rankwell.page_headers(session)
            await workload.fetch(browser, "GET", f"/projects/{subject.PROJECT}{path}", headers=headers)
            times[path].append(1000 * (time.perf_counter() - began))
    return times
