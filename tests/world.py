"""One Rankwell with a fixed cast, and short ways to act in it.

`admin` is an admin. In the project `p`, `mia` is a manager, `rev` a reviewer, and anyone else an annotator.
"""

import json
import random
import tempfile
import threading
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from fastapi.testclient import TestClient

from rankwell.accounts import credentials, passwords, users
from rankwell.annotation import exclusion
from rankwell.annotation.tables import leases
from rankwell.core import jobs
from rankwell.core.columns import now
from rankwell.core.errors import NotFoundError
from rankwell.formats.options import Options
from rankwell.judgments import annotators
from rankwell.projects import members, projects
from rankwell.transfer import exporting, foreground, importing, undoing
from rankwell.web.access import SESSION_COOKIE
from rankwell.web.app import create_app
from tests.servers import Installation

PASSWORD = "correct horse"
ROLES = {"mia": "manager", "rev": "reviewer"}
SOURCES = {"<b>large</b>": 1.0, "medium": 0.0, "small": -1.0}


def unjudged(count, responses=2):
    return [
        {"prompt": f"Question {n}", "responses": [f"Answer {n}{'abcdefghijklmnopqrst'[r]}" for r in range(responses)]}
        for n in range(count)
    ]


def planted(count, start=0, **extra):
    """Judged pairs in which a polite ending always wins, whatever the lengths."""
    return [
        {
            "prompt": f"Tell me about the number {n}, please.",
            "chosen": "Here is the answer. " * (1 + n % 2) + "Glad to help.",
            "rejected": "Here is the answer. " * (2 - n % 2) + "Go away.",
            **extra,
        }
        for n in range(start, start + count)
    ]


def ranked(count):
    """Rankings of two or three responses, each of which states its own score."""
    chance = random.Random(0)
    for n in range(count):
        sources = chance.sample(list(SOURCES), 2 + n % 2)
        scores = [SOURCES[source] + chance.gauss(0, 1) for source in sources]
        felt = [value + chance.gauss(0, 1.5) for value in scores]
        earlier = [{"role": "user", "content": f"Before {n}"}, {"role": "assistant", "content": "Yes"}]
        yield {
            "prompt": [*earlier * (n % 3 == 0), {"role": "user", "content": f"Question {n}"}],
            "responses": [
                {"text": f"{value:+.6f} " + "x" * chance.randrange(50), "source": source}
                for value, source in zip(scores, sources, strict=True)
            ],
            "ranks": [1 + sorted(felt, reverse=True).index(value) for value in felt],
            "ratings": [min(10, max(1, round(5 + value))) for value in felt],
            "strength": chance.choice(["slightly", "much"]),
            "annotator": chance.choice(["ann", "bob"]),
            "topic": chance.choice(["maths", "art"]),
            "serial": n,
            "metadata": {"": n % 2},
        }


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def secret_of(link):
    return link.partition("#")[2]


def open_link(client, link):
    return client.post("/welcome", data={"secret": secret_of(link)})


def use_link(client, link, **form):
    return client.post("/use-link", data={"secret": secret_of(link), **form})


@cache
def _password_hash():
    return passwords.hashed(PASSWORD)


@cache
def _app():
    return create_app(None)  # building the routes is the slow part, so each world lends it a deployment


