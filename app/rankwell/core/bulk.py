"""Inserting many rows, the quickest way that each database has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import orjson
import sqlalchemy as sa

_FEW = 8  # up to this many, one ordinary statement is quicker
_ROWS_A_STATEMENT = 250
_CACHE_KB = 16_000


def insert(db: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> Sequence[int]:
    """The new rows' ids, in order, if the table has those. Every row has the same keys."""
    has_ids = "id" in table.c
    if not rows:
        return []
    if len(rows) <= _FEW:
        statement = _statement(table)
        if has_ids:
            return [db.execute(statement, row).scalar_one() for row in rows]
        db.execute(statement, rows)
        return []
    ids = _reserve(db, table, len(rows)) if has_ids else []
    columns: dict[str, Iterable[Any]] = {"id": ids} if has_ids else {}
    for column in table.c:
        if column.name in rows[0]:
            given = list(map(itemgetter(column.name), rows))
            if given.count(None) < len(given):  # binding a null takes SQLite's driver longer than any value
                columns[column.name] = _encoded(db, column, given)
        elif isinstance(column.default, sa.ColumnDefault):
            columns[column.name] = repeat(_encoded(db, column, [column.default.arg])[0], len(rows))
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KB}")  # or a batch's pages are written before it commits
    write(db, table, columns)
    return ids


def write(db: sa.Connection, table: sa.Table, columns: Mapping[str, Iterable[Any]]) -> None:
    """Insert values that the driver takes as they are."""
    quote = db.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(map(quote, columns))})"
    values = list(zip(*columns.values(), strict=True))
    if db.dialect.name == "sqlite":
        marks = f"({','.join('?' * len(columns))})"
        for start in range(0, len(values), _ROWS_A_STATEMENT):
            some = values[start : start + _ROWS_A_STATEMENT]
            db.exec_driver_sql(f"INSERT INTO {target} VALUES {','.join([marks] * len(some))}", tuple(chain(*some)))
    else:
        _copy(db, f"COPY {target} FROM STDIN", values)


@cache
def _statement(table: sa.Table) -> sa.Executable:
    return table.insert().returning(table.c.id) if "id" in table.c else table.insert()


def _reserve(db: sa.Connection, table: sa.Table, count: int) -> Sequence[int]:
    if db.dialect.name == "sqlite":  # whose one writer is the caller
        last = db.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar() or 0
        return range(last + 1, last + 1 + count)
    reserve = """SELECT array_agg(nextval(counter))
        FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) AS counter, generate_series(1, %s)"""
    return sorted(db.exec_driver_sql(reserve, (table.name, count)).scalar_one())


def _encoded(db: sa.Connection, column: sa.Column[Any], values: list[Any]) -> list[Any]:
    if isinstance(column.type, sa.JSON):
        return [None if value is None else orjson.dumps(value).decode() for value in values]
    if isinstance(column.type, sa.Boolean) and db.dialect.name == "sqlite":
        return [None if value is None else int(value) for value in values]
    encode = column.type.dialect_impl(db.dialect).bind_processor(db.dialect)
    if encode is None or not isinstance(column.type, sa.TypeDecorator):  # both drivers take the others as they are
        return values
    encoded = {value: encode(value) for value in set(values)}
    return [encoded[value] for value in values]


def _copy(db: sa.Connection, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
    with driver_cursor(db, statement) as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)


@contextmanager
def driver_cursor(db: sa.Connection, statement: str, **options: object) -> Iterator[Any]:
    """The driver's own, whose errors in doing this statement become SQLAlchemy's."""
    driver = db.dialect.loaded_dbapi
    try:
        with closing(db.connection.cursor(**options)) as cursor:
            yield cursor
    except driver.Error as error:
        raise sa.exc.DBAPIError.instance(statement, None, error, driver.Error) from error
