import pytest
from playwright.sync_api import expect

from tests.browser.desk import ranks_by_text
from tests.world import unjudged

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


def stored_ranks(world, texts):
    ranks = ranks_by_text(world.export()[-1])
    return [ranks[text] for text in texts]


def test_one_key_and_one_request_judge_a_pair(world, annotate):
    desk, requests = annotate(unjudged(6)), []
    desk.page.on("request", lambda request: requests.append(request.url.rsplit("/", 1)[1]))
    for key, ranks in [("1", [1, 2]), ("2", [2, 1]), ("ArrowLeft", [1, 2]), ("ArrowRight", [2, 1]), ("t", [1, 1])]:
        assert stored_ranks(world, desk.finish(key)) == ranks
    assert requests == ["judge"] * 5
    expect(desk.page.locator("#tally")).to_have_text("You have judged 5 · 1 left")
    assert all(0.25 < row["seconds"] < 60 for row in world.export())


def test_nothing_is_counted_as_left_once_others_have_judged_the_rest(world, annotate):
    desk = annotate(unjudged(3))
    expect(desk.page.locator("#tally")).to_have_text("You have judged 0 · 3 left")
    world["bob"].judge_all()
    desk.finish("1")
    expect(desk.page.locator("#tally")).to_have_text("You have judged 1 · 0 left")


def test_all_bad_skip_and_flag_each_do_their_own_thing(world, annotate):
    desk = annotate(unjudged(3))
    desk.finish("x")
    desk.finish("s")
    desk.press("f")
    desk.page.get_by_label("What is wrong with it?").fill("1 is cut off")
    desk.finish("Enter")
    assert [(row["all_bad"], "ranks" in row) for row in world.export()] == [(True, False)]
    assert world.sql("SELECT flag FROM leases WHERE state = 'skipped' ORDER BY id") == [(None,), ("1 is cut off",)]
    expect(desk.page.get_by_text("You have finished")).to_be_visible()


def test_a_ranking_starts_empty_and_four_keys_give_the_order_shown_on_purpose(world, annotate):
    desk = annotate(unjudged(1, responses=4))
    desk.expect_places("", "", "", "")
    desk.press("Enter", "1", "Enter")
    expect(desk.page.get_by_role("button", name="Submit")).to_be_disabled()
    desk.press("Backspace")
    assert world.count("judgments") == 0
    assert stored_ranks(world, desk.finish("1", "2", "3", "Enter")) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("keys", "ranks"),
    [
        (["3", "Shift+Digit1", "4"], [1, 3, 1, 2]),
        (["2", "t"], [2, 1, 2, 2]),
        (["1", "2", "1", "4", "3"], [4, 1, 3, 2]),
        (["4", "3", "2", "Shift+Digit1"], [3, 3, 2, 1]),
    ],
)
def test_keys_rank_with_ties_and_corrections(world, annotate, keys, ranks):
    assert stored_ranks(world, annotate(unjudged(1, responses=4)).finish(*keys, "Enter")) == ranks


def test_sixteen_responses_each_have_a_key(world, annotate):
    texts = annotate(unjudged(1, responses=16)).finish(*"poiewq0987654321", "Enter")
    assert stored_ranks(world, texts) == list(range(16, 0, -1))


def test_clicks_rank_and_enter_then_submits(world, annotate):
    desk = annotate(unjudged(1, responses=3))
    desk.card(2).get_by_role("button", name="Rank next").click()
    desk.card(3).get_by_role("button", name="Tie with the one before").click()
    assert stored_ranks(world, desk.finish("Enter")) == [2, 1, 1]


def test_three_responses_on_a_laptop_say_what_their_buttons_do(annotate):
    desk = annotate(unjudged(1, 3), browser={"viewport": {"width": 1200, "height": 700}})
    assert desk.card(1).get_by_text("Rank next").evaluate("label => label.clientWidth >= label.scrollWidth")


def test_dragging_ranks_and_ties(world, annotate):
    desk = annotate(unjudged(1, responses=4))
    for source, target, across in [(3, 1, 0.1), (2, 1, 0.5), (4, 3, 0.9)]:
        width = desk.card(target).bounding_box()["width"]
        desk.card(source).locator(".grip").drag_to(desk.card(target), target_position={"x": across * width, "y": 90})
    assert stored_ranks(world, desk.finish("Enter")) == [3, 3, 1, 2]


def test_a_phone_ranks_by_touch_with_the_controls_in_reach(world, annotate):
    desk = annotate([{"prompt": "Q " * 200, "responses": [f"{n} word" * 150 for n in range(3)]}], PHONE)
    submit = desk.page.get_by_role("button", name="Submit")
    expect(submit).to_be_in_viewport()
    for number in (3, 1):
        desk.card(number).get_by_role("button", name="Rank next").tap()
    assert desk.page.evaluate("document.documentElement.scrollWidth") == 375
    assert stored_ranks(world, desk.finish(by=submit.tap)) == [2, 3, 1]


