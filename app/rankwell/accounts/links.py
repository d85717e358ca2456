"""One-time links: to create the first admin, to join by invitation, to set a new password."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from rankwell.accounts import audit, users
from rankwell.accounts.tables import LinkKind, links
from rankwell.core.columns import digest, now
from rankwell.core.errors import NotFoundError

LIFE = timedelta(days=7)


@dataclass(frozen=True)
class Link:
    id: int
    kind: LinkKind
    grant: dict[str, Any]
    user_id: int | None
    project_id: int | None
    expires_at: datetime


_SELECT = sa.select(*(links.c[field.name] for field in fields(Link)))


def create(db: sa.Connection, kind: LinkKind, grant: dict[str, Any] | None = None, **references: int) -> str:
    """Returns the link's path, which is not stored and so cannot be shown again."""
    secret = secrets.token_urlsafe(24)
    db.execute(links.delete().where(links.c.expires_at < now()))
    values = {"kind": kind, "digest": digest(secret), "grant": grant or {}, "expires_at": now() + LIFE}
    link_id = db.scalar(links.insert().values(**values, **references).returning(links.c.id))
    if kind == "invitation":
        audit.record(db, "invitation_made", references["project_id"], invitation=link_id, **grant or {})
    return path_of(secret)


def path_of(secret: str) -> str:
    """With the secret as its fragment, which reaches no proxy, log or other site."""
    return f"/welcome#{quote(secret)}"


def find(db: sa.Connection, secret: str) -> Link:
    row = db.execute(_SELECT.where(links.c.digest == digest(secret), links.c.expires_at > now())).first()
    if row is None or (row.kind == "setup" and users.has_admin(db)):
        raise _spent()
    return Link(*row)


def use(db: sa.Connection, secret: str) -> Link:
    link = find(db, secret)
    # Each start prints a setup link of its own, and using one ends them all.
    spent = links.c.kind == "setup" if link.kind == "setup" else links.c.id == link.id
    if link.id not in db.scalars(links.delete().where(spent).returning(links.c.id)).all():
        raise _spent()
    if link.kind == "invitation":
        audit.record(db, "invitation_used", link.project_id, invitation=link.id, **link.grant)
    return link


def invitations(db: sa.Connection, project_id: int) -> Sequence[Link]:
    pending = _SELECT.where(links.c.project_id == project_id, links.c.expires_at > now()).order_by(links.c.id)
    return [Link(*row) for row in db.execute(pending)]


def revoke_invitation(db: sa.Connection, project_id: int, link_id: int) -> None:
    if db.execute(links.delete().where(links.c.project_id == project_id, links.c.id == link_id)).rowcount:
        audit.record(db, "invitation_revoked", project_id, invitation=link_id)


def revoke_invitations_by(db: sa.Connection, project_id: int, author_id: int) -> None:
    db.execute(links.delete().where(links.c.project_id == project_id, links.c.author_id == author_id))


def _spent() -> NotFoundError:
    return NotFoundError("This link has been used or has expired. Sign in, or ask for a new link.")
