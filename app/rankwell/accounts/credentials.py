"""Sessions and API tokens: random secrets that stand for a user."""

import secrets
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rankwell.accounts import audit, users
from rankwell.accounts.tables import CredentialKind, credentials
from rankwell.accounts.users import User
from rankwell.core import outages, text
from rankwell.core.columns import Record, digest, now
from rankwell.core.database import Database
from rankwell.core.errors import ConflictError

SESSION_LIFE = timedelta(days=14)
SESSION_IDLE = timedelta(days=3)  # longer than a weekend
_USE_NOTED_EVERY = timedelta(minutes=5)

_IS_SESSION = credentials.c.kind == "session"
HOLDER = users.SELECT.join(credentials).where(
    credentials.c.digest == sa.bindparam("digest"),
    credentials.c.kind == sa.bindparam("kind"),
    credentials.c.expires_at.is_(None) | (credentials.c.expires_at > sa.bindparam("now")),
    users.SELECT.selected_columns.active,
)


def start_session(db: sa.Connection, user: User, browser: str = "") -> str:
    db.execute(credentials.delete().where(credentials.c.user_id == user.id, credentials.c.expires_at < now()))
    use = {"expires_at": now() + SESSION_IDLE, "used_at": now(), "address": audit.actor().address}
    secret = _issue(db, user, secrets.token_urlsafe(32), kind="session", label=browser, **use)
    audit.record(db, "signed_in", subject=user.name)
    return secret


def renew_session(db: sa.Connection, secret: str) -> str:
    """A new secret for the same session, so that a copy of the old one stops working."""
    renewed = secrets.token_urlsafe(32)
    db.execute(credentials.update().where(credentials.c.digest == digest(secret)).values(digest=digest(renewed)))
    return renewed


def note_use(database: Database, secret: str, last_noted: datetime | None) -> None:
    """Puts off an idle session's end. Pages can still be read while the database takes no writes."""
    if last_noted and now() - last_noted < _USE_NOTED_EVERY:
        return
    it = credentials.c.digest == digest(secret)
    with outages.survived("note the use of a session or token"), database.write() as db:
        began = db.scalar(sa.select(credentials.c.created_at).where(it, _IS_SESSION))
        end = {"expires_at": min(began + SESSION_LIFE, now() + SESSION_IDLE)} if began else {}
        db.execute(credentials.update().where(it).values(used_at=now(), address=audit.actor().address, **end))


def end_session(db: sa.Connection, secret: str) -> None:
    db.execute(credentials.delete().where(credentials.c.digest == digest(secret)))


def sessions_of(db: sa.Connection, user: User, current: str) -> Sequence[Record]:
    """The one whose secret is `current` first, and then the newest."""
    is_current = (credentials.c.digest == digest(current)).label("is_current")
    listed = _listed(user, "session").add_columns(is_current).where(credentials.c.expires_at > now())
    return db.execute(listed.order_by(is_current.desc(), credentials.c.id.desc())).all()


def end_sessions(db: sa.Connection, user: User, only: Collection[int] | None = None) -> None:
    theirs = credentials.delete().where(_IS_SESSION, credentials.c.user_id == user.id)
    if count := db.execute(theirs if only is None else theirs.where(credentials.c.id.in_(only))).rowcount:
        audit.record(db, "sessions_ended", subject=user.name, count=count)


def issue_token(db: sa.Connection, user: User, label: str) -> str:
    label = text.checked(label, 100)
    secret = _issue(db, user, "rw_" + secrets.token_urlsafe(32), kind="token", label=label)
    audit.record(db, "token_made", subject=user.name, label=label)
    return secret


def tokens_of(db: sa.Connection, user: User) -> Sequence[Record]:
    return db.execute(_listed(user, "token").order_by(credentials.c.id)).all()


def revoke_token(db: sa.Connection, user: User, token_id: int) -> None:
    it = credentials.delete().filter_by(user_id=user.id, kind="token", id=token_id)
    for label in db.scalars(it.returning(credentials.c.label)).all():
        audit.record(db, "token_revoked", subject=user.name, label=label)


def presenting(kind: CredentialKind, secret: str) -> dict[str, object]:
    """The parameters of HOLDER."""
    return {"digest": digest(secret), "kind": kind, "now": now()}


def holder(db: sa.Connection, kind: CredentialKind, secret: str) -> User | None:
    row = db.execute(HOLDER, presenting(kind, secret)).first()
    return User(*row) if row else None


def _listed(user: User, kind: CredentialKind) -> sa.Select[*tuple[Any, ...]]:
    shown = credentials.c["id", "label", "created_at", "used_at", "address"]
    return sa.select(*shown).filter_by(user_id=user.id, kind=kind)


def _issue(db: sa.Connection, user: User, secret: str, **values: object) -> str:
    if not user.active:
        raise ConflictError("%(name)s is deactivated. An admin can reactivate them under People.", name=user.name)
    db.execute(credentials.insert().values(user_id=user.id, digest=digest(secret), **values))
    return secret
