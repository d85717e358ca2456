"""Doing a claimed job. A run takes a snapshot, trains, evaluates and publishes. Workers and commands both come here."""

import threading
from functools import partial

from rankwell.core import durable
from rankwell.core.attempts import Ending, attempt
from rankwell.core.deployment import Deployment
from rankwell.core.jobs import Claim
from rankwell.core.monitor import Monitor, Watch, unwatched
from rankwell.projects import projects, unfinished
from rankwell.registry import retention, sets, versions
from rankwell.training import outcome, runs, selection, set_scoring, snapshot, trainer, workplace
from rankwell.training.snapshot import Snapshot
from rankwell.training.workplace import Workplace

_POLL_SECONDS = 0.5


def execute(deployment: Deployment, claim: Claim, stopping: threading.Event, watch: Watch = unwatched) -> None:
    def work(monitor: Monitor) -> Ending:
        place = workplace.take(deployment.home, claim)
        do = {"run": _train, sets.JOB: set_scoring.score, selection.JOB: selection.select}[claim.kind]
        try:
            return do(deployment, claim, place, monitor)
        except Exception:
            place.shrink()  # if this job has filled the disk, not even its failure could be recorded
            raise

    conceal = partial(versions.without_paths, deployment.home, claim.project_id)
    if attempt(deployment.db, claim, work, stopping, watch, conceal):
        retention.clear(deployment, claim.project_id)
    workplace.sweep(deployment)


def _train(deployment: Deployment, claim: Claim, place: Workplace, monitor: Monitor) -> Ending:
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
        "information": project.selection == "model",
    }
    trainer.train(place, options, deployment.settings.launcher, monitor)

    monitor.progress("evaluating")
    publish = outcome.evaluate(deployment, claim, place.output, frozen, live)
    durable.flush(place.output)
    return publish


def _freeze(deployment: Deployment, claim: Claim, place: Workplace, monitor: Monitor) -> Snapshot:
    if place.account.exists():
        frozen = Snapshot.load(place.account)
        monitor.log(f"Going on with the interrupted attempt's snapshot of {frozen.total:,} preferences.")
        return frozen
    while True:
        with deployment.db.snapshot() as db:
            if not unfinished.require_none_stalled(db, claim.project_id):
                monitor.progress("snapshot")
                runs.require_training_data(db, projects.get(db, claim.project_id))
                frozen = snapshot.write(db, claim.project_id, place.snapshot)
                break
        monitor.progress("waiting")
        monitor.lapsed.wait(_POLL_SECONDS)
        monitor.check()
    durable.flush(place.folder)
    frozen.save(place.account)
    monitor.log(f"Took a snapshot of {frozen.total:,} preferences and {frozen.ties:,} ties.")
    return frozen
