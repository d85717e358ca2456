"""Extra evaluation sets. They are stored apart from the project's items, so no run or export ever reads them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core import jobs, names
from rankwell.core.columns import Record
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.core.tables import jobs as job_table
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.registry import versions
from rankwell.registry.set_files import SetFile
from rankwell.registry.tables import evaluation_sets, set_results
from rankwell.registry.tables import versions as version_table

JOB = "evaluation"
MOST_SETS = 20

_LISTED = sa.select(*(column for column in evaluation_sets.c if column.name != "content"))


def add(db: sa.Connection, project: Project, name: str, made: SetFile, content: bytes) -> None:
    """The caller holds the project's lock, here and wherever a set changes, and announces queued jobs afterwards."""
    projects.require_unarchived(project)
    name, others = names.checked(name), of_project(db, project.id)
    if any(other.key == names.key(name) for other in others):
        raise ConflictError("There is already an evaluation set named “%(name)s”. Choose another name.", name=name)
    if len(others) >= MOST_SETS:
        raise ConflictError("A project may have up to %(most)s evaluation sets. Delete one first.", most=MOST_SETS)
    values = {"counts": made.counts, "problems": made.problems, "model_labelled": made.model_labelled}
    insert = evaluation_sets.insert().values(project_id=project.id, name=name, key=names.key(name), content=content)
    db.execute(insert.values(values))
    queue_missing(db, project.id)


def remove(db: sa.Connection, project: Project, set_id: int) -> None:
    audit.record(db, "set_deleted", project.id, name=get(db, project.id, set_id).name)
    for job_id in db.scalars(sa.select(set_results.c.job_id).filter_by(set_id=set_id)).all():
        jobs.cancel(db, job_id)
    db.execute(evaluation_sets.delete().filter_by(id=set_id))


def of_project(db: sa.Connection, project_id: int) -> Sequence[Record]:
    return db.execute(_LISTED.filter_by(project_id=project_id).order_by(evaluation_sets.c.key)).all()


def get(db: sa.Connection, project_id: int, set_id: int, *, with_content: bool = False) -> Record:
    query = evaluation_sets.select() if with_content else _LISTED
    row = db.execute(query.filter_by(project_id=project_id, id=set_id)).first()
    if row is None:
        raise NotFoundError("This project has no such evaluation set.")
    return row


def results(db: sa.Connection, project_id: int) -> dict[tuple[int, int], Record]:
    """By set and version number: the result, or else the job that should give it."""
    rows = db.execute(
        sa.select(set_results, version_table.c.number, *job_table.c["state", "error"])
        .select_from(set_results.join(version_table).join(job_table, job_table.c.id == set_results.c.job_id))
        .where(version_table.c.project_id == project_id)
    )
    return {(row.set_id, row.number): row for row in rows}


def queue_missing(db: sa.Connection, project_id: int) -> None:
    """A job for each set that some retained version has not been asked to score."""
    asked, retained = results(db, project_id), versions.retained(db, project_id)
    for stored in of_project(db, project_id):
        if missing := [version for version in retained if (stored.id, version.number) not in asked]:
            job_id = jobs.create(db, project_id, JOB, {"set": stored.id})
            rows = [{"set_id": stored.id, "version_id": version.id, "job_id": job_id} for version in missing]
            db.execute(set_results.insert(), rows)


def retry(db: sa.Connection, project: Project, set_id: int) -> None:
    ended = sa.select(job_table.c.id).where(job_table.c.state.not_in(jobs.ACTIVE))
    failed = set_results.delete().filter_by(set_id=get(db, project.id, set_id).id, result=None)
    db.execute(failed.where(set_results.c.job_id.in_(ended)))
    queue_missing(db, project.id)


def forget_unscored(db: sa.Connection, version_id: int) -> None:
    db.execute(set_results.delete().filter_by(version_id=version_id, result=None))


def store_results(db: sa.Connection, set_id: int, by_version_id: dict[int, dict[str, Any]]) -> None:
    for version_id, result in by_version_id.items():
        db.execute(set_results.update().filter_by(set_id=set_id, version_id=version_id).values(result=result))
