"""Records as CSV or Parquet, a piece at a time. Arrow is slow to import, so JSON Lines does without this module."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from rankwell.formats.cells import escaped, text_or_messages
from rankwell.formats.pipe import Pipe
from rankwell.formats.rows import Message
from rankwell.formats.writing import Fields, Kind, json_text

Batches = Iterable[Sequence[Fields]]
Cells = Mapping[Kind, Callable[[Any], str]]

_ROW_GROUP_BYTES = 8 * 2**20
_MEMORY = pa.system_memory_pool()  # Arrow's own keeps some 50 MB more
_MESSAGES = pa.list_(pa.struct({"role": pa.string(), "content": pa.string()}))
_TURN = pa.struct({"from": pa.string(), "value": pa.string()})
_TYPES: dict[Kind, Any] = {
    "text": pa.string(),
    "flag": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "time": pa.timestamp("us", "UTC"),
    "integers": pa.list_(pa.int64()),
    "numbers": pa.list_(pa.float64()),
    "prompt": _MESSAGES,
    "messages": _MESSAGES,
    "input": pa.struct({"messages": _MESSAGES}),
    "turn": _TURN,
    "turns": pa.list_(_TURN),
}


def _prompt_cell(prompt: list[Message]) -> str:
    text = prompt[0]["content"]
    is_plain = len(prompt) == 1 and prompt[0]["role"] == "user" and isinstance(text_or_messages(text), str)
    return escaped(text) if is_plain else json_text(prompt)


# The kinds that each container holds as text.
_PARQUET_CELLS: Cells = {"json": json_text}
_CSV_CELLS: Cells = {
    **{kind: json_text for kind, arrow_type in _TYPES.items() if pa.types.is_nested(arrow_type)},
    "json": json_text,
    "text": escaped,
    "prompt": _prompt_cell,
    "time": lambda moment: json_text(moment).strip('"'),
}


def csv_pieces(columns: Mapping[str, Kind], batches: Batches) -> Iterator[bytes]:
    schema, sink = _schema(columns, _CSV_CELLS), Pipe()
    sink.write(codecs.BOM_UTF8)  # without which Excel takes the file for its own code page
    with pyarrow.csv.CSVWriter(sink, schema, memory_pool=_MEMORY) as writer:
        for records in batches:
            writer.write_batch(_batch(records, columns, _CSV_CELLS, schema))
            yield sink.take()
    yield sink.take()


def parquet_pieces(columns: Mapping[str, Kind], batches: Batches) -> Iterator[bytes]:
    schema, sink = _schema(columns, _PARQUET_CELLS), Pipe()
    # Statistics would be held for every row group until the file ends, and long texts seldom repeat.
    options = {"write_statistics": False, "use_dictionary": False, "memory_pool": _MEMORY}
    with pyarrow.parquet.ParquetWriter(sink, schema, **options) as writer:
        for group in _row_groups(_batch(records, columns, _PARQUET_CELLS, schema) for records in batches):
            writer.write_table(pa.Table.from_batches(group))
            yield sink.take()
    yield sink.take()


def _schema(columns: Mapping[str, Kind], cells: Cells) -> Any:
    return pa.schema({name: pa.string() if kind in cells else _TYPES[kind] for name, kind in columns.items()})


def _batch(records: Sequence[Fields], columns: Mapping[str, Kind], cells: Cells, schema: Any) -> Any:
    arrays = []
    for name, kind in columns.items():
        values = [record.get(name) for record in records]
        if cell := cells.get(kind):
            values = [None if value is None else cell(value) for value in values]
        arrays.append(pa.array(values, schema.field(name).type, memory_pool=_MEMORY))
    return pa.record_batch(arrays, schema=schema)


def _row_groups(batches: Iterable[Any]) -> Iterator[list[Any]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
