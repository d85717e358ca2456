"""Sending an item to be judged again. The caller holds the project's lock.

Whoever picks such items has seen a model's mistakes, so more votes on them would flatter it. From then on the item's
new verdicts have the purpose `re-judge`, and held-out figures keep to the votes as they stood.
"""

from datetime import datetime

import sqlalchemy as sa

from rankwell.accounts.tables import users
from rankwell.annotation import queue
from rankwell.annotation.tables import leases
from rankwell.core.columns import Record, now
from rankwell.core.errors import ConflictError
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import annotators, judgments
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, members


def request(db: sa.Connection, project: Project, item: Record, asker: str) -> None:
    """It goes to the front of the queue if anyone is left to ask. Those who have judged it can revise theirs."""
    projects.require_unarchived(project)
    if item.withdrawn:
        raise ConflictError("This item has been withdrawn. Restore it first.")
    mark(db, item.id, now())
    held = db.scalar(sa.select(sa.func.count()).select_from(leases).filter_by(item_id=item.id, state="open"))
    if not held and _someone_is_left(db, project, item, asker):
        queue.free_slots(db, project.id, [item.id] * (1 - item.free))
        queue.bring_to_front(db, project.id, item.id)


def mark(db: sa.Connection, item_id: int, moment: datetime) -> None:
    unmarked = sa.or_(items.c.rejudged_at.is_(None), items.c.rejudged_at > moment)
    db.execute(items.update().where(items.c.id == item_id, unmarked).values(rejudged_at=moment))
    db.execute(leases.update().filter_by(item_id=item_id).values(purpose="re-judge"))


def _someone_is_left(db: sa.Connection, project: Project, item: Record, asker: str) -> bool:
    team = sa.select(users.c.name).join(members).where(members.c.project_id == project.id, users.c.active)
    judged = sa.select(judgments.c.annotator_id).where(judgments.c.item_id == item.id, STANDS)
    skipped = sa.select(leases.c.annotator_id).filter_by(item_id=item.id, state="skipped")
    done = sa.select(annotators.c.name).where(annotators.c.id.in_(judged.union(skipped)))
    return bool({asker, *db.scalars(team)} - set(db.scalars(done)))
