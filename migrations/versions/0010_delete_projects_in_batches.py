"""Mark a project as deleted while its rows go, and find the judgments of an annotator or an import by index."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("projects", sa.Column("deleted_at", sa.DateTime()))
    for owner in ("annotator", "import"):
        where = sa.text(f"{owner}_id IS NOT NULL")
        op.create_index(
            f"judgments_of_{owner}", "judgments", [f"{owner}_id", "item_id"], sqlite_where=where, postgresql_where=where
        )
