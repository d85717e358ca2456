"""A file's bytes, unpacked, within the limits, and as UTF-8."""

import codecs
import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from rankwell.formats import limits
from rankwell.formats.rows import FileError, OptionError, RowError

Records = Iterator[tuple[int, dict[str, Any] | RowError]]  # each with its line or row number

_CHUNK = 2**16
_OPENING_BYTES = 2**18


class BrokenOffError(Exception):
    """Raised by a stream, for its reader to say where."""

    def after(self, line: int) -> FileError:
        return FileError(
            "This gzip file is damaged or cut off, and nothing can be read after line %(line)s."
            " Download or compress it again.",
            line=line,
        )


class TooLargeError(BrokenOffError):
    def after(self, line: int) -> FileError:
        return FileError(
            "Reading stopped after line %(line)s: a file may unpack to %(size)s GiB and %(lines)s lines."
            " Split it into smaller files.",
            line=line,
            size=limits.FILE_BYTES // 2**30,
            lines=limits.FILE_LINES,
        )


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = chunks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._left or next(self._chunks, b"")
        size = min(len(data), len(buffer))
        buffer[:size], self._left = data[:size], data[size:]
        return size


def utf8(file: BinaryIO, encoding: str | None) -> BinaryIO:
    """From the start. Without an encoding, the bytes are passed on as they are."""
    chunks = _unpacked(file)
    return io.BufferedReader(_Chunks(map(str.encode, _decoded(chunks, encoding)) if encoding else chunks), _CHUNK)


def text(file: BinaryIO, encoding: str | None) -> io.TextIOWrapper:
    return io.TextIOWrapper(utf8(file, encoding or "utf-8"), "utf-8-sig", newline="")


def opening(file: BinaryIO, encoding: str | None = None) -> bytes:
    stream, start = utf8(file, encoding), bytearray()
    with suppress(BrokenOffError):  # reported when the reading gets there, after the good lines
        while len(start) < _OPENING_BYTES and (line := stream.readline(_OPENING_BYTES)):
            start += line
    return bytes(start).removeprefix(codecs.BOM_UTF8)


def check_decodes(file: BinaryIO, encoding: str | None) -> None:
    with suppress(BrokenOffError):
        for _ in _decoded(_unpacked(file), encoding or "utf-8"):
            pass


def seekable(file: BinaryIO) -> BinaryIO:
    if not _is_gzipped(file):
        return file
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        shutil.copyfileobj(utf8(file, None), copy)
    except BrokenOffError as error:
        copy.close()
        raise error.after(0) from None
    return copy


def line_too_long() -> RowError:
    return RowError("This line is longer than %(size)s MiB. Shorten its texts.", size=limits.LINE_BYTES // 2**20)


def not_in(encoding: str) -> OptionError:
    return OptionError(
        "This file is not %(encoding)s text. Save it as UTF-8. Or, in an import, choose its encoding, such as GB18030"
        " from a Chinese Excel, Windows-1252 from a Western one, or UTF-16.",
        encoding=encoding.upper(),
    )


def _is_gzipped(file: BinaryIO) -> bool:
    file.seek(0)
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    return packed


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    read = gzip.GzipFile(fileobj=file, mode="rb").read1 if _is_gzipped(file) else file.read
    size = 0
    try:
        while chunk := read(_CHUNK):
            if (size := size + len(chunk)) > limits.FILE_BYTES:
                raise TooLargeError
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise BrokenOffError from None


def _decoded(chunks: Iterator[bytes], encoding: str) -> Iterator[str]:
    try:
        "".encode(encoding)  # refuses the codecs that are not for text, such as zip
        decoder = codecs.iterdecode(chunks, encoding)
    except (LookupError, ValueError):
        raise OptionError(
            "There is no encoding named %(name)s. Try UTF-8, UTF-16, GB18030 or Windows-1252.", name=repr(encoding[:40])
        ) from None
    try:
        for piece in decoder:
            piece.encode()  # UTF-7 and the escape codecs can give half of a character
            yield piece
    except UnicodeError:
        raise not_in(encoding) from None
