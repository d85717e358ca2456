"""Versions: trained, evaluated, immutable reward models, each a row and a folder."""

import os
import re
import shutil
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

import sqlalchemy as sa

from rankwell.core.errors import NotFoundError, UserError
from rankwell.projects.projects import Project
from rankwell.registry.evaluation import TestFigures, ValidationFigures, decide
from rankwell.registry.tables import Decision, versions


class DataAccount(TypedDict):
    """Where a run's preferences went: total = the three splits + left out."""

    total: int
    used: dict[str, int]
    left_out: dict[str, int]
    ties: int


@dataclass(frozen=True)
class Version:
    project_id: int
    job_id: int
    number: int
    live: bool
    decision: Decision
    newest_judgment_id: int
    recipe: dict[str, Any]
    data: DataAccount
    validation: ValidationFigures | None
    test: TestFigures | None
    retest: TestFigures | None
    created_at: datetime

    @property
    def newest_test(self) -> TestFigures | None:
        return self.retest or self.test

    def folder(self, home: Path) -> Path:
        return project_folder(home, self.project_id) / str(self.number)

    def model_folder(self, home: Path) -> Path:
        return self.folder(home) / "model"


_SELECT = sa.select(*(versions.c[field.name] for field in fields(Version)))


def project_folder(home: Path, project_id: int) -> Path:
    return home / "models" / str(project_id)


def without_paths(home: Path, project_id: int, text: str) -> str:
    """The text, with "version 3" wherever it names that version's folder on the server."""
    return re.sub(rf"{re.escape(str(project_folder(home, project_id)))}/(\d+)/model", r"version \1", text)


def of_project(db: sa.Connection, project_id: int) -> list[Version]:
    return [Version(*row) for row in db.execute(_SELECT.filter_by(project_id=project_id).order_by(versions.c.number))]


def newest(db: sa.Connection, **where: object) -> Version | None:
    row = db.execute(_SELECT.filter_by(**where).order_by(versions.c.number.desc()).limit(1)).first()
    return Version(*row) if row else None


def current(db: sa.Connection, project_id: int) -> Version | None:
    """The version that reports speak of: the live one or, while none is live, the newest."""
    return newest(db, project_id=project_id, live=True) or newest(db, project_id=project_id)


def chosen(db: sa.Connection, project: Project, number: int | None) -> Version:
    version = current(db, project.id) if number is None else newest(db, project_id=project.id, number=number)
    if version:
        return version
    if number is None:
        raise NotFoundError("“%(name)s” has no model yet. Train one first.", name=project.name)
    raise NotFoundError("“%(name)s” has no version %(number)s.", name=project.name, number=number)


def flush(folder: Path) -> None:
    """Put a folder on the disk, so that a power cut cannot leave a version's row with half of its files."""
    for path in folder.rglob("*"):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def publish(
    db: sa.Connection,
    home: Path,
    finished: Path,
    project_id: int,
    validation: ValidationFigures | None,
    retest: TestFigures | None,
    **values: Any,
) -> Version:
    """Make a run's finished folder the project's next version, and the live one if it has earned that.

    `retest` is how the version that was live did on this run's test pairs.
    """
    last = newest(db, project_id=project_id)
    decision = decide(validation, has_live=newest(db, project_id=project_id, live=True) is not None)
    live = decision in ("first", "no_worse", "live_unreadable")
    was_live = versions.update().filter_by(project_id=project_id, live=True)
    db.execute(was_live.values(live=not live, retest=retest or versions.c.retest))
    insert = versions.insert().values(
        project_id=project_id,
        number=last.number + 1 if last else 1,
        live=live,
        decision=decision,
        validation=validation,
        **values,
    )
    version = Version(*db.execute(insert.returning(*_SELECT.selected_columns)).one())
    folder = version.folder(home)
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that died between this move and its commit
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished.rename(folder)
    return version


def export(home: Path, version: Version, destination: Path) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise UserError("%(folder)s exists and is not an empty folder. Name a new one.", folder=str(destination))
    shutil.copytree(version.model_folder(home), destination, dirs_exist_ok=True, copy_function=shutil.copyfile)
