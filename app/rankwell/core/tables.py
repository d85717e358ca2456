"""Tables of background jobs, and of the processes that do them."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Id, Json, Time, metadata, now, one_of, partial_index, reference, required, table

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
ServiceKind = Literal["worker", "beat", "scorer"]

jobs = table(
    "jobs",
    reference("project_id", "projects", index=True),
    required("kind", sa.Text),
    required("state", sa.Text, default="queued"),
    required("options", Json),
    required("attempt", Id, default=0),
    required("setbacks", sa.Integer, server_default="0"),  # the attempts that a crash or an outage has ended
    sa.Column("progress", Json),
    sa.Column("error", Json),  # a message template and its values
    required("created_at", Time, default=now),
    sa.Column("started_at", Time),
    sa.Column("heartbeat_at", Time),
    sa.Column("finished_at", Time),
    one_of("state", JobState),
    partial_index("one_active_run", "project_id", where="kind = 'run' AND state IN ('queued', 'running')", unique=True),
    sa.Index(None, "state"),
)

job_lines = table(
    "job_lines",
    reference("job_id", "jobs", index=True),
    required("text", sa.Text),
    required("created_at", Time, default=now),
)

# Apart from the job's row, which every heartbeat rewrites.
job_curves = sa.Table(
    "job_curves",
    metadata,
    reference("job_id", "jobs"),
    required("curve", Json),
    sa.PrimaryKeyConstraint("job_id"),
)

services = sa.Table(
    "services",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("pid", Id, primary_key=True, autoincrement=False),
    required("seen_at", Time),
    required("trains", sa.Boolean, server_default=sa.false()),
    one_of("kind", ServiceKind),
)
