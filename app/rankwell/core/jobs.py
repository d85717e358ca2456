"""A background job's life. Each change is one conditional UPDATE, so that of two rivals exactly one wins."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from rankwell.core.columns import Record, now
from rankwell.core.errors import UserError
from rankwell.core.tables import job_curves, job_lines, jobs

#: RANKWELL_STALE_SECONDS (`60`): A job whose heartbeat has stopped for so many seconds is queued again. Give every
#: process the same.
STALE_AFTER = timedelta(seconds=float(os.environ.get("RANKWELL_STALE_SECONDS") or 60))
SILENT_AFTER = STALE_AFTER / 4
MAX_SETBACKS = 5
ACTIVE = ("queued", "running")


@dataclass(frozen=True)
class Claim:
    """The right to work on a job. It lapses when the job is cancelled or handed to another worker."""

    job_id: int
    attempt: int
    project_id: int
    options: dict[str, Any]
    kind: str = "run"
    may_retry: bool = False  # after an outage. A worker's job is tried again, and a command's fails with the reason


def create(db: sa.Connection, project_id: int, kind: str, options: dict[str, Any]) -> int:
    insert = jobs.insert().values(project_id=project_id, kind=kind, options=options).returning(jobs.c.id)
    return int(db.execute(insert).scalar_one())


def in_state(db: sa.Connection, *states: str) -> list[int]:
    return list(db.scalars(sa.select(jobs.c.id).where(jobs.c.state.in_(states)).order_by(jobs.c.id)))


def find(db: sa.Connection, job_id: int) -> Record | None:
    return db.execute(jobs.select().filter_by(id=job_id)).first()


def get(db: sa.Connection, job_id: int) -> Record:
    return db.execute(jobs.select().filter_by(id=job_id)).one()


def claim(db: sa.Connection, job_id: int, *, may_retry: bool = False) -> Claim | None:
    row = db.execute(
        jobs.update()
        .where(jobs.c.id == job_id, jobs.c.state == "queued")
        .values(state="running", attempt=jobs.c.attempt + 1, started_at=now(), heartbeat_at=now(), progress=None)
        .returning(jobs.c.id, jobs.c.attempt, jobs.c.project_id, jobs.c.options, jobs.c.kind)
    ).first()
    return Claim(row.id, row.attempt, row.project_id, row.options, row.kind, may_retry) if row else None


def heartbeat(db: sa.Connection, held: Claim, progress: dict[str, Any] | None) -> bool:
    """Show a sign of life. Here and below, False means that the claim has lapsed and nothing was changed."""
    return _update(db, held, heartbeat_at=now(), progress=progress)


def finish(db: sa.Connection, held: Claim) -> bool:
    return _update(db, held, state="done", finished_at=now())


def fail(db: sa.Connection, held: Claim, error: UserError) -> bool:
    return _update(db, held, state="failed", finished_at=now(), error=error.plain())


def give_back(db: sa.Connection, held: Claim) -> bool:
    return _update(db, held, state="queued", progress=None)


def set_back(db: sa.Connection, held: Claim, why: str, at_last: UserError) -> None:
    """Queue the job again after a fault, or fail it if those keep coming. Stopping a worker does not count."""
    if not _update(db, held, setbacks=jobs.c.setbacks + 1):
        return
    if get(db, held.job_id).setbacks >= MAX_SETBACKS:
        fail(db, held, at_last)
    else:
        give_back(db, held)
        write_log(db, held.job_id, [f"{why}, so the job is queued again."])


def cancel(db: sa.Connection, job_id: int) -> None:
    """End the job at once. Whoever is working on it finds out at their next heartbeat."""
    active = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(ACTIVE))
    db.execute(active.values(state="cancelled", finished_at=now()))


def recover(db: sa.Connection) -> None:
    """Queue again the jobs whose heartbeat has stopped, or fail those to which that keeps happening."""
    stale = sa.select(jobs.c.id, jobs.c.attempt, jobs.c.project_id, jobs.c.options).where(
        jobs.c.state == "running", jobs.c.heartbeat_at < now() - STALE_AFTER
    )
    for row in db.execute(stale.order_by(jobs.c.id)).all():  # in one order, or two ticks could deadlock
        at_last = UserError(
            "The worker vanished, in attempt %(times)s at this job. See whether its machine runs out of memory.",
            times=row.attempt,
        )
        set_back(db, Claim(*row), "The worker stopped answering", at_last)


def is_silent(job: Record) -> bool:
    """Whether a running job has missed so many heartbeats that a page should say so."""
    return bool(job.heartbeat_at < now() - SILENT_AFTER)


def error_of(job: Record) -> UserError | None:
    return UserError(job.error["message"], **job.error["values"]) if job.error else None


def write_log(db: sa.Connection, job_id: int, lines: Sequence[str]) -> None:
    if lines:
        db.execute(job_lines.insert(), [{"job_id": job_id, "text": line.replace("\0", "")} for line in lines])


def read_log(db: sa.Connection, job_id: int) -> Sequence[Record]:
    return db.execute(job_lines.select().where(job_lines.c.job_id == job_id).order_by(job_lines.c.id)).all()


def write_curve(db: sa.Connection, job_id: int, curve: dict[str, Any]) -> None:
    db.execute(job_curves.delete().filter_by(job_id=job_id))
    db.execute(job_curves.insert().values(job_id=job_id, curve=curve))


def read_curve(db: sa.Connection, job_id: int) -> dict[str, Any] | None:
    curve: dict[str, Any] | None = db.scalar(sa.select(job_curves.c.curve).filter_by(job_id=job_id))
    return curve


def _update(db: sa.Connection, held: Claim, **values: object) -> bool:
    mine = jobs.update().where(jobs.c.id == held.job_id, jobs.c.attempt == held.attempt, jobs.c.state == "running")
    return db.execute(mine.values(values)).rowcount == 1
