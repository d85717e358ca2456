"""Files that are whole or absent, even after a kill, a full disk or a power cut."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTIAL = ".rankwell-partial"
_ABANDONED_SECONDS = 600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to write, which only its owner can read. It becomes `path` once the block has ended well."""
    for leftover in path.parent.glob(f".*{_PARTIAL}"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                leftover.unlink()
    descriptor, name = tempfile.mkstemp(_PARTIAL, ".", path.parent)
    partial = Path(name)
    try:
        yield partial
        os.fsync(descriptor)
        partial.replace(path)
        sync(path.parent)
    finally:
        os.close(descriptor)
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush(folder: Path) -> None:
    """The folder and all that it holds."""
    for path in (*folder.rglob("*"), folder):
        sync(path)


def flush_name(path: Path, home: Path) -> None:
    """The way from the data folder to something new or renamed: a name is stored in the folder above it."""
    for folder in path.relative_to(home).parents:
        sync(home / folder)
