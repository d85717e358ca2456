"""Which background processes are alive. Each says so in the database, since the embedded broker cannot be asked."""

import os
import socket
from collections import Counter
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rankwell.core.columns import now
from rankwell.core.tables import ServiceKind, services

ANNOUNCE_SECONDS = 5
GONE_AFTER = timedelta(seconds=4 * ANNOUNCE_SECONDS)


def announce(db: sa.Connection, kind: ServiceKind, *, trains: bool = False) -> None:
    withdraw(db, kind)
    insert = (sqlite if db.dialect.name == "sqlite" else postgresql).insert(services)
    row = {"kind": kind, "host": socket.gethostname(), "pid": os.getpid(), "seen_at": now(), "trains": trains}
    db.execute(insert.values(row).on_conflict_do_nothing())  # a worker may be doing two ticks at once


def withdraw(db: sa.Connection, kind: ServiceKind) -> None:
    me = (services.c.kind == kind) & (services.c.host == socket.gethostname()) & (services.c.pid == os.getpid())
    db.execute(services.delete().where(me | (services.c.seen_at < now() - timedelta(days=1))))


def alive(db: sa.Connection, *, on_this_host: bool = False) -> Counter[str]:
    """How many of each kind there are. Workers that take the jobs that load a model also count as "training"."""
    recent = sa.select(services.c.kind, services.c.trains).where(services.c.seen_at >= now() - GONE_AFTER)
    rows = db.execute(recent.where(services.c.host == socket.gethostname()) if on_this_host else recent).all()
    return Counter([row.kind for row in rows] + ["training" for row in rows if row.trains])
