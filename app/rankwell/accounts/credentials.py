"""Sessions and API tokens: random secrets that stand for a user."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from rankwell.accounts import users
from rankwell.accounts.tables import CredentialKind, credentials
from rankwell.accounts.users import User
from rankwell.core import text
from rankwell.core.columns import Record, digest, now
from rankwell.core.errors import ConflictError

SESSION_LIFE = timedelta(days=14)

HOLDER = users.SELECT.join(credentials).where(
    credentials.c.digest == sa.bindparam("digest"),
    credentials.c.kind == sa.bindparam("kind"),
    credentials.c.expires_at.is_(None) | (credentials.c.expires_at > sa.bindparam("now")),
    users.SELECT.selected_columns.active,
)


def start_session(db: sa.Connection, user: User) -> str:
    db.execute(credentials.delete().where(credentials.c.user_id == user.id, credentials.c.expires_at < now()))
    return _issue(db, user, secrets.token_urlsafe(32), kind="session", expires_at=now() + SESSION_LIFE)


def end_session(db: sa.Connection, secret: str) -> None:
    db.execute(credentials.delete().where(credentials.c.digest == digest(secret)))


def issue_token(db: sa.Connection, user: User, label: str) -> str:
    return _issue(db, user, "rw_" + secrets.token_urlsafe(32), kind="token", label=text.checked(label, 100))


def tokens_of(db: sa.Connection, user: User) -> Sequence[Record]:
    listed = sa.select(credentials.c.id, credentials.c.label, credentials.c.created_at).order_by(credentials.c.id)
    return db.execute(listed.where(credentials.c.user_id == user.id, credentials.c.kind == "token")).all()


def revoke_token(db: sa.Connection, user: User, token_id: int) -> None:
    db.execute(credentials.delete().where(credentials.c.user_id == user.id, credentials.c.id == token_id))


def presenting(kind: CredentialKind, secret: str) -> dict[str, object]:
    """The parameters of HOLDER."""
    return {"digest": digest(secret), "kind": kind, "now": now()}


def holder(db: sa.Connection, kind: CredentialKind, secret: str) -> User | None:
    row = db.execute(HOLDER, presenting(kind, secret)).first()
    return User(*row) if row else None


def _issue(db: sa.Connection, user: User, secret: str, **values: object) -> str:
    if not user.active:
        raise ConflictError("%(name)s is deactivated. An admin can reactivate them under People.", name=user.name)
    db.execute(credentials.insert().values(user_id=user.id, digest=digest(secret), **values))
    return secret
