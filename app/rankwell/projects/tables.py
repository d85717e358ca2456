"""Tables of projects, their people, and the texts to be compared."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Id, Json, Time, metadata, now, one_of, partial_index, reference, required, table
from rankwell.formats.rows import Split

Role = Literal["annotator", "reviewer", "manager"]
ProjectState = Literal["active", "paused", "archived"]
Task = Literal["rank", "best"]
Selection = Literal["random", "model"]
ExtraVote = Literal["overlap", "tie-break", "given", "dropped"]  # why one more is wanted, or what became of that


def _added_by() -> sa.Column[int]:
    """The import that added a row, so that it can be undone. With a foreign key, this would need an index."""
    return sa.Column("import_id", Id)


projects = table(
    "projects",
    required("name", sa.Text),
    required("key", sa.Text, unique=True),
    required("state", sa.Text, default="active"),
    required("is_sample", sa.Boolean),
    required("overlap", sa.Integer, default=1),
    required("lease_minutes", sa.Integer, default=30),
    required("task", sa.Text, default="rank"),
    required("max_shown", sa.Integer, default=16),
    required("ask_strength", sa.Boolean, default=False),
    required("ask_ratings", sa.Boolean, default=False),
    required("require_note", sa.Boolean, default=False),
    sa.Column("guidelines_version", sa.Integer),
    required("schedule_on", sa.Boolean, default=True),
    required("schedule_minutes", sa.Integer, default=60),
    required("schedule_judgments", sa.Integer, default=100),
    required("recipe", Json, default={}),  # only what differs from the defaults
    required("created_at", Time, default=now),
    sa.Column("imported_at", Time),  # when an import last stored rows
    # The server's defaults are for projects from before these settings, which go on as they did.
    required("overlap_percent", sa.Integer, default=5, server_default="0"),
    required("tie_break", sa.Boolean, default=True, server_default=sa.false()),
    required("gold_percent", sa.Integer, default=5, server_default="0"),
    required("qualification_items", sa.Integer, server_default="0"),
    required("qualification_percent", sa.Integer, server_default="70"),
    required("selection", sa.Text, default="model", server_default="random"),
    required("scored_up_to", Id, server_default="0"),  # the newest item that the model's priorities take into account
    sa.Column("relabelled_at", Time),  # when a review, or leaving someone out, last changed which votes count
    sa.Column("deleted_at", Time),  # of a large one, whose rows are still being removed
    one_of("state", ProjectState),
    one_of("task", Task),
)

members = sa.Table(
    "members",
    metadata,
    reference("project_id", "projects"),
    reference("user_id", "users", index=True),
    required("role", sa.Text),
    sa.PrimaryKeyConstraint("project_id", "user_id"),
    one_of("role", Role),
)

guidelines = sa.Table(
    "guidelines",
    metadata,
    reference("project_id", "projects"),
    required("version", sa.Integer),
    required("text", sa.Text),
    required("author", sa.Text),
    required("created_at", Time, default=now),
    sa.PrimaryKeyConstraint("project_id", "version"),
)

# The split of each named group and opening question. It outlives an erased prompt, which may be imported again.
groups = sa.Table(
    "groups",
    metadata,
    required("digest", sa.LargeBinary),
    reference("project_id", "projects"),
    required("split", sa.Text),
    _added_by(),
    sa.PrimaryKeyConstraint("digest", "project_id"),
    one_of("split", Split),
    sqlite_with_rowid=False,
)

prompts = table(
    "prompts",
    reference("project_id", "projects"),
    required("digest", sa.LargeBinary),
    required("split", sa.Text),
    sa.Column("group_name", sa.Text),
    required("messages", Json),
    _added_by(),
    # Of a row that came without responses to compare, for the items that are generated from it.
    sa.Column("external_id", sa.Text),
    sa.Column("metadata", Json),
    sa.UniqueConstraint("digest", "project_id"),
    sa.Index(None, "project_id", "id"),
    one_of("split", Split),
)

responses = table(
    "responses",
    reference("prompt_id", "prompts"),
    required("digest", sa.LargeBinary),
    required("text", sa.Text),
    required("cut_off", sa.Boolean, server_default=sa.false()),  # by the token limit, when it was sampled
    _added_by(),
    sa.UniqueConstraint("prompt_id", "digest"),
)

sources = table(
    "sources",
    reference("response_id", "responses"),
    required("name", sa.Text),
    sa.Column("settings", Json),  # how the response was sampled
    _added_by(),
    sa.UniqueConstraint("response_id", "name"),
)

items = table(
    "items",
    reference("project_id", "projects"),
    reference("prompt_id", "prompts"),
    required("digest", sa.LargeBinary),
    required("position", Id),  # its place in the queue
    required("free", sa.Integer),  # slots, less judgments and open leases; below zero with surplus votes
    required("withdrawn", sa.Boolean, default=False),
    required("gold", sa.Boolean),
    required("response_ids", Json),
    sa.Column("external_id", sa.Text),
    sa.Column("metadata", Json),
    sa.Column("rejudged_at", Time),  # when it was first sent to be judged again
    _added_by(),
    required("reviewed", sa.Boolean, server_default=sa.false()),  # it has a standing review
    sa.Column("gold_import_id", Id),  # an import that made it gold after it was added, and so gave its answer
    sa.Column("extra_vote", sa.Text),
    sa.Column("ask", Json),  # the responses to show, where that is not left to chance
    sa.Column("priority", sa.Double),  # among the model's picks; the highest goes first
    sa.Column("doubt", sa.Double),  # how confidently a model that did not learn from it contradicts its label
    sa.UniqueConstraint("prompt_id", "digest"),
    sa.Index(None, "project_id", "id"),
    partial_index("gold_items", "project_id", "position", where="gold"),
    partial_index("priorities", "project_id", "priority", where="priority IS NOT NULL"),
    partial_index("doubts", "project_id", "doubt", where="doubt IS NOT NULL"),
    partial_index("queue", "project_id", "position", where="free > 0 AND NOT withdrawn"),
    partial_index("withdrawn_items", "project_id", "id", where="withdrawn"),
)
IS_WITHDRAWN: sa.ColumnElement[bool] = sa.literal_column("items.withdrawn")  # as its index spells it

# The last count of a large project's items and judgments.
censuses = sa.Table(
    "censuses",
    metadata,
    reference("project_id", "projects"),
    required("counts", Json),
    required("taken_at", Time, default=now),
    sa.PrimaryKeyConstraint("project_id"),
)

imports = table(
    "imports",
    reference("project_id", "projects", index=True),
    required("file_name", sa.Text),
    required("counts", Json),
    required("problems", Json),  # the first rejected rows: line, message template and values
    required("created_at", Time, default=now),
    sa.Column("finished_at", Time),
    sa.Column("undone_at", Time),
    sa.Column("job_id", Id),  # the latest that stored or undid it; none while it is only previewed
    sa.Column("options", Json),  # how to read the file; none in an import by release 0.1
    sa.Column("path", sa.Text),  # of a command's file, which is read in place
    sa.Column("digest", sa.LargeBinary),  # of the file
    sa.Column("replaced", Json),  # the judgments of other imports that its rows say were taken back
)
