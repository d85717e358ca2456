"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from rankwell.formats import cells, limits
from rankwell.formats.columns import ERROR_TEXT
from rankwell.formats.containers import tables
from rankwell.formats.containers.streams import BrokenOffError, TooLargeError
from rankwell.formats.containers.tables import Line
from rankwell.formats.rows import FileError, RowError

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))


class Separator(NamedTuple):
    character: str
    is_spaced: bool = False  # followed by a space that is no part of the text, as when a table is typed


def separator(opening: str) -> Separator:
    """The one that gives the best header. Counting would be misled by the commas in prose."""

    def tried(character: str) -> tuple[tuple[int, bool, float], Separator]:
        first = list(islice(lines(io.StringIO(opening, newline=""), Separator(character)), tables.TITLE_ROWS))
        if (at := tables.find_header(first)) is None or not isinstance(header := first[at][1], list):
            return (0, False, 0), Separator(character)
        widths = [len(row) if isinstance(row, list) else 0 for _, row in first[at:] if row]
        merit = tables.known_names(header), len(header) > 1, widths.count(len(header)) / len(widths)
        return merit, Separator(character, len(header) > 1 and all(name.startswith(" ") for name in header[1:]))

    return max(map(tried, ",;\t|"), key=lambda result: result[0])[1]


def lines(stream: TextIO, between: Separator) -> Iterator[Line]:
    """Each row's cells, with the line on which it begins."""
    size = 0
    read: list[str] = []  # the lines of this row

    def bounded() -> Iterator[str]:
        nonlocal size
        while line := stream.readline(limits.LINE_BYTES + 1):
            if (size := size + len(line)) > limits.LINE_BYTES:
                raise FileError(
                    "The row that begins on line %(line)s is longer than %(size)s MiB, and nothing after it can be"
                    " read. It may lack a closing quote.",
                    line=number,
                    size=limits.LINE_BYTES // 2**20,
                )
            read.append(line)
            yield line

    reader = csv.reader(bounded(), delimiter=between.character, skipinitialspace=between.is_spaced, strict=True)
    width, is_astray = 0, False
    while True:
        number, size = reader.line_num + 1, 0
        read.clear()
        try:
            if number > limits.FILE_LINES + 1:
                raise TooLargeError
            row = next(reader)
        except StopIteration:
            return
        except BrokenOffError as error:
            raise error.after(number - 1) from None
        except csv.Error:
            is_astray = True
            yield number, _stray_quote(reader.line_num).about({ERROR_TEXT: "".join(read)})
            continue
        # After a broken row, short ones may be the rest of its text.
        is_astray = is_astray and len(row) < width
        width = max(width, len(row))
        if is_astray and row:
            astray = RowError("This line seems to be part of the broken row above it. Mend that one.")
            yield number, astray.about({ERROR_TEXT: "".join(read)})
        elif any("\0" in cell for cell in row):
            yield number, tables.holding_nul(row)
        elif cells.NAME_ERROR in row:
            yield number, _lost_text().about(row)
        elif row != ["```"]:  # around a table that was copied from a chat
            yield number, row


def _lost_text() -> RowError:
    return RowError(
        "A cell holds #NAME?, so Excel has taken its text for a formula. Type it again, after an apostrophe."
    )


def _stray_quote(last: int) -> RowError:
    return RowError(
        "This row, which runs to line %(last)s, has a quote that is not closed or not doubled. Inside a quoted cell,"
        ' write each quote as "".',
        last=last,
    )
