"""An import's folder: the uploaded file until it is stored, and then only its rejected rows."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from datetime import timedelta
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

import sqlalchemy as sa

from rankwell.core import durable
from rankwell.core.columns import now
from rankwell.core.deployment import Deployment
from rankwell.core.errors import ConflictError, UserError
from rankwell.formats.containers.opening import open_container
from rankwell.formats.options import Options
from rankwell.formats.rows import FileError, OptionError
from rankwell.projects import projects
from rankwell.projects.projects import Project
from rankwell.projects.tables import imports as import_table
from rankwell.transfer import imports
from rankwell.transfer.imports import Import

KEPT_UNUSED = timedelta(days=7)


def folder(home: Path, import_id: int) -> Path:
    return home / "imports" / str(import_id)


def rejected_rows(home: Path, import_id: int) -> Path | None:
    return next(folder(home, import_id).glob("rejected.*"), None)


def digest(file: BinaryIO) -> bytes:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").digest()


def receive(deployment: Deployment, project: Project | str, file: BinaryIO, file_name: str) -> tuple[Project, int]:
    """Keep an upload for its preview. A project that is only named is created, unless the file cannot be read."""
    try:
        with suppress(OptionError):
            if next(open_container(file, Options()).records(), None) is None:
                raise FileError("This file has no rows.")
    except FileError as error:
        raise UserError(error.message, **error.values) from None
    root = deployment.home / "imports"
    root.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix="incoming-") as incoming:
        identity = digest(file)
        file.seek(0)
        with (copy := Path(incoming, "upload")).open("wb") as target:
            shutil.copyfileobj(file, target)
        durable.flush(copy.parent)
        with deployment.db.write() as db:
            project = projects.create(db, project) if isinstance(project, str) else projects.lock(db, project.id)
            import_id = imports.create(db, project, file_name, identity, Options())
        folder(deployment.home, import_id).mkdir(exist_ok=True)
        durable.flush_name(copy.replace(folder(deployment.home, import_id) / "upload"), deployment.home)
    return project, import_id


def open_file(home: Path, record: Import, *, check: bool = False) -> BinaryIO:
    """A command's file lies outside the data folder, and may have changed. `check` reads all of it to see."""
    with suppress(FileNotFoundError, PermissionError):
        file = (Path(record.path) if record.path else folder(home, record.id) / "upload").open("rb")
        if not (check and record.path) or digest(file) == record.digest:
            return file
        file.close()
    raise ConflictError(
        "%(file)s has been moved or changed, or is on another machine. Import the same file again with `rankwell"
        " import`, or undo this import.",
        file=record.file_name,
    )


def sweep(deployment: Deployment) -> None:
    """Remove what is no longer needed: ended imports' uploads, and all of those that are gone or were never begun."""
    paths = list(deployment.home.glob("imports/*"))
    if not paths:
        return
    long_ago = now() - KEPT_UNUSED
    with deployment.db.read() as db:
        columns = import_table.c["id", "job_id", "finished_at", "undone_at", "created_at"]
        ids = [int(path.name) for path in paths if path.name.isdecimal()]
        rows = {
            str(row.id): row
            for row in db.execute(
                sa.select(*columns).where(import_table.c.id.between(min(ids, default=0), max(ids, default=0)))
            )
        }
    for path in paths:
        row = rows.get(path.name)
        with suppress(FileNotFoundError):
            if path.name.startswith("incoming-"):
                is_spent = path.stat().st_mtime < long_ago.timestamp()
            elif row and not row.job_id and row.created_at < long_ago:
                with deployment.db.write() as db:
                    is_spent = db.execute(import_table.delete().filter_by(id=row.id, job_id=None)).rowcount > 0
            elif row and row.finished_at:
                (path / "upload").unlink(missing_ok=True)
                is_spent = not any(path.iterdir())
            else:
                is_spent = row is None or row.undone_at is not None
            if is_spent:
                shutil.rmtree(path, ignore_errors=True)
