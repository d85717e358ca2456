"""Projects and their settings."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from rankwell.accounts.users import User
from rankwell.core import names, project_lock
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.projects.tables import ProjectState, Role, Selection, Task, members, projects

MAX_SHOWN = 16
RANGES = {
    "overlap": (1, 100),
    "overlap_percent": (0, 100),
    "gold_percent": (0, 50),
    "qualification_items": (0, 100),
    "qualification_percent": (0, 100),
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
    recipe: dict[str, Any]
    imported_at: datetime | None
    overlap_percent: int
    tie_break: bool
    gold_percent: int
    qualification_items: int
    qualification_percent: int
    selection: Selection
    scored_up_to: int
    relabelled_at: datetime | None


SELECT = sa.select(*(projects.c[field.name] for field in fields(Project))).where(projects.c.deleted_at.is_(None))
_BY_ID = SELECT.where(projects.c.id == sa.bindparam("id"))


def create(db: sa.Connection, name: str, *, is_sample: bool = False) -> Project:
    name = names.checked(name)
    insert = projects.insert().values(name=name, key=names.key(name), is_sample=is_sample)
    try:
        return Project(*db.execute(insert.returning(*SELECT.selected_columns)).one())
    except sa.exc.IntegrityError:
        raise ConflictError("There is already a project named “%(name)s”. Choose another name.", name=name) from None


def find(db: sa.Connection, name: str) -> Project | None:
    row = db.execute(SELECT.where(projects.c.key == names.key(name))).first()
    return Project(*row) if row else None


def named(db: sa.Connection, name: str) -> Project:
    project = find(db, name)
    if project is None:
        raise unknown(name)
    return project


def everything(db: sa.Connection) -> list[Project]:
    return [Project(*row) for row in db.execute(SELECT.order_by(projects.c.key))]


def get(db: sa.Connection, project_id: int) -> Project:
    row = db.execute(_BY_ID, {"id": project_id}).first()
    if row is None:
        raise _deleted()
    return Project(*row)


def hold(db: sa.Connection, project_id: int) -> None:
    """Take the project's lock."""
    if not project_lock.take(db, project_id):
        raise _deleted()


def lock(db: sa.Connection, project_id: int) -> Project:
    """Take the project's lock, and read its settings under it."""
    hold(db, project_id)
    return get(db, project_id)


def role_of(user: User, on_team_as: Role | None) -> Role | None:
    return "manager" if user.is_admin else on_team_as


def all_seen_by(db: sa.Connection, user: User) -> list[tuple[Project, Role]]:
    membership = (members.c.project_id == projects.c.id) & (members.c.user_id == user.id)
    listed = SELECT.add_columns(members.c.role).outerjoin(members, membership)
    rows = db.execute(listed.order_by(projects.c.state == "archived", projects.c.key))
    return [(Project(*row[:-1]), role) for row in rows if (role := role_of(user, row.role))]


def update(db: sa.Connection, project: Project, **values: object) -> None:
    db.execute(projects.update().where(projects.c.id == project.id).values(values))


def require_unarchived(project: Project) -> None:
    if project.state == "archived":
        raise ConflictError("“%(name)s” is archived. A manager can restore it under Settings.", name=project.name)


def _deleted() -> NotFoundError:
    return NotFoundError("This project has been deleted.")


def unknown(name: str) -> NotFoundError:
    return NotFoundError("There is no project named “%(name)s”, or you are not on its team.", name=name[:80])
