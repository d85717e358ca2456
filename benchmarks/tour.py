"""One request to every route, in an order that leaves the project ready for another round. No worker takes jobs."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import sqlalchemy as sa

from benchmarks import large_project, workload
from benchmarks.subject import PROJECT
from rankwell.accounts import users
from rankwell.projects import deletion

SMALL = "small"  # a project whose version is a real model, for the routes that score
P, A = f"/projects/{PROJECT}", f"/api/v1/projects/{PROJECT}"
ENDPOINTS = '[mock]\nurl = "{url}"\nmodels = ["a"]\n'

# Beside each GET route without a query, which needs no entry if `Tour.known` has its parameters.
_QUERIES = [
    *(f"{base}/items?show={show}" for base in (P, A) for show in ("waiting", "flagged", "skipped", "withdrawn")),
    *(f"{base}/items?q={words}" for base in (P, A) for words in ("buffer", "nowhere")),
    *(f"{base}/review?show={show}" for base in (P, A) for show in ("flagged", "doubted", "gold")),
    *(f"{base}/review?{after}={{agreed}}" for base, after in ((P, "after"), (A, "cursor"))),
    *(f"{base}/versions/2?against=1" for base in (P, A)),
    *(f"{P}/data/export/summary?{only}" for only in ("origin=model", "annotator=rater+07", "format=items&split=test")),
    f"{P}/training?seen={{stamp}}",
    f"{A}/export/dataset-info?file_name=a.jsonl",
]
_ELSEWHERE = re.compile(r"(/export|/dataset-info|/training|/next|_id}/progress)$")  # with what they need
_ANNOTATING = {"task": "rank", "overlap": large_project.OVERLAP, "max_shown": 16, "lease_minutes": 30}
_PURGES = 3  # ticks' worth, which is not the whole of a large project
_ROWS = "".join(json.dumps(pair | {"ranks": [1, 2]}) + "\n" for pair in workload.pairs(100))


class Tour:
    """`visitor(name)` gives a function that sends a request as that user, checks its status and times it."""

    def __init__(self, rankwell, visitor, routes):
        self.rankwell, self.visitor, self.routes = rankwell, visitor, routes
        self.name = large_project.name_of(1)
        with rankwell.db.write() as db:
            users.set_standing(db, users.named(db, self.name), is_admin=True, active=True)
        self.ask = visitor(self.name)

    def round(self):
        for part in (self._annotate, self._review, self._train, self._import, self._generate, self._read):
            part()
        for part in (self._score, self._manage, self._create, self._admit):
            part()

    def once(self):
        """What takes seconds in a large project, by its nature or not."""
        self.ask(f"GET {P}/export?split=validation")
        self.ask(f"GET {A}/export?split=validation&container=parquet")
        for overlap in (large_project.OVERLAP + 1, large_project.OVERLAP):
            self.ask(f"PATCH {A}/settings", json={"overlap": overlap}, remark=f"overlap {overlap}")

    def end(self):
        self.ask("POST /people/sign-out")
        self.ask(f"POST {P}/settings/delete", data={"name": PROJECT}, remark="this project")
        with ThreadPoolExecutor() as worker:
            purging = worker.submit(lambda: any(deletion.purge(self.rankwell.db) for _ in range(_PURGES)))
            while not wait([purging], 0.05).done:
                self.ask(f"POST /api/v1/projects/{SMALL}/leases", remark="in another, while that one's rows go")
            purging.result()

    def known(self):
        return {
            "project": PROJECT,
            "number": 2,
            "annotator_id": 7,
            "item_id": self._value("item_id FROM judgments WHERE project_id = 1 ORDER BY id DESC"),
            "lease_id": self._value("max(id) FROM leases WHERE annotator_id = 1 AND state = 'judged'"),
            "run_id": self._value("job_id FROM versions WHERE project_id = 1 AND number = 2"),
            "generation_id": self._value("max(job_id) FROM generations"),
            "import_id": self._value("max(id) FROM imports WHERE file_name = 'faulty.jsonl'"),
            "agreed": self._value(
                "id FROM items WHERE id > (SELECT max(id) / 2 FROM items WHERE project_id = 1) ORDER BY id"
            ),
            "stamp": self._value("id || '-' || state FROM jobs WHERE kind = 'run' AND project_id = 1 ORDER BY id DESC"),
        }

    def _read(self):
        known = self.known()
        plain = [path for method, path in self.routes if method == "GET" and not _ELSEWHERE.search(path)]
        for path in [*plain, *_QUERIES, f"{P}/data/export"]:
            if set(re.findall(r"\{(\w+)}", path)) <= set(known):
                self.ask("GET " + path.format_map(known))
        self.ask("GET {}/items/{agreed}/next".format(P, **known), 303)

    def _annotate(self):
        ask = self.ask

        def lease_in(reply):
            return int(re.search(r'data-lease="(\d+)"', reply.text)[1])

        lease = lease_in(ask(f"POST {P}/annotate/next", json={}))
        ask(f"POST {P}/annotate/judge", json={"lease": lease, "ranks": [1, 2]})
        ask(f"POST {P}/history", json={"lease": lease, "ranks": [2, 1]})
        ask(f"POST {P}/annotate/undo", json={"lease": lease})
        ask(f"POST {P}/annotate/skip", json={"lease": lease})
        # The annotators take turns, since a small project has few items left for each.
        other = self.visitor(large_project.name_of(10 + self._value("max(id) FROM leases") % 40))
        other(f"POST {A}/skips", json={"lease": other(f"POST {A}/leases").json()["lease"]})
        other(f"POST {A}/judgments", json={"lease": other(f"POST {A}/leases").json()["lease"], "best": 0})
        self.rankwell.installation.sql("DELETE FROM leases WHERE state = 'skipped' AND annotator_id = 1")

    def _review(self):
        ask = self.ask
        for base in (P, A):
            item = self._value(
                "id FROM prompts WHERE id > (SELECT max(id) / 4 FROM items) AND split = 'train' ORDER BY id"
            )
            at = f"{base}/items/{item}"
            ask(f"POST {at}/dismiss-flags")
            if base == P:
                ask(f"POST {at}/review", data={"choice": 0, "queue": "disputed"})
                ask(f"POST {at}/gold", data={"gold": True})
                ask(f"POST {at}/reopen")
                ask(f"POST {at}/withdrawn", data={"withdrawn": True})
                ask(f"POST {at}/erase")
                ask(f"POST {P}/quality/2", data={"left_out": True})
            else:
                ask(f"PUT {at}/review", json={"best": 0})
                ask(f"PUT {at}/gold", json={"gold": True})
                ask(f"DELETE {at}/review")
                ask(f"PATCH {at}", json={"withdrawn": True})
                ask(f"DELETE {at}")
                ask(f"PATCH {A}/annotators/2", json={"left_out": False})
        mistake = ask(f"GET {A}/versions/2/mistakes").json()["results"][0]["item_id"]
        for base in (P, A):
            ask(f"POST {base}/versions/2/mistakes/{mistake}")
        self.rankwell.tick()

    def _train(self):
        ask = self.ask
        run = ask(f"POST {P}/runs").headers["location"]
        ask(f"GET {run}/progress")
        ask(f"POST {run}/cancel")
        ask(f"POST {A}/runs/{ask(f'POST {A}/runs').json()['id']}/cancel")
        ask(f"POST {P}/recipe", data={"intent": "save", "preset": "quick"})
        ask(f"PUT {A}/recipe", json={})
        for base in (P, A):
            ask(f"POST {base}/versions/2/promote")
            ask(f"POST {base}/versions/2/roll-back")
        ask(f"POST {P}/versions/1/pinned", data={"pinned": False})
        ask(f"PATCH {A}/versions/1", json={"pinned": False})
        ask(f"POST {P}/sets", data={"name": "extra"}, files={"file": _ROWS})
        at = f"{P}/sets/{self._value('max(id) FROM evaluation_sets')}"
        ask(f"POST {at}/retry")
        ask(f"POST {at}/delete")

    def _import(self):
        ask, sql = self.ask, self.rankwell.installation.sql
        for base in (P, A):
            for is_kept in (False, True):
                ask(f"POST {base}/imports", files={"file": _ROWS})
                at = f"{base}/imports/{(number := self._value('max(id) FROM imports'))}"
                if not is_kept:
                    ask(f"GET {at}", remark="a preview")
                    ask(f"POST {at}/preview")
                    ask(f"POST {at}/discard" if base == P else f"DELETE {at}")
            ask(f"POST {at}/start")
            if base == P:
                ask(f"GET {at}/progress")
            sql(f"""UPDATE imports SET counts = '{{"rows": 1}}' WHERE id = {number}""")  # as if a batch were stored
            for action in ("cancel", "finish", "undo", "cancel"):
                ask(f"POST {at}/{action}")
            sql(f"UPDATE imports SET undone_at = created_at WHERE id = {number}")

    def _generate(self):
        for base, body in ((P, "data"), (A, "json")):
            self.ask(f"POST {base}/generations", **{body: {"models": ["mock:a"], "next_round": True}})
            for action in ("cancel", "resume", "cancel"):
                self.ask(f"POST {base}/generations/{self._value('max(job_id) FROM generations')}/{action}")

    def _score(self):
        ask, use = self.ask, f"/projects/{SMALL}/use"
        ask(f"POST {use}/try", data={"version": 1, "prompt": "Why?", "a": "Glad to help.", "b": "Go away."})
        ask(f"POST /api/v1/projects/{SMALL}/score", json={"prompt": "Why?", "responses": ["Yes."], "version": 1})
        made = ask(f"POST {use}/urls", data={"version": 1, "template": "chatml", "label": "mine"})
        text = "<|im_start|>user\nWhy?<|im_end|>\n<|im_start|>assistant\nYes.<|im_end|>"
        ask("POST " + re.search(r"/api/v1/rewards/v1/chatml/[\w-]+", made.text)[0], json={"query": [text]})
        ask(f"POST {use}/urls/{self._value('max(id) FROM score_urls')}/revoke")

    def _manage(self):
        ask, other = self.ask, large_project.name_of(3)
        checking = {"overlap_percent": 5, "gold_percent": 5, "qualification_items": 0, "qualification_percent": 70}
        ask(f"POST {P}/settings/annotating", data=_ANNOTATING)
        ask(f"POST {P}/settings/checking", data=checking | {"tie_break": True})
        ask(f"POST {P}/settings/selection", data={"selection": "model"})
        ask(f"POST {P}/settings/training", data={"schedule_on": True, "schedule_minutes": 60, "schedule_judgments": 99})
        ask(f"POST {P}/settings/guidelines", data={"markdown": "Prefer the **true** answer."})
        ask(f"POST {P}/settings/state", data={"state": "paused"})
        ask(f"PUT {A}/state", json={"state": "active"})
        ask(f"PATCH {A}/settings", json={"lease_minutes": 20})
        ask(f"PUT {A}/guidelines", json={"text": "Prefer the *helpful* answer."})
        ask(f"DELETE {A}/team/{other}")
        ask(f"PUT {A}/team/{other}", json={"role": "reviewer"})
        ask(f"POST {P}/team", data={"name": other, "role": "annotator"})
        ask(f"POST {P}/team/invitations", data={"role": "annotator"})
        ask(f"POST {P}/team/invitations/{self._value('max(id) FROM links')}/revoke")
        ask(f"DELETE {A}/invitations/{ask(f'POST {A}/invitations', json={'role': 'annotator'}).json()['id']}")

    def _create(self):
        self.ask("POST /api/v1/projects", json={"name": "brief"})
        self.ask("DELETE /api/v1/projects/brief?confirm=brief")
        self.ask("POST /import", data={"name": "brief"}, files={"file": _ROWS})
        self.ask("POST /projects/brief/settings/delete", data={"name": "brief"})
        sample = self.ask("POST /sample").headers["location"]
        self.ask(f"POST {sample}/settings/delete", data={"name": sample.rpartition("/")[2]})
        deletion.purge(self.rankwell.db)

    def _admit(self):
        ask, name, password = self.ask, uuid.uuid4().hex, workload.PASSWORD
        ask("POST /people", data={"name": name})
        person = f"/people/{self._value('max(id) FROM users')}"
        secret = re.search(r"/welcome#([\w-]+)", ask(f"POST {person}/reset").text)[1]
        newcomer = self.visitor(None)
        newcomer(f"GET /welcome/{secret}", 303)
        newcomer("GET /welcome")
        newcomer("POST /welcome", data={"secret": secret})
        newcomer("POST /use-link", data={"secret": secret, "password": password})
        newcomer("POST /display", data={"theme": "dark"})
        newcomer("POST /account/tokens", data={"label": "mine", "password": password})
        token = self._value("max(id) FROM credentials WHERE kind = 'token'")
        newcomer(f"POST /account/tokens/{token}/revoke")
        self.rankwell.sign_in(name)
        elsewhere = self._value("max(id) FROM credentials WHERE kind = 'session'")
        newcomer("POST /account/sessions/end", data={"session": elsewhere, "password": password})
        newcomer("POST /account/password", data={"current": password, "password": password + "!"})
        newcomer("POST /sign-out", 303)
        newcomer("POST /sign-in", data={"name": name, "password": password + "!"})
        ask(f"POST {person}/sign-out")
        ask(f"POST {person}/standing", data={"active": False})

    def _value(self, query):
        with self.rankwell.db.read() as db:
            return db.scalar(sa.text(f"SELECT {query} LIMIT 1"))
