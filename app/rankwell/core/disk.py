"""Putting files on the disk, so that a power cut cannot leave a committed row with half of its files."""

import os
from pathlib import Path


def flush(folder: Path) -> None:
    """The folder and all that it holds."""
    for path in (*folder.rglob("*"), folder):
        _sync(path)


def flush_name(path: Path, home: Path) -> None:
    """The way from the data folder to something new or renamed: a name is stored in the folder above it."""
    for folder in path.relative_to(home).parents:
        _sync(home / folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
