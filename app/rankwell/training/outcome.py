"""From what the trainer left to a published version: its figures, and the live version's on the same rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from rankwell.core import durable
from rankwell.core.deployment import Deployment
from rankwell.core.jobs import Claim
from rankwell.projects import projects
from rankwell.registry import analysis, cards, evaluation, inventory, promotion, records, retention, sets, versions
from rankwell.registry.scores import Scores, pack
from rankwell.registry.versions import Version
from rankwell.training import doubts, selection
from rankwell.training.snapshot import Snapshot


def evaluate(
    deployment: Deployment, claim: Claim, output: Path, frozen: Snapshot, live: Version | None
) -> Callable[[sa.Connection], None]:
    """Gives what publishes the version, in the transaction that ends the job. That then has nothing slow to do."""
    result = _take(output / "result.json", lambda path: orjson.loads(path.read_bytes()))
    fitted = _take(output / "learning.npz", lambda path: dict(np.load(path)))
    scores, live_scores = Scores.of(result.pop("scores")), result.pop("live_scores")
    live_scores = Scores.of(live_scores) if live_scores else None
    frozen.settle(result.pop("identical"))
    pairs, labelled = frozen.pairs["test"], frozen.test_is_model_labelled
    test = partial(evaluation.test_figures, pairs, model_labelled=labelled)

    def record(of: Scores) -> dict[str, Any]:
        return {
            "analysis": analysis.analyse(pairs, frozen.evidence, of, model_labelled=labelled),
            "scores": of.packed(),
        }

    with deployment.db.read() as db:
        project = projects.get(db, claim.project_id)
        doubted = doubts.of_items(db, result.pop("doubts", []))
        selects = selection.is_wanted(db, project)
        other = live or versions.newest(db, project_id=claim.project_id)
        comparison = other and records.compare_on(
            pairs, scores, live_scores or records.scores_of(db, other), other.number
        )
    from_version = claim.options["from_version"]
    values: dict[str, Any] = {
        "job_id": claim.job_id,
        "newest_judgment_id": frozen.newest_judgment_id,
        "recipe": result | {"from_version": from_version},
        "data": frozen.account(),
        "validation": evaluation.validation_figures(frozen.pairs["validation"], scores, live_scores),
        "test": test(scores),
        "comparison": comparison,
    }
    cards.complete(output / "model", project, values["data"], values["test"])
    inventory.write(output, claim.job_id)
    # A version that it started from has seen most of the labels, so fewer of them would seem to do as well.
    learning = None if from_version else analysis.learning_curve(pairs, fitted)
    ours = record(scores) | {"learning": learning, "pairs": pack(pairs=pairs)}
    retest = live_scores and test(live_scores)
    theirs = live_scores and record(live_scores)

    def publish(db: sa.Connection) -> None:
        version = promotion.publish(db, deployment.home, output, claim.project_id, live, **values)
        durable.flush_name(version.folder(deployment.home), deployment.home)
        records.add(db, version, **ours)
        if live and theirs:
            versions.update(db, live.id, retest=retest or {})
            records.replace(db, live, **theirs)
        retention.mark(db, claim.project_id)
        sets.queue_missing(db, claim.project_id)
        doubts.replace(db, claim.project_id, doubted)
        selection.follow(db, deployment.home, version, wanted=selects)

    return publish


def _take(path: Path, read: Callable[[Path], dict[str, Any]]) -> dict[str, Any]:
    """The file is not part of the version."""
    content = read(path)
    path.unlink()
    return content
