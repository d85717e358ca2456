"""Storing answers: a new text becomes a response, and any other reply is counted against its prompt."""

from collections import Counter

import sqlalchemy as sa

from rankwell.core.columns import digest
from rankwell.core.errors import UserError
from rankwell.formats.rows import Response, Row
from rankwell.generation import completions, stock
from rankwell.generation.orders import Model, Order
from rankwell.generation.samplers import Answer
from rankwell.generation.tables import misses
from rankwell.projects.projects import Project


def store(db: sa.Connection, project: Project, order: Order, model: Model, answers: dict[int, Answer]) -> Counter[str]:
    """Answers are by prompt. The caller holds the project's lock."""
    counts: Counter[str] = Counter()
    rows: list[Row] = []
    key = {"source": model.source, "sampling": digest(order.sampling)}
    mine = misses.select().filter_by(**key).where(misses.c.prompt_id.in_(answers))
    earlier = {row.prompt_id: row for row in db.execute(mine)}
    for prompt_id, had in stock.read(db, answers).items():
        answer, wasted, shared = answers[prompt_id], 0, 0
        settings = {model.source: {"model": model.name, **order.sampling, **answer.settings}}
        known = {response.text.strip(): response for response in had.responses.values()}
        for reply in answer.replies:
            text = completions.storable(reply.text)
            twin = known.get(text.strip())
            if text.strip() and not twin:
                known[text.strip()] = new = Response(text, [model.source], reply.cut_off, settings)
                rows.append(had.row([new]))
                counts.update(responses=1, cut_off=int(reply.cut_off))
                continue
            wasted += 1
            counts["duplicates" if text.strip() else "empty"] += 1
            if twin and model.source not in twin.sources:  # it wrote this too, but a different one is wanted
                twin.sources.append(model.source)
                rows.append(had.row([Response(twin.text, [model.source], twin.cut_off, settings)]))
                shared += 1
        refused = answer.refusal is not None
        if prompt_id in earlier:
            added = {"wasted": misses.c.wasted + wasted, "shared": misses.c.shared + shared, "refused": refused}
            db.execute(misses.update().filter_by(prompt_id=prompt_id, **key).values(added))
        elif wasted or refused:
            db.execute(
                misses.insert().values(prompt_id=prompt_id, wasted=wasted, shared=shared, refused=refused, **key)
            )
    if any(entry.prompt_id not in answers for entry in stock.add(db, project, rows)):  # or it would be asked for ever
        raise UserError(
            "A prompt's text was changed in the database, so replies cannot be stored with it. "
            "`rankwell check` names it, and says what to do."
        )
    return counts
