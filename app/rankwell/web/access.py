"""Who is asking, and what they may do.

Every router but the public one depends on `identify`, so a route needs a user, and membership of the project in its
path, without saying so. Handlers ask for more by the type of their `visit` parameter.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Path, Request

from rankwell.accounts import credentials
from rankwell.accounts.users import User
from rankwell.core.columns import MAX_ID
from rankwell.core.database import Database
from rankwell.core.deployment import Deployment
from rankwell.core.errors import ForbiddenError, UserError
from rankwell.projects import members, projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import Role

SESSION_COOKIE = "rankwell_session"
API_PREFIX = "/api/v1"

RowId = Annotated[int, Path(ge=1, le=MAX_ID)]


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


def is_api(request: Request) -> bool:
    return request.scope["path"].startswith(API_PREFIX + "/")  # type: ignore[no-any-return]


def session_user(db: sa.Connection, request: Request) -> User | None:
    secret = request.cookies.get(SESSION_COOKIE)
    return credentials.holder(db, "session", secret) if secret else None


def identify(request: Request) -> Visit:
    """Gives its connection back before the handler runs: threads that wait for each other's connections deadlock."""
    deployment = deployment_of(request)
    with deployment.db.read() as db:
        user = _token_user(db, request) if is_api(request) else session_user(db, request)
        if user is None:
            raise NotSignedInError("You are not signed in.")
        request.state.user = user
        if "project" not in request.path_params:
            return Visit(request, deployment, user)
        return ProjectVisit(request, deployment, user, *projects.seen_by(db, user, request.path_params["project"]))


def _token_user(db: sa.Connection, request: Request) -> User:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    user = credentials.holder(db, "token", secret.strip()) if scheme.lower() == "bearer" else None
    if user is None:
        raise NotSignedInError("Send a valid token as `Authorization: Bearer TOKEN`. `rankwell user token` makes one.")
    return user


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
