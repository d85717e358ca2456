"""Public data sets, read in place from `../shared/data`."""

from pathlib import Path

import pytest

from rankwell.formats.rows import Row
from rankwell.formats.writing import own_line
from tests.formats.samples import read, texts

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
