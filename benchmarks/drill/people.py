"""Those who work through the drill, over HTTP: annotators, and managers who import and train."""

import itertools
import re
import threading
import time
from collections import Counter
from typing import NamedTuple

import httpx2

from benchmarks.drill import material
from benchmarks.drill.material import IMPORTED, TRAINED
from rankwell.web.access import SESSION_COOKIE
from tests.world import jsonl

_FIRST_PAUSE, _LONGEST_PAUSE, _NOT_FINAL = 0.3, 4, (401, 408, 425, 429)  # as in static/js/sending.js
_GIVE_UP_SECONDS = 240
_THINKING_SECONDS = 1.5
_TUNED_PROMPTS = 100
_LEASE = re.compile(r'data-lease="(\d+)"')
_RESPONSE = re.compile(r'class="text raw"[^>]*>(Answer [^<]*)<')


class Acknowledged(NamedTuple):
    annotator: str
    lease: int
    ranks: tuple[int, ...]
    note: str
    chosen: str
    rejected: str


class Client:
    """Each request goes to the next web process, as through a load balancer."""

    def __init__(self, addresses, session, token):
        self.answers = Counter()  # by status; 0 is none
        self._addresses = itertools.cycle(addresses)
        headers = {"Cookie": f"{SESSION_COOKIE}={session}", "Authorization": f"Bearer {token}"}
        self._http = httpx2.Client(headers=headers | {"Accept": "text/html, application/json"}, trust_env=False)

    def once(self, method, path, **options):
        """None unless the answer is final."""
        try:
            reply = self._http.request(method, next(self._addresses) + path, timeout=120, **options)
        except httpx2.TransportError:
            self.answers[0] += 1
            return None
        self.answers[reply.status_code] += 1
        return reply if reply.status_code < 500 and reply.status_code not in _NOT_FINAL else None

    def deliver(self, method, path, *, allowing=(), **options):
        pause, deadline = _FIRST_PAUSE, time.monotonic() + _GIVE_UP_SECONDS
        while (reply := self.once(method, path, **options)) is None:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{method} {path} was never answered")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        if not (reply.is_success or reply.status_code in allowing):
            raise RuntimeError(f"{method} {path} was refused: {reply.status_code} {reply.text}")
        return reply


class Team:
    def __init__(self):
        self.going_home = threading.Event()
        self.wants_imports = threading.Event()
        self.ledger = []
        self.sent_at = 0.0  # when the latest verdict to be acknowledged was first sent
        self.imports = {}  # the number of each one's file, by its id

    def annotate(self, client, name, project, chance):
        def send(action, body):
            return client.deliver("POST", f"/projects/{project}/annotate/{action}", json=body).text

        html = send("next", {})
        while not self.going_home.wait(chance.uniform(0, _THINKING_SECONDS)):
            if not (found := _LEASE.search(html)):
                html = send("next", {})
                continue
            texts, lease, note = _RESPONSE.findall(html), int(found[1]), f"{chance.getrandbits(64):x}"
            best = int(texts[1].endswith(material.POLITE) != (chance.random() < 0.05))
            ranks, began = (1 + best, 2 - best), time.monotonic()
            html = send("judge", {"lease": lease, "ranks": ranks, "note": note})
            self.ledger.append(Acknowledged(name, lease, ranks, note, texts[best], texts[1 - best]))
            self.sent_at = max(self.sent_at, began)

    def keep_importing(self, client):
        """The next file is uploaded ahead, so that it can begin just before a fault."""
        for number in itertools.count():
            file, imports = (f"{number}.jsonl", jsonl(material.import_rows(number))), _api(IMPORTED, "imports")
            import_id = client.deliver("POST", imports, files={"file": file}).json()["id"]
            while not self.wants_imports.wait(0.1):
                if self.going_home.is_set():
                    return
            self.imports[import_id] = number
            while (state := client.deliver("GET", f"{imports}/{import_id}").json()["state"]) != "done":
                if action := {"preview": "start", "interrupted": "finish"}.get(state):
                    client.deliver("POST", f"{imports}/{import_id}/{action}", allowing=[409])
                time.sleep(0.5)

    def keep_training(self, client, model):
        """A fine-tuning run has about the same number of steps however much has been judged."""
        for method in itertools.cycle(["full", "lora", "full", "head"]):
            epochs = _TUNED_PROMPTS / (material.SEED_PAIRS + len(self.ledger) / 4)
            recipe = {"model": str(model), "method": method, "epochs": epochs, "prompts_per_step": 2}
            client.deliver("POST", _api(TRAINED, "runs"), json={"recipe": recipe}, allowing=[409])
            while client.deliver("GET", _api(TRAINED, "runs?limit=1")).json()["results"][0]["finished_at"] is None:
                time.sleep(1)
            if self.going_home.is_set():
                return


def _api(project, path):
    return f"/api/v1/projects/{project}/{path}"
