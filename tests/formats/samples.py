"""Small rows, and ways to read them as a file."""

import io
import json

from rankwell.formats.reading import read_rows
from rankwell.formats.rows import Row, RowError

ITEM = {"prompt": "Tea?", "responses": ["Yes.", "No."]}
RANKED = ITEM | {"ranks": [2, 1]}
PAIR = {"prompt": "Tea?", "chosen": "Yes.", "rejected": "No."}


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def read(data):
    return list(read_rows(io.BytesIO(data)))


def row_of(record):
    [(_, row)] = read(lines(record))
    assert isinstance(row, Row), row
    return row


def refusal(record):
    [(_, error)] = read(lines(record))
    assert isinstance(error, RowError), error
    return str(error)


def texts(row):
    return [response.text for response in row.responses]
