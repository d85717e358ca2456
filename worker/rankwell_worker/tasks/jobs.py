"""The task that does a job, of any kind."""

import threading

from rankwell.core import jobs, outages, services
from rankwell.core.broker import JOB_TASK
from rankwell.core.columns import Record
from rankwell.generation import generations
from rankwell.generation import runner as generation_runner
from rankwell.registry import sets
from rankwell.training import runner, schedule, selection
from rankwell.transfer import importing, imports, undoing
from rankwell_worker.celery_app import app, deployment
from rankwell_worker.presence import TRAINS, stopping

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


@outages.survived("do a job")
def do_job(job_id: int, declined: int = 0) -> None:
    with deployment().db.read() as db:
        job = jobs.find(db, job_id)
        if job is None or job.state != "queued" or (job.kind == selection.JOB and selection.must_wait(db)):
            return
        others = services.alive(db)["worker"] - 1
    lane, execute = _KINDS[job.kind]
    if stopping.is_set() or (_loads_a_model(job) and not TRAINS) or not lane.acquire(blocking=False):
        # Redis gives a message to the worker that has waited longest, so this goes round them all.
        if declined < 2 * others:
            deployment().broker.nudge(job_id, declined + 1)
        return
    try:
        with deployment().db.write() as db:
            claim = jobs.claim(db, job_id, may_retry=True)
        if claim:
            execute(deployment(), claim, stopping)
    finally:
        lane.release()
    if claim:
        schedule.announce_queued(deployment())


def _loads_a_model(job: Record) -> bool:
    return generations.order_of(job).is_local if job.kind == generations.JOB else _KINDS[job.kind][0] is _training


app.task(do_job, name=JOB_TASK)
