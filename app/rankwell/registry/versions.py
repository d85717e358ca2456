"""Versions: trained, evaluated, immutable reward models, each a row and a folder."""

import re
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, TypedDict

import sqlalchemy as sa

from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.projects.projects import Project
from rankwell.registry.evaluation import TestFigures, ValidationFigures
from rankwell.registry.tables import Decision, versions
from rankwell.stats.estimates import Difference


class DataAccount(TypedDict):
    """Where a run's preferences went: total = the three splits + left out."""

    total: int
    used: dict[str, int]
    left_out: dict[str, int]
    ties: int


class Comparison(Difference):
    """A version's test accuracy less another's, on the pairs that both have scored."""

    other: int
    ours: float
    theirs: float


@dataclass(frozen=True)
class Version:
    id: int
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
    comparison: Comparison | None
    pinned: bool
    replaced: int | None
    promoted_by: str | None
    promoted_at: datetime | None
    scored_at: datetime | None
    pruned_at: datetime | None
    created_at: datetime

    @property
    def newest_test(self) -> TestFigures | None:
        return self.test if self.retest is None else self.retest or None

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


def retained(db: sa.Connection, project_id: int) -> list[Version]:
    """Those that still have their weights, oldest first."""
    rows = db.execute(_SELECT.filter_by(project_id=project_id, pruned_at=None).order_by(versions.c.number))
    return [Version(*row) for row in rows]


def latest(db: sa.Connection, project_id: int, limit: int, before: int | None = None) -> list[Version]:
    """Newest first."""
    query = _SELECT.filter_by(project_id=project_id).order_by(versions.c.number.desc()).limit(limit)
    return [Version(*row) for row in db.execute(query.where(versions.c.number < before) if before else query)]


def newest(db: sa.Connection, **where: object) -> Version | None:
    row = db.execute(_SELECT.filter_by(**where).order_by(versions.c.number.desc()).limit(1)).first()
    return Version(*row) if row else None


def live(db: sa.Connection, project_id: int) -> Version | None:
    return newest(db, project_id=project_id, live=True)


def current(db: sa.Connection, project_id: int) -> Version | None:
    """The version that reports speak of: the live one or, while none is live, the newest."""
    return live(db, project_id) or newest(db, project_id=project_id)


def chosen(db: sa.Connection, project: Project, number: int | None) -> Version:
    version = current(db, project.id) if number is None else newest(db, project_id=project.id, number=number)
    if version:
        return version
    if number is None:
        raise NotFoundError("“%(name)s” has no model yet. Train one first.", name=project.name)
    raise NotFoundError("“%(name)s” has no version %(number)s.", name=project.name, number=number)


def with_weights(db: sa.Connection, project: Project, number: int | None) -> Version:
    version = chosen(db, project, number)
    if version.pruned_at:
        raise ConflictError(
            "The weights of version %(number)s have been pruned. Use a newer version, and pin it to keep it.",
            number=version.number,
        )
    return version


def update(db: sa.Connection, version_id: int, **values: object) -> None:
    db.execute(versions.update().filter_by(id=version_id).values(values))
