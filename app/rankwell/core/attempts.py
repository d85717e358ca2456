"""One attempt at a claimed job, of any kind. However it ends, the job's row says so."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from rankwell.core import jobs, outages, project_lock
from rankwell.core.database import Database
from rankwell.core.errors import UserError
from rankwell.core.jobs import Claim
from rankwell.core.monitor import Monitor, StoppedError, Watch

log = logging.getLogger(__name__)

Ending = Callable[[sa.Connection], None]


def attempt(
    database: Database,
    claim: Claim,
    work: Callable[[Monitor], Ending],
    stopping: threading.Event,
    watch: Watch,
    conceal: Callable[[str], str] = str,
) -> bool:
    """Whether it finished the job. `work` gives what to store in the same transaction, under the project's lock.

    Setting `stopping` gives the job back to the queue, as does an outage, after a pause, if the claim allows it.
    `conceal` takes out of messages what a page must not show.
    """
    which = {"job": claim.job_id, "kind": claim.kind, "project_id": claim.project_id, "attempt": claim.attempt}
    about = {"fields": which}
    log.info("Job started.", extra=about)
    try:
        with Monitor(database, claim, watch, conceal, stopping) as monitor:
            end = work(monitor)
        with database.write(claim.project_id) as db:
            if finished := project_lock.take(db, claim.project_id) and jobs.finish(db, claim):
                end(db)
        log.info("Job finished." if finished else "Job no longer wanted.", extra=about)
        return finished
    except StoppedError:
        log.info("Job stopped.", extra=about)
        with database.write() as db:
            if jobs.give_back(db, claim):
                jobs.write_log(db, claim.job_id, ["The worker was stopped, so the job is queued again."])
    except Exception as error:
        log.info("Attempt failed.", extra=about)
        why = _explained(error)
        values = {name: conceal(value) if isinstance(value, str) else value for name, value in why.values.items()}
        why = UserError(why.message, **values)
        if is_retried := claim.may_retry and outages.explained(error):
            log.warning("Job %d met an outage: %s", claim.job_id, outages.cause(error))
            stopping.wait(jobs.SILENT_AFTER.total_seconds())
        with database.write() as db:  # if this fails too, a tick will find the job silent
            if is_retried:
                jobs.set_back(db, claim, str(why).partition(". ")[0], why)
            else:
                jobs.fail(db, claim, why)
    return False


@contextmanager
def cancelled_by_ctrl_c(database: Database, claim: Claim) -> Iterator[None]:
    """For a command that does its own job."""
    try:
        yield
    except BaseException:
        with database.write() as db:
            jobs.cancel(db, claim.job_id)
        raise


def _explained(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, sa.exc.OperationalError):
        return UserError("The database failed: %(reason)s. Try again.", reason=outages.cause(error))
    if outage := outages.explained(error):
        return outage
    if isinstance(error, OSError):
        return UserError("The job could not read or write its files: %(reason)s", reason=str(error))
    log.error("A job failed", exc_info=error)
    return UserError(
        "The job failed unexpectedly: %(reason)s. The worker's log has the details.", reason=repr(error)[:300]
    )
