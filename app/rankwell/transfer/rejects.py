"""The file of an import's rejected rows: each as it was, with its line and cause, ready to be mended and imported."""

import csv
import io
import tempfile
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import orjson

from rankwell.core.durable import sync
from rankwell.formats import cells
from rankwell.formats.columns import ERROR_COLUMNS, ERROR_TEXT
from rankwell.formats.containers.opening import Container
from rankwell.formats.rows import RowError


class Rejects(ExitStack):
    """A table's rows come back as CSV, and any others as JSON Lines."""

    def __init__(self, folder: Path, container: Container) -> None:
        super().__init__()
        self._path = folder / ("rejected.csv" if container.is_table else "rejected.jsonl")
        self._columns = container.columns()
        self._file: Any = None
        self._last: object = None

    def add(self, line: int, error: RowError) -> None:
        record = error.record or {}
        if record is self._last:  # one that gave several rows is written once
            return
        self._last = record
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            scratch = self.enter_context(tempfile.TemporaryDirectory(dir=self._path.parent))
            self._file = self.enter_context((Path(scratch) / "rows").open("wb"))
            if self._path.suffix == ".csv":
                self._file.write("\ufeff".encode() + _csv_line([*ERROR_COLUMNS, *self._own(self._columns)]))
        why = dict(zip(ERROR_COLUMNS, (line, str(error)), strict=True))
        if isinstance(record, dict) and self._path.suffix == ".jsonl":
            self._file.write(_json_line(why, record))
        else:
            self._file.write(_csv_line([*why.values(), *self._cells(record)]))

    def _cells(self, record: dict[str, Any] | list[str]) -> list[Any]:
        """Text that makes no row stands beyond the last column, where it is refused until it has been mended."""
        if isinstance(record, list):
            return self._own(list(map(cells.unescaped, record)))
        if ERROR_TEXT in record and ERROR_TEXT not in self._columns:
            return [*self._own([None] * len(self._columns)), record[ERROR_TEXT]]
        return self._own([record.get(name) for name in self._columns])

    def _own(self, row: list[Any]) -> list[Any]:
        """Without the lines and causes of an earlier import."""
        named = zip(row, chain(self._columns, repeat("")), strict=False)
        return [cell for cell, name in named if name not in ERROR_COLUMNS]

    def keep(self) -> None:
        if self._file:
            self._file.close()
            sync(Path(self._file.name))
            Path(self._file.name).replace(self._path)
            sync(self._path.parent)  # the upload is about to be deleted
        else:
            self._path.unlink(missing_ok=True)


def _json_line(why: dict[str, Any], record: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(why | record | why, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # it reads deeper nesting than it writes
        return orjson.dumps(why, option=orjson.OPT_APPEND_NEWLINE)


def _csv_line(row: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, row))
    return text.getvalue().encode()


def _cell(value: Any) -> object:
    if isinstance(value, list | dict):
        try:
            return orjson.dumps(value).decode()
        except orjson.JSONEncodeError:
            return ""
    return cells.escaped(value) if isinstance(value, str) and value != cells.NAME_ERROR else value
