"""Rankwell as the benchmarks meet it: a fresh installation, its people, and the requests of its annotation page."""

import random
import re
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import sqlalchemy as sa

from benchmarks import workload
from rankwell.accounts import credentials, users
from rankwell.annotation import queue
from rankwell.core import services
from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import judgments
from rankwell.projects import members, projects
from rankwell.reports import progress
from rankwell.web.access import SESSION_COOKIE
from tests import servers

DATABASES = ("sqlite", "postgresql")
PROJECT = "bench"

_LEASE = re.compile(r'data-lease="(\d+)"')


@contextmanager
def installed(database):
    """An empty Rankwell, not yet serving. PostgreSQL is durable, as SQLite always is, and comes with Redis."""
    with ExitStack() as stack:
        home, urls = stack.enter_context(tempfile.TemporaryDirectory()), []
        if database == "postgresql":
            server = stack.enter_context(servers.postgres(durable=True))
            urls = [servers.create_database(server, "rankwell"), stack.enter_context(servers.redis())]
        yield stack.enter_context(opened(home, *urls))


@contextmanager
def opened(home, database_url="", broker_url=""):
    installation = servers.Installation(home, database_url, broker_url)
    installation.environment["HF_HUB_OFFLINE"] = "1"  # a scheduled run must not begin to download a model
    installation.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed one is compiled already
    installation.run("migrate")
    settings = Settings.embedded(installation.home)
    deployment = Deployment(replace(settings, database_url=database_url or settings.database_url))
    try:
        yield Rankwell(installation, deployment)
    finally:
        deployment.db.engine.dispose()


class Rankwell:
    def __init__(self, installation, deployment):
        self.installation, self.deployment = installation, deployment
        self.db, self.address = deployment.db, installation.address

    def import_pairs(self, count, *, project=PROJECT, maths=True):
        file = workload.write_pairs(self.installation.home / "pairs.jsonl", count, maths=maths)
        self.installation.run("import", project, file)

    def set_overlap(self, overlap):
        with self.db.write() as db:
            queue.set_overlap(db, projects.named(db, PROJECT), overlap)

    def switch_retraining_off(self):
        with self.db.write() as db:
            projects.update(db, projects.named(db, PROJECT), schedule_on=False)

    def tick(self):
        """The part of a worker's tick on which the pages of a large project rely."""
        progress.recount_large(self.db)

    @contextmanager
    def serving(self):
        """`rankwell serve`, once its worker has finished starting."""
        with self.installation.start("serve"):
            with self.db.read() as db:
                servers.wait_for(lambda: services.alive(db, on_this_host=True)["worker"])
            yield self

    def add_annotator(self, name, project=PROJECT, role="annotator"):
        """Their session's secret and an API token. They get no password, since hashing it is not what is measured."""
        with self.db.write() as db:
            user = users.add(db, name, None)
            members.set_role(db, projects.named(db, project).id, user.id, role)
        return self.sign_in(name)

    def sign_in(self, name):
        with self.db.write() as db:
            user = users.named(db, name)
            return credentials.start_session(db, user), credentials.issue_token(db, user, "benchmark")

    async def sit_down(self, browser, name):
        session, _ = self.add_annotator(name)
        headers = self.page_headers(session)
        lease = None

        async def send(action, body):
            path = f"/projects/{PROJECT}/annotate/{action}"
            html = await workload.fetch(browser, "POST", path, json=body, headers=headers, allow_redirects=False)
            if found := _LEASE.search(html):
                return int(found[1])
            if "nothing-left" not in html:
                raise workload.RefusedError("neither an item nor the end of the queue")
            return None

        async def judge():
            nonlocal lease
            verdict = {"ranks": random.choice([[1, 2], [2, 1]]), "all_bad": False, "strength": None, "ratings": None}
            lease = await send("judge", {"lease": lease, **verdict, "note": "", "seconds": 1.5})
            return lease is not None

        lease = await send("next", {})
        if lease is None:
            raise SystemExit("There are too few items for so many annotators. Ask for more with --items.")
        return judge

    def page_headers(self, session):
        """What Chromium sends with the requests of static/js/sending.js."""
        return {
            "Cookie": f"{SESSION_COOKIE}={session}",
            "Accept": "text/html, application/json",
            "Accept-Language": "en-US,en;q=0.9",
            "Origin": self.address,
            "Sec-Fetch-Site": "same-origin",
        }

    def count_stored(self):
        with self.db.read() as db:
            return db.scalar(sa.select(sa.func.count()).select_from(judgments).where(STANDS))
