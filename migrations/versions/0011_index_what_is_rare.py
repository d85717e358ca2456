"""Find withdrawn items, model-labelled judgments and flagged leases without reading a whole project."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.drop_index("flagged_leases", "leases")  # of two indexes that seem as good, SQLite takes the newer
    for name, table, column, condition in [
        ("flagged_leases", "leases", "item_id", "flag IS NOT NULL"),
        ("withdrawn_items", "items", "id", "withdrawn"),
        ("model_judgments", "judgments", "id", "origin = 'model'"),
    ]:
        where = sa.text(condition)
        op.create_index(name, table, ["project_id", column], sqlite_where=where, postgresql_where=where)
