"""Running a job in the calling process, with no worker."""

import threading
import time
from collections.abc import Callable

from rankwell.core import jobs
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.projects.projects import Project
from rankwell.registry import versions
from rankwell.registry.versions import Version
from rankwell.training import runner, runs
from rankwell.training.monitor import Event
from rankwell.training.runs import Method

_POLL_SECONDS = 0.5


def train(
    deployment: Deployment, project: Project, model: str | None, method: Method, watch: Callable[[Event], None]
) -> Version:
    """Train after any active run. One that is only queued is done here first, since there may be no worker to do it."""
    awaited = None
    while True:
        with deployment.db.write() as db:
            jobs.recover(db)
            run_id, is_ours = runs.start(db, project.id, "command", model=model, method=method)
            claim = jobs.claim(db, run_id)
        if claim is None:
            if awaited != run_id:
                watch({"event": "log", "message": "Waiting for the project's active run to end."})
            awaited = run_id
            time.sleep(_POLL_SECONDS)
            continue
        if not is_ours:
            watch({"event": "log", "message": "Doing the run that was already queued first."})
        try:
            runner.execute(deployment, claim, threading.Event(), watch)
        except BaseException:  # Ctrl-C
            with deployment.db.write() as db:
                if is_ours:
                    jobs.cancel(db, run_id)
                else:
                    jobs.give_back(db, claim)
            raise
        if is_ours:
            break
    with deployment.db.read() as db:
        if version := versions.newest(db, job_id=run_id):
            return version
        raise jobs.error_of(runs.get(db, project.id, run_id)) or UserError("The run was cancelled.")
