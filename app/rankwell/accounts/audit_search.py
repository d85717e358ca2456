"""Reading the audit log, newest first, in a time that does not grow with it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, get_args

import sqlalchemy as sa

from rankwell.accounts.audit import Kind, Via
from rankwell.accounts.tables import audit_events as events
from rankwell.accounts.tables import users
from rankwell.core import names
from rankwell.core.columns import MAX_ID

_PROJECTS = sa.table("projects", sa.column("name"), sa.column("key"))


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    at: datetime
    kind: Kind
    actor: str | None
    via: Via
    address: str
    project: str | None
    subject: str | None
    details: dict[str, Any]


@dataclass(frozen=True)
class Filter:
    kind: Kind | None = None
    user: str | None = None  # who acted, or whom it concerns
    project: str | None = None
    since: date | None = None  # days in UTC, both included
    until: date | None = None


def search(db: sa.Connection, wanted: Filter, limit: int, before: int | None = None) -> list[Event]:
    """Up to `limit` events whose ids are below `before`."""
    first, last = _ids(db, wanted)
    listed = events.select().where(events.c.id.between(first, min(last, (before or MAX_ID) - 1)))
    listed = listed.order_by(events.c.id.desc()).limit(limit)
    if wanted.project:
        listed = listed.filter_by(project=_spelt(db, _PROJECTS, wanted.project))
    queries = [listed]
    if wanted.user:
        name = _spelt(db, users, wanted.user)
        queries = [listed.filter_by(actor=name), listed.filter_by(subject=name)]
    if wanted.kind or wanted.user or wanted.project:
        # The indexes are in the order of ids only within a kind.
        kinds = [wanted.kind] if wanted.kind else get_args(Kind)
        queries = [query.filter_by(kind=kind) for query in queries for kind in kinds]
    found = {row.id: row for query in queries for row in db.execute(query)}
    return [Event(*found[event_id]) for event_id in sorted(found, reverse=True)[:limit]]


def _ids(db: sa.Connection, wanted: Filter) -> tuple[int, int]:
    """Of the first and the last event on the wanted days."""
    first, last, one = 1, MAX_ID, sa.select(events.c.id).limit(1)
    if wanted.since:
        later = one.where(events.c.at >= datetime.combine(wanted.since, time.min, UTC))
        first = db.scalar(later.order_by(events.c.at)) or MAX_ID
    if wanted.until:
        earlier = one.where(events.c.at <= datetime.combine(wanted.until, time.max, UTC))
        last = db.scalar(earlier.order_by(events.c.at.desc())) or 0
    return first, last


def _spelt(db: sa.Connection, table: sa.TableClause, name: str) -> str:
    """As its owner spells it. A deleted project's name must be typed exactly."""
    name = names.checked(name)
    return db.scalar(sa.select(table.c.name).where(table.c.key == names.key(name))) or name
