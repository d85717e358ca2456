"""Small rows, and ways to read them as a file."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from rankwell.formats.options import Options
from rankwell.formats.reading import read_rows
from rankwell.formats.rows import Row, RowError
from rankwell.formats.writing import json_lines, own_record
from rankwell.transfer.preview import places

ITEM = {"prompt": "Tea?", "responses": ["Yes.", "No."]}
RANKED = ITEM | {"ranks": [2, 1]}
PAIR = {"prompt": "Tea?", "chosen": "Yes.", "rejected": "No."}


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


ALPACA = {"instruction": "Tea?", "input": "", "chosen": "Yes.", "rejected": "No."}
SHAREGPT = {"conversations": [{"from": "human", "value": "Tea?"}]} | {
    side: {"from": "gpt", "value": PAIR[side]} for side in ("chosen", "rejected")
}
OPENAI = {
    "input": {"messages": [user("Tea?")]},
    "preferred_output": [assistant("Yes.")],
    "non_preferred_output": [assistant("No.")],
}
BATTLE = {"model_a": "small", "model_b": "big"}
ARENA = BATTLE | {
    "conversation_a": [user("Tea?"), assistant("No.")],
    "conversation_b": [user("Tea?"), assistant("Yes.")],
    "winner": "model_b",
    "judge": "Ada",
}
KAGGLE = BATTLE | {
    "prompt": '["Tea?"]',
    "response_a": '["No."]',
    "response_b": '["Yes."]',
    "winner_model_a": 0,
    "winner_model_b": 1,
    "winner_tie": 0,
}
REPLIES = [{"role": "assistant", "text": "No.", "rank": 1}, {"role": "assistant", "text": "Yes.", "rank": 0}]
TREE = {"message_tree_id": "t", "prompt": {"role": "prompter", "text": "Tea?", "replies": REPLIES}}
LABEL_STUDIO = {
    "data": {"answer2": "Yes.", "prompt": "Tea?", "answer1": "No."},
    "annotations": [
        {
            "result": [{"type": "pairwise", "value": {"selected": "right"}}],
            "completed_by": {"email": "ada@example.org"},
            "lead_time": 2.5,
        }
    ],
}


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def delimited(table, separator=",", **dialect):
    csv.writer(text := io.StringIO(), delimiter=separator, **dialect).writerows(table)
    return text.getvalue().encode()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append([cell.replace("\r", "_x000D_") if isinstance(cell, str) else cell for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def read(data, **options):
    return list(read_rows(io.BytesIO(data), Options(**options)))


def rows(data, **options):
    return [row for _, row in read(data, **options)]


def row_of(record):
    [row] = rows(lines(record))
    assert isinstance(row, Row), row
    return row


def refusal(record):
    """In a file whose other rows have a known shape, so that no mapping is asked for."""
    error, _ = rows(lines(record, ITEM))
    assert isinstance(error, RowError), error
    return str(error)


def winners(row):
    return row.vote and [text for text, place in zip(texts(row), places(row), strict=True) if place == 1]


def texts(row):
    return [response.text for response in row.responses]


def own_line(row):
    return json_lines([own_record(row)])
