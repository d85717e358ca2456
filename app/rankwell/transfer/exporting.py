"""Exporting a project's judgments, a batch at a time, so that a slow download holds no connection and little memory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import sqlalchemy as sa

from rankwell.core.columns import Record
from rankwell.core.database import Database
from rankwell.formats.rows import Labeller, Response, Row, Split, Vote
from rankwell.formats.writing import own_line, trl_line
from rankwell.judgments import judgments
from rankwell.judgments.tables import annotators, preferences
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts
from rankwell.projects.texts import responses_by_id

Format = Literal["trl", "judgments"]

_BATCH = 500
_SELECT = (
    sa.select(
        judgment_table,
        annotators.c.name.label("annotator"),
        items.c.response_ids,
        items.c.external_id,
        items.c.gold,
        items.c.metadata.label("item_metadata"),
        prompts.c.messages,
        prompts.c.split,
        prompts.c.group_name,
    )
    .select_from(
        judgment_table.join(items).join(prompts).outerjoin(annotators, annotators.c.id == judgment_table.c.annotator_id)
    )
    .where(~items.c.withdrawn)
    .order_by(judgment_table.c.id)
    .limit(_BATCH)
)


def export(database: Database, project: Project, form: Format, split: Split | None = None) -> Iterator[bytes]:
    """JSON Lines, in pieces: a line for each judgment, or for each preference."""
    query = _SELECT.where(judgment_table.c.project_id == project.id, judgments.STANDS)
    if split:
        query = query.where(prompts.c.split == split)
    after = 0
    while True:
        with database.snapshot() as db:
            rows = db.execute(query.where(judgment_table.c.id > after)).all()
            if not rows:
                return
            wanted = (response_id for row in rows for response_id in row.response_ids)
            texts = responses_by_id(db, wanted, with_sources=form == "judgments")
            if form == "judgments":
                earlier = _taken_back(db, rows)
                lines = [own_line(_as_row(row, earlier[row.id], texts)) for row in rows]
            else:
                lines = list(_trl_lines(db, {row.id: row for row in rows}, texts))
        yield b"".join(lines)
        after = rows[-1].id


def _trl_lines(db: sa.Connection, rows: Mapping[int, Record], texts: Mapping[int, Response]) -> Iterator[bytes]:
    derived = preferences.select().where(preferences.c.judgment_id.in_(rows)).order_by(*preferences.c)
    for judgment_id, chosen, rejected in db.execute(derived):
        row = rows[judgment_id]
        yield trl_line(row.messages, texts[chosen].text, texts[rejected].text, row.split, row.strength, _labeller(row))


def _taken_back(db: sa.Connection, rows: Sequence[Record]) -> dict[int, list[Record]]:
    """By a standing judgment's id, the ones that its annotator gave on the item before it and took back."""
    revised = sa.select(judgment_table.c.item_id).where(
        judgment_table.c.item_id.in_({row.item_id for row in rows}), ~judgments.STANDS
    )
    history = (
        judgment_table.select()
        .where(judgment_table.c.item_id.in_(set(db.scalars(revised))))
        .order_by(judgment_table.c.id)
    )
    waiting: dict[tuple[int, int], list[Record]] = defaultdict(list)
    earlier: dict[int, list[Record]] = defaultdict(list)
    for row in db.execute(history):
        if row.superseded_at:
            waiting[row.item_id, row.annotator_id].append(row)
        else:
            earlier[row.id] = waiting.pop((row.item_id, row.annotator_id), [])
    return earlier


def _as_row(row: Record, earlier: Sequence[Record], texts: Mapping[int, Response]) -> Row:
    # Where the order shown is unknown, `shown` holds every response, in the order of the imported row.
    listed = row.response_ids if row.order_known else row.shown

    def vote(stored: Record) -> Vote:
        in_row_order = not stored.order_known and stored.shown == listed
        return Vote(
            judgments.verdict_of(stored),
            shown=None if in_row_order else [listed.index(response_id) for response_id in stored.shown],
            annotator=row.annotator,
            origin=_labeller(stored),
            created_at=stored.created_at,
            seconds=stored.seconds,
            surplus=stored.surplus,
            rejudged=stored.purpose == "re-judge",
            guidelines_version=stored.guidelines_version,
            superseded_at=stored.superseded_at,
        )

    return Row(
        row.messages,
        [texts[response_id] for response_id in listed],
        vote(row),
        id=row.external_id,
        gold=row.gold,
        group=row.group_name,
        split=row.split,
        metadata=(row.item_metadata or {}) if row.metadata is None else row.metadata,
        earlier=[vote(stored) for stored in earlier],
    )


def _labeller(row: Record) -> Labeller:
    return "model" if row.origin == "model" else "human"
