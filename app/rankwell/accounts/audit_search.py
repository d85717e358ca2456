"""Reading the audit log, newest first, in a time that does not grow with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, get_args

import sqlalchemy as sa

from rankwell.accounts.audit import Kind, Via
from rankwell.accounts.tables import audit_events as events
from rankwell.accounts.tables import users
from rankwell.core import names
from rankwell.core.columns import MAX_ID, Id, Record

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
    last = min(last, (before or MAX_ID) - 1)
    if not (wanted.kind or wanted.user or wanted.project):
        newest = events.select().where(events.c.id.between(first, last)).order_by(events.c.id.desc())
        return [Event(*row) for row in db.execute(newest.limit(limit))]
    # An index is in the order of ids only within a kind, so each kind is read apart.
    found: dict[int, Record] = {}
    for names_by_column in _ways_to_match(db, wanted):
        kinds = {wanted.kind} if wanted.kind else set(get_args(Kind))
        for column, name in names_by_column.items():
            kinds.intersection_update(_kinds_with(db, events.c[column], name))
        listed = events.select().filter_by(**names_by_column).order_by(events.c.kind.desc(), events.c.id.desc())
        for kind in kinds:
            of_kind = listed.where(_within(db, kind, first, last)).limit(limit)
            found |= {row.id: row for row in db.execute(of_kind)}
    return [Event(*found[event_id]) for event_id in sorted(found, reverse=True)[:limit]]


def _within(db: sa.Connection, kind: str, first: int, last: int) -> sa.ColumnElement[bool]:
    if db.dialect.name == "sqlite":
        return (events.c.kind == kind) & events.c.id.between(first, last)
    # Told that the kind is fixed, PostgreSQL may walk the whole table by id, in the hope of early matches.
    low, high = (sa.tuple_(sa.literal(kind), sa.literal(bound, Id)) for bound in (first, last))
    return sa.tuple_(events.c.kind, events.c.id).between(low, high)


def _ways_to_match(db: sa.Connection, wanted: Filter) -> list[dict[str, str]]:
    project = {"project": _spelt(db, _PROJECTS, wanted.project)} if wanted.project else {}
    if not wanted.user:
        return [project]
    name = _spelt(db, users, wanted.user)
    return [project | {"actor": name}, project | {"subject": name}]


def _kinds_with(db: sa.Connection, column: sa.Column[str], name: str) -> Iterator[str]:
    """By hopping through the column's index, from one kind to the next."""
    kind, ordered = "", sa.select(events.c.kind).where(column == name).order_by(events.c.kind).limit(1)
    while kind := db.scalar(ordered.where(events.c.kind > kind)) or "":
        yield kind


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
