"""Asking for a generation, looking generations up, and keeping their accounts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.columns import Record
from rankwell.core.errors import ConflictError, NotFoundError, UserError
from rankwell.core.tables import jobs as job_table
from rankwell.generation.orders import Order
from rankwell.generation.tables import generations
from rankwell.projects import projects
from rankwell.projects.projects import Project

JOB = "generation"
COUNTS = ("responses", "items", "cut_off", "duplicates", "empty", "short", "skipped")
STOPPED = ("failed", "cancelled")
ID = job_table.c.id


def start(db: sa.Connection, project: Project, order: Order, by: str | None) -> int:
    """Queue it, or go on with the last one if that had this order and did not end. Nudge the broker after the commit.

    Here and in `resume`, the caller holds the project's lock.
    """
    last = active(db, project.id) or db.execute(of_project(project.id).limit(1)).first()
    if last and last.state != "done" and order_of(last) == order:
        return resume(db, project, last.id)
    _require_free(db, project)
    job_id = jobs.create(db, project.id, JOB, {"by": by, "order": asdict(order)})
    db.execute(generations.insert().values(job_id=job_id, counts=dict.fromkeys(COUNTS, 0), problems=[]))
    return job_id


def resume(db: sa.Connection, project: Project, job_id: int) -> int:
    state = get(db, project.id, job_id).state
    if state == "done":
        raise ConflictError("This generation has finished. Start a new one for what is still missing.")
    if state in STOPPED:
        _require_free(db, project)
        db.execute(
            job_table.update().filter_by(id=job_id).values(state="queued", setbacks=0, error=None, finished_at=None)
        )
    return job_id


def of_project(project_id: int) -> sa.Select[*tuple[Any, ...]]:
    """Each job's row with its account, newest first."""
    joined = sa.select(job_table, generations).join_from(job_table, generations)
    return joined.where(job_table.c.project_id == project_id).order_by(ID.desc())


def get(db: sa.Connection, project_id: int, job_id: int) -> Record:
    generation = db.execute(of_project(project_id).where(job_table.c.id == job_id)).first()
    if generation is None:
        raise NotFoundError("This project has no such generation.")
    return generation


def active(db: sa.Connection, project_id: int) -> Record | None:
    return db.execute(of_project(project_id).where(job_table.c.state.in_(jobs.ACTIVE))).first()


def recent(db: sa.Connection, project_id: int, limit: int) -> Sequence[Record]:
    return db.execute(of_project(project_id).limit(limit)).all()


def order_of(generation: Record) -> Order:
    return Order.of(generation.options["order"])


def problems_of(generation: Record) -> list[dict[str, Any]]:
    """Why prompts were skipped, in English."""
    return [{"prompts": found["count"], "reason": found["message"] % found["values"]} for found in generation.problems]


def begin_attempt(db: sa.Connection, job_id: int, last_prompt_id: int) -> None:
    """Skipped prompts are about to be tried again, so they are counted afresh."""
    mine = generations.c.job_id == job_id
    counts = db.execute(sa.select(generations.c.counts).where(mine)).scalar_one() | {"skipped": 0}
    db.execute(generations.update().where(mine).values(last_prompt_id=last_prompt_id, counts=counts, problems=[]))


def record(db: sa.Connection, job_id: int, added: Counter[str], skips: Iterable[tuple[int, UserError]] = ()) -> None:
    """Add to the account. Each skip is a prompt and its problem; of one model's like problems, the first is kept."""
    mine = generations.c.job_id == job_id
    counts, stored = db.execute(sa.select(generations.c.counts, generations.c.problems).where(mine)).one()
    problems = {(found["message"], found["values"]["model"]): found for found in stored}
    for prompt_id, problem in skips:
        first = problem.plain() | {"prompt_id": prompt_id, "count": 0}
        problems.setdefault((problem.message, problem.values["model"]), first)["count"] += 1
        counts["skipped"] += 1
    counts = {name: counts[name] + added[name] for name in COUNTS}
    db.execute(generations.update().where(mine).values(counts=counts, problems=list(problems.values())))


def _require_free(db: sa.Connection, project: Project) -> None:
    projects.require_unarchived(project)
    if active(db, project.id):
        raise ConflictError("Another generation is under way in this project. Wait for it to end, or cancel it.")
