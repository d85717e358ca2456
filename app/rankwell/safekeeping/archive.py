"""The backup file: a zip whose manifest names every member with its checksum. docs/backups.md describes it."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

import orjson
from pydantic import TypeAdapter

from rankwell.core.errors import UserError

FORMAT = 1
MANIFEST = "rankwell-backup.json"
PIECE = 2**20

_PLACE = re.compile(r"(models|imports)/[0-9]+(/(?!\.\.?(/|$))[^/\0]+)+")
# All that zipfile and its decompressor raise for bytes that are not as they were written.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Table:
    member: str
    rows: int
    last_id: int | None


@dataclass(frozen=True)
class Manifest:
    format: int
    release: str
    revision: str
    created_at: str
    tables: dict[str, Table]
    files: dict[str, str]  # each path in the data folder, and its member. Hard links share one
    sha256: dict[str, str]  # of each member

    @property
    def is_unused(self) -> bool:
        return not any(self.tables[name].rows for name in ("users", "projects"))


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.sha256: dict[str, str] = {}

    def add(self, name: str, pieces: Iterable[bytes], *, compress: bool = True) -> str:
        """Gives the member's name, which differs from the one asked for where that is taken."""
        while name in self._archive.NameToInfo:
            name += "~"
        self._archive.compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        digest = hashlib.sha256()
        with self._archive.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                digest.update(piece)
                member.write(piece)
        self.sha256[name] = digest.hexdigest()
        return name

    def finish(self, manifest: Manifest) -> None:
        self.add(MANIFEST, [orjson.dumps(asdict(manifest), option=orjson.OPT_INDENT_2)])


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with zipfile.ZipFile(path, "w", compresslevel=1) as archive:
        yield Writer(archive)


class Reader:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        if MANIFEST not in archive.NameToInfo:
            raise _foreign(path)
        with self._watching(MANIFEST):
            content = archive.read(MANIFEST)
            stated = TypeAdapter(dict[str, object]).validate_json(content)
            if stated["format"] != FORMAT:
                raise newer(path, stated["release"])
            self.manifest = TypeAdapter(Manifest).validate_json(content)
        for place in self.manifest.files:
            if not _PLACE.fullmatch(place):
                raise UserError(
                    "%(path)s holds a file for %(place)r, where no backup has one. Use a file that `rankwell backup` "
                    "wrote.",
                    path=str(path),
                    place=place,
                )

    def size(self, member: str) -> int:
        with self._watching(member):
            return self._archive.getinfo(member).file_size

    def pieces(self, member: str) -> Iterator[bytes]:
        """After the last one, this raises unless they match the manifest's checksum."""
        digest = hashlib.sha256()
        with self._watching(member), self._archive.open(member) as file:
            for piece in pieces_of(file):
                digest.update(piece)
                yield piece
            if digest.hexdigest() != self.manifest.sha256[member]:
                raise self.damaged(member)

    def lines(self, member: str) -> Iterator[bytes]:
        """Of a member whose pieces have been found sound."""
        with self._watching(member), self._archive.open(member) as file:
            yield from io.BufferedReader(cast(io.RawIOBase, file), PIECE)

    def damaged(self, member: str) -> UserError:
        message = "%(path)s is damaged, in %(member)s. Copy it again, or use another backup."
        return UserError(message, path=str(self._path), member=member)

    @contextmanager
    def _watching(self, member: str) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, OSError):  # a wrong offset is an OSError
            raise self.damaged(member) from None


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except (*_DAMAGE, OSError):
            raise _foreign(path) from None
        with archive:
            yield Reader(path, archive)


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, PIECE), b"")


def newer(path: Path, release: object) -> UserError:
    message = "%(path)s was made by a newer Rankwell, %(release)s. Upgrade Rankwell to restore it."
    return UserError(message, path=str(path), release=str(release))


def _foreign(path: Path) -> UserError:
    message = "%(path)s is not a Rankwell backup, or only part of one. Name a whole file that `rankwell backup` wrote."
    return UserError(message, path=str(path))
