"""Keep the id and the metadata of a prompt that awaits responses."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("prompts", sa.Column("external_id", sa.Text()))
    op.add_column("prompts", sa.Column("metadata", sa.JSON(none_as_null=True)))
