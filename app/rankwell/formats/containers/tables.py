"""Rows of cells as records: finding the header, and reading the cells that hold lists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from rankwell.formats import cells, column_names, limits
from rankwell.formats.columns import squeezed
from rankwell.formats.containers.streams import Records
from rankwell.formats.rows import OptionError, RowError
from rankwell.formats.values import excerpt

Line = tuple[int, list[str] | RowError]

TITLE_ROWS = 30
_PAIR = ("chosen", "rejected")
_NESTED = {"responses", "ranks", "ratings", "shown", "metadata", "earlier"}


def find_header(lines: Sequence[Line]) -> int | None:
    """The position of the header among a table's first lines, below any title. A title fills few cells."""
    filled = {at: row for at, (_, raw) in enumerate(lines) if isinstance(raw, list) and (row := _filled(raw))}
    widest = max(map(len, filled.values()), default=0)
    candidates = [at for at, row in filled.items() if 2 * len(row) > widest or _is_mostly_known(row)]
    found = None
    for at in candidates:
        if found is None or _is_title_of(filled[found], filled[at]):
            found = at
    return found


def _is_title_of(upper: list[str], lower: list[str]) -> bool:
    """A row of data must not pass for the header because a cell says `best`, or it has a stray separator."""
    if len(upper) > 1 and _is_mostly_known(upper):
        return False
    if len(upper) == 1 < len(lower):
        return known_names(lower) > 0
    return known_names(lower) > known_names(upper) and (len(lower) > len(upper) or _is_mostly_known(lower))


def _is_mostly_known(row: list[str]) -> bool:
    return 2 * known_names(row) > len(row)


def known_names(row: list[str]) -> int:
    return sum(column_names.is_known(cell) for cell in row if len(cell) < 40)


def header(lines: Iterator[Line], header_row: int | None) -> tuple[list[str], list[str], Iterator[Line]]:
    """The header's cells, the columns' names, and the lines below. Without a header, those are the broken ones."""
    lines = (line for line in lines if isinstance(line[1], RowError) or any(map(str.strip, line[1])))
    if header_row:
        lines = (line for line in lines if line[0] >= header_row)
    first = list(islice(lines, 1 if header_row else TITLE_ROWS))
    if (at := find_header(first)) is None:
        return [], [], iter(first)
    number, row = first[at]
    assert isinstance(row, list)
    return row, _names(number, row), chain(first[at + 1 :], lines)


def records(lines: Iterator[Line], header_row: int | None, *, is_typed: bool) -> Records:
    """In text that `is_typed`, a line break outside quotes ends a row early."""
    heading, names, below = header(lines, header_row)
    as_record = record_maker(names)
    needed = max((at for at, name in enumerate(names, 1) if is_typed and squeezed(name) in _PAIR), default=0)
    for number, row in below:
        if isinstance(row, RowError):
            yield number, row
        elif len(row) > len(names) and _filled(row[len(names) :]):
            yield number, _too_many_cells(len(row), len(names)).about(row)
        elif len(row) < needed:
            yield number, _too_few_cells(names[len(row)]).about(row)
        elif row != heading:  # as where two files were joined
            yield number, as_record([cells.unescaped(cell) or None for cell in row] + [None] * (len(names) - len(row)))


def record_maker(names: list[str]) -> Callable[[Iterable[Any]], dict[str, Any]]:
    readers = {name: reader for name in names if (reader := _reader(squeezed(name)))}

    def as_record(row: Iterable[Any]) -> dict[str, Any]:
        record = dict(zip(names, row, strict=False))
        for name, reader in readers.items():
            record[name] = reader(record[name])
        return record

    return as_record


def _reader(name: str) -> Callable[[Any], Any] | None:
    if name in _PAIR:  # a response may be empty
        return lambda cell: cells.text_or_messages(cells.as_text(cell))
    return cells.text_or_messages if name == "prompt" else cells.structure if name in _NESTED else None


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _names(number: int, header: list[str]) -> list[str]:
    if len(_filled(header)) > limits.COLUMNS or any(len(cell) > limits.NAME_CHARACTERS for cell in header):
        raise OptionError(
            "Row %(line)s is no header: it has more than %(columns)s cells, or one of more than %(limit)s characters."
            " Put the columns' names above the rows.",
            line=number,
            columns=limits.COLUMNS,
            limit=limits.NAME_CHARACTERS,
        )
    names: list[str] = []
    for place, cell in enumerate(header[: limits.COLUMNS], 1):
        name = cells.unescaped(cell).strip().replace("\0", "") or f"column {place}"
        while name in names:
            name = f"{name} ({place})"
        names.append(name)
    return names


def holding_nul(row: list[str]) -> RowError:
    return RowError("This row holds a NUL character, which cannot be stored. Remove it.").about(row)


def _too_few_cells(missing: str) -> RowError:
    return RowError(
        "This row ends before %(column)s. Put quotes around a text that holds a line break.", column=excerpt(missing)
    )


def _too_many_cells(cell_count: int, columns: int) -> RowError:
    return RowError(
        "This row has %(cells)s cells, and the header %(columns)s. Put quotes around a text that holds the separator.",
        cells=cell_count,
        columns=columns,
    )
