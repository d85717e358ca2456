"""Users: admins, and everyone else."""

from dataclasses import dataclass, fields

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.accounts.tables import credentials, links, score_urls, users
from rankwell.core import names
from rankwell.core.errors import ConflictError, NotFoundError


@dataclass(frozen=True, slots=True)
class User:
    id: int
    name: str
    is_admin: bool
    active: bool


SELECT = sa.select(*(users.c[field.name] for field in fields(User)))


def add(db: sa.Connection, name: str, password_hash: str | None, *, is_admin: bool = False) -> User:
    name = names.checked(name)
    insert = users.insert().values(name=name, key=names.key(name), password_hash=password_hash, is_admin=is_admin)
    try:
        user = User(*db.execute(insert.returning(*SELECT.selected_columns)).one())
    except sa.exc.IntegrityError:
        raise ConflictError("There is already a user named “%(name)s”. Choose another name.", name=name) from None
    audit.record(db, "user_added", subject=name, admin=is_admin)
    return user


def named(db: sa.Connection, name: str) -> User:
    row = db.execute(SELECT.where(users.c.key == names.key(name))).first()
    if row is None:
        raise NotFoundError("There is no user named “%(name)s”.", name=name[:80])
    return User(*row)


def get(db: sa.Connection, user_id: int) -> User:
    row = db.execute(SELECT.where(users.c.id == user_id)).first()
    if row is None:
        raise NotFoundError("There is no such user.")
    return User(*row)


def everyone(db: sa.Connection) -> list[User]:
    return [User(*row) for row in db.execute(SELECT.order_by(users.c.key))]


def has_admin(db: sa.Connection) -> bool:
    return db.execute(SELECT.where(users.c.is_admin, users.c.active).limit(1)).first() is not None


def set_password(db: sa.Connection, user_id: int, password_hash: str | None) -> None:
    """Ends the user's sessions and reset links. With no new password, as in an admin's reset, it shuts them out."""
    db.execute(users.update().where(users.c.id == user_id).values(password_hash=password_hash))
    audit.record(db, "password_set" if password_hash else "password_reset", subject=get(db, user_id).name)
    if password_hash:
        db.execute(credentials.delete().filter_by(user_id=user_id, kind="session"))
        db.execute(links.delete().filter_by(user_id=user_id))
    else:
        _shut_out(db, user_id)


def set_standing(db: sa.Connection, user: User, *, is_admin: bool, active: bool) -> None:
    """Deactivating shuts the user out, and ceasing to be an admin ends the links that they made."""
    admins = sa.select(users.c.id).where(users.c.is_admin, users.c.active).order_by(users.c.id)
    if list(db.scalars(admins.with_for_update(key_share=True))) == [user.id] and not (is_admin and active):
        raise ConflictError("%(name)s is the only admin. Make someone else an admin first.", name=user.name)
    db.execute(users.update().where(users.c.id == user.id).values(is_admin=is_admin, active=active))
    if (is_admin, active) != (user.is_admin, user.active):
        audit.record(db, "standing_changed", subject=user.name, admin=is_admin, active=active)
    if not active:
        _shut_out(db, user.id)
    elif user.is_admin and not is_admin:
        db.execute(links.delete().filter_by(author_id=user.id))


def _shut_out(db: sa.Connection, user_id: int) -> None:
    """Ends every secret that someone who had taken this account could have kept."""
    db.execute(credentials.delete().filter_by(user_id=user_id))
    db.execute(links.delete().where((links.c.user_id == user_id) | (links.c.author_id == user_id)))
    db.execute(score_urls.delete().filter_by(author_id=user_id))
