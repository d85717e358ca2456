"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from itertools import compress
from typing import Any, BinaryIO

import openpyxl

from rankwell.formats import cells, limits
from rankwell.formats.containers.streams import TooLargeError, line_too_long
from rankwell.formats.containers.tables import Line, holding_nul
from rankwell.formats.rows import FileError, OptionError, RowError
from rankwell.formats.values import excerpt

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read

_CONTROL = re.compile(r"_x00([01][0-9A-Fa-f])_")  # how Excel writes a control character; openpyxl leaves it so
_EXCEL_ROWS = 2**20


class Workbook:
    def __init__(self, file: BinaryIO) -> None:
        with _explained():
            parts = zipfile.ZipFile(file).infolist()
            if not any(part.filename.startswith("xl/") for part in parts):
                raise FileError("This zip archive is no Excel workbook. Unpack it, or save the table as XLSX or CSV.")
            if sum(part.file_size for part in parts) > limits.WORKBOOK_BYTES:
                raise FileError(
                    "A workbook may unpack to %(size)s MiB. Save it as CSV.", size=limits.WORKBOOK_BYTES // 2**20
                )
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
            shown = (name for name, sheet in self._sheets.items() if sheet.sheet_state == "visible")
            self.sheets = [name for name in shown if any(row for _, row in self.lines(name))]

    def choose(self, name: str | None) -> str:
        if not self.sheets:
            raise FileError("This file has no rows.")
        if name is None and len(self.sheets) == 1:
            return self.sheets[0]
        for sheet in self._sheets:
            if name and sheet.casefold() == name.casefold():
                return sheet
        raise OptionError(
            "Choose one of this workbook's sheets: %(names)s.", names=", ".join(map(excerpt, self.sheets))
        )

    def lines(self, name: str) -> Iterator[Line]:
        sheet = self._sheets[name]
        sheet.reset_dimensions()  # some programs state them wrongly
        total = 0  # one text may be stored once, and stand in any number of cells
        with _explained():
            for number, row in zip(range(1, _EXCEL_ROWS + 1), sheet.iter_rows(), strict=False):
                kept = row[: limits.COLUMNS + 1]
                size = sum([len(cell.value) for cell in kept if isinstance(cell.value, str)])
                if (total := total + size) > limits.FILE_BYTES:
                    raise TooLargeError().after(number - 1)
                yield number, _texts(kept) if size <= limits.LINE_BYTES else line_too_long()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except Exception as error:  # a damaged part can fail in zipfile, the XML parser or openpyxl, with any type
        raise FileError(
            "This workbook cannot be read (%(reason)s). Save it again as XLSX or CSV.", reason=excerpt(str(error))
        ) from None


def _texts(row: Sequence[Any]) -> list[str] | RowError:
    texts = ["" if cell.value is None else _text(cell) for cell in row]
    for cell in compress(row, texts):
        if cell.data_type == "e":
            return RowError(
                "Cell %(cell)s holds the error %(value)s: Excel may have taken its text for a formula. Type it again,"
                " after an apostrophe.",
                cell=cell.coordinate,
                value=cell.value,
            ).about(texts)
    if any("\0" in text for text in texts):
        return holding_nul(texts)
    return texts if any(texts) else []


def _text(cell: Any) -> str:
    """As Excel shows it, near enough."""
    value = cell.value
    if isinstance(value, str):
        return _CONTROL.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, date | time):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{100 * value:.15g}%"
    return str(cells.as_text(value))
