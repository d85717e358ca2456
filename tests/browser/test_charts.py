from playwright.sync_api import expect

from tests.scored import publish
from tests.world import planted

POINT = """element => {
    const { x, y } = element.chart.getDatasetMeta(0).data.at(-1);
    return { x, y };
}"""


def test_a_chart_shows_a_points_values_under_the_pointer_and_in_its_table(world, site):
    world.load(planted(200))
    test = publish(world.deployment, len, smaller=[len]).test
    figure = site.open("rev", "/projects/p").locator("#learning figure")
    chart = figure.locator("rankwell-chart")
    expect(chart.locator("canvas")).to_be_visible()
    chart.hover(position=chart.evaluate(POINT))
    figure.page.wait_for_function("document.querySelector('#learning rankwell-chart').chart.tooltip.opacity")
    values = f"{test['accuracy']:.1%} ({test['low']:.1%} – {test['high']:.1%}), n = {test['pairs']}"
    assert chart.evaluate("({chart}) => [chart.tooltip.title, chart.tooltip.body[0].lines]") == [
        ["Training pairs: 1,000"],
        [f"Accuracy: {values}"],
    ]
    figure.get_by_text("Show as a table").click()
    expect(figure.get_by_role("row").last).to_contain_text(f"{test['low']:.1%} – {test['high']:.1%}")


def test_a_mistake_is_sent_to_be_judged_again_without_leaving_the_page(world, site):
    world.load(planted(200))
    publish(world.deployment, len)
    page = site.open("rev", "/projects/p/versions/1/mistakes")
    page.get_by_role("button", name="Judge again").first.click()
    expect(page.locator(".mistake").first).to_contain_text("It is waiting in the queue")
    assert world["ann"].lease()["prompt"][0]["content"] in page.locator(".mistake").first.inner_text()
