"""Which version is live: by a run's result, or by hand. Every function needs the project's lock."""

import shutil
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core.columns import now
from rankwell.core.errors import ConflictError
from rankwell.projects.projects import Project
from rankwell.registry import versions
from rankwell.registry.evaluation import ValidationFigures, decide
from rankwell.registry.tables import Decision
from rankwell.registry.tables import versions as version_table
from rankwell.registry.versions import Version

_GOES_LIVE = ("first", "no_worse", "live_unreadable")


def publish(
    db: sa.Connection,
    home: Path,
    finished: Path,
    project_id: int,
    rival: Version | None,
    validation: ValidationFigures | None,
    **values: Any,
) -> Version:
    """Make a run's finished folder the project's next version, and the live one if it has earned that.

    `rival` is the version that was live when the run began, and with which `validation` compares it.
    """
    last, live = versions.newest(db, project_id=project_id), versions.live(db, project_id)
    decision: Decision = decide(validation, has_live=rival is not None)
    if decision in _GOES_LIVE and live:
        decision = "live_changed" if not rival or rival.id != live.id else "live_pinned" if live.pinned else decision
    number = last.number + 1 if last else 1
    values |= {"project_id": project_id, "number": number, "decision": decision, "validation": validation}
    version_id = db.execute(version_table.insert().values(live=False, **values).returning(version_table.c.id)).one().id
    if decision in _GOES_LIVE:
        _make_live(db, live, version_id, "version_promoted", decision, replaced=live and live.number)
    version = versions.newest(db, id=version_id)
    assert version
    folder = version.folder(home)
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that died between this move and its commit
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished.rename(folder)
    return version


def promote(db: sa.Connection, project: Project, number: int, by: str) -> None:
    version, live = versions.with_weights(db, project, number), versions.live(db, project.id)
    if not version.live:
        _make_live(
            db, live, version.id, "version_promoted", replaced=live and live.number, promoted_by=by, promoted_at=now()
        )


def roll_back(db: sa.Connection, project: Project, by: str, expected: int | None = None) -> Version:
    """Return to the version that the live one replaced, and pin it, or the next run would undo this.

    `expected` is the live version as the caller saw it, so that a request that is sent twice goes back once.
    """
    live = versions.live(db, project.id)
    if live is None or live.replaced is None:
        raise ConflictError("There is no earlier live version to go back to.")
    if expected not in (None, live.number):
        raise ConflictError("Version %(number)s is no longer the live one. Reload the page.", number=expected)
    earlier = versions.with_weights(db, project, live.replaced)
    _make_live(db, live, earlier.id, "version_rolled_back", pinned=True, promoted_by=by, promoted_at=now())
    versions.update(db, live.id, replaced=None)  # or going back again and again could lead in a circle
    return earlier


def set_pinned(db: sa.Connection, project: Project, number: int, pinned: bool) -> None:
    """A pinned version keeps its weights and, while it is live, no run replaces it."""
    versions.update(db, versions.with_weights(db, project, number).id, pinned=pinned)


def _make_live(
    db: sa.Connection,
    live: Version | None,
    version_id: int,
    kind: audit.Kind,
    earned: Decision | None = None,
    **values: object,
) -> None:
    """`earned` is why a run made it live, where no person did."""
    if live:
        versions.update(db, live.id, live=False)
    versions.update(db, version_id, live=True, **values)
    version = versions.newest(db, id=version_id)
    assert version
    audit.record(db, kind, version.project_id, version=version.number, was=live and live.number, automatic=earned)
