"""Watching the live version all through the drill: it must be whole from its first moment, and never change."""

import hashlib
import json
import math

from safetensors import SafetensorError, safe_open

from benchmarks.drill import material
from rankwell.core import outages
from rankwell.projects import projects
from rankwell.registry import versions

_QUESTION = material.pair("7")
_TOLERANCE = 1e-4


class Probe:
    def __init__(self, site, client):
        self._site, self._client = site, client
        self.files, self.scores = {}, {}  # by version, as first seen
        self.answered = 0
        self.problems = []
        with site.db.read() as db:
            self._project_id = projects.named(db, material.TRAINED).id

    def keep_looking(self, stopping):
        while not stopping.wait(0.2):
            with outages.survived("look at the live version"), self._site.db.read() as db:
                if (live := versions.live(db, self._project_id)) and live.number not in self.files:
                    self.problems += self.problems_with_files(live)

    def keep_scoring(self, stopping):
        while not stopping.wait(2):
            if self.files:
                self._score(self._client.once, None)

    def retained(self):
        with self._site.db.read() as db:
            return versions.retained(db, self._project_id)

    def finish(self):
        for version in self.retained():
            self.problems += self.problems_with_files(version)
            self._score(self._client.deliver, version.number)

    def problems_with_files(self, version):
        folder = version.model_folder(self._site.home)
        try:
            for name in set(json.loads((folder / "model.safetensors.index.json").read_bytes())["weight_map"].values()):
                safe_open(folder / name, framework="numpy")  # it checks the file's length
            files = {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.iterdir()}
        except (OSError, ValueError, SafetensorError) as error:
            return [f"Version {version.number} cannot be read: {error}"]
        return [f"Version {version.number} has changed."] * (self.files.setdefault(version.number, files) != files)

    def _score(self, send, number):
        responses = [_QUESTION["chosen"], _QUESTION["rejected"]]
        body = {"prompt": _QUESTION["prompt"], "responses": responses, "version": number}
        if (reply := send("POST", f"/api/v1/projects/{material.TRAINED}/score", json=body)) is None:
            return
        if not reply.is_success:
            self.problems.append(f"The live version could not score: {reply.text}")
            return
        self.answered += 1
        version, scores = reply.json()["version"], reply.json()["scores"]
        if not math.dist(scores, self.scores.setdefault(version, scores)) < _TOLERANCE:
            self.problems.append(f"Version {version} gave {self.scores[version]}, and later {scores}.")
        if number is None and not scores[0] > scores[1]:
            self.problems.append(f"Version {version} is live, and has not learnt what nearly every label says.")
