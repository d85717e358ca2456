"""Which versions keep their weights. A pruned one keeps its row, its scores and its model card."""

import shutil
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core.columns import now
from rankwell.core.database import Database
from rankwell.core.deployment import Deployment
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.registry import cards, sets, versions
from rankwell.registry.versions import Version

NEWEST_KEPT = 5
KEPT_AFTER_SCORING = timedelta(days=7)
_NOTED_EVERY = timedelta(hours=1)


def use(database: Database, project: Project, version: Version) -> None:
    """Call it before a version scores for someone. Its weights then stay, or this raises that they are gone."""
    if version.pruned_at or not version.scored_at or version.scored_at < now() - _NOTED_EVERY:
        with database.write(project.id) as db:
            projects.hold(db, project.id)
            versions.update(db, versions.with_weights(db, project, version.number).id, scored_at=now())


def mark(db: sa.Connection, project_id: int) -> None:
    """Give up the weights that the rule does not keep. The caller holds the project's lock, and then calls `clear`."""
    retained = versions.retained(db, project_id)
    way_back = next((version.replaced for version in retained if version.live), None)
    for version in retained[:-NEWEST_KEPT]:
        in_use = version.scored_at and version.scored_at > now() - KEPT_AFTER_SCORING
        if not (version.live or version.pinned or in_use or version.number == way_back):
            versions.update(db, version.id, pruned_at=now())
            audit.record(db, "version_pruned", project_id, version=version.number)
            sets.forget_unscored(db, version.id)


def clear(deployment: Deployment, project_id: int) -> None:
    """Delete the files of every version that is marked, so that a crash between the two steps leaves none for good."""
    with deployment.db.read() as db:
        pruned = [version for version in versions.of_project(db, project_id) if version.pruned_at]
    for version in pruned:
        model = version.model_folder(deployment.home)
        with suppress(OSError):
            (model / cards.NAME).rename(version.folder(deployment.home) / cards.NAME)
        shutil.rmtree(model, ignore_errors=True)
