"""Writing one moment of the database, and the files that belong to that moment, while the app runs."""

import errno
import importlib.metadata
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core import durable, schema
from rankwell.core.columns import now
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.registry import inventory
from rankwell.safekeeping import archive, belongings, counters, rows
from rankwell.safekeeping.archive import Manifest, Writer
from rankwell.safekeeping.belongings import VersionFolder
from rankwell.safekeeping.progress import Progress, unwatched

_INCOMPRESSIBLE = (".safetensors", ".npz")


@dataclass(frozen=True)
class Backup:
    manifest: Manifest
    faults: list[str]  # versions whose files are missing or damaged. All else is in the backup


def back_up(deployment: Deployment, path: Path, progress: Progress = unwatched) -> Backup:
    """The database is not migrated, so this also serves before an upgrade."""
    path = path.resolve()
    replaces = _is_earlier_backup(path)
    try:
        with durable.replacing(path) as partial, archive.writing(partial) as writer:
            backup = _write(deployment, writer, progress)
            is_unused = backup.manifest.is_unused
            if replaces and (backup.faults or is_unused):
                raise UserError(
                    "%(path)s was kept, since it may hold more than a new backup would: %(reason)s. See that "
                    "RANKWELL_HOME and RANKWELL_DATABASE_URL are right, or name a new file.",
                    path=str(path),
                    reason=backup.faults[0] if backup.faults else "this database has no users and no projects",
                )
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        message = "There is no room for %(path)s, so nothing was written. Free some, or name a file on another disk."
        raise UserError(message, path=str(path)) from None
    if backup.manifest.revision == schema.revisions()[-1] and not is_unused:  # or a restore would find it in use
        audit.record_reading(deployment.db, "backup_made", file=str(path))
    return backup


def _is_earlier_backup(path: Path) -> bool:
    """Nothing else is replaced, but for an empty file."""
    if not path.parent.is_dir():
        raise UserError("The folder for %(path)s does not exist. Make it, or name another file.", path=str(path))
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    if path.is_file():
        with suppress(UserError), archive.reading(path):
            return True
    raise UserError("%(path)s exists, and is not an earlier backup. Name a new file.", path=str(path))


def _write(deployment: Deployment, writer: Writer, progress: Progress) -> Backup:
    """A file that a snapshot needs may be pruned before it is copied. Then a later snapshot is taken."""
    files = _Files(writer, deployment.home, progress)
    while True:
        with deployment.db.snapshot() as db:
            began, revision = now(), schema.revision_of(db)
            if revision is None:
                raise UserError(
                    "There is no Rankwell database to back up. See that RANKWELL_HOME, now %(home)s, and "
                    "RANKWELL_DATABASE_URL are as they are for the app.",
                    home=str(deployment.home),
                )
            tables = schema.tables_at(revision)
            if not deployment.db.is_sqlite:  # one that a migration rewrote meanwhile would seem empty
                db.exec_driver_sql(f"LOCK TABLE {schema.listed(db, tables)} IN ACCESS SHARE MODE")
            needed = belongings.of(db, deployment.home)
            members = files.store([pair for owner in needed for pair in owner.files()])
            faults = [fault for owner in needed if isinstance(owner, VersionFolder) for fault in files.faults(owner)]
            with deployment.db.read() as later:
                if schema.revision_of(later) != revision or not needed <= belongings.of(later, deployment.home):
                    continue
            stored = _store_tables(db, tables, writer, progress)
        release, time = importlib.metadata.version("rankwell"), began.isoformat(timespec="seconds")
        manifest = Manifest(archive.FORMAT, release, revision, time, stored, members, dict(writer.sha256))
        writer.finish(manifest)
        return Backup(manifest, sorted(faults))


class _Files:
    """Stores each once, however many names it has and however often it is asked for."""

    def __init__(self, writer: Writer, home: Path, progress: Progress) -> None:
        self._writer, self._home, self._progress = writer, home, progress
        self._members: dict[tuple[int, ...], str] = {}

    def store(self, wanted: list[tuple[Path, Path]]) -> dict[str, str]:
        members: dict[str, str] = {}
        for done, (place, source) in enumerate(sorted(wanted, key=lambda pair: pair[0])):
            self._progress("Copying files", done, len(wanted))
            if (name := place.relative_to(self._home).as_posix()) not in members:
                with suppress(FileNotFoundError):
                    members[name] = self._member(source)
        return members

    def faults(self, version: VersionFolder) -> Iterator[str]:
        if version.has_weights:
            for fault in inventory.faults(version.folder, version.job_id, self._checksum):
                yield f"version {version.number} of {version.project}: {fault}"

    def _checksum(self, path: Path) -> str:
        return self._writer.sha256[self._member(path)]

    def _member(self, path: Path) -> str:
        with path.open("rb") as file:
            if (identity := inventory.identity(os.fstat(file.fileno()))) not in self._members:
                name, compress = f"files/{path.relative_to(self._home).as_posix()}", path.suffix not in _INCOMPRESSIBLE
                self._members[identity] = self._writer.add(name, archive.pieces_of(file), compress=compress)
        return self._members[identity]


def _store_tables(
    db: sa.Connection, tables: list[sa.Table], writer: Writer, progress: Progress
) -> dict[str, archive.Table]:
    counts = {table.name: db.execute(sa.select(sa.func.count()).select_from(table)).scalar_one() for table in tables}
    done, total = 0, sum(counts.values())

    def lines(table: sa.Table) -> Iterator[bytes]:
        nonlocal done
        for count, line in rows.dump(db, table):
            progress("Copying the database", done := done + count, total)
            yield line

    return {
        str(table.name): archive.Table(
            writer.add(f"tables/{table.name}.jsonl", lines(table)),
            counts[table.name],
            counters.last(db, table) if counters.is_counted(table) else None,
        )
        for table in tables
    }
