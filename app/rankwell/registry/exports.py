"""A version's plain transformers folder, as a copy or as a download."""

import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from rankwell.accounts import audit
from rankwell.core.deployment import Deployment
from rankwell.core.errors import NotFoundError, UserError
from rankwell.formats.pipe import Pipe
from rankwell.registry.versions import Version

_PIECE = 2**20


def copy(deployment: Deployment, version: Version, destination: Path) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise UserError("%(folder)s exists and is not an empty folder. Name a new one.", folder=str(destination))
    shutil.copytree(_handed_out(deployment, version), destination, dirs_exist_ok=True, copy_function=shutil.copyfile)


def zipped(deployment: Deployment, version: Version, name: str) -> Iterator[bytes]:
    """A zip file with one folder, in pieces. The files are opened now, so that pruning cannot cut it short."""
    with ExitStack() as stack:
        paths = sorted(path for path in _handed_out(deployment, version).iterdir() if path.is_file())
        files = [
            (zipfile.ZipInfo.from_file(path, f"{name}/{path.name}"), stack.enter_context(path.open("rb")))
            for path in paths
        ]
        return _pieces(files, stack.pop_all())


def _pieces(files: Sequence[tuple[zipfile.ZipInfo, BinaryIO]], opened: ExitStack) -> Iterator[bytes]:
    pipe = Pipe()
    with opened, zipfile.ZipFile(pipe, "w") as archive:
        for info, file in files:
            with archive.open(info, "w") as member:
                while piece := file.read(_PIECE):
                    member.write(piece)
                    yield pipe.take()
    yield pipe.take()


def _handed_out(deployment: Deployment, version: Version) -> Path:
    if not (folder := version.model_folder(deployment.home)).is_dir():
        raise NotFoundError(
            "The files of version %(number)s are missing. Check that every process has the same data folder.",
            number=version.number,
        )
    audit.record_reading(deployment.db, "model_exported", version.project_id, version=version.number)
    return folder
