"""Public data sets, read in place from `../shared/data`."""

import csv
import json
from pathlib import Path

import pytest

from rankwell.formats.options import Mapping
from rankwell.formats.rows import Row
from tests.formats.samples import own_line, read, rows, texts, winners

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public data sets are not in {DATA}")


def results(name):
    return [row for _, row in read((DATA / name).read_bytes())]


def pairs(name):
    """Without outer whitespace, which the transcripts keep and the files made from them do not."""
    return {
        (*((message["role"], message["content"].strip()) for message in row.prompt), *map(str.strip, texts(row)))
        for row in results(name)
        if isinstance(row, Row)
    }


@pytest.mark.parametrize(
    ("name", "good", "refused"),
    [
        ("hh-helpful-base/train.jsonl", 1624, 0),
        ("hh-helpful-base/test.jsonl", 715, 0),
        ("hh-helpful-base/original.jsonl.gz", 2343, 11),  # 9 part before their last turn, 2 are identical
        ("finegrained-qa/rankings.jsonl", 478, 0),
        ("oasst1-en/rankings.jsonl", 613, 0),
        ("oasst1-zh/rankings.jsonl", 772, 3),  # identical responses
        ("llmfao/votes.jsonl.gz", 8931, 0),
        ("pandalm/votes.jsonl.gz", 2979, 0),
        ("formats/ultrafeedback-binarized.jsonl", 16, 0),
        ("formats/arena.jsonl", 21, 3),  # identical responses
        ("formats/arena-kaggle.csv", 7, 3),  # they part before their last turn
        ("oasst1-en/trees.jsonl", 214, 0),
    ],
)
def test_a_data_set_is_read_and_survives_an_export(name, good, refused):
    everything = results(name)
    rows = [row for row in everything if isinstance(row, Row)]
    assert (len(rows), len(everything) - len(rows)) == (good, refused)
    assert [row for _, row in read(b"".join(map(own_line, rows)))] == rows


def test_files_made_from_the_transcripts_hold_the_same_pairs():
    original = pairs("hh-helpful-base/original.jsonl.gz")
    assert pairs("hh-helpful-base/train.jsonl") | pairs("hh-helpful-base/test.jsonl") <= original
    for style in ("standard", "conversational"):
        explicit = pairs(f"formats/trl-{style}-explicit.jsonl")
        assert len(explicit) == 20
        assert explicit == pairs(f"formats/trl-{style}-implicit.jsonl") <= original


def outcome(names, a, b, winner):
    return {names[0]: [a], names[1]: [b], "tie": [a, b]}.get(winner, [])


def kaggle_winners(record):
    won = next(side for side in ("model_a", "model_b", "tie") if record[f"winner_{side}"] == "1")
    return outcome(["model_a", "model_b"], *(json.loads(record[f"response_{side}"])[-1] for side in "ab"), won)


WINNERS = {
    "alpaca.json": lambda record: [record["chosen"]],
    "sharegpt-zh.json": lambda record: [record["chosen"]["value"]],
    "openai-dpo.jsonl": lambda record: [record["preferred_output"][0]["content"]],
    "arena.jsonl": lambda record: outcome(
        ["model_a", "model_b"], *(record[f"conversation_{side}"][-1]["content"] for side in "ab"), record["winner"]
    ),
    "arena-kaggle.csv": kaggle_winners,
    "label-studio-pairwise.json": lambda record: outcome(
        ["left", "right"],
        record["data"]["answer1"],
        record["data"]["answer2"],
        record["annotations"][0]["result"][0]["value"]["selected"],
    ),
    "ultrafeedback-binarized.jsonl": lambda record: [
        record[side][-1]["content"]
        for side in ("chosen", "rejected")
        if record[f"score_{side}"] == record["score_chosen"]
    ],
    # One text is both first and last in a row, and takes the mean of those ranks.
    "zh-rank-columns.tsv": lambda record: [record["rank2" if record["rank1"] == record["rank4"] else "rank1"]],
}


@pytest.mark.parametrize("name", WINNERS)
def test_each_tools_file_gives_the_winners_that_it_states(name):
    with (path := DATA / "formats" / name).open(encoding="utf-8", newline="") as file:
        if path.suffix in (".csv", ".tsv"):
            records = list(csv.DictReader(file, dialect="excel" if path.suffix == ".csv" else "excel-tab"))
        else:
            records = json.load(file) if path.suffix == ".json" else list(map(json.loads, file))
    found = rows(path.read_bytes(), mapping=Mapping(best="first" if "rank" in name else None))
    compared = [
        (winners(row), WINNERS[name](record))
        for row, record in zip(found, records, strict=True)
        if isinstance(row, Row)
    ]
    assert len(compared) > len(records) / 2 and all(ours == stated for ours, stated in compared)


def test_the_trees_give_the_winners_of_the_rankings_made_from_them():
    ranked = {
        frozenset(map(str.strip, texts(row))): winners(row)[0].strip() for row in results("oasst1-en/rankings.jsonl")
    }
    of_trees = {
        frozenset(map(str.strip, texts(row))): winners(row)[0].strip()
        for row in results("oasst1-en/trees.jsonl")
        if row.vote
    }
    assert len(of_trees) > 200 and of_trees.items() <= ranked.items()
