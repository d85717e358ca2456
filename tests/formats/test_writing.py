"""The records of the exports, and their containers."""

import codecs
import csv
import io
import json

import pyarrow.parquet
import pytest

from rankwell.formats import table_writing, writing
from rankwell.formats.rows import Response, Row, Verdict, Vote
from rankwell.formats.writing import COLUMNS
from tests.formats.samples import assistant, own_line, read, texts, user

TALK = [{"role": "system", "content": "Be brief."}, user("?"), assistant("!"), {"role": "tool", "content": "42"}]
VOTE = Vote(Verdict([1, 2]), origin="human")


def trl_line(prompt, chosen, rejected, split, strength, origin):
    vote = Vote(Verdict([1, 2], strength=strength), origin=origin)
    return writing.json_lines([writing.trl_record(Row(prompt, [], split=split), vote, chosen, rejected)])


def table_cells(prompt, a="a"):
    record = writing.table_record(Row(prompt, [Response(a), Response("b")]), VOTE, 0, 1, "a")
    content = b"".join(table_writing.csv_pieces(COLUMNS["csv"], [[record]]))
    assert content.startswith(codecs.BOM_UTF8)
    [cells] = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    return cells


def test_a_judgment_is_written_in_the_order_of_its_responses_without_absent_fields():
    row = Row([user("?")], [Response("a", ["m"]), Response("b"), Response("c")], Vote(Verdict([1, 2]), shown=[2, 0]))
    assert json.loads(own_line(row)) == {
        "prompt": [user("?")],
        "responses": [{"text": "a", "source": "m"}, "b", "c"],
        "ranks": [2, None, 1],
        "shown": [2, 0],
        "split": None,
    }


@pytest.mark.parametrize("strength", [None, "much"])
def test_a_trl_line_has_no_null_and_reads_back(strength):
    line = trl_line([user("?")], "good", "", "test", strength, "model")
    assert json.loads(line) == {
        "prompt": [user("?")],
        "chosen": [assistant("good")],
        "rejected": [assistant("")],
        "split": "test",
        "origin": "model",
        "strength": strength or "",
    }
    [(_, row)] = read(line)
    assert (texts(row), row.split, row.metadata) == (["good", ""], "test", {})
    assert row.vote == Vote(Verdict([1, 2], strength=strength), origin="model")


def test_exports_hold_chinese_emoji_and_slashes_literally():
    text = "你好 😀 a/b"
    for line in (own_line(Row([user(text)], [])), trl_line([user("?")], text, "b", "train", None, "human")):
        assert text.encode() in line
        assert line.endswith(b"}\n")


def test_sharegpt_uses_the_default_tags_of_llama_factory_and_the_columns_of_its_entry():
    record = writing.sharegpt_record(Row(TALK, []), VOTE, "good", "bad")
    columns = writing.dataset_entry("f.jsonl")["columns"]
    assert [turn["from"] for turn in record[columns["messages"]]] == ["system", "human", "gpt", "observation"]
    assert record[columns["chosen"]] == {"from": "gpt", "value": "good"}
    assert record[columns["rejected"]] == {"from": "gpt", "value": "bad"}


def test_openai_prefers_the_chosen_response():
    record = writing.openai_record(Row(TALK, []), VOTE, "good", "bad")
    assert record["input"] == {"messages": TALK}
    assert (record["preferred_output"], record["non_preferred_output"]) == ([assistant("good")], [assistant("bad")])


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "-x", "007", "1/2", "TRUE", "'=x"])
def test_a_cell_that_a_spreadsheet_would_run_or_convert_gets_an_apostrophe(text):
    cells = table_cells([user(text)], text)
    assert cells["prompt"] == cells["response_a"] == "'" + text


@pytest.mark.parametrize("prompt", [TALK, [user(json.dumps([user("quoted")]))], [{"role": "tool", "content": "x"}]])
def test_a_prompt_is_json_text_unless_it_is_plainly_one_question(prompt):
    assert json.loads(table_cells(prompt)["prompt"]) == prompt
    assert table_cells([user('Say "hi",\r\n你好')])["prompt"] == 'Say "hi",\r\n你好'


def test_parquet_is_sent_before_its_last_rows_are_read():
    record = writing.trl_record(Row([user("?")], [], split="test"), VOTE, "x" * 2**20, "y")
    batches = iter([[record]] * 20)
    pieces = table_writing.parquet_pieces(COLUMNS["trl"], batches)
    first = next(pieces)
    assert len(first) > 1000 and next(batches, None)
    assert pyarrow.parquet.read_table(io.BytesIO(first + b"".join(pieces))).to_pylist() == [record] * 19
