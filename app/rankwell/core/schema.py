"""Bringing a database to the schema that this release needs."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from rankwell.core.database import Database
from rankwell.core.errors import UserError
from rankwell.core.settings import bundled

_MIGRATION_LOCK = 0x72616E6B  # any number that no other program on this database uses


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    return config


def is_current(db: Database) -> bool:
    with db.read() as connection:
        scripts = ScriptDirectory.from_config(alembic_config(connection))
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise UserError("This database was written by a newer Rankwell. Upgrade Rankwell to open it.")
    return revision == scripts.get_current_head()


def migrate(db: Database) -> None:
    """Apply every missing migration, in one transaction."""
    if is_current(db):
        return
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
        command.upgrade(alembic_config(connection), "head")
        if db.is_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise UserError("The migration would leave rows that point nowhere, so nothing was changed.")
