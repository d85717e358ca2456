"""What holds for any input."""

import ast
import gzip
import json
from datetime import UTC
from itertools import combinations
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rankwell import formats
from rankwell.formats import cells
from rankwell.formats.options import Mapping
from rankwell.formats.rows import FileError, Response, Row, RowError, Verdict, Vote
from rankwell.formats.verdicts import dense_ranks
from tests.formats.samples import (
    ALPACA,
    ARENA,
    ITEM,
    KAGGLE,
    LABEL_STUDIO,
    OPENAI,
    PAIR,
    RANKED,
    SHAREGPT,
    TREE,
    assistant,
    delimited,
    lines,
    own_line,
    parquet,
    read,
    row_of,
    texts,
    user,
    workbook,
)

quick = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

FIELDS = [
    *("prompt", "responses", "chosen", "rejected", "ranks", "best", "all_bad", "strength", "ratings", "note", "shown"),
    *("id", "gold", "group", "split", "metadata", "annotator", "origin", "created_at", "seconds", "surplus"),
    *("score_chosen", "score_rejected", "role", "content", "text", "source"),
]
WORDS = ["", "user", "assistant", "1", "inf", "0001-01-01T00:00+09:00", "\n\nHuman: a\n\nAssistant: b", "\ud800", "\0"]
keys = st.sampled_from(FIELDS)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
CONVERSATIONS = {"chosen": [user("a"), assistant("b")], "rejected": [user("a"), assistant("c")]}
bases = st.sampled_from([{}, ITEM, RANKED, PAIR, CONVERSATIONS, {"chosen": "a b", "rejected": "a c"}])

SIDES = {"question": "Q", "history": [["a", "b"]], "answer_a": "a", "answer_b": "b", "model_a": "m", "model_b": "n"}
TABLES = [SIDES | {"winner": "A"}, {"question": "Q", "answers": ["a", "b"], "scores": [1, 2], "models": ["m", "n"]}]
GRID = [["prompt", "responses", "ranks"], *[["Tea?", '["a", "b"]', "[2, 1]"]] * 2]
CONTAINERS = [
    delimited(GRID),
    workbook(Votes=GRID),
    parquet([ARENA] * 2),
    json.dumps([RANKED, TREE], indent=1).encode(),
]

storable = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
filled = storable.filter(str.strip)
names = filled.map(str.strip)
numbers = st.floats(allow_nan=False, allow_infinity=False)


def sized(elements, size):
    return st.lists(elements, min_size=size, max_size=size)


@st.composite
def votes(draw, count):
    shown = draw(st.none() | st.lists(st.integers(0, count - 1), min_size=2, unique=True))
    size = len(shown) if shown else count
    kinds = [
        {"ranks": sized(st.integers(1, 4), size).map(dense_ranks), "all_bad": st.booleans()},
        {"best": st.integers(0, size - 1), "all_bad": st.booleans()},
        {"all_bad": st.just(True)},
    ]
    verdicts = st.builds(
        Verdict,
        **draw(st.sampled_from(kinds)),
        strength=...,
        ratings=st.none() | sized(st.none() | numbers, size),
        note=st.none() | filled,
    )
    details = {
        "annotator": st.none() | names,
        "created_at": st.none() | st.datetimes(timezones=st.just(UTC)),
        "seconds": st.none() | st.floats(0, 1e6),
    }
    return draw(st.builds(Vote, verdicts, st.just(shown), origin=..., surplus=..., **details))


@st.composite
def rows(draw):
    response = st.builds(Response, storable, st.lists(names, max_size=2, unique=True))
    responses = draw(st.lists(response, max_size=5, unique_by=lambda response: response.text.strip()))
    details = {
        "vote": st.none() | votes(len(responses)) if len(responses) > 1 else st.none(),
        "id": st.none() | names,
        "group": st.none() | names,
        "metadata": st.dictionaries(keys | storable, st.none() | numbers | storable, max_size=3),
    }
    return draw(st.builds(Row, st.just([user(draw(filled))]), st.just(responses), gold=..., split=..., **details))


def check_rows_or_named_errors(data, **options):
    try:
        results = [row for _, row in read(data, **options)]
    except FileError as error:
        results = [error]
    for result in results:
        if isinstance(result, RowError):
            assert "\0" not in str(result)
            assert result.message % json.loads(json.dumps(result.values, allow_nan=False)) == str(result)
        else:
            assert read(own_line(result)) == [(1, result)]


