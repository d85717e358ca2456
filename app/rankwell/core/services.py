"""Which background processes are alive. Each says so in the database, since the embedded broker cannot be asked."""

import os
import socket
from collections import Counter
from datetime import timedelta

import sqlalchemy as sa

from rankwell.core.columns import now
from rankwell.core.tables import ServiceKind, services

ANNOUNCE_SECONDS = 5
GONE_AFTER = timedelta(seconds=4 * ANNOUNCE_SECONDS)


def announce(db: sa.Connection, kind: ServiceKind) -> None:
    withdraw(db, kind)
    db.execute(services.insert().values(kind=kind, host=socket.gethostname(), pid=os.getpid(), seen_at=now()))


def withdraw(db: sa.Connection, kind: ServiceKind) -> None:
    me = (services.c.kind == kind) & (services.c.host == socket.gethostname()) & (services.c.pid == os.getpid())
    db.execute(services.delete().where(me | (services.c.seen_at < now() - timedelta(days=1))))


def alive(db: sa.Connection, *, on_this_host: bool = False) -> Counter[str]:
    """How many of each kind there are."""
    recent = sa.select(services.c.kind).where(services.c.seen_at >= now() - GONE_AFTER)
    return Counter(db.scalars(recent.where(services.c.host == socket.gethostname()) if on_this_host else recent))
