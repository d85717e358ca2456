"""The audit log: who did what, when and from where. Each act records itself, in its own transaction."""

import logging
import os
import pwd
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from rankwell.accounts.tables import audit_events as events
from rankwell.core import outages
from rankwell.core.database import Database

log = logging.getLogger(__name__)

Kind = Literal[
    "signed_in", "sign_in_failed", "signed_out", "sessions_ended",
    "user_added", "standing_changed", "password_set", "password_reset", "token_made", "token_revoked",
    "invitation_made", "invitation_used", "invitation_revoked", "score_url_made", "score_url_revoked", "role_set",
    "data_exported", "model_exported",
    "project_deleted", "item_erased", "import_undone", "set_deleted", "version_pruned",
    "version_promoted", "version_rolled_back",
    "backup_made", "backup_restored",
]  # fmt: skip
Via = Literal["page", "api", "command", "worker"]

FAILED_SIGN_INS_KEPT = 20_000  # the one kind that a stranger can add

_PROJECTS = sa.table("projects", sa.column("id"), sa.column("name"))


@dataclass(slots=True)
class Actor:
    via: Via
    address: str
    name: str | None = None


# The web app sets it for each request. Anything else acts as its process does.
acting: ContextVar[Actor | None] = ContextVar("acting", default=None)
_process_is: Via = "command"


def act_as_worker() -> None:
    global _process_is
    _process_is = "worker"


def act_as(name: str) -> None:
    """Say who is behind this request, once that is known."""
    actor().name = name


def actor() -> Actor:
    return acting.get() or Actor(_process_is, f"{_system_user()}@{socket.gethostname()}")


def record(
    db: sa.Connection, kind: Kind, project_id: int | None = None, subject: str | None = None, **details: object
) -> None:
    """`subject` is the user whom it concerns. `details` are plain JSON values, and never a secret or a prompt."""
    who = actor()
    project = sa.select(_PROJECTS.c.name).where(_PROJECTS.c.id == project_id).scalar_subquery() if project_id else None
    values = {"actor": who.name, "via": who.via, "address": who.address, "project": project, "subject": subject}
    given = {name: value for name, value in details.items() if value is not None}
    db.execute(events.insert().values(kind=kind, details=given, **values))
    if kind == "sign_in_failed":
        newest = sa.select(events.c.id).filter_by(kind=kind).order_by(events.c.id.desc())
        if too_old := db.scalar(newest.offset(FAILED_SIGN_INS_KEPT).limit(1)):
            db.execute(events.delete().where(events.c.kind == kind, events.c.id <= too_old))


def record_reading(database: Database, kind: Kind, project_id: int | None = None, **details: object) -> None:
    """For an export or a backup, which is how data is rescued from a full disk: then the process's log has it."""
    try:
        with database.write() as db:
            record(db, kind, project_id, None, **details)
    except Exception as error:
        if not outages.explained(error):
            raise
        who = actor()
        fields = {"kind": kind, "actor": who.name, "via": who.via, "address": who.address, "project_id": project_id}
        log.warning("The audit log could not be written: %s.", kind, extra={"fields": fields | details})


def _system_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container may run under a number that has no name
        return str(os.getuid())
