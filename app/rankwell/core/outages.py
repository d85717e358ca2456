"""Faults that pass, after which the same work will succeed: a database that is down, and a disk that is full."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from rankwell.core.errors import UnavailableError

log = logging.getLogger(__name__)

_POSTGRESQL_DISK_FULL = "53100"


def explained(error: BaseException) -> UnavailableError | None:
    """None for any other error. The message is fit for anyone to read."""
    if isinstance(error, UnavailableError):
        return error
    if _is_disk_full(error):
        return UnavailableError("The server's disk is full. Try again once some space has been freed.")
    has_lost_connection = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    if has_lost_connection or isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return UnavailableError("The database is not answering. Try again in a moment.")
    return None


def cause(error: BaseException) -> str:
    """In the system's or the database's own words, for the operator."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


@contextmanager
def survived(doing: str) -> Iterator[None]:
    """For work that is repeated anyway: an outage ends the block with a line in the log."""
    try:
        yield
    except Exception as error:
        if not explained(error):
            raise
        log.warning("Could not %s: %s", doing, cause(error))


def _is_disk_full(error: BaseException) -> bool:
    original = getattr(error, "orig", error)
    return (
        getattr(original, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(original, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(original, "sqlstate", None) == _POSTGRESQL_DISK_FULL
    )
