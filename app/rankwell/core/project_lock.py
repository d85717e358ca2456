"""The lock that makes every other writer of a project's data wait until this transaction ends.

Whatever changes a project's items, leases or judgments takes it first, and before that of a job's row. Overlap is then
exact, nothing can deadlock, and judgments' ids rise in the order of their commits. SQLite's single writer gives the
same for free.
"""

import sqlalchemy as sa

_PROJECTS = sa.table("projects", sa.column("id"), sa.column("deleted_at"))
_ANY = sa.select(_PROJECTS.c.id).where(_PROJECTS.c.id == sa.bindparam("id")).with_for_update(key_share=True)
_UNDELETED = _ANY.where(_PROJECTS.c.deleted_at.is_(None))


def take(db: sa.Connection, project_id: int, *, even_if_deleted: bool = False) -> bool:
    """Whether the project is still there."""
    return db.execute(_ANY if even_if_deleted else _UNDELETED, {"id": project_id}).first() is not None
