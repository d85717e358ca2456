"""Whether a deployment's data agrees with itself. The app may be running meanwhile."""

from collections import Counter

import sqlalchemy as sa

from rankwell.accounts.tables import users
from rankwell.annotation.tables import leases
from rankwell.core import schema
from rankwell.core.database import Database
from rankwell.core.deployment import Deployment
from rankwell.judgments.tables import judgments
from rankwell.projects.tables import projects
from rankwell.registry.tables import evaluations, versions
from rankwell.safekeeping import counters, derived, model_files, texts
from rankwell.safekeeping.findings import REPAIR, RESTORE, Report
from rankwell.safekeeping.progress import Progress, unwatched


def check(deployment: Deployment, progress: Progress = unwatched, *, repair: bool = False) -> Report:
    """`repair` mends what can be worked out again: preferences, and the counters of ids."""
    report, database = Report(), deployment.db
    progress("Checking the database", 0, None)
    with database.read() as db:
        if database.is_sqlite:
            _check_pages(db, report)
            if not report.ok:  # no query can be trusted
                return report
            _check_references(db, report)
        _check_leases(db, report)
        _check_evaluations(db, report)
    _check_counters(database, report, repair)
    texts.check(database, report, progress)
    derived.check(database, report, progress, repair)
    model_files.check(deployment, report, progress)
    return report


def is_unused(deployment: Deployment) -> bool:
    with deployment.db.read() as db:
        return not any(db.scalar(sa.select(table.c.id).limit(1)) for table in (users, projects))


def _check_pages(db: sa.Connection, report: Report) -> None:
    try:
        said = db.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    except sa.exc.OperationalError:
        raise
    except sa.exc.DatabaseError as error:
        said = str(error.orig)
    if said != "ok":
        problem = f"SQLite finds the file damaged: {said.splitlines()[-1]}."
        report.add("database", str(db.engine.url.database), problem, f"Have the disk checked. {RESTORE}")


def _check_references(db: sa.Connection, report: Report) -> None:
    """SQLite enforces them only for programs that ask it to, which its own shell does not."""
    broken = Counter((table, parent) for table, _, parent, _ in db.exec_driver_sql("PRAGMA foreign_key_check"))
    for (table, parent), count in broken.items():
        problem = f"Rows that point to a missing row of {parent}: {count:,}."
        remedy = f"{RESTORE} If it was deleted on purpose, delete these too: `PRAGMA foreign_key_check` lists them."
        report.add("reference", f"table {table}", problem, remedy)


def _check_leases(db: sa.Connection, report: Report) -> None:
    has_verdict = sa.select(judgments.c.id).where(judgments.c.lease_id == leases.c.id).exists()
    lost = sa.select(projects.c.name, leases.c.id, leases.c.item_id).join_from(leases, projects)
    for name, lease_id, item_id in db.execute(lost.where(leases.c.state == "judged", ~has_verdict)):
        place = f"project {name}, item {item_id}, lease {lease_id}"
        report.add("lease", place, "A verdict was accepted, and its judgment is gone.", RESTORE)


def _check_evaluations(db: sa.Connection, report: Report) -> None:
    named = sa.select(projects.c.name, versions.c.number).join_from(versions, projects)
    for name, number in db.execute(named.where(versions.c.id.not_in(sa.select(evaluations.c.version_id)))):
        report.add("evaluation", f"project {name}, version {number}", "Its evaluation is gone.", RESTORE)


def _check_counters(database: Database, report: Report, repair: bool) -> None:
    for table in filter(counters.is_counted, schema.tables_at(schema.revisions()[-1])):
        with database.read() as db:
            highest = counters.highest_in_use(db, table)  # first, since both only grow
            is_behind = counters.last(db, table) < highest
        if is_behind and repair:
            with database.write() as db:
                counters.advance(db, table)
            report.repaired += 1
        elif is_behind:
            report.add("counter", f"table {table.name}", "New rows would get ids that are in use.", REPAIR)
