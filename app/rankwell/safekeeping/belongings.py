"""The files in the data folder that belong with a state of the database, of any revision."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from rankwell.registry import cards, versions
from rankwell.transfer import import_files

FOLDERS = ("models", "imports")

_VERSIONS = """SELECT name, project_id, number, job_id, pruned_at IS NULL
    FROM versions JOIN projects ON projects.id = project_id"""


@dataclass(frozen=True)
class VersionFolder:
    project: str
    number: int
    job_id: int
    folder: Path
    has_weights: bool

    def files(self) -> Iterator[tuple[Path, Path]]:
        """Where each belongs, and where it may lie. The first that exists counts."""
        if self.has_weights:
            yield from _in_place(self.folder.rglob("*"))
        else:  # its card may be on its way out of the model's folder
            card = self.folder / cards.NAME
            yield from ((card, self.folder / "model" / cards.NAME), (card, card))
            yield from _in_place(self.folder.glob("*.*"))
        yield from _in_place(self.folder.parent.glob("*.*"))  # what the project's newest run knew, to pick items by


@dataclass(frozen=True)
class ImportFolder:
    folder: Path
    is_finished: bool

    def files(self) -> Iterator[tuple[Path, Path]]:
        return _in_place(self.folder.glob("rejected.*" if self.is_finished else "*"))


def of(db: sa.Connection, home: Path) -> set[VersionFolder | ImportFolder]:
    """Nothing deletes one of their files before a commit has changed or removed its entry here."""
    found: set[VersionFolder | ImportFolder] = {
        VersionFolder(name, number, job_id, versions.project_folder(home, project_id) / str(number), bool(has_weights))
        for name, project_id, number, job_id, has_weights in db.exec_driver_sql(_VERSIONS)
    }
    imports = db.exec_driver_sql("SELECT id, finished_at IS NOT NULL FROM imports")
    return found | {ImportFolder(import_files.folder(home, id), bool(is_finished)) for id, is_finished in imports}


def _in_place(paths: Iterator[Path]) -> Iterator[tuple[Path, Path]]:
    with suppress(FileNotFoundError):  # a folder went while it was being listed
        yield from ((path, path) for path in sorted(paths) if path.is_file())
