"""Stored items, and prompts that await responses, read back as rows without verdicts."""

from collections import defaultdict
from functools import partial

import sqlalchemy as sa

from rankwell.core.columns import Record
from rankwell.formats.rows import Row, Split
from rankwell.projects.tables import items, prompts, responses
from rankwell.projects.texts import responses_by_id

_ITEM = sa.select(items.c.id).where(items.c.prompt_id == prompts.c.id)
_IS_KEPT = ~_ITEM.exists() | _ITEM.where(~items.c.withdrawn).exists()


def count_prompts(db: sa.Connection, project_id: int, split: Split | None, *, up_to: int) -> int:
    matching = _prompts(project_id, split).limit(up_to)
    return db.execute(sa.select(sa.func.count()).select_from(matching.subquery())).scalar_one()


def read(
    project_id: int, split: Split | None, db: sa.Connection, after: int, size: int
) -> tuple[list[Row], int] | None:
    """The rows of the next prompts. A response that is in no item has a row to itself, which makes none."""
    later = _prompts(project_id, split).add_columns(
        *prompts.c["messages", "split", "group_name", "external_id", "metadata"]
    )
    found = db.execute(later.where(prompts.c.id > after).order_by(prompts.c.id).limit(size)).all()
    if not found:
        return None
    ids = [prompt.id for prompt in found]
    theirs = sa.select(responses.c.id, responses.c.prompt_id).where(responses.c.prompt_id.in_(ids))
    owners = dict(db.execute(theirs.order_by(responses.c.id)).all())
    texts = responses_by_id(db, owners, with_sources=True)
    listed = sa.select(*items.c["prompt_id", "response_ids", "external_id", "gold", "metadata", "withdrawn"])
    items_of: dict[int, list[Record]] = defaultdict(list)
    for item in db.execute(listed.where(items.c.prompt_id.in_(ids)).order_by(items.c.id)):
        items_of[item.prompt_id].append(item)
    paired = {response_id for of_one in items_of.values() for item in of_one for response_id in item.response_ids}
    loose: dict[int, list[int]] = defaultdict(list)
    for response_id, prompt_id in owners.items():
        if response_id not in paired:
            loose[prompt_id].append(response_id)
    rows = []
    for prompt_id, messages, its_split, group, external_id, metadata in found:
        row = partial(Row, messages, group=group, split=its_split)
        if not items_of[prompt_id]:
            row = partial(row, id=external_id, metadata=metadata or {})
        of_prompt = [
            row(
                [texts[at] for at in item.response_ids],
                id=item.external_id,
                gold=item.gold,
                metadata=item.metadata or {},
            )
            for item in items_of[prompt_id]
            if not item.withdrawn
        ]
        rows += of_prompt + [row([texts[response_id]]) for response_id in loose[prompt_id]] or [row([])]
    return rows, ids[-1]


def _prompts(project_id: int, split: Split | None) -> sa.Select[int]:
    kept = sa.select(prompts.c.id).where(prompts.c.project_id == project_id, _IS_KEPT)
    return kept.where(prompts.c.split == split) if split else kept
