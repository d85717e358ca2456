"""Prompts with the responses that they have so far."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.formats.rows import Message, Response, Row
from rankwell.projects import catalogue, texts
from rankwell.projects.catalogue import Entry
from rankwell.projects.projects import Project
from rankwell.projects.tables import prompts, responses


@dataclass(frozen=True)
class Stock:
    messages: list[Message]
    group: str | None
    id: str | None
    metadata: dict[str, Any]
    responses: dict[int, Response] = field(default_factory=dict)  # by id, oldest first

    def row(self, listed: list[Response]) -> Row:
        return Row(self.messages, listed, id=self.id, group=self.group, metadata=self.metadata)


def read(db: sa.Connection, prompt_ids: Collection[int]) -> dict[int, Stock]:
    """Without the prompts that have been erased."""
    wanted = sa.select(*prompts.c["id", "messages", "group_name", "external_id", "metadata"]).where(
        prompts.c.id.in_(prompt_ids)
    )
    found = {
        row.id: Stock(row.messages, row.group_name, row.external_id, row.metadata or {}) for row in db.execute(wanted)
    }
    theirs = sa.select(responses.c.id, responses.c.prompt_id).where(responses.c.prompt_id.in_(found))
    owners = dict(db.execute(theirs).all())
    for response_id, response in sorted(texts.responses_by_id(db, owners, with_sources=True).items()):
        found[owners[response_id]].responses[response_id] = response
    return found


def add(db: sa.Connection, project: Project, rows: list[Row]) -> list[Entry]:
    """A row of one response adds only that, and a row of several an item. The caller holds the project's lock."""
    entries = [Entry.of(row) for row in rows]
    if entries:
        catalogue.store(db, project, entries, queue.positions_for_new_items(db, project))
    return entries
