"""How far a project's annotation has come."""

from dataclasses import dataclass

import sqlalchemy as sa

from rankwell.annotation.tables import leases
from rankwell.core.columns import constant
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects.projects import Project
from rankwell.projects.tables import items


@dataclass(frozen=True)
class Progress:
    items: int
    finished_items: int  # those with as many judgments as the overlap asks for
    by_origin: dict[str, int]
    preferences: int

    @property
    def judgments(self) -> int:
        return sum(self.by_origin.values())


def item_counts(db: sa.Connection, project: Project) -> tuple[int, int]:
    """All items that are not withdrawn, and the finished ones among them."""
    counted = (items.c.project_id == project.id, ~items.c.withdrawn)
    total, full = db.execute(
        sa.select(sa.func.count(), sa.func.count().filter(items.c.free <= 0)).where(*counted)
    ).one()
    full_only_by_leases = (
        sa.select(items.c.id)
        .join(leases)
        .where(*counted, leases.c.project_id == project.id, leases.c.state == constant("open"), items.c.free <= 0)
        .group_by(items.c.id, items.c.free)
        .having(sa.func.count() + items.c.free > 0)
    )
    return total, full - len(db.execute(full_only_by_leases).all())


def of_project(db: sa.Connection, project: Project) -> Progress:
    ours = judgments.c.project_id == project.id
    by_origin = sa.select(judgments.c.origin, sa.func.count()).where(ours, STANDS).group_by(judgments.c.origin)
    derived = sa.select(sa.func.count()).select_from(preferences.join(judgments)).where(ours)
    return Progress(
        *item_counts(db, project),
        {origin: count for origin, count in db.execute(by_origin)},
        db.execute(derived).scalar_one(),
    )
