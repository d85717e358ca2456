"""Who works on a project, and in which role."""

from typing import get_args

import sqlalchemy as sa

from rankwell.accounts import audit, links, users
from rankwell.accounts.users import User
from rankwell.projects.tables import Role, members

ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that the ones before it may


def at_least(role: Role, needed: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)


def set_role(db: sa.Connection, project_id: int, user_id: int, role: Role | None) -> None:
    """With no role, the user leaves the project."""
    was = db.scalar(members.delete().filter_by(project_id=project_id, user_id=user_id).returning(members.c.role))
    if role != was:
        audit.record(db, "role_set", project_id, users.get(db, user_id).name, role=role or "none", was=was)
    if role:
        db.execute(members.insert().values(project_id=project_id, user_id=user_id, role=role))
    if role != "manager":
        links.revoke_invitations_by(db, project_id, user_id)


def team(db: sa.Connection, project_id: int) -> dict[User, Role]:
    listed = users.SELECT.add_columns(members.c.role).join(members).where(members.c.project_id == project_id)
    return {User(*row[:-1]): row.role for row in db.execute(listed.order_by(users.SELECT.selected_columns.name))}
