"""Who is asking, and what they may do.

Every router but the public ones depends on `identify`, so a route needs a user, and membership of the project in its
path, without saying so. Handlers ask for more by the type of their `visit` parameter.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Path, Query, Request
from starlette.types import Scope

from rankwell.accounts import audit, credentials
from rankwell.accounts.tables import CredentialKind, users
from rankwell.accounts.tables import credentials as credential_table
from rankwell.accounts.users import User
from rankwell.core import names
from rankwell.core.columns import MAX_ID
from rankwell.core.database import Database
from rankwell.core.deployment import Deployment
from rankwell.core.errors import ForbiddenError, UserError
from rankwell.judgments.annotators import Annotator
from rankwell.judgments.tables import annotators
from rankwell.projects import members, projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import Role
from rankwell.projects.tables import members as member_table
from rankwell.projects.tables import projects as project_table
from rankwell.training.recipe import MAX_VERSION

SESSION_COOKIE = "rankwell_session"
API_PREFIX = "/api/v1"

RowId = Annotated[int, Path(ge=1, le=MAX_ID)]
VersionNumber = Annotated[int, Path(ge=1, le=MAX_VERSION)]
VersionQuery = Annotated[int | None, Query(ge=1, le=MAX_VERSION)]

# One query, since every request makes it.
_USER_FIELDS = len(credentials.HOLDER.selected_columns)
_WHO_AND_WHERE = (
    credentials.HOLDER.outerjoin(project_table, project_table.c.key == sa.bindparam("project"))
    .outerjoin(member_table, (member_table.c.project_id == project_table.c.id) & (member_table.c.user_id == users.c.id))
    .outerjoin(annotators, (annotators.c.project_id == project_table.c.id) & (annotators.c.name == users.c.name))
    .with_only_columns(
        member_table.c.role,
        annotators.c.id,
        credential_table.c.used_at,
        *credentials.HOLDER.selected_columns,
        *projects.SELECT.selected_columns,
    )
)


class NotSignedInError(UserError):
    """No session or token came with the request, or it has ended."""


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    deployment: Deployment
    user: User

    @property
    def db(self) -> Database:
        return self.deployment.db


@dataclass(frozen=True, slots=True)
class ProjectVisit(Visit):
    project: Project
    role: Role
    annotator: Annotator | None  # once they have asked for an item

    def may(self, needed: Role) -> bool:
        return members.at_least(self.role, needed)

    @contextmanager
    def write(self) -> Iterator[tuple[sa.Connection, Project]]:
        """A transaction that holds the project's lock, and the project as it stands under that lock."""
        with self.db.write(self.project.id) as db:
            yield db, projects.lock(db, self.project.id)


def deployment_of(request: Request) -> Deployment:
    deployment: Deployment = request.app.state.deployment
    return deployment


def is_api(request: Request | Scope) -> bool:
    path: str = request["path"]
    return path.startswith(API_PREFIX + "/")


def session_user(db: sa.Connection, request: Request) -> User | None:
    secret = request.cookies.get(SESSION_COOKIE)
    return credentials.holder(db, "session", secret) if secret else None


def identify(request: Request) -> Visit:
    """Gives its connection back before the handler runs: threads that wait for each other's connections deadlock."""
    deployment, name = deployment_of(request), request.path_params.get("project")
    kind, secret = _credential(request)
    with deployment.db.read() as db:
        asking = credentials.presenting(kind, secret) | {"project": name and names.key(name)}
        row = db.execute(_WHO_AND_WHERE, asking).first()
    if row is None and is_api(request):
        raise NotSignedInError("Send a valid token as `Authorization: Bearer TOKEN`. `rankwell user token` makes one.")
    if row is None:
        raise NotSignedInError("You are not signed in.")
    on_team_as, annotator_id, used_at, *rest = row
    request.state.user = user = User(*rest[:_USER_FIELDS])
    audit.act_as(user.name)
    credentials.note_use(deployment.db, secret, used_at)
    if name is None:
        return Visit(request, deployment, user)
    project, role = Project(*rest[_USER_FIELDS:]), projects.role_of(user, on_team_as)
    if not (project.id and role):  # to an outsider, a project does not exist
        raise projects.unknown(name)
    return ProjectVisit(request, deployment, user, project, role, annotator_id and Annotator(annotator_id, user.name))


def _credential(request: Request) -> tuple[CredentialKind, str]:
    if not is_api(request):
        return "session", request.cookies.get(SESSION_COOKIE, "")
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return "token", secret.strip() if scheme.lower() == "bearer" else ""


SignedIn = Annotated[Visit, Depends(identify)]
Member = Annotated[ProjectVisit, Depends(identify)]


async def _admin(visit: SignedIn) -> Visit:
    if not visit.user.is_admin:
        raise ForbiddenError("Only an admin can do that.")
    return visit


def _role(needed: Role) -> Callable[[ProjectVisit], Awaitable[ProjectVisit]]:
    async def check(visit: Member) -> ProjectVisit:
        if not visit.may(needed):
            raise ForbiddenError("Your role in this project does not allow that. Ask one of its managers.")
        return visit

    return check


Admin = Annotated[Visit, Depends(_admin)]
Reviewer = Annotated[ProjectVisit, Depends(_role("reviewer"))]
Manager = Annotated[ProjectVisit, Depends(_role("manager"))]
