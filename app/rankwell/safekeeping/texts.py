"""Checking that prompts and responses are still the texts of which their digests were taken."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson
import sqlalchemy as sa

from rankwell.core.columns import digest
from rankwell.core.database import Database
from rankwell.projects.tables import items, projects, prompts, responses
from rankwell.safekeeping.findings import RESTORE, Report
from rankwell.safekeeping.progress import Progress

_BATCH = 1000
_REMEDY = f"{RESTORE} Or erase every item that has it, on the item's page, and import those again."

Decode = Callable[[bytes], object]


def check(database: Database, report: Report, progress: Progress) -> None:
    for prompt_id in _changed(database, prompts.c.messages, orjson.loads, progress):
        _add(database, report, prompts.c.id == prompt_id, f"prompt {prompt_id}")
    for response_id in _changed(database, responses.c.text, bytes.decode, progress):
        its_prompt = sa.select(responses.c.prompt_id).filter_by(id=response_id).scalar_subquery()
        _add(database, report, prompts.c.id == its_prompt, f"response {response_id}", response_id)


def _changed(database: Database, column: sa.Column[Any], decode: Decode, progress: Progress) -> Iterator[int]:
    table = column.table
    # As bytes, so that a text which is no longer UTF-8, or JSON, is a finding and does not end the check.
    raw = sa.cast(column, sa.LargeBinary) if database.is_sqlite else sa.func.convert_to(column.cast(sa.Text), "UTF8")
    in_order = sa.select(table.c.id, table.c.digest, raw).order_by(table.c.id).limit(_BATCH)
    with database.read() as db:
        newest = db.scalar(sa.select(sa.func.max(table.c.id))) or 0
    after = 0
    while after < newest:
        progress(f"Checking {table.name}", after, newest)
        with database.read() as db:
            rows = db.execute(in_order.where(table.c.id > after)).all()
        yield from (row_id for row_id, stored, text in rows if not _matches(stored, text, decode))
        after = rows[-1].id if rows else newest


def _matches(stored: bytes, text: bytes, decode: Decode) -> bool:
    with suppress(ValueError, TypeError):
        return digest(decode(text)) == stored
    return False


def _add(
    database: Database, report: Report, is_its_prompt: sa.ColumnElement[bool], what: str, response_id: int | None = None
) -> None:
    """The place names the first item that shows the text, since only items have pages."""
    owners = sa.select(projects.c.name, *items.c["id", "response_ids"]).select_from(
        prompts.join(projects).outerjoin(items, items.c.prompt_id == prompts.c.id)
    )
    with database.read() as db:
        rows = db.execute(owners.where(is_its_prompt).order_by(items.c.id)).all()
    if rows:  # else it has been erased since
        shown_in = [f"item {row.id}" for row in rows if row.id and response_id in (None, *row.response_ids)]
        place = ", ".join([f"project {rows[0].name}", *shown_in[:1], what])
        report.add("text", place, "Its text has changed since it was stored.", _REMEDY)
