"""Loading tables without their indexes and foreign keys: building those afterwards is several times quicker."""

import sqlalchemy as sa

# Each gives a table, the statement that drops something of it, and the one that makes that again.
_SQLITE = """SELECT tbl_name, printf('DROP INDEX "%w"', name), sql FROM sqlite_master
    WHERE type = 'index' AND sql IS NOT NULL ORDER BY rowid"""
_POSTGRESQL_CONSTRAINTS = """SELECT relname,
        format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(k.oid))
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
    WHERE contype IN ('f', 'p', 'u') AND pg_table_is_visible(c.oid) ORDER BY contype"""  # foreign keys go first
_POSTGRESQL_INDEXES = """SELECT relname, format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE pg_table_is_visible(c.oid)"""

_SQLITE_CACHE_KB = 64_000


def set_aside(db: sa.Connection, tables: list[sa.Table]) -> list[tuple[str, sa.TextClause]]:
    """Gives the statements that bring them back, in order, each with its table's name."""
    is_sqlite, names = db.dialect.name == "sqlite", {table.name for table in tables}
    if is_sqlite:  # whose keys stay, and are filled in no order
        db.exec_driver_sql(f"PRAGMA cache_size = -{_SQLITE_CACHE_KB}")
    rebuilding = []
    for query in [_SQLITE] if is_sqlite else [_POSTGRESQL_CONSTRAINTS, _POSTGRESQL_INDEXES]:
        for name, drop, make in db.execute(sa.text(query)).all():
            if name in names:
                db.execute(sa.text(drop))
                rebuilding.append((name, sa.text(make)))
    # SQLite's planner breaks ties between indexes by their order, so that is kept. A foreign key needs its primary key.
    return rebuilding if is_sqlite else rebuilding[::-1]
