"""When a project is measured. The tick does it for all, and pages read that where a project is large."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rankwell.core.columns import now
from rankwell.core.database import Database
from rankwell.judgments import annotators, judgments
from rankwell.judgments.size import is_large
from rankwell.judgments.tables import judgments as judgment_table
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.quality import agreement, figures, fingerprint
from rankwell.quality.figures import Measurement
from rankwell.quality.tables import measurements

LEAST_PAUSE = timedelta(minutes=1)
PAUSE_FACTOR = 20  # times what a measurement took, so that a large project does not keep a worker busy
TOO_OLD = timedelta(hours=1)  # the stamp misses an item that is withdrawn, or made gold
GIVEN_UP = timedelta(minutes=10)  # on a tick that began to measure


def current(db: sa.Connection, project_id: int) -> tuple[Measurement | None, datetime | None]:
    """With the time at which it was taken, unless that is now. None for a large project that no tick has reached."""
    if not is_large(db, project_id, (judgment_table,)):
        return figures.measure(db, project_id), None
    return _stored(db, project_id)


def current_agreement(db: sa.Connection, project_id: int) -> tuple[dict[str, Any], datetime | None]:
    """The same for that part alone, which is counted here if no tick has."""
    found, taken_at = _stored(db, project_id) if is_large(db, project_id, (judgment_table,)) else (None, None)
    return found["agreement"] if found else asdict(agreement.of_project(db, project_id)), taken_at


def exact(db: sa.Connection, project_id: int) -> Measurement:
    """Of the votes as they are now, however long that takes."""
    return _still_true(db, project_id) or figures.measure(db, project_id)


def exact_agreement(db: sa.Connection, project_id: int) -> dict[str, Any]:
    found = _still_true(db, project_id)
    return found["agreement"] if found else asdict(agreement.of_project(db, project_id))


def count_flagged(db: sa.Connection, project_id: int) -> int:
    """By the tick's last measurement, without those who have been left out."""
    flagged = db.scalar(sa.select(measurements.c.flagged).filter_by(project_id=project_id))
    return len(set(flagged) - annotators.left_out(db, project_id)) if flagged else 0


def measure_due(database: Database) -> None:
    with database.read() as db:
        due = [project for project in projects.everything(db) if _is_due(db, project)]
    for project in due:
        if _claim(database, project):
            _measure(database, project)


def _stored(db: sa.Connection, project_id: int) -> tuple[Measurement | None, datetime | None]:
    stored = db.execute(sa.select(*measurements.c["figures", "taken_at"]).filter_by(project_id=project_id)).first()
    return (stored.figures, stored.taken_at) if stored else (None, None)


def _still_true(db: sa.Connection, project_id: int) -> Measurement | None:
    stored = db.execute(sa.select(*measurements.c["figures", "stamp"]).filter_by(project_id=project_id)).first()
    if stored and stored.stamp and stored.stamp.endswith(fingerprint.of_project(db, project_id)):
        found: Measurement = stored.figures
        return found
    return None


def _stamp(db: sa.Connection, project: Project) -> str:
    """Quick enough for every tick, as a fingerprint is not. A stored stamp is this, a space and the fingerprint."""
    return f"{judgments.newest_id(db, project.id)} {project.relabelled_at}"


def _is_due(db: sa.Connection, project: Project) -> bool:
    last = db.execute(
        sa.select(*measurements.c["next_at", "taken_at", "stamp"]).filter_by(project_id=project.id)
    ).first()
    if last is None:
        return judgments.newest_id(db, project.id) > 0
    if last.next_at > now():
        return False
    if not (last.stamp and last.stamp.startswith(f"{_stamp(db, project)} ")):
        return True
    return bool(project.state != "archived" and last.taken_at < now() - TOO_OLD)


def _claim(database: Database, project: Project) -> bool:
    """Ticks come faster than a large project is measured, and only one of them must do it."""
    with database.write(project.id) as db:
        if not _is_due(db, projects.lock(db, project.id)):
            return False
        later = {"next_at": now() + GIVEN_UP}
        if not db.execute(measurements.update().filter_by(project_id=project.id).values(later)).rowcount:
            db.execute(measurements.insert().values(project_id=project.id, **later))
    return True


def _measure(database: Database, project: Project) -> None:
    began = now()
    with database.snapshot() as db:
        stamp = f"{_stamp(db, project)} {fingerprint.of_project(db, project.id)}"
        found = figures.measure(db, project.id)
    values = {
        "next_at": now() + max(LEAST_PAUSE, PAUSE_FACTOR * (now() - began)),
        "taken_at": began,
        "stamp": stamp,
        "flagged": [row["id"] for row in found["annotators"] if row["flags"]],
        "figures": found,
    }
    with database.write() as db:
        db.execute(measurements.update().filter_by(project_id=project.id).values(values))
