"""JSON Lines, gzipped or not, as a stream of numbered objects."""

import gzip
import re
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import orjson

from rankwell.formats import limits
from rankwell.formats.rows import FileError, RowError
from rankwell.formats.values import excerpt

_GZIP_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)
_OPENING_BYTES = 2**16
_OBJECT_START = re.compile(rb'\{\s*"[^"]')


def read_objects(file: BinaryIO, *, allow_nul: bool = False) -> Iterator[tuple[int, dict[str, Any] | RowError]]:
    """Each line that is not blank, with its number. Raises `FileError` where nothing more can be read."""
    _check_container(_opening(file))
    for number, line in _lines(file):
        yield number, _decode(line, allow_nul)


def _unpacked(file: BinaryIO) -> BinaryIO | gzip.GzipFile:
    file.seek(0)
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb") if packed else file


def _opening(file: BinaryIO) -> bytes:
    stream, opening = _unpacked(file), bytearray()
    with suppress(*_GZIP_DAMAGE):  # reported when the reading gets there, after the good lines
        while len(opening) < _OPENING_BYTES and (line := stream.readline(_OPENING_BYTES)):
            opening += line
    return bytes(opening)


def _check_container(opening: bytes) -> None:
    """Refuse another kind of file with one message, rather than one for each of its lines."""
    if opening.startswith(b"PK\x03\x04"):
        raise FileError("This is a zip archive or an Excel workbook. Import a JSON Lines file, plain or gzipped.")
    if opening.startswith(b"PAR1"):
        raise FileError("This is a Parquet file. Save it as JSON Lines, with one object on each line.")
    if opening[257:262] == b"ustar" and b"\0" in opening[:257]:
        raise FileError("This is a tar archive. Unpack it, and import the JSON Lines files that it holds.")
    if opening.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or b"\0" in opening[:2]:
        raise FileError("This file is UTF-16, or is not text. Save it as UTF-8.")
    lines = [text for line in opening.removeprefix(BOM_UTF8).split(b"\n") if (text := line.strip())]
    if not lines:
        return
    first, second, *_ = *lines, b""
    if first == b"[" or (first.startswith(b"[") and not (second.startswith(b"{") and second.endswith(b"}"))):
        raise FileError(
            "This file is one JSON array. Save it as JSON Lines, with one object on each line: jq -c '.[]' does that."
        )
    if first == b"{" or (first.startswith(b"{") and not first.endswith(b"}") and second.startswith(b'"')):
        raise FileError(
            "This file spreads each JSON object over several lines. Save it as JSON Lines, with one object on each"
            " line: jq -c . does that."
        )
    if b"}\r{" in first:
        raise FileError("This file ends its lines with CR alone. Save it with LF or CRLF line endings.")
    if not any(map(_OBJECT_START.match, lines)):
        raise FileError(
            "This file is not JSON Lines; it may be CSV or another table. Save it with one JSON object on each line."
        )


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Lines that are not blank. Of one that is too long, only enough is kept to show that it is."""
    readline, most = _unpacked(file).readline, limits.LINE_BYTES + 1
    number = size = 0
    try:
        while line := readline(most):
            size += len(line)
            rest = line
            while len(rest) == most and not rest.endswith(b"\n") and size <= limits.FILE_BYTES:
                rest = readline(most)
                size += len(rest)
            if size > limits.FILE_BYTES or number == limits.FILE_LINES:
                raise FileError(
                    "Reading stopped after line %(line)s: a file may unpack to %(size)s GiB and %(lines)s lines."
                    " Split it into smaller files.",
                    line=number,
                    size=limits.FILE_BYTES // 2**30,
                    lines=limits.FILE_LINES,
                )
            number += 1
            if len(line) == most or (line := line.removeprefix(BOM_UTF8).rstrip()):
                yield number, line
    except _GZIP_DAMAGE:
        raise FileError(
            "This gzip file is damaged or cut off, and nothing can be read after line %(line)s."
            " Download or compress it again.",
            line=number,
        ) from None


def _decode(line: bytes, allow_nul: bool) -> dict[str, Any] | RowError:
    if len(line) > limits.LINE_BYTES:
        return RowError("This line is longer than %(size)s MiB. Shorten its texts.", size=limits.LINE_BYTES // 2**20)
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return _why_not_json(error)
    if not isinstance(record, dict):
        return RowError('This line is not a JSON object. Write each row as {"prompt": …}.')
    if not allow_nul and b"\\u0000" in line:  # the only way in which JSON can spell NUL
        for name, value in record.items():
            if _holds_nul([name, value]):
                return RowError(
                    "%(field)s holds a NUL character (\\u0000), which cannot be stored. Remove it.", field=excerpt(name)
                )
    return record


def _why_not_json(error: orjson.JSONDecodeError) -> RowError:
    if "UTF-8" in error.msg:
        return RowError("This line is not UTF-8 text. Save the file as UTF-8.")
    column = error.pos + 1
    if "surrogate" in error.msg:
        return RowError(
            "This line has half of a character (a lone surrogate) near column %(column)s. Remove it.", column=column
        )
    if error.doc.startswith(("NaN", "Infinity", "-Infinity"), error.pos):
        return RowError(
            "This line has NaN or Infinity at column %(column)s. Write null for a missing value.", column=column
        )
    return RowError(
        "This line is not valid JSON at column %(column)s (%(reason)s). Write one whole JSON object on each line.",
        column=column,
        reason=error.msg,
    )


def _holds_nul(values: list[Any]) -> bool:
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value
        elif isinstance(value, str) and "\0" in value:
            return True
    return False