@settings(quick, max_examples=500)
@given(bases, st.dictionaries(keys, anything, max_size=2), anything)
def test_any_json_gives_rows_or_named_errors(base, change, value):
    check_rows_or_named_errors(lines(base | change, value))


@settings(quick, max_examples=300)
@given(st.sampled_from([b"", lines(RANKED, PAIR), gzip.compress(lines(RANKED, PAIR), mtime=0)]), st.data())
def test_any_bytes_give_rows_or_named_errors(file, data):
    at = data.draw(st.integers(0, len(file)))
    check_rows_or_named_errors(file[:at] + data.draw(st.binary(max_size=20)) + file[at + 1 :])


def mutated(data, value):
    """With one value, at any depth, replaced by anything."""
    if not (isinstance(value, dict | list) and value) or data.draw(st.integers(0, 4)) == 0:
        return data.draw(anything)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[key] = mutated(data, copy[key])
    return copy


@settings(quick, max_examples=700)
@given(st.sampled_from([ALPACA, ARENA, KAGGLE, LABEL_STUDIO, OPENAI, SHAREGPT, TREE, *TABLES]), st.data())
def test_any_change_to_another_shape_gives_rows_or_named_errors(record, data):
    changed = mutated(data, record)
    best = "highest" if "scores" in record else None
    for file in (lines(changed), lines(record, changed)):
        check_rows_or_named_errors(file, mapping=Mapping(best=best))


@settings(quick, max_examples=300)
@given(st.sampled_from(CONTAINERS), st.data())
def test_any_damage_to_another_container_gives_rows_or_named_errors(file, data):
    at = data.draw(st.integers(0, len(file)))
    damage = data.draw(st.binary(max_size=3) | st.text('",;\n\r[]{}\\', max_size=4).map(str.encode))
    check_rows_or_named_errors(file[:at] + damage + file[at + len(damage) :])


@quick
@given(st.text("'=+-@ \t1.,a") | st.sampled_from(["007", "1/2", "true", "1e5"]))
def test_a_cell_that_was_kept_from_being_a_formula_reads_back(text):
    assert cells.unescaped(cells.escaped(text)) == text and not cells.escaped(text).startswith(("=", "+", "-", "@"))


@settings(quick, max_examples=150)
@given(rows())
def test_a_written_row_reads_back_equal(row):
    assert read(own_line(row)) == [(1, row)]


@quick
@given(st.lists(st.sampled_from(["a", "a ", "b", "c"]), min_size=1, max_size=5), st.data())
def test_the_winner_survives_merging_under_any_shuffle(others, data):
    responses = data.draw(st.permutations([*others, *["winner"] * data.draw(st.integers(1, 2))]))
    record = {"prompt": "?", "responses": responses, "shown": data.draw(st.permutations(range(len(responses))))}
    ranks = [1 if text == "winner" else data.draw(st.integers(2, 5)) for text in responses]

    ranked = row_of(record | {"ranks": ranks})
    first = [at for at, rank in zip(ranked.vote.shown, ranked.vote.verdict.ranks, strict=True) if rank == 1]
    assert [texts(ranked)[at] for at in first] == ["winner"]
    picked = row_of(record | {"best": responses.index("winner")})
    assert texts(picked)[picked.vote.shown[picked.vote.verdict.best]] == "winner"


@quick
@given(st.lists(st.integers(1, 9) | numbers, max_size=8))
def test_dense_ranks_keep_the_order_and_leave_no_gap(ranks):
    dense = dense_ranks(ranks)
    assert set(dense) == set(range(1, len(set(ranks)) + 1))
    for (a, dense_a), (b, dense_b) in combinations(zip(ranks, dense, strict=True), 2):
        assert (a < b, a == b) == (dense_a < dense_b, dense_a == dense_b)


def test_every_message_is_a_literal_that_takes_its_values():
    trees = [ast.parse(path.read_bytes()) for path in Path(formats.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    errors = [
        call
        for call in calls
        if getattr(call.func, "id", None) in ("RowError", "FileError", "OptionError", "UnmappedError")
    ]
    assert errors
    for call in errors:
        message = ast.literal_eval(call.args[0]) % {keyword.arg: f"<{keyword.arg}>" for keyword in call.keywords}
        assert all(f"<{keyword.arg}>" in message for keyword in call.keywords)
