"""Filling an empty database by SQL, because a million rows take too long through the app."""

import hashlib

import sqlalchemy as sa

from rankwell.annotation.tables import leases
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects.tables import items, prompts, responses, sources

FIRST_POSITION = 2**32  # where the first arrival of items begins
SHUFFLE = 2_654_435_761  # a prime, so that multiplying by it permutes the places in the queue

_TABLES = (prompts, responses, sources, items, leases, judgments, preferences)


def numbers(count):
    """What makes `numbers` a table of the ids from 1 to `count`."""
    return f"WITH RECURSIVE numbers (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM numbers WHERE id < {count})"


def counted_digest(is_sqlite, number):
    return f"CAST(printf('%016d', {number}) AS BLOB)" if is_sqlite else f"int8send(0) || int8send({number})"


def true_digest(is_sqlite, json_text):
    """As `columns.digest` gives for the value that this compact JSON, with its keys in order, spells."""
    encoded = f"CAST({json_text} AS BLOB)" if is_sqlite else f"convert_to({json_text}, 'UTF8')"
    return f"substr(sha256({encoded}), 1, 16)"


def load(database, statements):
    """Without indexes, foreign keys or a journal meanwhile."""
    indexes = [index for table in _TABLES for index in table.indexes]
    with database.read() as db:
        database.engine.dispose()  # SQLite changes its journal only with no other connection open
        db.detach()  # so that no later query inherits these settings
        if database.is_sqlite:
            db.connection.create_function("sha256", 1, lambda data: hashlib.sha256(data).digest())
            made = db.scalars(sa.text("SELECT name FROM sqlite_master ORDER BY rowid")).all()
            indexes.sort(key=lambda index: made.index(index.name))  # its planner breaks ties by this order
            before = ["PRAGMA foreign_keys=OFF", "PRAGMA synchronous=OFF", "PRAGMA cache_size=-1000000"]
            before += ["PRAGMA journal_mode=OFF"]
            after = ["PRAGMA synchronous=FULL", "PRAGMA journal_mode=WAL"]
        else:
            before = ["SET session_replication_role=replica", "SET work_mem='256MB'"]  # the first skips foreign keys
            before += ["SET maintenance_work_mem='512MB'"]
            numbered = [table.name for table in _TABLES if "id" in table.c]
            after = [f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}" for name in numbered]
            after += ["VACUUM ANALYZE", "CHECKPOINT"]  # or they would come by themselves, during the measurement
        _execute(db, before)
        for index in indexes:
            index.drop(db)
        _execute(db, statements)
        for index in indexes:
            index.create(db)
        _execute(db, after)


def _execute(db, statements):
    for statement in statements:
        db.execute(sa.text(statement)).close()
