"""Projects and their settings."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rankwell.accounts.users import User
from rankwell.core import names
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.projects.tables import ProjectState, Role, Task, members, projects, prompts

MAX_SHOWN = 16
RANGES = {
    "overlap": (1, 100),
    "lease_minutes": (1, 1440),
    "max_shown": (2, MAX_SHOWN),
    "schedule_minutes": (1, 525_600),
    "schedule_judgments": (1, 10_000_000),
}


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    name: str
    state: ProjectState
    is_sample: bool
    overlap: int
    lease_minutes: int
    task: Task
    max_shown: int
    ask_strength: bool
    ask_ratings: bool
    require_note: bool
    guidelines_version: int | None
    schedule_on: bool
    schedule_minutes: int
    schedule_judgments: int
    model: str | None
    imported_at: datetime | None


_SELECT = sa.select(*(projects.c[field.name] for field in fields(Project)))
_BY_ID = _SELECT.where(projects.c.id == sa.bindparam("id"))
_LOCK = _BY_ID.with_for_update(key_share=True)
_WITH_ROLE = _SELECT.add_columns(members.c.role).outerjoin(
    members, (members.c.project_id == projects.c.id) & (members.c.user_id == sa.bindparam("user_id"))
)
_NAMED_WITH_ROLE = _WITH_ROLE.where(projects.c.key == sa.bindparam("key"))


def create(db: sa.Connection, name: str, *, is_sample: bool = False) -> Project:
    name = names.checked(name)
    insert = projects.insert().values(name=name, key=names.key(name), is_sample=is_sample)
    try:
        return Project(*db.execute(insert.returning(*_SELECT.selected_columns)).one())
    except sa.exc.IntegrityError:
        raise ConflictError("There is already a project named “%(name)s”. Choose another name.", name=name) from None


def find(db: sa.Connection, name: str) -> Project | None:
    row = db.execute(_SELECT.where(projects.c.key == names.key(name))).first()
    return Project(*row) if row else None


def named(db: sa.Connection, name: str) -> Project:
    project = find(db, name)
    if project is None:
        raise _unknown(name)
    return project


def everything(db: sa.Connection) -> list[Project]:
    return [Project(*row) for row in db.execute(_SELECT.order_by(projects.c.key))]


def get(db: sa.Connection, project_id: int) -> Project:
    return _existing(db.execute(_BY_ID, {"id": project_id}).first())


def lock(db: sa.Connection, project_id: int) -> Project:
    """Read the project, and make every other writer of its data wait until this transaction ends.

    Whatever changes a project's items, leases or judgments takes this lock first. Overlap is then exact, nothing can
    deadlock, and judgments' ids rise in the order of their commits. SQLite's single writer gives the same for free.
    """
    return _existing(db.execute(_LOCK, {"id": project_id}).first())


def seen_by(db: sa.Connection, user: User, name: str) -> tuple[Project, Role]:
    """The project and the user's role in it. To an outsider it does not exist."""
    row = db.execute(_NAMED_WITH_ROLE, {"user_id": user.id, "key": names.key(name)}).first()
    if row is None or not (user.is_admin or row.role):
        raise _unknown(name)
    return Project(*row[:-1]), "manager" if user.is_admin else row.role


def all_seen_by(db: sa.Connection, user: User) -> list[tuple[Project, Role]]:
    rows = db.execute(_WITH_ROLE.order_by(projects.c.state == "archived", projects.c.key), {"user_id": user.id})
    return [(Project(*row[:-1]), "manager" if user.is_admin else row.role) for row in rows if user.is_admin or row.role]


def update(db: sa.Connection, project: Project, **values: object) -> None:
    db.execute(projects.update().where(projects.c.id == project.id).values(values))


def delete(db: sa.Connection, project: Project) -> None:
    # The prompts go first: each annotator or import that went before its judgments would search through them all.
    db.execute(prompts.delete().where(prompts.c.project_id == project.id))
    db.execute(projects.delete().where(projects.c.id == project.id))


def require_unarchived(project: Project) -> None:
    if project.state == "archived":
        raise ConflictError("“%(name)s” is archived. A manager can restore it under Settings.", name=project.name)


def _existing(row: Sequence[Any] | None) -> Project:
    if row is None:
        raise NotFoundError("This project has been deleted.")
    return Project(*row)


def _unknown(name: str) -> NotFoundError:
    return NotFoundError("There is no project named “%(name)s”, or you are not on its team.", name=name[:80])
