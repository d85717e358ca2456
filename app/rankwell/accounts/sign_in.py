"""Checking a name and password, with a limit on guesses."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sa

from rankwell.accounts import audit, passwords, users
from rankwell.accounts.tables import failed_sign_ins as failures
from rankwell.accounts.tables import users as user_table
from rankwell.accounts.users import User
from rankwell.core import names
from rankwell.core.columns import Record, digest, now
from rankwell.core.database import Database
from rankwell.core.errors import TooOftenError, UserError

WINDOW_MINUTES = 15
# One guesser cannot lock a user out everywhere, and one clumsy user cannot lock out their office.
MAX_PER_NAME_AND_ADDRESS = 10
MAX_PER_NAME = 100
MAX_PER_ADDRESS = 200
_COUNTING_LOCK = 0x7369676E  # any number that nothing else on this database locks


@contextmanager
def verified(database: Database, name: str, password: str) -> Iterator[tuple[sa.Connection, User]]:
    """A transaction throughout which this is the user's password."""
    row = _checked(database, name, password)
    # A reset or a deactivation may have come while it was hashed, and would miss the session or token that is made now.
    unchanged = users.SELECT.filter_by(id=row.id, password_hash=row.password_hash, active=True)
    with database.write() as db:
        if (user := db.execute(unchanged.with_for_update(key_share=True)).first()) is None:
            raise _mismatch()
        yield db, User(*user)


def _checked(database: Database, name: str, password: str) -> Record:
    """Takes the database, not a connection: no transaction may stay open while a password is hashed."""
    name_digest, address = digest(names.key(name)), _source(audit.actor().address)
    same_name, same_address = failures.c.name == name_digest, failures.c.address == address
    # A guess counts as failed until it proves right, so that guesses sent at once are all counted.
    with database.write() as db:
        if not database.is_sqlite:  # which has one writer anyway
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(_COUNTING_LOCK)))
        db.execute(failures.delete().where(failures.c.created_at < now() - timedelta(minutes=WINDOW_MINUTES)))
        for condition, limit in [
            (same_name & same_address, MAX_PER_NAME_AND_ADDRESS),
            (same_name, MAX_PER_NAME),
            (same_address, MAX_PER_ADDRESS),
        ]:
            if db.execute(sa.select(sa.func.count()).select_from(failures).where(condition)).scalar_one() >= limit:
                raise TooOftenError(
                    "Too many wrong passwords. Wait %(minutes)s minutes, then try again.", minutes=WINDOW_MINUTES
                )
        db.execute(failures.insert().values(name=name_digest, address=address))
        known = users.SELECT.add_columns(user_table.c.password_hash)
        row = db.execute(known.where(user_table.c.key == names.key(name))).first()
    if not passwords.matches(row.password_hash if row and row.active else None, password) or row is None:
        with database.write() as db:  # an unknown name is not kept: people type passwords into that field
            audit.record(db, "sign_in_failed", subject=row.name if row else None)
        raise _mismatch()
    with database.write() as db:
        db.execute(failures.delete().where(same_name & same_address))
    return row


def _source(address: str) -> str:
    """One machine may use any IPv6 address in its /64, so those count as one."""
    with suppress(ValueError):
        parsed = ipaddress.IPv6Address(address)
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
    return address


def _mismatch() -> UserError:
    return UserError("That name and password do not match.")
