import re
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory

from rankwell.core import database, schema
from rankwell.core.columns import metadata
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.settings import Settings
from rankwell.transfer import foreground
from tests.safekeeping.copies import empty
from tests.world import World, planted, ranked

POSTGRESQL_DEFINITIONS = """SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION SELECT table_name, concat_ws(' ', column_name, data_type, is_nullable, column_default)
        FROM information_schema.columns WHERE table_schema = 'public'"""


def definitions(db):
    """Of each table, index and constraint, in the database's own words and in no order."""
    if db.dialect.name == "sqlite":  # which keeps the statement: a column that was added comes after the constraints
        rows = db.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        parts = {(name, part) for name, sql in rows for part in re.split(r"\s*[,()]\s*", sql)}
    else:
        parts = set(map(tuple, db.exec_driver_sql(POSTGRESQL_DEFINITIONS)))
    return {part for part in parts if schema.REVISION_TABLE not in part[0]}


def test_the_migrations_make_the_tables_that_the_code_expects(world, request, database_kind, tmp_path):
    with world.db.read() as db, empty(request, database_kind, tmp_path / "direct") as direct, direct.db.write() as own:
        command.check(schema.alembic_config(db))  # raises where they differ
        metadata.create_all(own)  # Alembic overlooks checks, defaults and the conditions of partial indexes
        assert definitions(db) == definitions(own)


def test_the_migrations_are_one_line_in_the_order_of_their_names():
    scripts = ScriptDirectory.from_config(schema.alembic_config(None))
    assert [script.revision for script in scripts.walk_revisions()][::-1] == schema.revisions()


def test_a_database_from_a_newer_release_is_refused(world):
    world.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer Rankwell"):
        Deployment.open(world.deployment.settings)


@pytest.mark.slow
@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize("words", ["serve", "web", "worker", "health worker", "migrate", "backup new.zip"])
def test_each_way_in_refuses_a_database_from_a_newer_release(world, words):
    world.sql("UPDATE alembic_version SET version_num = '9999'")
    refused = world.installation().run(*words.split(), check=False, timeout=60)
    assert refused.returncode == 1 and "newer Rankwell" in refused.stderr


def test_a_shared_database_is_not_migrated_behind_the_operators_back(empty_postgres, tmp_path):
    with pytest.raises(UserError, match="rankwell migrate"):
        Deployment.open(replace(Settings.embedded(tmp_path), database_url=empty_postgres))


def test_the_embedded_database_is_durable_private_and_checks_its_keys(tmp_path):
    deployment = Deployment.open(Settings.embedded(tmp_path / "odd ?#% name"))
    with deployment.db.read() as db:
        pragmas = [
            db.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous", "foreign_keys")
        ]
    assert pragmas == ["wal", 2, 1] and deployment.home.stat().st_mode & 0o077 == 0
    assert (deployment.home / "rankwell.db").exists()


def test_a_failed_transaction_leaves_nothing_and_a_snapshot_stands_still(world):
    world.load(planted(1))
    with pytest.raises(ZeroDivisionError), world.db.write() as db:
        db.exec_driver_sql("DELETE FROM judgments")
        raise ZeroDivisionError
    with world.db.snapshot() as db:
        assert db.exec_driver_sql("SELECT count(*) FROM judgments").scalar() == 1
        world.load(planted(3))
        assert db.exec_driver_sql("SELECT count(*) FROM judgments").scalar() == 1


@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_an_idle_connection_that_the_server_cut_is_replaced_unnoticed(world, monkeypatch):
    monkeypatch.setattr(database, "IDLE_SECONDS", 0)
    with world.db.read() as db, world.db.read() as other:
        pid = db.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        other.exec_driver_sql(f"SELECT pg_terminate_backend({pid}, 5000)")
    assert world.stranger().get("/healthz").status_code == 200


def test_a_database_of_the_first_release_opens_whole_and_its_imports_can_be_undone(world, request, tmp_path):
    world.load(planted(20) + list(ranked(5)))
    settings = Settings.embedded(tmp_path / "old")
    if not world.db.is_sqlite:
        settings = replace(settings, database_url=request.getfixturevalue("empty_postgres"))
    old = Deployment(settings)
    with old.db.write() as db, world.db.read() as source:
        command.upgrade(schema.alembic_config(db), "0002")
        (tables := sa.MetaData()).reflect(db)
        for table in (table for table in tables.sorted_tables if table.name not in ("alembic_version", "jobs")):
            for row in source.execute(table.select()).mappings():
                db.execute(table.insert(), {name: value for name, value in row.items() if value is not None})
    old.migrate()
    with World(old) as opened:
        assert opened.export() == world.export() != []
        assert "Undo" in opened["mia"].get("/projects/p/imports/1").text
        foreground.undo(old, opened.project(), 1)
        assert (opened.count("judgments"), opened.count("items")) == (0, 25)
