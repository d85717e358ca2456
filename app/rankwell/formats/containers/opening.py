"""Telling what kind of file this is."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from rankwell.formats.containers import delimited, json_values, jsonl, streams, tables
from rankwell.formats.containers.streams import Records
from rankwell.formats.containers.tables import Line
from rankwell.formats.options import Options
from rankwell.formats.rows import FileError

_OBJECT_START = re.compile(rb'\{\s*"[^"]')
_ARRAY_START = re.compile(rb"\[\s*(\{|\]|\Z)")


@dataclass(frozen=True)
class Container:
    kind: str  # JSON Lines, JSON, CSV, XLSX or Parquet
    records: Callable[[], Records]  # each call starts anew. It raises `FileError` where nothing more can be read
    sheets: list[str] = field(default_factory=list)
    columns: Callable[[], list[str]] = list  # a table's, by its header

    @property
    def is_table(self) -> bool:
        return self.kind in ("CSV", "XLSX")


def open_container(file: BinaryIO, options: Options, *, allow_nul: bool = False) -> Container:
    start = streams.opening(file)
    # Their libraries take a tenth of a second and tens of megabytes to import.
    if start.startswith(b"PK\x03\x04"):
        from rankwell.formats.containers.workbook import Workbook

        book = Workbook(streams.seekable(file))
        return _table("XLSX", lambda: book.lines(book.choose(options.sheet)), options, book.sheets)
    if start.startswith(b"PAR1"):
        from rankwell.formats.containers import parquet

        whole = streams.seekable(file)
        return Container("Parquet", lambda: parquet.read(whole))
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError("This is an old Excel workbook (XLS), or one with a password. Save it as a plain XLSX or CSV.")
    if start[257:262] == b"ustar" and b"\0" in start[:257]:
        raise FileError("This is a tar archive. Unpack it, and import the files that it holds.")
    return _text_container(file, options, allow_nul)


def _text_container(file: BinaryIO, options: Options, allow_nul: bool) -> Container:
    encoding = options.encoding
    start = streams.opening(file, encoding)
    if b"\0" in start[:4]:
        raise streams.not_in(encoding or "utf-8")
    lines = [text for line in start.split(b"\n") if (text := line.strip())]
    first, second, *_ = *lines, b"", b""
    is_array = _ARRAY_START.match(start.lstrip()) and not (first.endswith(b"]") and second.startswith(b"{"))
    is_indented = first == b"{" or (first.startswith(b"{") and not first.endswith(b"}") and second.startswith(b'"'))
    if is_array or is_indented or (first.startswith(b"{") and b"}\r{" in first):
        return Container("JSON", lambda: json_values.read(streams.text(file, encoding), allow_nul=allow_nul))
    if first.startswith((b"```", b"//", b"#")) and second.startswith(b"["):
        raise FileError("This file has a line of other text above its JSON. Remove it.")
    # Below a title there may be JSON Lines, and inside a table's quoted cells too.
    objects = [bool(_OBJECT_START.match(line)) for line in lines]
    names = re.split(r"[,;\t|]", first.decode(errors="replace"))
    if not lines or objects[0] or (any(objects) and not tables.known_names(names)):
        return Container("JSON Lines", lambda: jsonl.read(streams.utf8(file, encoding), allow_nul=allow_nul))
    separator = delimited.separator(start.decode(errors="replace"))
    return _table("CSV", lambda: delimited.lines(streams.text(file, encoding), separator), options, [])


def _table(kind: str, lines: Callable[[], Iterator[Line]], options: Options, sheets: list[str]) -> Container:
    return Container(
        kind,
        lambda: tables.records(lines(), options.header_row, is_typed=kind == "CSV"),
        sheets,
        lambda: tables.header(lines(), options.header_row)[1],
    )
