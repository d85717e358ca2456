"""The metadata that every table joins, and column types that behave alike on SQLite and PostgreSQL."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, get_args

import orjson
import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

# SQLite numbers rows by itself only in a column of the type INTEGER, which has 64 bits there.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MAX_ID = 2**63 - 1
Json = sa.JSON(none_as_null=True)
Record = sa.Row[*tuple[Any, ...]]  # a row of any query


class Time(sa.TypeDecorator[datetime]):
    """An instant, stored in UTC without its zone, since SQLite drops zones silently."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class _Plain(sa.types.UserDefinedType[object]):
    cache_ok = True


def now() -> datetime:
    return datetime.now(UTC)


def digest(value: object) -> bytes:
    """Sixteen bytes that identify a JSON value. They are stored, so the recipe must never change."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).digest()[:16]


def table(name: str, *parts: Any) -> sa.Table:
    """A table with an `id` that is never used twice, so that folders and watermarks can rely on it."""
    return sa.Table(name, metadata, sa.Column("id", Id, primary_key=True), *parts, sqlite_autoincrement=True)


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def reference(name: str, to: str, *, nullable: bool = False, index: bool = False) -> sa.Column[Any]:
    """A foreign key whose row goes when the one that it points to does."""
    return sa.Column(name, Id, sa.ForeignKey(f"{to}.id", ondelete="CASCADE"), nullable=nullable, index=index)


def one_of(column: str, literal: Any) -> sa.CheckConstraint:
    return sa.CheckConstraint(sa.column(column).in_(get_args(literal)), name=column)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    return sa.Index(name, *columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def unindexed(number: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """A column whose index must not be used: a planner that has yet to count a new project takes it for a small one.

    Also for the order of a few rows in a write, where PostgreSQL would rather read the whole table than sort them.
    """
    return number + constant(0)


def among(column: sa.Column[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """As `in_`, for values that the driver takes as they are. Looking at each would take longer than the query."""
    return column.in_(sa.bindparam(None, list(values), expanding=True, type_=_Plain()))


def constant(value: str | int) -> sa.ColumnElement[Any]:
    """A value written into the SQL itself: a planner cannot match a bound parameter to a partial index."""
    return sa.literal_column(repr(value))
