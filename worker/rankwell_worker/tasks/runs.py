"""The task that does a run, or scores an evaluation set."""

import threading

from rankwell.core import jobs
from rankwell.core.broker import RUN_TASK
from rankwell.training import runner, schedule
from rankwell_worker.celery_app import app, deployment
from rankwell_worker.presence import stopping

# A worker trains one model at a time. Further runs stay queued, rather than take the threads that ticks need.
_training = threading.Lock()


def run(job_id: int) -> None:
    if stopping.is_set() or not _training.acquire(blocking=False):
        return
    try:
        with deployment().db.write() as db:
            claim = jobs.claim(db, job_id)
        if claim:
            runner.execute(deployment(), claim, stopping)
    finally:
        _training.release()
    if claim:
        schedule.announce_queued(deployment())


app.task(run, name=RUN_TASK)
