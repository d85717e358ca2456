"""Bringing a database to the schema that this release needs. Alembic is slow to import, so only that imports it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import sqlalchemy as sa

from rankwell.core import durable
from rankwell.core.database import Database
from rankwell.core.errors import UserError
from rankwell.core.settings import bundled

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger(__name__)

REVISION_TABLE = "alembic_version"
_MIGRATION_LOCK = 0x72616E6B  # any number that no other program on this database uses


@cache
def revisions() -> list[str]:
    """Oldest first. A migration's file is named for its revision."""
    return sorted(path.name.partition("_")[0] for path in bundled("migrations").glob("versions/[0-9]*.py"))


def revision_of(db: sa.Connection) -> str | None:
    """None for a database that has never been migrated. One that a later release has migrated is refused."""
    if not sa.inspect(db).has_table(REVISION_TABLE):
        return None
    revision: str | None = db.exec_driver_sql(f"SELECT version_num FROM {REVISION_TABLE}").scalar()
    if revision and revision not in revisions():
        raise UserError("This database was written by a newer Rankwell. Upgrade Rankwell to open it.")
    return revision


def is_current(db: Database) -> bool:
    with db.read() as connection:
        return revision_of(connection) == revisions()[-1]


def require_current(db: Database) -> None:
    if not is_current(db):
        raise UserError("The database is not ready for this release. Run `rankwell migrate` first.")


def migrate(db: Database) -> None:
    """Apply every missing migration, in one transaction. An embedded database is copied first."""
    with changing(db) as connection:
        if db.is_sqlite and (revision := revision_of(connection)):
            _copy(db, revision)
        upgrade(connection)


@contextmanager
def changing(db: Database) -> Iterator[sa.Connection]:
    """A transaction in which tables may be rebuilt. There is one at a time."""
    with db.engine.begin() as connection:
        if db.is_sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            # With foreign keys on, rebuilding a table deletes the rows that point to it.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.detach()  # closed afterwards, so that the pool never lends it
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("BEGIN")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        yield connection


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), revision)
    if connection.dialect.name == "sqlite" and (row := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise UserError(
            "Rows of the table %(table)s point to missing rows of %(parent)s, so nothing was changed. In the original "
            "database, `PRAGMA foreign_key_check` lists them: mend or delete them there.",
            table=row.table,
            parent=row.parent,
        )


@cache
def tables_at(revision: str) -> list[sa.Table]:
    """Every table that the migrations make up to this one, whatever today's code expects."""
    made = sa.MetaData()
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        upgrade(scratch, revision)
        made.reflect(scratch)
    return [table for name, table in sorted(made.tables.items()) if name != REVISION_TABLE]


def listed(db: sa.Connection, tables: list[sa.Table]) -> str:
    return ", ".join(map(db.dialect.identifier_preparer.format_table, tables))


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def _copy(db: Database, revision: str) -> None:
    """The caller is the one writer, so the copy holds all that the migration starts from."""
    original = db.engine.url.database
    copy = Path(f"{original}.{revision}.bak")
    try:
        with durable.replacing(copy) as partial, closing(sqlite3.connect(partial)) as target, db.read() as source:
            target.execute("PRAGMA journal_mode=OFF")
            cast(sqlite3.Connection, source.connection.driver_connection).backup(target)
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            "The database was not upgraded, because it could not be copied to %(copy)s first: %(reason)s. "
            "Make room for a second copy of it, and try again.",
            copy=str(copy),
            reason=str(error),
        ) from None
    log.warning(
        "Upgrading the database. Its copy from before is %s. To go back, stop Rankwell, move %s and any -wal and "
        "-shm file away, give the copy that name, and install the earlier release.",
        copy,
        original,
    )
