"""Deleting a project. One transaction for a large one would keep every other writer on SQLite waiting for minutes."""

import time

import sqlalchemy as sa

from rankwell.accounts.tables import links
from rankwell.core import project_lock
from rankwell.core.columns import now, unindexed
from rankwell.core.database import Database
from rankwell.core.tables import jobs
from rankwell.projects.projects import Project
from rankwell.projects.tables import groups, members, projects, prompts

PROMPTS_AT_ONCE = 50  # each takes up to a millisecond, during which other writers wait
_GROUPS_AT_ONCE = 1_000
_SECONDS = 3  # of a tick's five

_DELETED = sa.select(projects.c.id).where(projects.c.deleted_at.is_not(None)).order_by(projects.c.id).limit(1)


def delete(db: sa.Connection, project: Project) -> None:
    """A small one goes now. Any other is out of everyone's reach at once, and `purge` removes the rest.

    The caller holds the project's lock.
    """
    if not _remove_some(db, project.id):
        for table in (members, links, jobs):  # with the jobs go their claims, the versions and the score-only URLs
            db.execute(table.delete().filter_by(project_id=project.id))
        # This frees its name, and no name leads here: a name's key has no capitals.
        db.execute(projects.update().filter_by(id=project.id).values(deleted_at=now(), key=f"DELETED {project.id}"))


def purge(database: Database) -> bool:
    """Go on for a moment with the projects that were deleted, in short transactions. Whether nothing is left."""
    deadline = time.monotonic() + _SECONDS
    while time.monotonic() < deadline:
        with database.read() as db:
            project_id = db.scalar(_DELETED)
        if project_id is None:
            return True
        with database.write(project_id) as db:
            if project_lock.take(db, project_id, even_if_deleted=True):
                _remove_some(db, project_id)
    return False


def _remove_some(db: sa.Connection, project_id: int) -> bool:
    """Whether that was the last. With a prompt go its responses, items, leases and judgments."""
    some = sa.select(prompts.c.id).filter_by(project_id=project_id).order_by(prompts.c.id).limit(PROMPTS_AT_ONCE)
    if db.execute(prompts.delete().where(prompts.c.id.in_(some))).rowcount == PROMPTS_AT_ONCE:
        return False
    ours = unindexed(groups.c.project_id) == project_id
    digests = db.scalars(sa.select(groups.c.digest).where(ours).limit(_GROUPS_AT_ONCE)).all()
    if len(digests) == _GROUPS_AT_ONCE:
        db.execute(groups.delete().where(ours, groups.c.digest.in_(digests)))
        return False
    db.execute(projects.delete().filter_by(id=project_id))
    return True
