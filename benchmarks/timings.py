"""Every page, API route and command, on a small and a large project, on both databases.

The lists come from the app. A route or command that is neither timed nor left out for a stated reason stops the run.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote

import httpx2
import psutil
import psycopg
from fastapi.routing import iter_route_contexts
from starlette.routing import compile_path

from benchmarks import large_project, subject, timed_commands
from benchmarks.results import note, peak_megabytes, percentile, print_json, print_table
from benchmarks.tour import ENDPOINTS, SMALL, Tour
from rankwell.serving import client
from rankwell.web.app import create_app
from tests import servers, world

PARTS = ("routes", "commands")
SLOW = 200  # milliseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 1_000_000], help="judgments")
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=20, help="of the routes, after a first that is reported apart")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the built projects for the next time")
    options = parser.parse_args()
    timed_commands.require_all_listed()
    rows = defaultdict(dict)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # PostgreSQL may run as another user
        for size in options.sizes:
            for database in options.only:
                folder = (options.keep or Path(scratch)).resolve() / f"{database}-{size}"
                for part in options.parts:
                    with copy_of_project(folder, database, size) as rankwell:
                        note(f"The {part} at {size:,} on {database}; the load is {os.getloadavg()[0]:.1f}")
                        found = (
                            routes(rankwell, options.rounds) if part == "routes" else timed_commands.measure(rankwell)
                        )
                    note(json.dumps({name: round(figure) for name, figure in found.items()}))
                    for name, figure in found.items():
                        rows[name][f"{database} {size:,}"] = round(figure)
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    print_table({name: columns | rows[name] for name in sorted(rows, key=lambda name: -max(rows[name].values()))})
    print_json(rows)


@contextmanager
def copy_of_project(folder, database, size):
    """The timed requests change the project and end by deleting it, so the one in the folder is only copied."""
    with ExitStack() as stack:
        urls, is_built = [], (folder / "built").exists()
        if not is_built:
            shutil.rmtree(folder, ignore_errors=True)
        if database == "postgresql":
            server = stack.enter_context(servers.postgres(folder=folder / "cluster"))
            url = f"{server}/built" if is_built else servers.create_database(server, "built")
            urls = [url, stack.enter_context(servers.redis())]
        with subject.opened(folder / "home", *urls) as rankwell:
            if not is_built:
                note(f"Building {size:,} judgments on {database}")
                large_project.build(rankwell, size)
                _add_small_project(rankwell, folder / "tiny")
                (folder / "built").touch()
        for before_migration in folder.glob("home/*.bak"):
            before_migration.unlink()
        shutil.rmtree(folder / "copy", ignore_errors=True)
        stack.callback(shutil.rmtree, shutil.copytree(folder / "home", folder / "copy"))
        if urls:
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute("DROP DATABASE IF EXISTS copied")
                connection.execute("CREATE DATABASE copied TEMPLATE built STRATEGY FILE_COPY")
            urls[0] = f"{server}/copied"
            stack.callback(servers.drop_database, urls[0])
        os.sync()  # or the first commit would wait for the copy to reach the disk
        yield stack.enter_context(subject.opened(folder / "copy", *urls))


def _add_small_project(rankwell, model):
    from tests.tiny_model import build_tiny_model

    installation = rankwell.installation
    (installation.home / "planted.jsonl").write_bytes(world.jsonl(world.planted(60)))
    (installation.home / "faulty.jsonl").write_bytes(world.jsonl([*world.planted(1), {"prompt": "?", "chosen": "!"}]))
    installation.run("import", SMALL, "planted.jsonl")
    installation.run("import", subject.PROJECT, "faulty.jsonl")
    installation.run("train", SMALL, "--model", build_tiny_model(model), "--save")


def routes(rankwell, rounds):
    """The 95th percentile of each route's milliseconds, and what else was measured on the way."""
    served = [
        (method, route.path) for route in iter_route_contexts(create_app(None).routes) for method in _verbs(route)
    ]
    installation, watch = rankwell.installation, Stopwatch(rankwell, served)
    (installation.home / "endpoints.toml").write_text(ENDPOINTS.format(url=f"http://127.0.0.1:{servers.free_port()}"))
    with installation.start("scorer"), installation.start("web", "--processes", "1") as web, watch:
        servers.wait_for(lambda: client.find_scorer(rankwell.deployment))
        tour, at_start = Tour(rankwell, watch.visitor, served), peak_megabytes(web.pid)
        tour.round()
        first = {f"{name}, first time": times[0] for name, times in watch.take().items() if times[0] > SLOW}
        for _ in range(rounds):
            tour.round()
        figures = {"MB of the web process after the rounds": psutil.Process(web.pid).memory_info().rss / 1e6}
        figures["MB of the web process at its peak, before any export"] = peak_megabytes(web.pid)
        figures["MB of the web process at its start"] = at_start
        tour.once()
        figures["MB of the web process at its peak"] = peak_megabytes(web.pid)
        tour.end()
    if missing := [" ".join(route) for route in served if route not in watch.visited]:
        raise SystemExit(f"Add a request for each of these to benchmarks/tour.py: {', '.join(missing)}")
    figures |= {name: percentile(times, 95) for name, times in watch.take().items()}
    return figures | {name: ms for name, ms in first.items() if figures[name.rpartition(",")[0]] <= SLOW}


def _verbs(route):
    return sorted(set(route.methods or ()) - {"HEAD"})


class Stopwatch(ExitStack):
    def __init__(self, rankwell, served):
        super().__init__()
        self.visited, self._times, self._rankwell = set(), defaultdict(list), rankwell
        self._patterns = {route: compile_path(route[1])[0] for route in served}

    def take(self):
        times, self._times = self._times, defaultdict(list)
        return times

    def visitor(self, name):
        """With no name, someone who is not signed in."""
        browser = self.enter_context(httpx2.Client(base_url=self._rankwell.address, timeout=600, verify=False))
        session, token = self._rankwell.sign_in(name) if name else ("", "")
        browser.headers = self._rankwell.page_headers(session) | {"Authorization": f"Bearer {token}".strip()}
        if not name:
            del browser.headers["Cookie"]

        def ask(line, status=None, remark=None, **options):
            method, address = line.split(" ", 1)
            began = time.perf_counter()
            reply = browser.request(method, address, **options)
            milliseconds = 1000 * (time.perf_counter() - began)
            is_sent_on = method == "POST" and reply.status_code == 303 and "/sign-in" not in reply.headers["location"]
            if not (reply.status_code == status if status else reply.is_success or is_sent_on):
                raise SystemExit(f"{line} gave {reply.status_code}: {reply.text[-2000:]}")
            self._note(method, address, remark, milliseconds)
            return reply

        return ask

    def _note(self, method, address, remark, milliseconds):
        path, mark, query = address.partition("?")
        route = next(key for key, found in self._patterns.items() if key[0] == method and found.match(unquote(path)))
        self.visited.add(route)
        name = " ".join(route).replace("{project}", "P") + mark + re.sub(r"(after|cursor|seen)=[\w-]+", r"\1=…", query)
        self._times[name + (f" ({remark})" if remark else "")].append(milliseconds)


if __name__ == "__main__":
    main()
