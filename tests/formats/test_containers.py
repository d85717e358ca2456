"""The same rows in every kind of file, and as Excel and Windows save them."""

import csv
import gzip
import io
import json
import time
import tracemalloc
import zipfile
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pytest

from rankwell.formats import cells, limits
from rankwell.formats.containers.opening import open_container
from rankwell.formats.options import Options
from rankwell.formats.reading import read_rows
from rankwell.formats.rows import FileError, OptionError, Row, RowError
from tests.formats.samples import PAIR, delimited, lines, parquet, read, rows, texts, user, workbook

HEADER = ["prompt", "chosen", "rejected", "annotator"]
CELLS = [["你好, 1; or 2?", 'Say "two",\r\nthen stop; now.', "42", "Zoë"], ["Tea?", "Yes.", "", "Ada"]]
TABLE = [HEADER, *CELLS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in CELLS]
TITLED = [["Votes, March"], [], ["Exported by", "Ada"], HEADER, CELLS[0], [""] * 4, [], CELLS[1]]
FILES = {
    "array": json.dumps(RECORDS).encode(),
    "indented array": b"\xef\xbb\xbf" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n").encode(),
    "array of lines": b"[\n" + b",".join(map(lines, RECORDS)) + b"]",
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "lines ended by CR": lines(*RECORDS).replace(b"\n", b"\r"),
    "csv": delimited(TABLE),
    "BOM and semicolons": b"\xef\xbb\xbf" + delimited(TABLE, ";"),
    "Excel's hint": b"sep=;\r\n" + delimited(TABLE, ";"),
    "tsv": delimited(TABLE, "\t", lineterminator="\n"),
    "typed with spaces": delimited(TABLE, quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
    "copied from a chat": b"```csv\n" + delimited(TABLE) + b"```\n",
    "all quoted": delimited(TABLE, quoting=csv.QUOTE_ALL),
    "title and blank rows": delimited(TITLED, ";"),
    "title with a known word": delimited([["Annotator", "Ada", "March"], *TABLE]),
    "padded title": delimited([row + [""] * (5 - len(row)) for row in TITLED]),
    "other letter case": delimited([[" Prompt", "CHOSEN ", "Rejected", "Annotator"], *CELLS]),
    "two files joined": delimited([HEADER, CELLS[0], HEADER, CELLS[1]]),
    "xlsx": workbook(Votes=TITLED, Empty=[]),
    "xlsx with a number": workbook(Votes=[HEADER, [*CELLS[0][:2], 42, "Zoë"], CELLS[1]]),
    "parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_rows(name, pack):
    assert rows(pack(FILES[name])) == rows(lines(*RECORDS))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gb18030"])
@pytest.mark.parametrize("name", ["tsv", "array"])
def test_another_encoding_is_asked_for_and_then_read(name, encoding):
    text = FILES[name].decode() if name == "tsv" else json.dumps(RECORDS, ensure_ascii=False)
    with pytest.raises(OptionError, match="choose its encoding"):
        read(text.encode(encoding))
    assert rows(text.encode(encoding), encoding=encoding) == rows(lines(*RECORDS))


def test_a_wrong_encoding_is_found_before_any_row_however_late_it_shows():
    with pytest.raises(OptionError):
        next(read_rows(io.BytesIO(delimited([HEADER, *[CELLS[1]] * 30_000]) + "你,好,吗\n".encode("gb18030"))))


@pytest.mark.parametrize("name", ["zip", "klingon", "a\0b"])
def test_an_unknown_encoding_is_named(name):
    with pytest.raises(OptionError, match="no encoding named"):
        read(FILES["csv"], encoding=name)


def test_rows_are_numbered_as_an_editor_or_excel_shows_them():
    numbers = {name: [number for number, _ in read(FILES[name])] for name in ("csv", "xlsx", "indented array")}
    assert numbers == {"csv": [2, 4], "xlsx": [5, 8], "indented array": [2, 8]}


def test_a_sheet_is_chosen_where_there_are_several():
    book = workbook(Notes=[["Read me"]], Votes=TABLE)
    with pytest.raises(OptionError, match='"Notes", "Votes"'):
        read(book)
    assert rows(book, sheet="votes") == rows(FILES["csv"])


def test_a_header_that_is_not_found_can_be_named():
    table = delimited([["Prompt", "Note", "Group"], *TABLE])
    assert rows(table, header_row=2) == rows(FILES["csv"])


def test_excels_cells_read_as_they_are_shown():
    book = openpyxl.Workbook()
    book.active.append([*HEADER[:3], "created_at"])
    book.active.append(["a_x000D_\nb", 0.25, 0.1 + 0.2, datetime(2026, 1, 2, 3, 4)])  # noqa: DTZ001
    book.active.append(["Q", "#NAME?", "b"])
    book.active["B2"].number_format = "0%"
    book.save(file := io.BytesIO())
    row, error = rows(file.getvalue())
    assert (row.prompt, texts(row)) == ([user("a\r\nb")], ["25%", "0.3"])
    assert row.vote.created_at == datetime(2026, 1, 2, 3, 4, tzinfo=UTC) and "Cell B3" in str(error)


def test_messages_that_pandas_wrote_into_cells_are_read():
    record = {"prompt": [user("It's"), {"role": "assistant", "content": "Hm?"}, user("Tea?")]}
    record |= {"responses": ["[1, 2]", "b"], "ranks": [2, 1]}
    through_parquet = pd.read_parquet(io.BytesIO(parquet([{"prompt": record["prompt"]}])))
    assert rows(pd.DataFrame([record]).to_csv(index=False).encode()) == rows(lines(record))
    assert rows(through_parquet.to_csv(index=False).encode())[0].prompt == record["prompt"]


@pytest.mark.parametrize("header", ["prompt\tanswer_a\tanswer_b", "问题\t回答A\t回答B"])
def test_a_row_that_opens_with_json_does_not_make_a_table_json_lines(header):
    [row] = rows(f'{header}\n{{"a": 1}} is what?\tJSON\tA set\n'.encode())
    assert (row.prompt, texts(row)) == ([user('{"a": 1} is what?')], ["JSON", "A set"])


def test_a_list_of_prompts_keeps_its_commas():
    listed = rows(b"Prompt\nWell, why?\nOne; or two\n")
    assert [row.prompt for row in listed] == [[user("Well, why?")], [user("One; or two")]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Q,a, and more,b", "4 cells"),
        ('Q,"a" she said,b', "quote"),
        ("Q,a\0,b", "NUL"),
        ("Q,#NAME?,b", "formula"),
        ("Q,a line", "line break"),
    ],
)
def test_a_broken_row_of_a_table_is_named_and_the_others_are_read(line, cause):
    first, (number, error), last = read(f"prompt,chosen,rejected\nQ,a,b\n{line}\nR,a,b\n".encode())
    assert (type(first[1]), number, type(last[1])) == (Row, 3, Row) and cause in str(error)


def test_the_rest_of_a_broken_row_does_not_pass_for_a_row():
    results = rows(b'prompt,chosen,rejected\nQ,"a" and\nmore, too\nR,a,b\n')
    assert [type(row) for row in results] == [RowError, RowError, Row]


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped("rows.csv", FILES["csv"]), "no Excel workbook"),
        (zipped("xl/workbook.xml", "<"), "workbook cannot be read"),
        (zipped("xl/big.xml", "0" * 20_000), "may unpack to"),
        (FILES["xlsx"][:-40], "workbook cannot be read"),
        (FILES["parquet"][:-9], "Parquet file cannot be read"),
        (FILES["array"][:-1], "cut off"),
        (b'[{"prompt": "' + b"x" * 300_000 + b'"}]', "longer than"),
        (b'[{"a": ' + b"[" * 9_000, "nested too deeply"),
        (b'prompt,chosen,rejected\n"' + b"x\n" * 10_000, "closing quote"),
        (b"```json\n" + FILES["array"], "other text above"),
        (b"\xd0\xcf\x11\xe0", "old Excel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(monkeypatch, data, cause):
    monkeypatch.setattr(limits, "LINE_BYTES", 10_000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 19_000)
    with pytest.raises(FileError, match=cause):
        read(data)


def test_an_object_of_an_array_is_refused_alone_as_a_line_would_be():
    results = rows(b'[{"prompt": "\\ud83d"}, {"prompt": NaN}, 7, ' + json.dumps(PAIR).encode() + b"]")
    assert [type(row) for row in results] == [RowError] * 3 + [Row]


def test_a_cell_cannot_spell_what_could_not_be_stored():
    (error,) = rows(delimited([["prompt", "responses"], ["Q", '["a\\u0000", "b"]']]))
    assert isinstance(error, RowError)


def test_a_row_of_data_does_not_pass_for_the_header():
    container = open_container(io.BytesIO(b"Task,Old,New,Pick\nQ,a,b,Old\nR,best,worst,New\n"), Options())
    assert container.columns() == ["Task", "Old", "New", "Pick"]


def test_the_texts_of_a_numpy_array_stay_apart():
    replies = ["It's", "a \"b\" ' 'c", "d" * 80, "}\n {"]
    frame = pd.read_parquet(io.BytesIO(parquet([{"prompt": "Q", "responses": replies}])))
    assert texts(*rows(frame.to_csv(index=False).encode())) == replies


@pytest.mark.parametrize("opening", ["", "[", "['", '["', "[{", "'", "1"])
@pytest.mark.parametrize("filler", [" ", "\\", "' "])
def test_no_cell_takes_long_to_read(opening, filler):
    cell, began = opening + filler * 40_000 + "x", time.process_time()
    for function in (cells.structure, cells.text_or_messages, cells.escaped, cells.is_number):
        function(cell)
    assert time.process_time() - began < 1


def test_a_workbook_is_held_to_the_limits_as_its_cells_read(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    book = workbook(Votes=[HEADER, ["Q", "a" * 60, "b" * 60], *[["Q", "a" * 90, "b"]] * 200])
    assert "longer than" in str(rows(book)[0])
    monkeypatch.setattr(limits, "FILE_BYTES", len(book) + 1)
    with pytest.raises(FileError, match="may unpack to"):
        read(book)


def test_a_parquet_file_that_repeats_a_long_text_is_unpacked_a_little_at_a_time():
    container = open_container(io.BytesIO(parquet([PAIR | {"chosen": "x" * 2**18}] * 64)), Options())
    tracemalloc.start()
    next(container.records())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24
