"""What a project asks of its annotators. Every edit is a new version, and judgments name the one in force."""

from collections.abc import Sequence

import sqlalchemy as sa

from rankwell.core import text
from rankwell.core.columns import Record
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import guidelines

MAX_LENGTH = 50_000


def current(db: sa.Connection, project: Project) -> str:
    latest = sa.select(guidelines.c.text).filter_by(project_id=project.id, version=project.guidelines_version)
    return db.scalar(latest) or ""


def publish(db: sa.Connection, project: Project, markdown: str, author: str) -> None:
    markdown = text.checked(markdown, MAX_LENGTH)
    if markdown != current(db, project):
        version = (project.guidelines_version or 0) + 1
        db.execute(guidelines.insert().values(project_id=project.id, version=version, text=markdown, author=author))
        projects.update(db, project, guidelines_version=version)


def versions(db: sa.Connection, project: Project) -> Sequence[Record]:
    return db.execute(guidelines.select().filter_by(project_id=project.id).order_by(guidelines.c.version.desc())).all()
