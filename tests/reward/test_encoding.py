"""Token ids are the chat template's, and truncation keeps what is newest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from rankwell_worker.reward.encoding import Limits, TextEncoder, fix_chat_template
from tests.reward.runs import assistant, user

LIMITS = Limits(prompt=60, response=20)
STRICT_TEMPLATE = (
    "{% for message in messages %}"
    "{% if message['role'] != loop.cycle('user', 'assistant') %}{{ raise_exception('Alternate') }}{% endif %}"
    "[{{ message['content'] }}]{% endfor %}"
)

texts = st.lists(st.sampled_from([" the answer", "x", " ", "\n", "好", "🙂", "<|im_end|>", "?" * 30]), max_size=8).map(
    "".join
)
turns = st.fixed_dictionaries({"role": st.sampled_from(["system", "user", "assistant", "tool"]), "content": texts})
prompts = st.lists(turns, min_size=1, max_size=6)
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def tokenizer(llama):
    return AutoTokenizer.from_pretrained(llama)


def encode(tokenizer, prompt, responses, limits=LIMITS):
    return TextEncoder(tokenizer, limits).encode([(prompt, responses)])


@seeded
@given(prompt=prompts, response=texts)
def test_text_within_the_limits_has_the_chat_templates_ids_and_one_bos(tokenizer, prompt, response):
    [encoded] = encode(tokenizer, prompt, [response], Limits(2000, 400))
    assert encoded.tokens.tolist() == tokenizer.apply_chat_template([*prompt, assistant(response)])["input_ids"]
    assert encoded.tokens.tolist().count(tokenizer.bos_token_id) == 1
    assert not encoded.truncated


@seeded
@given(prompt=prompts, responses=st.lists(texts, min_size=1, max_size=3))
def test_a_response_is_cut_to_the_limits_whatever_its_siblings_are(tokenizer, prompt, responses):
    together = encode(tokenizer, prompt, responses)
    assert len({encoded.text.rpartition("<|im_start|>assistant")[0] for encoded in together}) == 1
    for response, encoded in zip(responses, together, strict=True):
        assert encoded.text == encode(tokenizer, prompt, [response])[0].text
        assert encoded.tokens.tolist() == tokenizer(encoded.text, add_special_tokens=False)["input_ids"]
        assert len(encoded.tokens) <= LIMITS.total
        whole = tokenizer.apply_chat_template([*prompt, assistant(response)], tokenize=False)
        assert encoded.truncated == (encoded.text != whole)


def test_a_long_prompt_loses_its_oldest_turns_first(tokenizer):
    prompt = [(assistant if n % 2 else user)(f"{n}") for n in range(1001)]
    [encoded] = encode(tokenizer, prompt, ["Yes"])
    assert encoded.text == tokenizer.apply_chat_template([*prompt[-5:], assistant("Yes")], tokenize=False)


def test_a_huge_turn_keeps_its_end_and_a_huge_response_its_start(tokenizer):
    [encoded] = encode(tokenizer, [user("old"), user("a" * 10**6 + "END")], ["START" + "b" * 10**6])
    assert "aEND<|im_end|>\n<|im_start|>assistant\nSTARTb" in encoded.text
    assert encoded.text.endswith("b<|im_end|>\n")
    assert len(encoded.tokens) == LIMITS.prompt + LIMITS.response


def test_the_text_tokenized_does_not_grow_with_a_huge_input(tokenizer, monkeypatch):
    seen = []
    original = type(tokenizer).__call__
    monkeypatch.setattr(
        type(tokenizer),
        "__call__",
        lambda self, texts, **options: seen.extend(texts) or original(self, texts, **options),
    )
    encode(tokenizer, [user("a" * 1000)] * 1000 + [user("a" * 10**6)], ["b" * 10**6])
    assert sum(map(len, seen)) < 10**4


def test_no_row_passes_the_models_positions_whatever_the_template_adds(llama):
    tokenizer = AutoTokenizer.from_pretrained(llama, chat_template="{{ messages[-1]['content'] * 50 }}")
    [encoded] = encode(tokenizer, [user("Hi")], ["xyz"])
    assert (len(encoded.tokens), encoded.truncated) == (LIMITS.total, True)


def test_turns_are_merged_for_a_template_that_insists_on_alternation(llama):
    tokenizer = AutoTokenizer.from_pretrained(llama, chat_template=STRICT_TEMPLATE)
    prompt = [{"role": "system", "content": "S"}, user("A"), assistant("B"), user("C"), user("D")]
    assert encode(tokenizer, prompt, ["E"])[0].text == "[S\n\nA][B][C\n\nD][E]"


def test_a_template_that_prints_the_date_is_given_a_fixed_one(llama):
    tokenizer = AutoTokenizer.from_pretrained(llama, chat_template='{{ strftime_now("%d %b %Y") }}')
    fix_chat_template(tokenizer)
    assert encode(tokenizer, [user("Hi")], [""])[0].text == "01 Jan 2025"
