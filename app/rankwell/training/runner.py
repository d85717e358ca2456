"""Doing a claimed run: snapshot, train, evaluate, publish. A worker and `rankwell train` both come here."""

import errno
import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from rankwell.core import jobs
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.jobs import Claim
from rankwell.projects import projects
from rankwell.registry import evaluation, versions
from rankwell.training import runs, snapshot, trainer, workplace
from rankwell.training.monitor import Event, Monitor
from rankwell.training.snapshot import Snapshot
from rankwell.training.workplace import Workplace

log = logging.getLogger(__name__)


def execute(
    deployment: Deployment, claim: Claim, stopping: threading.Event, watch: Callable[[Event], None] = lambda event: None
) -> None:
    """However it ends, the job's row says so. Setting `stopping` gives the job back to the queue."""
    conceal = partial(versions.without_paths, deployment.home, claim.project_id)
    try:
        with Monitor(deployment.db, claim, watch, conceal) as monitor:
            place = workplace.take(deployment.home, claim)
            figures = _train(deployment, claim, place, monitor, lambda: stopping.is_set() or monitor.lapsed.is_set())
        with deployment.db.write() as db:
            projects.hold(db, claim.project_id)
            if jobs.finish(db, claim):
                versions.publish(db, deployment.home, place.output, claim.project_id, **figures)
    except trainer.StoppedError:
        with deployment.db.write() as db:
            if jobs.give_back(db, claim):
                jobs.write_log(db, claim.job_id, ["The worker was stopped, so the run is queued again."])
    except Exception as error:
        why = _explained(error)
        values = {name: conceal(value) if isinstance(value, str) else value for name, value in why.values.items()}
        with deployment.db.write() as db:
            jobs.fail(db, claim, UserError(why.message, **values))
    workplace.sweep(deployment)


def _train(
    deployment: Deployment, claim: Claim, place: Workplace, monitor: Monitor, should_stop: Callable[[], bool]
) -> dict[str, Any]:
    frozen = _freeze(deployment, claim, place, monitor)
    recipe, from_version = claim.options["recipe"], claim.options["from_version"]
    with deployment.db.read() as db:
        project = projects.get(db, claim.project_id)
        live = versions.newest(db, project_id=project.id, live=True)
        if from_version:
            recipe = recipe | {"model": versions.chosen(db, project, from_version).model_folder(deployment.home)}
    options = {
        "cache": deployment.home / "cache",
        "live": live and live.model_folder(deployment.home),
        "recipe": recipe,
    }
    trainer.train(place, options, deployment.settings.launcher, monitor, should_stop)

    monitor.progress("evaluating")
    output = place.output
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
        "recipe": result | {"from_version": from_version},
        "data": frozen.account(),
        "validation": evaluation.validation_figures(frozen.pairs["validation"], scores, live_scores or None),
        "test": test(scores),
        "retest": test(live_scores) if live_scores else None,
    }


def _freeze(deployment: Deployment, claim: Claim, place: Workplace, monitor: Monitor) -> Snapshot:
    if place.account.exists():
        frozen = Snapshot.load(place.account)
        monitor.log(f"Going on with the interrupted attempt's snapshot of {frozen.total:,} preferences.")
        return frozen
    monitor.progress("snapshot")
    with deployment.db.snapshot() as db:
        runs.require_training_data(db, projects.get(db, claim.project_id))
        frozen = snapshot.write(db, claim.project_id, place.snapshot)
    versions.flush(place.folder)
    frozen.save(place.account)
    monitor.log(f"Took a snapshot of {frozen.total:,} preferences and {frozen.ties:,} ties.")
    return frozen


def _by_id(scores: dict[str, float]) -> dict[int, float]:
    return {int(response_id): score for response_id, score in scores.items()}


def _explained(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UserError("The disk that holds the data folder is full. Free some space, and retrain.")
    if isinstance(error, OSError):
        return UserError("The run could not read or write its files: %(reason)s", reason=str(error))
    log.error("A run failed", exc_info=error)
    return UserError(
        "The run failed unexpectedly: %(reason)s. The worker's log has the details.", reason=repr(error)[:300]
    )
