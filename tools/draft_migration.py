"""Drafts the migration to the present tables: `python -m tools.draft_migration 0002 "Add the table of x."`"""

import sys

import sqlalchemy as sa
from alembic import command

from rankwell.core.schema import alembic_config

if __name__ == "__main__":
    with sa.create_engine("sqlite://").begin() as connection:
        command.upgrade(alembic_config(connection), "head")
        command.revision(alembic_config(connection), sys.argv[2], autogenerate=True, rev_id=sys.argv[1])
