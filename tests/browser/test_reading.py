import pytest
from playwright.sync_api import expect

from tests.browser.desk import Desk
from tests.world import unjudged

AS_WRITTEN = ["List<T> in a <div> costs $5 and $10.", "for x in xs:\n    print(x)", "你好，世界"]
ARABIC = "مرحبا بالعالم"
HOSTILE = '<script>window.ran = 1</script> <img src="/seen" onerror="window.ran = 1"> ![a](/seen) [b](javascript:ran=1)'


def test_texts_read_as_written_and_nothing_in_them_runs_or_loads(world, site):
    rich = "\n\n".join([*AS_WRITTEN, ARABIC, "|a|b|\n|-|-|\n|1|2|", "$5% + x^2$ and $\\nonsense{$"])
    world.load([{"prompt": HOSTILE, "responses": [rich, HOSTILE + " $\\href{/seen}{x}\\includegraphics{/seen}$"]}])
    page, requests = site.open("ann", "/"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto("/projects/p/annotate")
    rendered = page.locator(".response .rendered", has_text="List<T>")
    expect(rendered.locator(".katex")).to_be_visible()
    expect(rendered.locator(".katex-html")).to_contain_text("5%+x2")
    assert all(text in rendered.inner_text() for text in [*AS_WRITTEN, "\\nonsense{"])
    expect(rendered.get_by_text(ARABIC)).to_have_css("direction", "rtl")
    expect(rendered.get_by_role("cell")).to_have_text(["1", "2"])
    assert page.evaluate("window.ran") is None and not any("seen" in url for url in requests)
    page.keyboard.press("v")
    assert rich in page.locator(".response .body").all_inner_texts()


def test_maths_is_fetched_only_when_needed(annotate):
    desk = annotate(unjudged(1))
    assert not any("katex" in name for name in desk.page.evaluate("performance.getEntries().map((e) => e.name)"))


@pytest.mark.parametrize("count", [2, 4, 16])
def test_long_texts_scroll_while_the_last_turn_every_response_and_the_controls_stay_in_view(annotate, count):
    turns = [{"role": role, "content": f"{role} " * 300} for role in ("system", "user", "assistant")]
    responses = [f"Response {n}.\n\n" + f"Line {n}.\n\n" * 200 for n in range(count)]
    page = annotate([{"prompt": [*turns, {"role": "user", "content": "And now?"}], "responses": responses}]).page
    for part in [
        page.locator(".rendered").get_by_text("And now?"),
        page.locator(".controls"),
        *page.locator(".response").all(),
    ]:
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollHeight") == 900


def test_differences_are_marked_until_they_are_switched_off(annotate):
    desk = annotate(
        [{"prompt": "When?", "responses": [f"The train leaves at {hour} from here." for hour in ("nine", "ten")]}]
    )
    marks = desk.page.locator(".rendered mark")
    assert sorted(marks.all_inner_texts()) == ["nine", "ten"]
    expect(marks.first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    desk.press("d")
    expect(marks.first).to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_new_guidelines_appear_with_the_next_item_whose_judgment_names_them(world, annotate):
    desk = annotate(unjudged(2))
    desk.page.route("**/annotate/guidelines", lambda route: route.abort(), times=1)
    world["mia"].post("/projects/p/settings/guidelines", data={"markdown": "Prefer **short** ones."})
    desk.finish("1")
    expect(desk.page.get_by_role("region", name="Guidelines")).to_contain_text("Prefer short ones.")
    desk.finish("1")
    assert [row.get("guidelines_version") for row in world.export()] == [None, 1]


def test_help_opens_by_key_and_takes_the_keys_meanwhile(world, annotate):
    desk = annotate(unjudged(1))
    desk.press("?", "1")
    expect(desk.page.get_by_role("dialog", name="Keys")).to_be_visible()
    desk.press("Escape")
    assert world.count("judgments") == 0


def test_the_browsers_language_and_theme_hold_until_others_are_chosen(world, site):
    world.load(unjudged(1))
    page = Desk(site.open("ann", "/projects/p/annotate", locale="zh-CN", color_scheme="dark")).ready().page
    expect(page.get_by_role("button", name="跳过")).to_be_visible()
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    for choice in ("English", "Light"):
        page.locator(".top summary").click()
        page.get_by_role("button", name=choice).click()
    expect(page.get_by_role("button", name="Skip")).to_be_visible()
    expect(page.locator("body")).not_to_have_css("background-color", dark)
