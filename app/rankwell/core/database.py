"""Connections and transactions, on SQLite or PostgreSQL."""

import fcntl
import math
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from rankwell.core.columns import metadata
from rankwell.core.errors import UserError

BUSY_SECONDS = 60
IDLE_SECONDS = 0.5

# PostgreSQL overprices the queue's queries, and would compile each at a hundred times the cost of running it. It would
# also start processes for each batch of an export, and price a lookup as on a spinning disk.
_POSTGRESQL_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" + "".join(
    f"; SET LOCAL {setting}"
    for setting in ("jit = off", "max_parallel_workers_per_gather = 0", "random_page_cost = 1.1")
)
# Writers find their rows by index while others wait. In the middle of an import, when its statistics are behind,
# PostgreSQL would rather scan and sort a whole table for each lease and each batch.
_POSTGRESQL_WRITE = "BEGIN" + "".join(
    f"; SET LOCAL {name} = off" for name in ("jit", "enable_seqscan", "enable_bitmapscan", "enable_sort")
)


class Database:
    """Connections are in autocommit mode, and a transaction is begun by name: a plain read costs one round trip."""

    def __init__(self, url: str) -> None:
        self.is_sqlite = url.startswith("sqlite:")
        if not url.startswith(("sqlite:///", "postgresql://", "postgresql+psycopg://")):
            raise UserError("RANKWELL_DATABASE_URL must begin with postgresql:// or sqlite:///.")
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            pool_size=10,
            max_overflow=5,
            pool_timeout=BUSY_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,  # keeps users' text and secrets out of tracebacks
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            connect_args={"timeout": BUSY_SECONDS} if self.is_sqlite else {"connect_timeout": 10},
        )
        # SQLite has one writer, and the others poll for their turn. Waiting on a lock is quicker and fairer.
        self._only_writer = threading.Lock()
        self._turns: dict[int, threading.Lock] = defaultdict(threading.Lock)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            sa.event.listen(self.engine, "checkout", self._check_if_idle)

    def read(self) -> sa.Connection:
        """A connection on which each statement sees what is committed at that moment."""
        return self.engine.connect()

    def snapshot(self) -> AbstractContextManager[sa.Connection]:
        """A connection on which every statement sees the same data."""
        return self._transaction("BEGIN" if self.is_sqlite else _POSTGRESQL_SNAPSHOT)

    @contextmanager
    def write(self, project_id: int | None = None) -> Iterator[sa.Connection]:
        """A transaction that commits on leaving the block, and rolls back on an exception.

        Those who are about to lock a project name it, so that they queue here and do not each hold a connection.
        """
        if not self.is_sqlite:
            turn = self._turns[project_id] if project_id else nullcontext()
            with turn, self._transaction(_POSTGRESQL_WRITE) as connection:
                yield connection
            return
        with self._only_writer, self.engine.begin() as connection:
            # A process that polls would lose again and again to an import, which is always back first. So only the one
            # that holds this file may ask.
            with Path(f"{self.engine.url.database}-next").open("ab", buffering=0) as next_in_line:
                fcntl.flock(next_in_line, fcntl.LOCK_EX)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def recount(self) -> None:
        """Refresh PostgreSQL's statistics after many new rows. Its own refresh may be a minute away."""
        if not self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(metadata.tables)}")

    def _check_if_idle(self, connection: Any, entry: sa.pool.ConnectionPoolEntry, _proxy: object) -> None:
        """Replace a connection that a restart or a firewall has cut. Pinging a busy one would slow every request."""
        last_used, entry.info["used"] = entry.info.get("used", math.inf), time.monotonic()
        if time.monotonic() - last_used > IDLE_SECONDS:
            try:
                self.engine.dialect.do_ping(connection)
            except self.engine.dialect.loaded_dbapi.Error as error:
                raise sa.exc.InvalidatePoolError from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        # Both drivers' commit() and rollback() end a transaction that was begun by a statement.
        with self.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")  # an erased item must not linger in free pages
    connection.create_function("lower", 1, _lower, deterministic=True)  # SQLite's own knows only ASCII


def _lower(text: str | None) -> str | None:
    return text and text.lower()
