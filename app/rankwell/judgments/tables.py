"""Tables of annotators, their judgments, and the preferences derived from those."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Id, Json, Time, metadata, now, one_of, partial_index, reference, required, table
from rankwell.formats.rows import Strength

Origin = Literal["annotated", "imported", "model"]
Purpose = Literal["regular", "gold", "tie-break", "review", "re-judge"]

# A user and a name in an imported file are one annotator when they are spelt alike, so a team's export can move to a
# new server without anyone being asked twice. Users are never renamed or deleted.
annotators = table(
    "annotators",
    reference("project_id", "projects"),
    required("name", sa.Text),
    required("cursor", Id, default=0),  # nothing before this position in the queue is left for them
    sa.Column("left_out_at", Time),
    sa.Column("qualified", sa.Boolean),  # null until their qualification round has ended
    sa.UniqueConstraint("project_id", "name"),
    partial_index("left_out", "project_id", where="left_out_at IS NOT NULL"),
)

judgments = table(
    "judgments",
    reference("project_id", "projects"),
    reference("item_id", "items"),
    reference("annotator_id", "annotators", nullable=True),
    reference("lease_id", "leases", nullable=True),
    reference("import_id", "imports", nullable=True),
    required("purpose", sa.Text, default="regular"),
    required("origin", sa.Text),
    required("digest", sa.LargeBinary),  # of the annotator and the verdict
    required("shown", Json),  # response ids; ranks, best and ratings follow this order
    required("order_known", sa.Boolean),  # whether the annotator really saw them in this order
    sa.Column("ranks", Json),
    sa.Column("best", sa.Integer),
    required("all_bad", sa.Boolean),
    sa.Column("strength", sa.Text),
    sa.Column("ratings", Json),
    sa.Column("note", sa.Text),
    sa.Column("seconds", sa.Double),
    sa.Column("guidelines_version", sa.Integer),
    required("surplus", sa.Boolean),
    sa.Column("metadata", Json),  # only where it differs from the item's
    required("created_at", Time, default=now),
    sa.Column("superseded_at", Time),  # the only column that ever changes
    one_of("purpose", Purpose),
    one_of("origin", Origin),
    one_of("strength", Strength),
    sa.CheckConstraint("(lease_id IS NULL) <> (import_id IS NULL)", name="lease_or_import"),
    sa.CheckConstraint("ranks IS NULL OR best IS NULL", name="ranks_or_best"),
    sa.CheckConstraint("ranks IS NOT NULL OR best IS NOT NULL OR all_bad", name="says_something"),
    sa.Index(None, "project_id", "id"),
    sa.Index(None, "item_id", "annotator_id"),
    # Without these two, deleting any annotator or import would read every project's judgments.
    partial_index("judgments_of_annotator", "annotator_id", "item_id", where="annotator_id IS NOT NULL"),
    partial_index("judgments_of_import", "import_id", "item_id", where="import_id IS NOT NULL"),
    partial_index("model_judgments", "project_id", "id", where="origin = 'model'"),
    partial_index("judgments_of_lease", "lease_id", where="lease_id IS NOT NULL"),
    partial_index("one_per_lease", "lease_id", where="lease_id IS NOT NULL AND superseded_at IS NULL", unique=True),
    partial_index(
        "imported_once", "item_id", "digest", where="lease_id IS NULL AND superseded_at IS NULL", unique=True
    ),
)

preferences = sa.Table(
    "preferences",
    metadata,
    reference("judgment_id", "judgments"),
    reference("chosen_id", "responses", index=True),
    reference("rejected_id", "responses", index=True),
    sa.PrimaryKeyConstraint("judgment_id", "chosen_id", "rejected_id"),
    sa.CheckConstraint("chosen_id <> rejected_id", name="two_responses"),
    sqlite_with_rowid=False,
)
