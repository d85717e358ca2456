"""An import's life: previewed, then stored by a job, which may be interrupted, finished or undone.

Whatever changes one is called with the project's lock. Nudge the broker after the commit, with the job's id.
"""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import PurePath
from typing import Any, Literal

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core import jobs
from rankwell.core.columns import MAX_ID, Record
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.core.tables import jobs as job_table
from rankwell.formats.options import Options
from rankwell.projects import projects, unfinished
from rankwell.projects.projects import Project
from rankwell.projects.tables import imports

IMPORT_JOB, UNDO_JOB = "import", "undo"

State = Literal["preview", "importing", "interrupted", "done", "undoing", "undone"]


@dataclass
class Counts:
    rows: int = 0
    items: int = 0
    judgments: int = 0
    preferences: int = 0
    duplicates: int = 0  # rows that added nothing
    rejected: int = 0
    waiting: int = 0  # rows with fewer than two responses, which make no item
    kept_split: int = 0  # rows whose prompt is in another split than the one named, or than its group

    def add(self, other: "Counts") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


@dataclass(frozen=True)
class Import:
    id: int
    file_name: str
    state: State
    counts: Counts
    problems: list[dict[str, Any]]
    options: Options
    path: str | None
    digest: bytes | None
    job: Record | None
    created_at: datetime

    @property
    def is_active(self) -> bool:
        return self.state in ("importing", "undoing")

    @property
    def can_finish(self) -> bool:
        return self.state == "interrupted" and self.job is not None and self.job.kind == IMPORT_JOB


def create(db: sa.Connection, project: Project, file_name: str, digest: bytes, options: Options) -> int:
    projects.require_unarchived(project)
    printable = "".join(character for character in PurePath(file_name).name if character.isprintable())[:200]
    values = {"file_name": printable or "file", "counts": {}, "problems": [], "options": asdict(options)}
    insert = imports.insert().values(project_id=project.id, digest=digest, **values)
    return int(db.execute(insert.returning(imports.c.id)).scalar_one())


def get(db: sa.Connection, project_id: int, import_id: int) -> Import:
    found = import_id <= MAX_ID and _read(db, imports.select().filter_by(project_id=project_id, id=import_id))
    if not found:
        raise NotFoundError("This project has no such import.")
    return found[0]


def newest(db: sa.Connection, project_id: int, limit: int, before: int | None = None) -> list[Import]:
    query = imports.select().filter_by(project_id=project_id).order_by(imports.c.id.desc()).limit(limit)
    return _read(db, query.where(imports.c.id < before) if before is not None else query)


def update(db: sa.Connection, import_id: int, **values: object) -> None:
    db.execute(imports.update().filter_by(id=import_id).values(values))


def previewed(db: sa.Connection, project_id: int, import_id: int) -> Import:
    found = get(db, project_id, import_id)
    if found.state != "preview":
        raise ConflictError("This import has already begun. To read its file another way, undo it and import it again.")
    return found


def start(db: sa.Connection, project: Project, import_id: int, options: Options) -> int:
    previewed(db, project.id, import_id)
    # Its rows would count as duplicates of the other's, and go if that one were undone.
    unfinished.require_none_stalled(db, project.id)
    return _queue(db, project, import_id, IMPORT_JOB, options=asdict(options), problems=[])


def finish(db: sa.Connection, project: Project, import_id: int) -> int:
    found = _taken_over(db, project, import_id)
    if not found.can_finish:
        raise ConflictError("Only an import that was interrupted can be finished.")
    return _queue(db, project, import_id, IMPORT_JOB)


def undo(db: sa.Connection, project: Project, import_id: int) -> int:
    found = _taken_over(db, project, import_id)
    if found.state not in ("done", "interrupted"):
        raise ConflictError("This import has stored nothing that could be undone.")
    audit.record(db, "import_undone", project.id, None, **{"import": import_id, "file": found.file_name})
    return _queue(db, project, import_id, UNDO_JOB, finished_at=None)


def cancel(db: sa.Connection, project: Project, import_id: int) -> None:
    if job := get(db, project.id, import_id).job:
        jobs.cancel(db, job.id)


def discard(db: sa.Connection, project: Project, import_id: int) -> None:
    previewed(db, project.id, import_id)
    db.execute(imports.delete().filter_by(id=import_id))


def _taken_over(db: sa.Connection, project: Project, import_id: int) -> Import:
    """Its job may only seem to be under way, if the process was killed a moment ago."""
    cancel(db, project, import_id)
    return get(db, project.id, import_id)


def _queue(db: sa.Connection, project: Project, import_id: int, kind: str, **values: object) -> int:
    projects.require_unarchived(project)
    job_id = jobs.create(db, project.id, kind, {"import": import_id})
    update(db, import_id, job_id=job_id, **values)
    return job_id


def _read(db: sa.Connection, query: sa.Select[Any]) -> list[Import]:
    rows = db.execute(query).all()
    of_rows = job_table.select().where(job_table.c.id.in_([row.job_id for row in rows if row.job_id]))
    by_id = {job.id: job for job in db.execute(of_rows)}
    return [
        Import(
            row.id,
            row.file_name,
            _state(row, by_id.get(row.job_id)),
            Counts(**row.counts),
            row.problems,
            Options.loaded(row.options) if row.options else Options(),
            row.path,
            row.digest,
            by_id.get(row.job_id),
            row.created_at,
        )
        for row in rows
    ]


def _state(row: Record, job: Record | None) -> State:
    if row.undone_at:
        return "undone"
    if row.finished_at:
        return "done"
    if job and job.state in (*jobs.ACTIVE, "done"):  # it may have ended since the import's row was read
        return "undoing" if job.kind == UNDO_JOB else "importing"
    return "interrupted" if row.counts else "preview"
