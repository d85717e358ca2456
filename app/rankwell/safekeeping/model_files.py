"""Checking that the folders under `models/` are the versions in the database."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from rankwell.core.deployment import Deployment
from rankwell.core.errors import NotFoundError
from rankwell.projects import projects
from rankwell.projects.tables import projects as project_table
from rankwell.registry import inventory, versions
from rankwell.safekeeping.findings import Report
from rankwell.safekeeping.progress import Progress

_REMEDY = (
    "See that RANKWELL_HOME is the folder that the worker uses. If it is, copy this folder from a restored backup, "
    "or train a new version and promote it."
)


def check(deployment: Deployment, report: Report, progress: Progress) -> None:
    with deployment.db.read() as db:
        names = {id: name for id, name in db.execute(sa.select(*project_table.c["id", "name"]))}
        retained = [version for project_id in names for version in versions.retained(db, project_id)]
    sums: dict[tuple[int, ...], str] = {}

    def checksum(path: Path) -> str:
        if (file := inventory.identity(path.stat())) not in sums:
            sums[file] = inventory.sha256(path)
        return sums[file]

    for done, version in enumerate(retained):
        progress("Checking models", done, len(retained))
        folder = version.folder(deployment.home)
        faults = list(inventory.faults(folder, version.job_id, checksum))
        with deployment.db.read() as db:  # its row says that it is pruned or deleted before any file goes
            if faults and versions.newest(db, id=version.id, pruned_at=None):
                place = f"project {names[version.project_id]}, version {version.number}, {folder}"
                report.add("files", place, f"Its files are not as its run left them: {'; '.join(faults)}.", _REMEDY)
    report.checked["versions"] = len(retained)
    for folder in sorted(deployment.home.glob("models/*/")):
        if folder.name.isdecimal():
            report.leftovers += map(str, _leftovers(deployment, int(folder.name), folder))


def _leftovers(deployment: Deployment, project_id: int, folder: Path) -> list[Path]:
    def unneeded(db: sa.Connection) -> list[Path]:
        listed = {path for path in folder.glob("*/") if path.name.isdecimal()}
        known = versions.of_project(db, project_id)
        weights = [version.model_folder(deployment.home) for version in known if version.pruned_at]
        return [*sorted(listed - {version.folder(deployment.home) for version in known}), *filter(Path.exists, weights)]

    with suppress(NotFoundError, FileNotFoundError):
        with deployment.db.read() as db:
            projects.get(db, project_id)
            if not unneeded(db):
                return []
        with deployment.db.write(project_id) as db:
            projects.hold(db, project_id)  # a run holds it from moving its folder here until its version is stored
            return unneeded(db)
    return [folder]
