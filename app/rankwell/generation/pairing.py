"""Putting a prompt's new responses in the queue, against each other and against its best earlier ones."""

from collections import Counter, defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from rankwell.formats import limits
from rankwell.formats.rows import Response
from rankwell.generation import stock
from rankwell.generation.orders import Order
from rankwell.judgments.judgments import IS_LABEL
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, responses


def queue_new(db: sa.Connection, project: Project, order: Order, prompt_ids: Collection[int]) -> int:
    """Make an item of each prompt's responses that are in none, and count them. The caller holds the project's lock."""
    if not prompt_ids:
        return 0
    used: set[int] = set()
    in_play: dict[int, set[int]] = defaultdict(set)
    listed = sa.select(*items.c["prompt_id", "response_ids", "withdrawn"]).where(items.c.prompt_id.in_(prompt_ids))
    for item in db.execute(listed):
        used.update(item.response_ids)
        if not item.withdrawn:
            in_play[item.prompt_id].update(item.response_ids)
    theirs = sa.select(responses.c.id, responses.c.prompt_id).where(responses.c.prompt_id.in_(prompt_ids))
    with_new = {row.prompt_id for row in db.execute(theirs) if row.id not in used}
    if not with_new:
        return 0

    lead = _wins_less_losses(db, with_new.intersection(in_play))
    rows = []
    for prompt_id, had in stock.read(db, with_new).items():
        new = [response_id for response_id in had.responses if response_id not in used]
        old = sorted(in_play[prompt_id], key=lambda response_id: (lead[response_id], response_id), reverse=True)
        chosen = [had.responses[response_id].text for response_id in [*new, *old[: order.against]]]
        distinct = {text.strip(): Response(text) for text in reversed(chosen[: limits.RESPONSES])}
        if len(distinct) > 1:
            rows.append(had.row(list(reversed(distinct.values()))))
    return sum(entry.adds_item for entry in stock.add(db, project, rows))


def _wins_less_losses(db: sa.Connection, prompt_ids: Collection[int]) -> Counter[int]:
    lead: Counter[int] = Counter()
    if prompt_ids:
        judged = sa.select(preferences).join(judgments).join(responses, responses.c.id == preferences.c.chosen_id)
        for preference in db.execute(judged.where(IS_LABEL, responses.c.prompt_id.in_(prompt_ids))):
            lead.update({preference.chosen_id: 1, preference.rejected_id: -1})
    return lead
