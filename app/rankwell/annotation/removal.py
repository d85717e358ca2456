"""Taking an item out of a project, for now or for good. The caller holds the project's lock."""

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.annotation import leases, queue
from rankwell.annotation.tables import leases as lease_table
from rankwell.core.columns import Record
from rankwell.projects.tables import items, prompts, responses


def set_withdrawn(db: sa.Connection, item: Record, withdrawn: bool) -> None:
    """A withdrawn item keeps its judgments, and is left out of the queue, of runs and of exports."""
    db.execute(items.update().where(items.c.id == item.id).values(withdrawn=withdrawn))
    if withdrawn:
        leases.release(db, item.project_id, lease_table.c.item_id == item.id)
    else:
        queue.bring_forward(db, item.project_id, [item.id])


def erase(db: sa.Connection, item: Record) -> None:
    """Delete the item, its judgments, and those of its texts that no other item uses."""
    audit.record(db, "item_erased", item.project_id, item=item.id)
    db.execute(items.delete().where(items.c.id == item.id))
    siblings = db.scalars(sa.select(items.c.response_ids).where(items.c.prompt_id == item.prompt_id)).all()
    if siblings:
        db.execute(responses.delete().where(responses.c.id.in_(set(item.response_ids).difference(*siblings))))
    else:
        db.execute(prompts.delete().where(prompts.c.id == item.prompt_id))


def dismiss_flags(db: sa.Connection, item: Record) -> None:
    db.execute(lease_table.update().where(lease_table.c.item_id == item.id).values(flag=None))
