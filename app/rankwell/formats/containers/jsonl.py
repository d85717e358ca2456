"""JSON Lines."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

from rankwell.formats import limits
from rankwell.formats.columns import ERROR_TEXT
from rankwell.formats.containers.streams import BrokenOffError, Records, TooLargeError, line_too_long
from rankwell.formats.rows import RowError
from rankwell.formats.values import excerpt


def read(stream: BinaryIO, *, allow_nul: bool = False) -> Records:
    for number, line in _lines(stream):
        yield number, decode(line, allow_nul)


def _lines(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Lines that are not blank. Of one that is too long, only enough is kept to show that it is."""
    readline, most = stream.readline, limits.LINE_BYTES + 1
    number = 0
    try:
        while line := readline(most):
            rest = line
            while len(rest) == most and not rest.endswith(b"\n"):
                rest = readline(most)
            if number == limits.FILE_LINES:
                raise TooLargeError
            number += 1
            if len(line) == most or (line := line.removeprefix(BOM_UTF8).rstrip()):
                yield number, line
    except BrokenOffError as error:
        raise error.after(number) from None


def decode(line: bytes, allow_nul: bool = False) -> dict[str, Any] | RowError:
    if len(line) > limits.LINE_BYTES:
        return line_too_long()
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return _why_not_json(error).about(_unread(line))
    if not isinstance(record, dict):
        return RowError('This line is not a JSON object. Write each row as {"prompt": …}.').about(_unread(line))
    if not allow_nul and b"\\u0000" in line:  # the only way in which JSON can spell NUL
        for name, value in record.items():
            if _holds_nul([name, value]):
                return RowError(
                    "%(field)s holds a NUL character (\\u0000), which cannot be stored. Remove it.", field=excerpt(name)
                ).about(record)
    return record


def _unread(line: bytes) -> dict[str, Any]:
    return {ERROR_TEXT: line.decode(errors="backslashreplace")}


def _why_not_json(error: orjson.JSONDecodeError) -> RowError:
    if "UTF-8" in error.msg:
        return RowError("This line is not UTF-8 text. Choose the file's encoding, or save it as UTF-8.")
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
