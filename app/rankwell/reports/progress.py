"""How far a project's annotation has come. A large project is too slow to count for a page, so the tick counts it."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.annotation.tables import leases
from rankwell.core.columns import constant, now
from rankwell.core.database import Database
from rankwell.judgments.judgments import IS_LABEL, STANDS
from rankwell.judgments.size import is_large
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import censuses, items, prompts
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS
from rankwell.reports import browsing
from rankwell.training import runs

RECOUNT_AFTER = timedelta(minutes=1)
TOO_OLD = timedelta(minutes=10)  # no tick is coming, so the page counts for itself


@dataclass(frozen=True)
class Progress:
    items: int
    finished_items: int  # those with as many judgments as the overlap asks for
    by_origin: dict[str, int]
    preferences: int
    flagged: int
    skipped: int
    test_prompts: int  # this and the next are counted only as far as an accuracy needs them
    judged_test_prompts: int
    can_train: bool
    counted_at: datetime | None = None  # unless that was now

    @property
    def judgments(self) -> int:
        return sum(self.by_origin.values())


def of_project(database: Database, project: Project, oldest: timedelta = TOO_OLD) -> Progress:
    with database.snapshot() as db:
        if not is_large(db, project.id):
            return _count(db, project)
        census = db.execute(censuses.select().filter_by(project_id=project.id)).first()
        if census and census.taken_at > now() - oldest:
            return replace(Progress(**census.counts), counted_at=census.taken_at)
        progress = _count(db, project)
    with database.write(project.id) as db:
        projects.hold(db, project.id)
        db.execute(censuses.delete().filter_by(project_id=project.id))
        db.execute(censuses.insert().values(project_id=project.id, counts=asdict(progress)))
    return progress


def item_counts(database: Database, project: Project) -> tuple[int, int]:
    """Its items and the finished ones, without counting all the rest where there is no census to read."""
    with database.read() as db:
        if not is_large(db, project.id):
            return _item_counts(db, project)
    progress = of_project(database, project)
    return progress.items, progress.finished_items


def recount_large(database: Database) -> None:
    with database.read() as db:
        large = [project for project in projects.everything(db) if is_large(db, project.id)]
    for project in large:
        of_project(database, project, RECOUNT_AFTER)


def _count(db: sa.Connection, project: Project) -> Progress:
    ours = (judgments.c.project_id == project.id) & IS_LABEL
    by_origin = sa.select(judgments.c.origin, sa.func.count()).where(ours, STANDS).group_by(judgments.c.origin)
    derived = sa.select(sa.func.count()).select_from(preferences.join(judgments)).where(ours)
    return Progress(
        *_item_counts(db, project),
        {origin: count for origin, count in db.execute(by_origin)},
        db.execute(derived).scalar_one(),
        browsing.count(db, project, "flagged"),
        browsing.count(db, project, "skipped"),
        *_test_prompts(db, project),
        runs.has_training_data(db, project),
    )


def _test_prompts(db: sa.Connection, project: Project) -> tuple[int, int]:
    of_prompt = sa.select(items.c.id).where(items.c.prompt_id == prompts.c.id, ~items.c.withdrawn, ~items.c.gold)
    in_test = sa.select(prompts.c.id).filter_by(project_id=project.id, split="test").limit(ENOUGH_TEST_PROMPTS)
    with_preference = of_prompt.join(judgments).join(preferences).where(IS_LABEL)
    every, judged = (len(db.execute(in_test.where(which.exists())).all()) for which in (of_prompt, with_preference))
    return every, judged


def _item_counts(db: sa.Connection, project: Project) -> tuple[int, int]:
    """All items that are not withdrawn, and the finished ones among them."""
    counted = (items.c.project_id == project.id, ~items.c.withdrawn)
    total, full = db.execute(sa.select(sa.func.count(), sa.func.count().filter(~queue.IS_ASKED)).where(*counted)).one()
    full_only_by_leases = (
        sa.select(items.c.id)
        .join(leases)
        .where(*counted, leases.c.project_id == project.id, leases.c.state == constant("open"), items.c.free <= 0)
        .where(queue.IS_OPEN_TO_VOTES)
        .group_by(items.c.id, items.c.free)
        .having(sa.func.count() + items.c.free > 0)
    )
    return total, full - len(db.execute(full_only_by_leases).all())
