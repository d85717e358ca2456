"""Checking that the stored preferences are exactly those that the judgments give, and deriving them again."""

from collections import defaultdict
from collections.abc import Iterator

import orjson
import sqlalchemy as sa

from rankwell.core.database import Database
from rankwell.judgments.comparisons import comparisons
from rankwell.judgments.judgments import STANDS, reinstate
from rankwell.judgments.tables import judgments, preferences
from rankwell.projects import projects
from rankwell.projects.tables import projects as project_table
from rankwell.safekeeping.findings import REPAIR, RESTORE, Report
from rankwell.safekeeping.progress import Progress

_BATCH = 5000
_ERASE = f"{RESTORE} Or erase the item on its page."
# As text, so that one which is no longer JSON is a finding of its own.
_VERDICTS = sa.select(
    judgments.c.id,
    STANDS & (judgments.c.purpose != "gold"),
    sa.cast(judgments.c.shown, sa.Text),
    sa.cast(judgments.c.ranks, sa.Text),
    judgments.c.best,
)
_PLACE = sa.select(project_table.c.name, *judgments.c["project_id", "item_id"]).join_from(judgments, project_table)


def check(database: Database, report: Report, progress: Progress, repair: bool) -> None:
    for judgment_id, is_readable in _mismatches(database, report, progress):
        with database.read() as db:
            row = db.execute(_PLACE.where(judgments.c.id == judgment_id)).first()
        if row is None:  # erased since
            continue
        place = f"project {row.name}, item {row.item_id}, judgment {judgment_id}"
        if not is_readable:
            report.add("judgment", place, "Its verdict does not fit the responses that it names.", _ERASE)
        elif not repair:
            report.add("preferences", place, "Its stored preferences are not those that its verdict gives.", REPAIR)
        elif _derive_again(database, row.project_id, judgment_id):
            report.repaired += 1
        else:
            report.add("judgment", place, "It names a response that is gone.", _ERASE)


def _mismatches(database: Database, report: Report, progress: Progress) -> Iterator[tuple[int, bool]]:
    """A batch at a time, each in a snapshot of its own: a judgment and its preferences change together."""
    with database.read() as db:
        newest = db.scalar(sa.select(sa.func.max(judgments.c.id))) or 0
    after = 0
    while after < newest:
        progress("Checking preferences", after, newest)
        with database.snapshot() as db:
            verdicts = db.execute(_VERDICTS.where(judgments.c.id > after).order_by(judgments.c.id).limit(_BATCH)).all()
            if not verdicts:
                return
            until = verdicts[-1].id
            rows = db.execute(preferences.select().where(preferences.c.judgment_id.between(after + 1, until))).all()
        stored: dict[int, set[tuple[int, int]]] = defaultdict(set)
        for judgment_id, chosen, rejected in rows:
            stored[judgment_id].add((chosen, rejected))
        for judgment_id, counts, shown, ranks, best in verdicts:
            try:
                said = comparisons(orjson.loads(shown), orjson.loads(ranks or "null"), best)
                expected = {(first, second) for first, second, tie in said if counts and not tie}
            except (ValueError, LookupError, TypeError):
                yield judgment_id, False
                continue
            if expected != stored[judgment_id]:
                yield judgment_id, True
        report.checked["judgments"] += len(verdicts)
        report.checked["preferences"] += len(rows)
        after = until


def _derive_again(database: Database, project_id: int, judgment_id: int) -> bool:
    try:
        with database.write(project_id) as db:
            projects.hold(db, project_id)
            db.execute(preferences.delete().filter_by(judgment_id=judgment_id))
            if standing := db.execute(judgments.select().filter_by(id=judgment_id).where(STANDS)).first():
                reinstate(db, standing)
    except sa.exc.IntegrityError:
        return False
    return True
