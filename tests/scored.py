"""A run in which a function of the text stands in for the transformer. The snapshot and all that follows are real."""

import json

import numpy as np

from rankwell.core import jobs
from rankwell.projects import projects
from rankwell.registry import retention, versions
from rankwell.training import outcome, runs, snapshot, workplace

RECIPE = {"method": "head", "model": "a/b", "temperature": 1.0, "device": "cpu", "precision": "float32"}
RECIPE |= {"processes": 1, "best_step": None}


def polite(text):
    """Right on every planted pair."""
    return 1.0 if "Glad" in text else -1.0


def publish(deployment, score=polite, *, project="p", live_score=None, smaller=(), meanwhile=lambda: None):
    """`live_score` scores for the live version, and `smaller` for heads fitted on a half, a quarter and so on."""
    with deployment.db.write() as db:
        claim = jobs.claim(db, runs.start(db, projects.named(db, project).id, "command")[0])
        live = versions.live(db, claim.project_id)
    place = workplace.take(deployment.home, claim)
    place.clear()
    with deployment.db.snapshot() as db:
        snapshot.write(db, claim.project_id, place.snapshot).save(place.account)
    with place.snapshot.open() as lines:
        held_out = (line for line in map(json.loads, lines) if line["split"] != "train")
        texts = {response["id"]: response["text"] for line in held_out for response in line["responses"]}
    result = {
        name: function and {response_id: function(text) for response_id, text in texts.items()}
        for name, function in (("scores", score), ("live_scores", live and (live_score or score)))
    }
    (place.output / "result.json").write_text(json.dumps(RECIPE | result | {"identical": []}))
    parts = 2 ** np.arange(len(smaller) + 1)
    curve = [list(map(function, texts.values())) for function in (score, *smaller)]
    np.savez(place.output / "learning.npz", parts=parts, pairs=1000 // parts, ids=list(texts), scores=curve)
    (place.output / "model").mkdir()
    (place.output / "model" / "model.safetensors").write_bytes(b"weights" * 300_000)
    (place.output / "model" / "README.md").write_text("---\ntags: []\n---\n\n# The card")
    meanwhile()
    store = outcome.evaluate(deployment, claim, place.output, snapshot.Snapshot.load(place.account), live)
    with deployment.db.write() as db:
        jobs.finish(db, claim)
        store(db)
        version = versions.newest(db, job_id=claim.job_id)
    retention.clear(deployment, claim.project_id)
    return version