def test_picking_the_best_is_one_key(world, annotate):
    texts = annotate(unjudged(1, responses=4), task="best").finish("3")
    (row,) = world.export()
    assert row["responses"][row["best"]] == texts[2] and "ranks" not in row


def test_strength_is_one_more_key(world, annotate):
    desk = annotate(unjudged(2), ask_strength=True)
    desk.finish("2", "l")
    desk.finish("1", "Enter")
    assert [row.get("strength") for row in world.export()] == ["much", None]


def test_ratings_and_a_required_note_are_asked_before_the_verdict_goes(world, annotate):
    desk = annotate(unjudged(1), ask_ratings=True, require_note=True)
    desk.page.get_by_label("Rating of Response 2").select_option("9")
    desk.press("Escape", "2", "Enter")
    expect(desk.page.get_by_text("asks for a note")).to_be_visible()
    desk.page.keyboard.type("1 says less")
    texts = desk.finish("Enter")
    (row,) = world.export()
    assert (row["note"], row["ratings"][row["responses"].index(texts[1])], stored_ranks(world, texts)) == (
        "1 says less",
        9,
        [2, 1],
    )


def test_a_held_key_judges_one_item(world, annotate):
    desk = annotate(unjudged(5))
    for _ in range(4):
        desk.page.keyboard.down("1")
        desk.ready()
    assert world.count("judgments") == 1


def test_a_key_that_is_hammered_judges_one_item(world, annotate):
    desk = annotate(unjudged(5))
    desk.page.evaluate("""async () => {
        for (let press = 0; press < 30; press++) {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", code: "Digit1", bubbles: true }));
            await new Promise((resolve) => setTimeout(resolve, 40));
        }
    }""")
    desk.ready()
    assert world.count("judgments") == 1


def test_undo_brings_the_item_back_empty_and_the_new_verdict_counts(world, annotate):
    desk = annotate(unjudged(2))
    texts = desk.finish("n", "k", "Escape", "1")
    desk.finish("z")
    desk.expect_places("", "")
    expect(desk.page.get_by_label("Note")).to_have_value("k")
    expect(desk.page.get_by_role("button", name="Undo")).to_be_disabled()
    assert desk.finish("2") == texts and stored_ranks(world, texts) == [2, 1]
    assert len(world.export("trl")) == len(world.export()[0]["earlier"]) == 1


def test_a_judgment_is_revised_from_the_history_page(world, annotate):
    desk = annotate(unjudged(1, responses=3))
    texts = desk.finish("1", "2", "Enter")
    desk.page.locator("#stage").get_by_role("link", name="History").click()
    desk.page.get_by_role("link", name="Revise").click()
    desk.ready().expect_places("1st", "2nd", "3rd")
    desk.press("1", "Enter")
    desk.page.wait_for_url("**/history")
    assert stored_ranks(world, texts) == [3, 1, 2]


def test_a_pick_after_a_rating_by_mouse_leaves_the_rating_alone(world, annotate):
    desk = annotate(unjudged(1), ask_ratings=True)
    rating = desk.page.get_by_label("Rating of Response 1")
    rating.dispatch_event("pointerdown")
    rating.focus()
    rating.select_option("9")
    texts = desk.finish("2", "Enter")
    assert stored_ranks(world, texts) == [2, 1] and 9 in world.export()[0]["ratings"]


def test_on_a_phone_dragging_a_response_up_ranks_it_higher(annotate):
    desk = annotate(unjudged(1, responses=3), PHONE)
    desk.card(2).locator(".grip").drag_to(desk.card(1), target_position={"x": 340, "y": 8})
    desk.expect_places("2nd", "1st", "3rd")


def test_keys_that_scroll_scroll_every_response_and_judge_nothing(world, annotate):
    desk = annotate([{"prompt": "Q", "responses": [f"{word}\n\n" * 200 for word in ("One", "Other")]}])
    desk.page.locator("body").dispatch_event("keydown", {"key": "ArrowDown", "code": "Numpad2"})
    desk.press("PageDown")
    assert all(body.evaluate("(body) => body.scrollTop") > 400 for body in desk.ready().page.locator(".body").all())
    assert world.count("judgments") == 0


def test_enter_submits_after_help_was_opened_by_mouse(world, annotate):
    desk = annotate(unjudged(1, responses=3))
    desk.page.get_by_role("button", name="Help").click()
    assert stored_ranks(world, desk.finish("Escape", "1", "2", "Enter")) == [1, 2, 3]
