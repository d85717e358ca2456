"""Deployments to restore into, and all that one holds."""

from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa

from rankwell.core.columns import metadata
from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests import servers
from tests.world import World


@contextmanager
def empty(request, kind, home):
    settings = Settings.embedded(home)
    if kind == "postgresql":
        settings = replace(settings, database_url=request.getfixturevalue("empty_postgres"))
        request.addfinalizer(lambda: servers.drop_database(settings.database_url))
    with World(Deployment(settings)) as made:
        yield made


def rows_of(world):
    """Through the app's own column types. A restore adds to the audit log."""
    tables = (table for table in metadata.sorted_tables if table.name != "audit_events")
    return {table.name: world.sql(table.select().order_by(*table.primary_key)) for table in tables}


def files_of(world):
    home = world.deployment.home
    paths = [*home.glob("models/**/*"), *home.glob("imports/**/*"), *home.glob("restoring/**/*")]
    return {str(path.relative_to(home)): path.read_bytes() for path in paths if path.is_file()}


def tables_of(world):
    with world.db.read() as db:
        return sa.inspect(db).get_table_names()