class World(ExitStack):
    def __init__(self, deployment):
        super().__init__()
        self.deployment, self.db = deployment, deployment.db
        self.app = _app()
        self.app.state.deployment = deployment
        self._people = {}
        self.callback(self.db.engine.dispose)

    def installation(self):
        return Installation(self.deployment.home, self.deployment.settings.database_url)

    def load(self, rows, project="p", **options):
        content = rows if isinstance(rows, bytes) else jsonl(rows)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "rows.jsonl")).write_bytes(content)
            return foreground.import_file(self.deployment, project, path, Options(**options))

    def undo(self, outcome):
        foreground.undo(self.deployment, self.project(), outcome.import_id)

    def do_imports(self):
        """As a worker would."""
        queued = "SELECT id, kind FROM jobs WHERE state = 'queued' AND kind IN ('import', 'undo') ORDER BY id"
        for job_id, kind in self.sql(queued):
            with self.db.write() as db:
                claim = jobs.claim(db, job_id)
            (importing if kind == "import" else undoing).execute(self.deployment, claim, threading.Event())

    def leave_out(self, name, left_out=True):
        with self.db.write() as db:
            project = projects.lock(db, projects.named(db, "p").id)
            exclusion.set_left_out(db, project, annotators.find(db, project.id, name).id, left_out)

    def runs(self, columns="id"):
        return self.sql(f"SELECT {columns} FROM jobs WHERE kind = 'run' ORDER BY id")

    def run_page(self, nth=1):
        return f"/projects/p/runs/{self.runs()[nth - 1].id}"

    def project(self, name="p"):
        with self.db.read() as db:
            return projects.named(db, name)

    def configure(self, **values):
        with self.db.write() as db:
            projects.update(db, projects.named(db, "p"), **values)

    def set_overlap(self, overlap):
        form = {"task": "rank", "overlap": overlap, "max_shown": 16, "lease_minutes": 30}
        assert self["mia"].post("/projects/p/settings/annotating", data=form).status_code == 200

    def export_bytes(self, form="judgments", project="p", split=None):
        return b"".join(exporting.export(self.db, self.project(project), form, split))

    def export(self, *arguments, **options):
        return [json.loads(line) for line in self.export_bytes(*arguments, **options).splitlines()]

    def sql(self, statement):
        with self.db.write() as db:
            result = db.execute(sa.text(statement) if isinstance(statement, str) else statement)
            return result.all() if result.returns_rows else None

    def count(self, table_and_condition):
        return self.sql(f"SELECT count(*) FROM {table_and_condition}")[0][0]

    def let_leases_run_out(self):
        self.sql(leases.update().values(expires_at=now() - timedelta(seconds=1)))

    def stranger(self, **options):
        return TestClient(self.app, follow_redirects=False, **options)

    def __getitem__(self, name):
        if name not in self._people:
            with self.db.write() as db:
                try:
                    user = users.named(db, name)
                except NotFoundError:
                    user = users.add(db, name, _password_hash(), is_admin=name == "admin")
                if name not in ("admin", "outsider") and (project := projects.find(db, "p")):
                    members.set_role(db, project.id, user.id, ROLES.get(name, "annotator"))
                session, token = credentials.start_session(db, user), credentials.issue_token(db, user, "tests")
            self._people[name] = Person(self.app, user, session, token)
        return self._people[name]


class Person(TestClient):
    """Signed in, and holding an API token."""

    def __init__(self, app, user, session, token):
        super().__init__(app, follow_redirects=False, headers={"Authorization": f"Bearer {token}"})
        self.cookies.set(SESSION_COOKIE, session, domain="testserver.local")
        self.user, self.session, self.token = user, session, token

    def lease(self):
        reply = self.post("/api/v1/projects/p/leases")
        assert reply.status_code in (200, 204), reply.text
        return reply.json() if reply.status_code == 200 else None

    def judge(self, lease, **verdict):
        return self.post("/api/v1/projects/p/judgments", json={"lease": lease["lease"], **verdict})

    def skip(self, lease, **flag):
        return self.post("/api/v1/projects/p/skips", json={"lease": lease["lease"], **flag})

    def on_page(self, action, **body):
        return self.post(f"/projects/p/annotate/{action}", json=body, headers={"Accept": "application/json"})

    def judge_all(self):
        """Picks the first response shown until nothing is left, and returns the leases."""
        judged = []
        while lease := self.lease():
            assert self.judge(lease, best=0).status_code == 200
            judged.append(lease)
        return judged
