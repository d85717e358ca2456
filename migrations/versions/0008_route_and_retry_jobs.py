"""Record which workers train, and how often a job has been set back by a fault."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("services", sa.Column("trains", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("jobs", sa.Column("setbacks", sa.Integer(), server_default="0", nullable=False))
