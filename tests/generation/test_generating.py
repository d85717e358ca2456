"""What a generation asks for and stores."""

import time

import pytest

from rankwell.core.errors import UserError
from tests.generation.generating import KEY, add_prompts, configure, generate, item_texts, latest, order, stored
from tests.generation.mock import completion, error, question
from tests.needs import only_sqlite


def test_each_prompt_becomes_one_item_of_all_models_responses_and_is_never_asked_for_again(world, server):
    add_prompts(world, 3)
    assert generate(world, "lab:sft", "ppo", temperature=0.5, max_tokens=9) == {"responses": 12, "items": 3}
    assert [len(texts) for texts in item_texts(world)] == [4, 4, 4]
    sampling = {"temperature": 0.5, "top_p": 1, "max_tokens": 9}
    assert server.requests[0] == {
        "model": "sft",
        "messages": [{"role": "user", "content": "Question 0"}],
        "n": 2,
        **sampling,
    }
    assert (server.keys, server.paths) == ({f"Bearer {KEY}"}, {"/v1/chat/completions"})
    responses = stored(world)["Question 1"]
    assert [response.sources for response in responses] == [["lab:sft"]] * 2 + [["lab:ppo"]] * 2
    assert responses[2].settings == {"lab:ppo": {"model": "ppo", "served_as": "served", **sampling}}
    assert generate(world, "lab:sft", "ppo") == {} and len(server.requests) == 6


@only_sqlite
def test_a_prompt_keeps_the_one_response_that_it_came_with(world, server):
    world.load([{"prompt": "Q", "responses": ["Reference"]}, {"prompt": "Ready", "responses": ["A", "B"]}])
    assert generate(world, n=1) == {"responses": 1, "items": 1}
    assert item_texts(world)[1] == ["Reference", "Reply 0 to Q"]


def test_a_spreadsheets_ids_and_other_columns_stay_with_its_prompts_and_reach_their_items(world, server):
    def exported():
        return [(row["id"], row["metadata"], len(row.get("responses", []))) for row in world.export("items")]

    world.load(b"Question,ID,Topic\nWhy?,q1,rain\nHow?,q2,bread\n")
    assert exported() == [("q1", {"Topic": "rain"}, 0), ("q2", {"Topic": "bread"}, 0)]
    generate(world, limit=1)
    assert exported() == [("q1", {"Topic": "rain"}, 2), ("q2", {"Topic": "bread"}, 0)]
    world.load(world.export_bytes("items"), project="copy")
    assert world.export("items", "copy") == world.export("items")


def test_duplicates_are_resampled_until_patience_ends_and_a_later_job_does_not_pay_again(world, server):
    add_prompts(world, "Varied", "Stuck")
    varied = iter([completion("A", " A\n"), completion("B")])
    server.behave = lambda asked: next(varied) if question(asked) == "Varied" else completion(*"S" * asked.get("n", 1))
    assert generate(world) == {"responses": 3, "items": 1, "duplicates": 5, "short": 1}
    assert item_texts(world) == [["A", "B"]]
    server.requests.clear()
    assert generate(world) == {} and not server.requests
    server.script()
    assert generate(world, temperature=1.5) == {"responses": 1, "items": 1}


@only_sqlite
def test_a_text_that_two_models_wrote_has_both_sources_and_is_not_put_against_itself(world, server):
    add_prompts(world, "Q")
    server.script(completion("Same"), completion("Same "), completion("Other"))
    assert generate(world, "sft", "ppo", n=1) == {"responses": 2, "items": 1, "duplicates": 1}
    assert [(r.text, r.sources) for r in stored(world)["Q"]] == [
        ("Same", ["lab:sft", "lab:ppo"]),
        ("Other", ["lab:ppo"]),
    ]


def test_awkward_replies_are_stored_as_text_and_empty_ones_are_asked_for_again(world, server):
    add_prompts(world, "Q")
    parts = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "<b>%s</b> 你好"}]
    server.script(completion(None, " \n"), completion("a\0b\ud83d", finish="length"), completion(parts))
    assert generate(world) == {"responses": 2, "items": 1, "empty": 2, "cut_off": 1}
    assert [(r.text, r.cut_off) for r in stored(world)["Q"]] == [("a\ufffdb\ufffd", True), ("<b>%s</b> 你好", False)]


@only_sqlite
@pytest.mark.parametrize("several", [completion("One"), error(400, "Only one completion choice is allowed")])
def test_a_server_that_ignores_or_refuses_n_is_asked_one_at_a_time(world, server, several):
    add_prompts(world, 3)
    server.behave = lambda asked: several if "n" in asked else None
    assert generate(world) == {"responses": 6, "items": 3}
    assert len(server.requests) == 6 + (several[0] == 400)


