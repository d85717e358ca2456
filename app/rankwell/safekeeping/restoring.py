"""Bringing a backup into an unused deployment, in one transaction whose commit comes after the files are in place."""

import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from rankwell.accounts import audit
from rankwell.core import durable, outages, schema
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.tables import jobs, services
from rankwell.registry import inventory
from rankwell.safekeeping import archive, belongings, counters, indexes, rows
from rankwell.safekeeping.archive import Manifest, Reader
from rankwell.safekeeping.progress import Progress, unwatched

# What a Rankwell writes that has been started and never used.
_NO_ONES_DATA = ("links", "services", "failed_sign_ins")


def restore(deployment: Deployment, path: Path, progress: Progress = unwatched) -> Manifest:
    with archive.reading(path) as reader, deployment.schema_lock():
        manifest = reader.manifest
        if manifest.revision not in schema.revisions():
            raise archive.newer(path, manifest.release)
        tables = schema.tables_at(manifest.revision)
        if manifest.tables.keys() != {table.name for table in tables}:
            raise reader.damaged(archive.MANIFEST)
        with schema.changing(deployment.db) as db:
            _clear_unused(db)
            _require_no_other_files(deployment.home, manifest)
            with _staging(deployment.home) as staging:
                _unpack(reader, staging, progress)
                schema.upgrade(db, manifest.revision)
                _load(db, reader, tables, progress)
                progress("Migrating", 0, None)
                schema.upgrade(db)
                _forget_processes(db)
                audit.record(db, "backup_restored", file=str(path.resolve()))
                _move_in(staging, deployment.home, manifest)
    deployment.db.recount()
    return manifest


def _clear_unused(db: sa.Connection) -> None:
    """Drop the tables of a database that has been migrated and holds nothing, since the backup's may be older."""
    if (revision := schema.revision_of(db)) is None:
        if others := set(sa.inspect(db).get_table_names()) - {schema.REVISION_TABLE}:
            raise _not_empty(min(others))
        return
    tables = schema.tables_at(revision)
    if db.dialect.name != "sqlite":  # so that nobody is added between the look and the drop
        _require_no_rows(db, tables)  # first, so that a refusal never holds up a working app
        db.exec_driver_sql(f"LOCK TABLE {schema.listed(db, tables)}")
    _require_no_rows(db, tables)
    for group in [[table] for table in tables] if db.dialect.name == "sqlite" else [tables]:
        db.exec_driver_sql(f"DROP TABLE {schema.listed(db, group)}")
    db.exec_driver_sql(f"DROP TABLE {schema.REVISION_TABLE}")


def _require_no_rows(db: sa.Connection, tables: list[sa.Table]) -> None:
    for table in tables:
        if table.name not in _NO_ONES_DATA and db.scalar(sa.select(1).select_from(table).limit(1)):
            raise _not_empty(table.name)


def _not_empty(table: str) -> UserError:
    return UserError(
        "This database is in use (see its table %(table)s), and a restore replaces nothing. Set RANKWELL_HOME to a new "
        "folder and, for PostgreSQL, RANKWELL_DATABASE_URL to a new database.",
        table=table,
    )


def _require_no_other_files(home: Path, manifest: Manifest) -> None:
    """The backup's own may be there: after a restore that was killed, or when only the database is being replaced."""
    for path in (path for folder in belongings.FOLDERS for path in (home / folder).rglob("*") if not path.is_dir()):
        member = manifest.files.get(path.relative_to(home).as_posix())
        if member is None or inventory.sha256(path) != manifest.sha256.get(member):
            raise UserError(
                "%(path)s is not from this backup, and a restore replaces nothing. Set RANKWELL_HOME to a new folder, "
                "or move models/ and imports/ out of this one.",
                path=str(path),
            )


@contextmanager
def _staging(home: Path) -> Iterator[Path]:
    folder = home / "restoring"
    shutil.rmtree(folder, ignore_errors=True)  # left by one that was killed
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _unpack(reader: Reader, staging: Path, progress: Progress) -> None:
    """Verify every member, before the database sees any of it, and write out the files."""
    manifest, done = reader.manifest, 0
    of_tables = [table.member for table in manifest.tables.values()]
    total = sum(map(reader.size, {*of_tables, *manifest.files.values()}))

    def pieces(member: str) -> Iterator[bytes]:
        nonlocal done
        for piece in reader.pieces(member):
            progress("Reading the backup", done := done + len(piece), total)
            yield piece

    for member in of_tables:
        deque(pieces(member), maxlen=0)
    written: dict[str, Path] = {}
    for place, member in manifest.files.items():
        (path := staging / place).parent.mkdir(parents=True, exist_ok=True)
        if member not in written:
            with written.setdefault(member, path).open("xb") as file:
                file.writelines(pieces(member))
            continue
        try:
            path.hardlink_to(written[member])
        except OSError:  # not every file system has them
            shutil.copyfile(written[member], path)
    durable.flush(staging)


def _load(db: sa.Connection, reader: Reader, tables: list[sa.Table], progress: Progress) -> None:
    stated = reader.manifest.tables
    done, total = 0, sum(table.rows for table in stated.values())
    rebuilding = indexes.set_aside(db, tables)
    for table in tables:
        entry, before = stated[table.name], done
        with _storing(reader, table.name):
            db.execute(table.delete())  # the backup has any rows that a migration made
            for line in reader.lines(entry.member):
                progress("Loading the database", done := done + rows.load(db, table, line), total)
        if done - before != entry.rows:
            raise reader.damaged(entry.member)
        if counters.is_counted(table):
            counters.advance(db, table, entry.last_id or 0)
    for done, (name, statement) in enumerate(rebuilding):
        progress("Building indexes", done, len(rebuilding))
        with _storing(reader, name):
            db.execute(statement)


@contextmanager
def _storing(reader: Reader, table: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError):
        raise reader.damaged(reader.manifest.tables[table].member) from None
    except (sa.exc.IntegrityError, sa.exc.DataError) as error:
        raise UserError(
            "The database refuses a row of the backup's table %(table)s: %(reason)s. Nothing was restored. Mend that "
            "row where the backup was made, with `rankwell check`'s help, and make a new one.",
            table=table,
            reason=outages.cause(error),
        ) from None


def _forget_processes(db: sa.Connection) -> None:
    """Those that were at work are not at work here, so their jobs wait for this deployment's worker."""
    db.execute(services.delete())
    db.execute(jobs.update().filter_by(state="running").values(state="queued", progress=None))


def _move_in(staging: Path, home: Path, manifest: Manifest) -> None:
    for place in manifest.files:
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        (staging / place).replace(home / place)
    for path in {(home / place).parent: home / place for place in manifest.files}.values():
        durable.flush_name(path, home)
