"""Score-only URLs, for trainers that cannot send a token. Each lets its holder have one version score, and no more."""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.accounts.tables import score_urls, users
from rankwell.accounts.users import User
from rankwell.core import text
from rankwell.core.columns import Record, digest
from rankwell.core.errors import NotFoundError
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import members
from rankwell.registry.tables import versions
from rankwell.registry.versions import Version

_IS_MANAGER = sa.exists().where(
    members.c.project_id == versions.c.project_id, members.c.user_id == users.c.id, members.c.role == "manager"
)
_WORKS = users.c.active & (users.c.is_admin | _IS_MANAGER)
_JOINED = score_urls.join(versions).join(users)


def create(db: sa.Connection, version: Version, author: User, label: str) -> str:
    """Returns the secret, which is not stored and so cannot be shown again."""
    secret = secrets.token_urlsafe(32)
    values = {"version_id": version.id, "author_id": author.id, "label": text.checked(label, 100)}
    db.execute(score_urls.insert().values(digest=digest(secret), **values))
    audit.record(db, "score_url_made", version.project_id, version=version.number, label=values["label"])
    return secret


def project_of(db: sa.Connection, secret: str, number: int) -> Project:
    found = sa.select(versions.c.project_id).select_from(_JOINED).where(score_urls.c.digest == digest(secret), _WORKS)
    project_id = db.scalar(found.where(versions.c.number == number))
    if project_id is None:
        raise NotFoundError("This score-only URL is mistyped or has ended. A manager can make another under Use.")
    return projects.get(db, project_id)


def of_project(db: sa.Connection, project_id: int) -> Sequence[Record]:
    columns = *score_urls.c["id", "label", "created_at"], *versions.c["number", "pruned_at"], users.c.name
    listed = sa.select(*columns, _WORKS.label("works")).select_from(_JOINED).order_by(score_urls.c.id.desc())
    return db.execute(listed.where(versions.c.project_id == project_id)).all()


def revoke(db: sa.Connection, project_id: int, url_id: int) -> None:
    its_versions = sa.select(versions.c.id).filter_by(project_id=project_id)
    it = score_urls.delete().where(score_urls.c.id == url_id, score_urls.c.version_id.in_(its_versions))
    for label in db.scalars(it.returning(score_urls.c.label)).all():
        audit.record(db, "score_url_revoked", project_id, label=label)
