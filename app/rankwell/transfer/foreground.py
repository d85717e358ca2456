"""Importing, finishing and undoing in the calling process, with no worker."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.attempts import cancelled_by_ctrl_c
from rankwell.core.deployment import Deployment
from rankwell.core.errors import ConflictError, UserError
from rankwell.core.jobs import Claim
from rankwell.core.monitor import Watch, unwatched
from rankwell.formats.options import Options
from rankwell.projects import deletion, projects, unfinished
from rankwell.projects.projects import Project
from rankwell.transfer import import_files, importing, imports, undoing
from rankwell.transfer.importing import Outcome

T = TypeVar("T")


def import_file(
    deployment: Deployment, project_name: str, path: Path, options: Options | None = None, watch: Watch = unwatched
) -> Outcome:
    """An unfinished import of the same file is finished. A file with no good row leaves nothing, not even a project."""
    options = options or Options()
    with path.open("rb") as file:
        digest = import_files.digest(file)
    project, is_new = _find_or_create(deployment, project_name)

    def begin(db: sa.Connection, project: Project) -> int:
        same = [
            row.id
            for row in unfinished.of_project(db, project.id)
            if (row.kind, row.digest, row.options) == (imports.IMPORT_JOB, digest, asdict(options))
        ]
        import_id = same[0] if same else imports.create(db, project, path.name, digest, options)
        imports.update(db, import_id, path=str(path.resolve()).encode(errors="replace").decode())
        return imports.finish(db, project, import_id) if same else imports.start(db, project, import_id, options)

    claim = _claim(deployment, project, begin)
    try:
        with cancelled_by_ctrl_c(deployment.db, claim):
            outcome = importing.execute(deployment, claim, threading.Event(), watch)
        if outcome.import_id or not (outcome.stopped_by or outcome.counts.rows == outcome.counts.rejected > 0):
            _require_done(deployment, claim)
        return outcome
    finally:
        _forget_if_empty(deployment, claim, with_project=is_new)


def finish(deployment: Deployment, project: Project, import_id: int, watch: Watch = unwatched) -> Outcome:
    claim = _claim(deployment, project, lambda db, project: imports.finish(db, project, import_id))
    return _do(deployment, claim, importing.execute, watch)


def undo(deployment: Deployment, project: Project, import_id: int, watch: Watch = unwatched) -> None:
    claim = _claim(deployment, project, lambda db, project: imports.undo(db, project, import_id))
    _do(deployment, claim, undoing.execute, watch)


def _claim(deployment: Deployment, project: Project, queue: Callable[[sa.Connection, Project], int]) -> Claim:
    with deployment.db.write(project.id) as db:
        claim = jobs.claim(db, queue(db, projects.lock(db, project.id)))
    assert claim  # nobody else has seen the job
    return claim


def _do(
    deployment: Deployment,
    claim: Claim,
    execute: Callable[[Deployment, Claim, threading.Event, Watch], T],
    watch: Watch,
) -> T:
    with cancelled_by_ctrl_c(deployment.db, claim):
        result = execute(deployment, claim, threading.Event(), watch)
    _require_done(deployment, claim)
    return result


def _require_done(deployment: Deployment, claim: Claim) -> None:
    with deployment.db.read() as db:
        projects.get(db, claim.project_id)
        job = jobs.get(db, claim.job_id)
    if job.state != "done":
        raise jobs.error_of(job) or UserError("The import was cancelled, or taken over by another process.")


def _find_or_create(deployment: Deployment, name: str) -> tuple[Project, bool]:
    with suppress(ConflictError), deployment.db.write() as db:  # another import has just created it
        found = projects.find(db, name)
        return found or projects.create(db, name), found is None
    with deployment.db.read() as db:
        return projects.named(db, name), False


def _forget_if_empty(deployment: Deployment, claim: Claim, *, with_project: bool) -> None:
    with suppress(UserError):  # it has stored something, or the project has been deleted
        with deployment.db.write(claim.project_id) as db:
            project = projects.lock(db, claim.project_id)
            imports.discard(db, project, claim.options["import"])
            if with_project and not imports.newest(db, project.id, 1):
                deletion.delete(db, project)
        import_files.sweep(deployment)  # its rejected rows
