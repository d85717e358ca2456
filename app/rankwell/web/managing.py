"""What a manager does to a project and its team, by page or by API."""

import shutil
from typing import Any

from pydantic import Field

from rankwell.accounts import audit, links, users
from rankwell.accounts.users import User
from rankwell.annotation import leases, qualification, queue, second_opinions
from rankwell.core import names
from rankwell.core.errors import UserError
from rankwell.projects import deletion, members, projects
from rankwell.projects.projects import RANGES, Project
from rankwell.projects.tables import Role
from rankwell.registry import versions
from rankwell.training import workplace
from rankwell.web.access import ProjectVisit


def ranged(setting: str, **more: Any) -> Any:
    """The field of a form or a body that holds this setting."""
    return Field(ge=RANGES[setting][0], le=RANGES[setting][1], **more)


def change(visit: ProjectVisit, overlap: int | None = None, **settings: object) -> Project:
    with visit.write() as (db, project):
        if overlap is not None:
            queue.set_overlap(db, project, overlap)
        if settings.get("qualification_items") and not project.qualification_items:
            qualification.exempt_those_at_work(db, project)
        if settings:
            projects.update(db, project, **settings)
        return projects.get(db, project.id)


def delete(visit: ProjectVisit, typed_name: str) -> None:
    if names.key(typed_name) != names.key(visit.project.name):
        raise UserError("Type the project's name, %(name)s, to delete it.", name=visit.project.name)
    with visit.write() as (db, project):
        audit.record(db, "project_deleted", project.id)
        deletion.delete(db, project)
    shutil.rmtree(versions.project_folder(visit.deployment.home, project.id), ignore_errors=True)
    workplace.sweep(visit.deployment)


def set_role(visit: ProjectVisit, name: str, role: Role | None) -> User:
    """With no role, the user leaves the team, and the item that they hold goes back to the queue."""
    with visit.write() as (db, project):
        person = users.named(db, name)
        members.set_role(db, project.id, person.id, role)
        if role is None:
            leases.release_held_by(db, project.id, person.name)
            second_opinions.give_up_on_unanswerable(db, project)
    return person


def invite(visit: ProjectVisit, role: Role) -> tuple[str, list[links.Link]]:
    """The new link's path, and all the open invitations, of which it is the last."""
    with visit.write() as (db, project):
        path = links.create(db, "invitation", {"role": role}, project_id=project.id, author_id=visit.user.id)
        return path, list(links.invitations(db, project.id))
