"""Tables of users, of the secrets that stand for them, and of what they did. A secret is stored only as its hash."""

from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Json, Time, now, one_of, reference, required, table

CredentialKind = Literal["session", "token"]
LinkKind = Literal["setup", "invitation", "reset"]

users = table(
    "users",
    required("name", sa.Text),
    required("key", sa.Text, unique=True),
    sa.Column("password_hash", sa.Text),
    required("is_admin", sa.Boolean),
    required("active", sa.Boolean, default=True),
    required("created_at", Time, default=now),
)

credentials = table(
    "credentials",
    reference("user_id", "users", index=True),
    required("kind", sa.Text),
    required("digest", sa.LargeBinary, unique=True),
    required("label", sa.Text, default=""),
    required("created_at", Time, default=now),
    sa.Column("expires_at", Time),
    sa.Column("used_at", Time),  # to within a few minutes
    sa.Column("address", sa.Text),  # from which it was used then
    one_of("kind", CredentialKind),
)

links = table(
    "links",
    required("kind", sa.Text),
    required("digest", sa.LargeBinary, unique=True),
    required("grant", Json),  # what opening the link gives
    reference("user_id", "users", nullable=True),  # whose password a reset sets
    reference("project_id", "projects", nullable=True),  # what an invitation admits to
    reference("author_id", "users", nullable=True),
    required("expires_at", Time),
    one_of("kind", LinkKind),
)

score_urls = table(
    "score_urls",
    required("digest", sa.LargeBinary, unique=True),
    reference("version_id", "versions", index=True),
    reference("author_id", "users"),
    required("label", sa.Text),
    required("created_at", Time, default=now),
)

failed_sign_ins = table(
    "failed_sign_ins",
    required("name", sa.LargeBinary, index=True),  # hashed: people type passwords into the name field
    required("address", sa.Text, index=True),
    required("created_at", Time, default=now, index=True),
)

# Names, not keys: an event outlives the user and the project that it speaks of.
audit_events = table(
    "audit_events",
    required("at", Time, default=now, index=True),
    required("kind", sa.Text),
    sa.Column("actor", sa.Text),  # the user who acted, if one did
    required("via", sa.Text),
    required("address", sa.Text),
    sa.Column("project", sa.Text),
    sa.Column("subject", sa.Text),  # the user whose account or role it concerns
    required("details", Json),
    sa.Index(None, "kind", "id"),
    sa.Index(None, "actor", "kind", "id"),
    sa.Index(None, "subject", "kind", "id"),
    sa.Index(None, "project", "kind", "id"),
)