@only_sqlite
def test_requests_are_made_side_by_side_up_to_the_endpoints_concurrency(world, server):
    add_prompts(world, 12)
    configure(world, server.url, "{top_k = 40}", concurrency=4, token_limit_field="max_completion_tokens")
    server.behave = lambda asked: time.sleep(0.1)
    assert generate(world)["items"] == 12 and server.most_open == 4
    assert {"top_k": 40, "max_completion_tokens": 1024}.items() <= server.requests[0].items()
    assert "max_tokens" not in server.requests[0] and stored(world)["Question 0"][0].settings["lab:sft"]["top_k"] == 40


def test_a_limit_takes_the_next_prompts_and_a_prompt_that_is_too_long_does_not_use_it_up(world, server):
    add_prompts(world, "Long", "A", "B", "C")
    too_long = error(400, "This model's maximum context length is 8 tokens.")
    server.behave = lambda asked: too_long if question(asked) == "Long" else None
    assert generate(world, limit=1) == {"skipped": 1}
    assert "too long for lab:sft" in latest(world).problems[0]["message"] % latest(world).problems[0]["values"]
    assert generate(world, limit=2) == {"skipped": 1, "responses": 4, "items": 2}
    assert server.questions() == ["Long", "Long", "A", "B"]


def test_a_next_round_queues_the_new_response_against_the_best_earlier_ones_once(world, server):
    world.load(
        [
            {"prompt": "Q", "responses": ["Second", "Best", "Worst"], "ranks": [2, 1, 3]},
            {"prompt": "Withdrawn", "responses": ["A", "B"]},
            {"prompt": "Waiting"},
        ]
    )
    world.sql("UPDATE items SET withdrawn = true WHERE id = (SELECT max(id) FROM items)")
    assert generate(world, next_round=True, n=1) == {"responses": 1, "items": 1}
    assert item_texts(world)[-1] == ["Reply 0 to Q", "Best", "Second"]
    assert set(world["ann"].lease()["responses"]) == {"Reply 0 to Q", "Best", "Second"}
    assert generate(world, next_round=True, n=1) == {}
    assert generate(world, next_round=True, n=1, against=1, label="step 2") == {"responses": 1, "items": 1}
    assert item_texts(world)[-1] == ["Reply 1 to Q", "Best"] and stored(world)["Q"][-1].sources == ["step 2"]


def test_votes_of_someone_left_out_do_not_choose_the_earlier_responses_of_a_next_round(world, server):
    votes = {"careful": [1, 2], "clicker": [2, 1], "other clicker": [2, 1]}
    world.load([{"prompt": "Q", "responses": ["Good", "Bad"], "ranks": r, "annotator": n} for n, r in votes.items()])
    world.leave_out("clicker")
    world.leave_out("other clicker")
    generate(world, next_round=True, n=1, against=1)
    assert item_texts(world)[-1] == ["Reply 0 to Q", "Good"]


@only_sqlite
def test_a_prompt_that_is_erased_while_its_reply_is_on_the_way_stays_erased(world, server):
    add_prompts(world, "Q")
    server.behave = lambda asked: world.sql("DELETE FROM prompts")
    assert generate(world) == {} and stored(world) == {}


@only_sqlite
def test_an_order_that_cannot_work_is_refused_with_the_reason(world, server):
    for names, choices, reason in [
        (["sft", "ppo"], {"n": 9}, "limit is 16"),
        (["sft"], {"temperature": 0}, "always gives the same"),
        (["sft"], {"top_p": float("nan")}, "top_p"),
        (["sft", "ppo"], {"label": "x"}, "one model"),
        ([" "], {}, "at least one"),
        (["nowhere:sft"], {}, "No endpoint is named"),
        ([server.url], {}, "not by a URL"),
        (["x" * 300], {}, "label"),
        (["a\0"], {}, "NUL"),
    ]:
        with pytest.raises(UserError, match=reason):
            order(world, *names, **choices)


@only_sqlite
def test_a_prompt_that_was_edited_in_the_database_is_not_paid_for_again_and_again(world, server):
    add_prompts(world, 1)
    world.sql("UPDATE prompts SET messages = replace(messages, 'Question', 'Query')")
    with pytest.raises(UserError, match="changed in the database"):
        generate(world)
    assert len(server.requests) == 1 and world.sql("SELECT count(*) FROM prompts") == [(1,)]
