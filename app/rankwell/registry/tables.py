"""Tables of model versions, their evaluations, and the extra sets on which they are scored."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Id, Json, Time, metadata, now, one_of, partial_index, reference, required, table

Decision = Literal[
    "first", "no_worse", "live_unreadable", "worse", "no_better_than_chance", "no_validation", "live_pinned",
    "live_changed",
]  # fmt: skip

versions = table(
    "versions",
    reference("project_id", "projects"),
    reference("job_id", "jobs"),
    required("number", sa.Integer),
    required("live", sa.Boolean),
    required("decision", sa.Text),  # why its run did or did not make it live
    required("newest_judgment_id", Id),  # its snapshot holds no later one
    required("recipe", Json),
    required("data", Json),
    sa.Column("validation", Json),
    sa.Column("test", Json),
    sa.Column("retest", Json),  # on the test pairs of the last run during which it was live; {} if it had none
    sa.Column("comparison", Json),  # with the version that was live during its run, or else the one before it
    required("pinned", sa.Boolean, default=False),
    sa.Column("replaced", sa.Integer),  # the number of the version to which a rollback from this one leads
    sa.Column("promoted_by", sa.Text),  # who last made it live by hand
    sa.Column("promoted_at", Time),
    sa.Column("scored_at", Time),  # to the hour, when a caller last had it score something
    sa.Column("pruned_at", Time),
    required("created_at", Time, default=now),
    one_of("decision", Decision),
    sa.CheckConstraint("pruned_at IS NULL OR NOT (live OR pinned)", name="kept"),
    sa.UniqueConstraint("project_id", "number"),
    sa.UniqueConstraint("job_id"),
    partial_index("one_live_version", "project_id", where="live", unique=True),
)

# Of the last run that tested the version: its own, or one during which it was live.
evaluations = sa.Table(
    "evaluations",
    metadata,
    reference("version_id", "versions"),
    required("analysis", Json),
    sa.Column("learning", Json),  # always of its own run
    required("scores", sa.LargeBinary),  # of validation and test responses
    sa.Column("pairs", sa.LargeBinary),  # the test pairs, kept only with the project's newest version
    sa.PrimaryKeyConstraint("version_id"),
)

evaluation_sets = table(
    "evaluation_sets",
    reference("project_id", "projects"),
    required("name", sa.Text),
    required("key", sa.Text),
    required("counts", Json),
    required("problems", Json),
    required("model_labelled", sa.Boolean),
    required("created_at", Time, default=now),
    required("content", sa.LargeBinary),  # gzipped JSON Lines, a prompt on each
    sa.UniqueConstraint("project_id", "key"),
)

set_results = sa.Table(
    "set_results",
    metadata,
    reference("set_id", "evaluation_sets"),
    reference("version_id", "versions", index=True),
    reference("job_id", "jobs", index=True),
    sa.Column("result", Json),  # none until the job has ended well
    sa.PrimaryKeyConstraint("set_id", "version_id"),
)
