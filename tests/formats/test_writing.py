"""The lines of the two exports."""

import json

import pytest

from rankwell.formats.rows import Response, Row, Verdict, Vote
from rankwell.formats.writing import own_line, trl_line
from tests.formats.samples import assistant, read, texts, user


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
