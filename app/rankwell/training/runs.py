"""Asking for a run, and looking runs up."""

from collections.abc import Sequence
from typing import Literal

import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.columns import Record
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.core.tables import jobs as job_table
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts

Method = Literal["auto", "head"]
Trigger = Literal["click", "command", "schedule", "sample"]

_RUNS = job_table.select().where(job_table.c.kind == "run").order_by(job_table.c.id.desc())


def start(
    db: sa.Connection,
    project_id: int,
    trigger: Trigger,
    *,
    by: str | None = None,
    model: str | None = None,
    method: Method = "auto",
) -> tuple[int, bool]:
    """The id of the project's active run, and whether this call queued it. Nudge the broker after the commit."""
    project = projects.lock(db, project_id)
    if run := active(db, project.id):
        return run.id, False
    projects.require_unarchived(project)
    require_training_data(db, project)
    options = {"trigger": trigger, "by": by, "model": model or project.model, "method": method}
    return jobs.create(db, project.id, "run", options), True


def has_training_data(db: sa.Connection, project: Project) -> bool:
    return db.execute(_preferences(project).where(prompts.c.split == "train")).first() is not None


def require_training_data(db: sa.Connection, project: Project) -> None:
    if has_training_data(db, project):
        return
    if db.execute(_preferences(project)).first():
        raise ConflictError(
            "Nothing to train on: every preference so far is held out for validation or test. "
            "Judge or import items with other prompts."
        )
    raise ConflictError("Nothing to train on: no judgment prefers one response yet. Judge or import some items first.")


def active(db: sa.Connection, project_id: int) -> Record | None:
    return db.execute(_RUNS.filter_by(project_id=project_id).where(job_table.c.state.in_(jobs.ACTIVE))).first()


def recent(db: sa.Connection, project_id: int, limit: int) -> Sequence[Record]:
    return db.execute(_RUNS.filter_by(project_id=project_id).limit(limit)).all()


def get(db: sa.Connection, project_id: int, run_id: int) -> Record:
    run = db.execute(_RUNS.filter_by(project_id=project_id, id=run_id)).first()
    if run is None:
        raise NotFoundError("This project has no such run.")
    return run


def _preferences(project: Project) -> sa.Select[int]:
    joined = preferences.join(judgments).join(items).join(prompts)
    return (
        sa.select(judgments.c.id)
        .select_from(joined)
        .where(judgments.c.project_id == project.id, ~items.c.withdrawn)
        .limit(1)
    )
