from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwell.projects import splits
from tests.world import planted


def group(*turns):
    return splits.group_digest(
        [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)], None
    )


@pytest.mark.parametrize(
    ("named", "expected"),
    [(None, {"train": 0.75, "validation": 0.10, "test": 0.15}), ("train", {"train": 75 / 85, "validation": 10 / 85})],
)
def test_the_shares_are_as_stated(named, expected):
    counts = Counter(splits.assign(group(f"Question {n}"), named) for n in range(20_000))
    assert {split: count / 20_000 for split, count in counts.items()} == pytest.approx(expected, abs=0.01)


def test_later_turns_and_other_spellings_stay_with_their_opening_question():
    assert (
        group("Why is it so?")
        == group(" why IS it  so", "Because.", "Really?")
        == group("Hi there!", "Hello.", "Why is it so？")
    )
    assert group("你好", "你好！", "一") != group("你好", "你好！", "二")
    assert group("What is 2+2?") != group("What is 2*2?")


@given(st.binary(min_size=16, max_size=16), st.sampled_from([None, "train", "validation", "test"]))
def test_naming_the_split_that_a_prompt_got_gives_it_that_split_again(digest, named):
    split = splits.assign(digest, named)
    assert splits.assign(digest, split) == split and splits.honours(split, named)


def test_a_prompt_keeps_its_split_and_the_import_says_so(world):
    world.load(planted(10), split="test")
    follow_ups = [
        row
        | {
            "prompt": [
                {"role": role, "content": text}
                for role, text in [("user", row["prompt"]), ("assistant", "Yes."), ("user", "Go on.")]
            ]
        }
        for row in planted(10)
    ]
    assert world.load(planted(10, annotator="Ada") + follow_ups, split="train").counts.kept_split == 20
    assert {row["split"] for row in world.export("trl")} == {"test"}


def test_a_named_group_shares_one_split(world):
    world.load(planted(40, group="one document"))
    assert len({row["split"] for row in world.export("trl")}) == 1
