"""The task that does a job, of any kind."""

import threading

from rankwell.core import jobs
from rankwell.core.broker import JOB_TASK
from rankwell.generation import generations
from rankwell.generation import runner as generation_runner
from rankwell.registry import sets
from rankwell.training import runner, schedule, selection
from rankwell.transfer import importing, imports, undoing
from rankwell_worker.celery_app import app, deployment
from rankwell_worker.presence import stopping

# A worker does only so many jobs of a sort at a time. Further ones stay queued, so that each sort has threads left for
# it, and ticks have too.
_training = threading.Semaphore(1)
_importing = threading.Semaphore(2)
_KINDS = {
    "run": (_training, runner.execute),
    sets.JOB: (_training, runner.execute),
    selection.JOB: (_training, runner.execute),
    generations.JOB: (threading.Semaphore(2), generation_runner.execute),
    imports.IMPORT_JOB: (_importing, importing.execute),
    imports.UNDO_JOB: (_importing, undoing.execute),
}


def do_job(job_id: int) -> None:
    with deployment().db.read() as db:
        kind = jobs.kind_of(db, job_id)
        if kind is None or (kind == selection.JOB and selection.must_wait(db)):
            return
    lane, execute = _KINDS[kind]
    if stopping.is_set() or not lane.acquire(blocking=False):
        return
    try:
        with deployment().db.write() as db:
            claim = jobs.claim(db, job_id)
        if claim:
            execute(deployment(), claim, stopping)
    finally:
        lane.release()
    if claim:
        schedule.announce_queued(deployment())


app.task(do_job, name=JOB_TASK)
