"""Doing a claimed run: snapshot, train, evaluate, publish. A worker and `rankwell train` both come here."""

import logging
import shutil
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from rankwell.core import jobs
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.jobs import Claim
from rankwell.projects import projects
from rankwell.registry import evaluation, versions
from rankwell.training import runs, snapshot, trainer
from rankwell.training.monitor import Event, Monitor

log = logging.getLogger(__name__)


def execute(
    deployment: Deployment, claim: Claim, stopping: threading.Event, watch: Callable[[Event], None] = lambda event: None
) -> None:
    """However it ends, the job's row says so. Setting `stopping` gives the job back to the queue."""
    workplace = deployment.home / "runs"
    folder = workplace / f"{claim.project_id}-{claim.job_id}-{claim.attempt}"
    try:
        with Monitor(deployment.db, claim, watch) as monitor:
            for leftover in workplace.glob(f"{claim.project_id}-*"):  # of killed runs: a project has one at a time
                shutil.rmtree(leftover, ignore_errors=True)
            (folder / "output").mkdir(parents=True)
            figures = _train(deployment, claim, folder, monitor, lambda: stopping.is_set() or monitor.lapsed.is_set())
        with deployment.db.write() as db:
            projects.hold(db, claim.project_id)
            if jobs.finish(db, claim):
                versions.publish(db, deployment.home, folder / "output", claim.project_id, **figures)
    except trainer.StoppedError:
        with deployment.db.write() as db:
            if jobs.give_back(db, claim):
                jobs.write_log(db, claim.job_id, ["The worker was stopped, so the run is queued again."])
    except Exception as error:
        with deployment.db.write() as db:
            jobs.fail(db, claim, _explained(error))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _train(
    deployment: Deployment, claim: Claim, folder: Path, monitor: Monitor, should_stop: Callable[[], bool]
) -> dict[str, Any]:
    monitor.progress("snapshot")
    with deployment.db.snapshot() as db:
        project = projects.get(db, claim.project_id)
        runs.require_training_data(db, project)
        frozen = snapshot.write(db, claim.project_id, folder / "snapshot.jsonl")
        live = versions.newest(db, project_id=claim.project_id, live=True)
    monitor.log(f"Took a snapshot of {frozen.total:,} preferences and {frozen.ties:,} ties.")
    output = folder / "output"
    options = {
        "snapshot": folder / "snapshot.jsonl",
        "output": output,
        "cache": deployment.home / "cache",
        "model": claim.options["model"],
        "method": claim.options["method"],
        "live": live and live.model_folder(deployment.home),
    }
    trainer.train(folder, options, monitor, should_stop)

    monitor.progress("evaluating")
    result = orjson.loads((output / "result.json").read_bytes())
    scores, live_scores = _by_id(result.pop("scores")), _by_id(result.pop("live_scores") or {})
    frozen.settle(result.pop("identical"))
    test = partial(evaluation.test_figures, frozen.pairs["test"], model_labelled=frozen.test_is_model_labelled)
    if project.is_sample:
        with (output / "model" / "README.md").open("a", encoding="utf-8") as card:
            card.write("\nIt was trained on Rankwell's sample project, whose data is synthetic and model-labelled.\n")
    versions.flush(output)
    return {
        "job_id": claim.job_id,
        "newest_judgment_id": frozen.newest_judgment_id,
        "recipe": result,
        "data": frozen.account(),
        "validation": evaluation.validation_figures(frozen.pairs["validation"], scores, live_scores or None),
        "test": test(scores),
        "retest": test(live_scores) if live_scores else None,
    }


def _by_id(scores: dict[str, float]) -> dict[int, float]:
    return {int(response_id): score for response_id, score in scores.items()}


def _explained(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError):
        return UserError("The run could not read or write its files: %(reason)s", reason=str(error))
    log.error("A run failed", exc_info=error)
    return UserError(
        "The run failed unexpectedly: %(reason)s. The worker's log has the details.", reason=repr(error)[:300]
    )
