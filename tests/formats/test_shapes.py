"""TRL's rows and hh-rlhf's transcripts."""

import pytest

from tests.formats.samples import PAIR, assistant, refusal, row_of, texts, user

TURNS = [user("Hi"), assistant("Hello."), user("Tea?")]
YES, NO = assistant("Yes."), assistant("No.")
TRANSCRIPT = "\n\nHuman: Hi\n\nAssistant: Hello.\n\nHuman: Tea?\n\nAssistant:"


@pytest.mark.parametrize(
    ("record", "prompt"),
    [
        (PAIR, [user("Tea?")]),
        ({"chosen": "Tea? Yes.", "rejected": "Tea? No."}, [user("Tea?")]),
        ({"prompt": TURNS, "chosen": [YES], "rejected": [NO]}, TURNS),
        ({"chosen": [*TURNS, YES], "rejected": [*TURNS, NO]}, TURNS),
        ({"prompt": TURNS, "chosen": "Yes.", "rejected": "No."}, TURNS),
        ({"prompt": "Tea?", "chosen": [YES], "rejected": [NO]}, [user("Tea?")]),
        ({"prompt": "Hi", "chosen": [*TURNS, YES], "rejected": [*TURNS, NO]}, TURNS),
        ({"prompt": TURNS, "chosen": [*TURNS, YES], "rejected": [*TURNS, NO]}, TURNS),
        ({"prompt": TURNS[:1], "chosen": [*TURNS[1:], YES], "rejected": [*TURNS[1:], NO]}, TURNS),
        ({"prompt": "Hi", "chosen": [*TURNS[1:], YES], "rejected": [*TURNS[1:], NO]}, TURNS),
        ({"chosen": f"{TRANSCRIPT} Yes.", "rejected": f"{TRANSCRIPT} No."}, TURNS),
        ({"chosen": f"{TRANSCRIPT} Yes.".lstrip(), "rejected": f"{TRANSCRIPT} No.".lstrip()}, TURNS),
    ],
)
def test_every_shape_of_pair_gives_the_prompt_and_puts_chosen_first(record, prompt):
    row = row_of(record | {"id": 7, "annotator": "Ann", "split": "test", "topic": "drinks"})
    assert (row.prompt, texts(row), row.vote.verdict.ranks) == (prompt, ["Yes.", "No."], [1, 2])
    assert (row.id, row.vote.annotator, row.split, row.metadata) == ("7", "Ann", "test", {"topic": "drinks"})


def test_a_text_prompt_that_is_not_in_the_conversation_is_kept_as_metadata():
    row = row_of({"prompt": "On drinks", "chosen": [*TURNS, YES], "rejected": [*TURNS, NO]})
    assert (row.prompt, row.metadata) == (TURNS, {"prompt": "On drinks"})


def test_a_transcript_loses_only_its_separators():
    row = row_of({"chosen": f"{TRANSCRIPT}   code\n\nHumane: yes\n", "rejected": TRANSCRIPT})
    assert texts(row) == ["  code\n\nHumane: yes\n", ""]


@pytest.mark.parametrize(
    ("prompt", "separator", "chosen", "rejected"),
    [
        ("The sky is", " ", "blue.", "black."),
        ("Why? Tell me.", " ", "I think so.", "I thank you."),
        ("List fruit", "\n\n", "1. Apple", "1. Apricot"),
        ("def f():", "\n", "    return 1", "    return 2"),
        ("天空是什么颜色？", "", "天空是蓝色", "天空是绿色"),
        ("Tea?", "", "Yes.", "No."),
        ("Tea?", " ", "Yes.", "Yes. With milk."),
    ],
)
def test_a_shared_opening_is_cut_after_a_sentence_or_a_word(prompt, separator, chosen, rejected):
    row = row_of({"chosen": prompt + separator + chosen, "rejected": prompt + separator + rejected})
    assert (row.prompt, texts(row)) == ([user(prompt)], [chosen, rejected])


@pytest.mark.parametrize(("scores", "ranks"), [((8, 7.5), [1, 2]), ((8, "8.0"), [1, 1])])
def test_equal_scores_are_a_tie(scores, ranks):
    row = row_of(PAIR | {"score_chosen": scores[0], "score_rejected": scores[1]})
    assert row.vote.verdict.ranks == ranks
    assert tuple(row.metadata.values()) == scores


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"chosen": [*TURNS, YES], "rejected": [user("Hi"), assistant("Go."), user("Tea?"), NO]}, "part before"),
        ({"chosen": f"{TRANSCRIPT} Yes.", "rejected": f"{TRANSCRIPT} No.\n\nAssistant: Sorry."}, "part before"),
        ({"chosen": TURNS, "rejected": [*TURNS, NO]}, "chosen must end with the assistant"),
        ({"chosen": [YES], "rejected": [NO]}, "prompt is empty"),
        ({"chosen": "Yes, please.", "rejected": "Yesterday."}, "do not open with the same words"),
        ({"question": "Sum?", "chosen": "It is 4.", "rejected": "It is 5."}, '"question" seems to hold it'),
        ({"prompt": "Tea?", "chosen": "Yes."}, "rejected is missing"),
        (PAIR | {"chosen": 0, "rejected": 1}, "chosen must be text"),
        (PAIR | {"rejected": " Yes.\n"}, "fewer than two different"),
        (PAIR | {"responses": ["a", "b"]}, "both responses and chosen"),
        (PAIR | {"ranks": [2, 1]}, "both ranks and chosen"),
        (PAIR | {"score_chosen": 1, "score_rejected": 9}, "score_chosen is below"),
        ({"chosen": TRANSCRIPT * 300 + " a", "rejected": TRANSCRIPT * 300 + " b"}, "more than 1000 messages"),
    ],
)
def test_a_pair_that_would_need_a_guess_is_refused(record, cause):
    assert cause in refusal(record)
