"""Putting files on the disk, so that a power cut cannot leave a committed row with half of its files."""

from pathlib import Path

from rankwell.core.durable import sync


def flush(folder: Path) -> None:
    """The folder and all that it holds."""
    for path in (*folder.rglob("*"), folder):
        sync(path)


def flush_name(path: Path, home: Path) -> None:
    """The way from the data folder to something new or renamed: a name is stored in the folder above it."""
    for folder in path.relative_to(home).parents:
        sync(home / folder)
