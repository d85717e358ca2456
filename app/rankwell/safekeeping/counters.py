"""The last id that each table gave out. Folders and watermarks rely on none being used twice, even a deleted row's."""

import sqlalchemy as sa


def is_counted(table: sa.Table) -> bool:
    return list(table.primary_key.columns.keys()) == ["id"]


def last(db: sa.Connection, table: sa.Table) -> int:
    if db.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))"
    return db.scalar(sa.text(query), {"table": table.name}) or 0


def highest_in_use(db: sa.Connection, table: sa.Table) -> int:
    return db.scalar(sa.select(sa.func.max(table.c.id))) or 0


def advance(db: sa.Connection, table: sa.Table, to: int = 0) -> None:
    """To this id or the highest in use, and never back."""
    values = {"table": table.name, "to": (to := max(to, highest_in_use(db, table)))}
    if to <= last(db, table):
        return
    if db.dialect.name == "sqlite":
        db.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        db.execute(sa.text("INSERT INTO sqlite_sequence (name, seq) VALUES (:table, :to)"), values)
    else:
        db.execute(sa.text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :to)"), values)
