"""Leaving an annotator out, and taking them back. The caller holds the project's lock.

Their judgments are kept, and count nowhere. Nor do those fill slots, so their items are asked about again.
"""

import sqlalchemy as sa

from rankwell.annotation import leases, queue, second_opinions
from rankwell.annotation.tables import leases as lease_table
from rankwell.core.columns import now
from rankwell.core.errors import ConflictError, NotFoundError
from rankwell.judgments.annotators import is_reviewer
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import annotators, judgments
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import censuses

_ITEMS_PER_QUERY = 10_000


def set_left_out(db: sa.Connection, project: Project, annotator_id: int, left_out: bool) -> None:
    projects.require_unarchived(project)
    annotator = db.execute(annotators.select().filter_by(project_id=project.id, id=annotator_id)).first()
    if annotator is None:
        raise NotFoundError("This project has no such annotator.")
    if is_reviewer(annotator.name):
        raise ConflictError("A reviewer's verdicts are taken back one by one, on their items' pages.")
    if left_out == (annotator.left_out_at is not None):
        return
    db.execute(annotators.update().filter_by(id=annotator_id).values(left_out_at=now() if left_out else None))
    leases.release(db, project.id, lease_table.c.annotator_id == annotator_id)
    theirs = sa.select(judgments.c.item_id).filter_by(annotator_id=annotator_id).where(STANDS)
    item_ids = db.scalars(theirs.where(judgments.c.purpose != "gold")).all()
    for start in range(0, len(item_ids), _ITEMS_PER_QUERY):
        if left_out:
            queue.free_slots(db, project.id, item_ids[start : start + _ITEMS_PER_QUERY])
        else:
            queue.fill_slots(db, item_ids[start : start + _ITEMS_PER_QUERY])
    second_opinions.give_up_on_unanswerable(db, project)
    db.execute(censuses.delete().filter_by(project_id=project.id))
    if item_ids:
        projects.update(db, project, relabelled_at=now())
