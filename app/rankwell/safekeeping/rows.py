"""A table's rows as lines of JSON that are the same from SQLite and PostgreSQL, and back into either.

A line is a batch of rows, as an object of columns: that is quicker to convert, and compresses better, than row by row.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from rankwell.core import bulk

_MOST_ROWS = 2000
_LINE_BYTES = 2**21  # aimed at, since a row may hold a whole evaluation set

Convert = Callable[[Any], Any]
# Where JSON cannot hold every value: a column's type, the way to a string, and the way back.
_AS_STRINGS: list[tuple[type[Any], Convert, Convert]] = [
    (sa.LargeBinary, bytes.hex, bytes.fromhex),
    (sa.Float, repr, float),
]


def dump(db: sa.Connection, table: sa.Table) -> Iterator[tuple[int, bytes]]:
    """Each line, with its count of rows."""
    query = sa.select(*(_portable(db, column) for column in table.c)).order_by(*table.primary_key)
    wanted = 1
    statement = str(query.compile(db, compile_kwargs={"literal_binds": True}))
    on_the_server = {} if db.dialect.name == "sqlite" else {"name": "backup"}  # or it would send all rows at once
    with bulk.driver_cursor(db, statement, **on_the_server) as cursor:
        cursor.execute(statement)
        while rows := cursor.fetchmany(wanted):
            batch = {
                str(column.name): _converted(column, values, back=False)
                for column, values in zip(table.c, zip(*rows, strict=True), strict=True)
                if column.server_default or values.count(None) < len(values)
            }
            line = orjson.dumps(batch, option=orjson.OPT_APPEND_NEWLINE)
            yield len(rows), line
            wanted = max(1, min(2 * wanted, _MOST_ROWS, len(rows) * _LINE_BYTES // len(line)))


def load(db: sa.Connection, table: sa.Table, line: bytes) -> int:
    """Gives the count of rows."""
    batch = {name: _converted(table.c[name], values, back=True) for name, values in dict(orjson.loads(line)).items()}
    bulk.write(db, table, batch)
    return max(map(len, batch.values()))


def _portable(db: sa.Connection, column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """The value as SQLite stores it, which PostgreSQL also reads."""
    if isinstance(column.type, sa.JSON):
        return sa.cast(column, sa.Text).label(column.name)
    if isinstance(column.type, sa.Boolean):
        return sa.cast(column, sa.Integer).label(column.name)
    if isinstance(column.type, sa.DateTime) and db.dialect.name != "sqlite":
        return sa.func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US").label(column.name)
    return column


def _converted(column: sa.Column[Any], values: Sequence[Any], *, back: bool) -> Sequence[Any]:
    for kind, *ways in _AS_STRINGS:
        if isinstance(column.type, kind):
            convert = ways[back]
            return [None if value is None else convert(value) for value in values]
    return values
