"""The table of model versions."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Id, Json, Time, now, one_of, partial_index, reference, required, table

Decision = Literal["first", "no_worse", "live_unreadable", "worse", "no_better_than_chance", "no_validation"]

versions = table(
    "versions",
    reference("project_id", "projects"),
    reference("job_id", "jobs"),
    required("number", sa.Integer),
    required("live", sa.Boolean),
    required("decision", sa.Text),  # why it did or did not go live
    required("newest_judgment_id", Id),  # its snapshot holds no later one
    required("recipe", Json),
    required("data", Json),
    sa.Column("validation", Json),
    sa.Column("test", Json),
    sa.Column("retest", Json),  # on the test pairs of the last run during which it was live
    required("created_at", Time, default=now),
    one_of("decision", Decision),
    sa.UniqueConstraint("project_id", "number"),
    sa.UniqueConstraint("job_id"),
    partial_index("one_live_version", "project_id", where="live", unique=True),
)
