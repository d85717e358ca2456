import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankwell.registry import records
from tests.serving.asking import BAD, GOOD, PROMPT, SCORE, about, score, scores
from tests.world import jsonl, planted


def test_scores_equal_the_stored_ones_alone_or_in_a_crowd(shared, world, web):
    with world.db.read() as db:
        stored = records.scores_of(db, shared.first)
    rows = world.sql("SELECT r.id, p.messages, r.text FROM responses r JOIN prompts p ON p.id = r.prompt_id")
    asked = {row_id: ([text], json.loads(messages)) for row_id, messages, text in rows if row_id in stored.ids}
    with ThreadPoolExecutor(32) as crowd:
        together = list(crowd.map(lambda row_id: scores(web, *asked[row_id])[0], stored.ids))
    assert len(together) > 32 and together == about(stored.values)
    assert scores(web, *asked[stored.ids[0]]) == about(stored.values[:1])


def test_the_live_version_answers_unless_one_is_named_and_is_then_kept_from_pruning(world):
    rev, (good, bad) = world["rev"], scores(world["rev"])
    assert good > bad and score(rev).json()["version"] == 1
    assert score(rev, version=2).json() == {"version": 2, "scores": about([good, bad], 2), "truncated": 0}
    assert world.count("versions WHERE number = 2 AND scored_at IS NOT NULL") == 1
    assert scores(rev, [{"text": GOOD, "source": "a"}], [{"role": "user", "content": PROMPT}]) == about([good])
    assert scores(rev, []) == [] and scores(rev, [{"role": "assistant", "content": GOOD}]) == about([good])


def test_a_request_of_the_greatest_size_keeps_its_order_and_long_text_is_cut(world):
    rev, expected = world["rev"], scores(world["rev"])
    assert scores(rev, [GOOD, BAD] * 512) == about(expected * 512)
    long, longer = scores(rev, ["word " * 1000, "word " * 300_000])
    assert long == longer and score(rev, ["word " * 1000, GOOD]).json()["truncated"] == 1


def test_without_a_live_version_or_its_weights_the_caller_is_told(world):
    world.sql("UPDATE versions SET live = false")
    world.sql("UPDATE versions SET pruned_at = created_at WHERE number = 2")
    replies = [score(world["rev"], **named) for named in ({}, {"version": 2}, {"version": 9}, {"version": 1})]
    assert [reply.status_code for reply in replies] == [409, 409, 404, 200]
    assert "no live version" in replies[0].text and "pruned" in replies[1].text


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"responses": ["a"]}, 422, "prompt is not valid"),
        ({"prompt": " ", "responses": ["a"]}, 422, "prompt is empty"),
        ({"prompt": [{"role": "assistant", "content": "a"}], "responses": ["a"]}, 422, "awaits no reply"),
        ({"prompt": "a", "responses": "a"}, 422, "must be a list"),
        ({"prompt": "a", "responses": [1]}, 422, "must be text"),
        ({"prompt": "a", "responses": ["\ud800"]}, 422, "body is not valid"),
        ({"prompt": "a", "responses": ["a"], "version": True}, 422, "version is not valid"),
        ({"prompt": "a", "responses": ["a"], "verison": 1}, 422, "verison is not valid"),
        ({"prompt": "a", "responses": ["a"] * 1025}, 422, "limit is 1024"),
        ({"prompt": "a" * 2**24, "responses": ["a"]}, 413, "16 MB"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_refused_with_its_cause(world, body, status, named):
    reply = world["rev"].post(SCORE, content=json.dumps(body))
    assert reply.status_code == status and named in reply.json()["detail"]


def test_the_command_scores_a_files_good_rows_and_names_the_lines_of_the_rest(shared, world, tmp_path):
    rows = [{"id": n, "prompt": PROMPT, "responses": [GOOD, {"text": BAD}], "note": "数/\0"} for n in range(40)]
    (tmp_path / "in").write_bytes(
        b"oops\n".join(
            [jsonl(rows[:1]), jsonl(planted(1) + rows[1:] + [rows[0] | {"deep": json.loads("[" * 300 + "]" * 300)}])]
        )
    )
    done = shared.installation.run("score", "p", tmp_path / "in", "--version", 2, "-o", tmp_path / "out.gz")
    written = [json.loads(line) for line in gzip.decompress((tmp_path / "out.gz").read_bytes()).splitlines()]
    expected = about(scores(world["rev"]), 2)
    assert written == [row | {"scores": expected} for row in rows]
    assert "line 2: This line is not valid JSON" in done.stderr and "line 3: Give both" in done.stderr
    assert "Version 2 scored 40 rows; 3 rejected." in done.stderr


@pytest.mark.slow
def test_the_command_prints_what_it_could_read_and_never_overwrites_its_input(shared, tmp_path):
    file, run = tmp_path / "in.gz", shared.installation.run
    file.write_bytes(gzip.compress(jsonl({"prompt": f"{n}?", "responses": [GOOD]} for n in range(500)))[:-100])
    assert "would overwrite" in run("score", "p", file, "-o", file, check=False).stderr
    (kept := tmp_path / "kept").write_text("Earlier scores")
    assert run("score", "p", file, "-o", kept, check=False).returncode and kept.read_text() == "Earlier scores"
    done = run("score", "p", file, check=False)
    assert done.returncode == 1 and f"after line {len(done.stdout.splitlines())}." in done.stderr
