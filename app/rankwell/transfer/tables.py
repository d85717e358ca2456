"""The table of imports."""

import sqlalchemy as sa

from rankwell.core.columns import Json, Time, now, reference, required, table

imports = table(
    "imports",
    reference("project_id", "projects", index=True),
    required("file_name", sa.Text),
    required("counts", Json),
    required("problems", Json),  # the first rejected rows: line, message template and values
    required("created_at", Time, default=now),
    sa.Column("finished_at", Time),
)
