"""Doing a claimed job. A run takes a snapshot, trains, evaluates and publishes. Workers and commands both come here."""

import errno
import logging
import threading
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.jobs import Claim
from rankwell.projects import projects
from rankwell.registry import retention, sets, versions
from rankwell.training import outcome, runs, set_scoring, snapshot, trainer, workplace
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
            work = set_scoring.score if claim.kind == sets.JOB else _train
            store = work(deployment, claim, place, monitor, lambda: stopping.is_set() or monitor.lapsed.is_set())
        with deployment.db.write() as db:
            projects.hold(db, claim.project_id)
            if jobs.finish(db, claim):
                store(db)
        retention.clear(deployment, claim.project_id)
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
) -> Callable[[sa.Connection], None]:
    frozen = _freeze(deployment, claim, place, monitor)
    recipe, from_version = claim.options["recipe"], claim.options["from_version"]
    with deployment.db.read() as db:
        project = projects.get(db, claim.project_id)
        live = versions.live(db, project.id)
        if from_version:
            recipe = recipe | {"model": versions.with_weights(db, project, from_version).model_folder(deployment.home)}
    options = {
        "cache": deployment.home / "cache",
        "live": live and live.model_folder(deployment.home),
        "recipe": recipe,
    }
    trainer.train(place, options, deployment.settings.launcher, monitor, should_stop)

    monitor.progress("evaluating")
    publish = outcome.evaluate(deployment, claim, place.output, frozen, live)
    versions.flush(place.output)
    return publish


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
