from playwright.sync_api import expect

from tests.formats.samples import delimited

TABLE = [
    ["投票"],
    ["Frage", "Answer B", "Answer A", "Label"],
    ["茶?", "<b>No.</b>", "Yes.", "1"],
    ["水?", "x", "y", "0"],
]


def test_a_spreadsheet_is_mapped_by_choices_with_its_winners_in_view(world, site):
    page = site.open("admin", "/import")
    page.get_by_label("Project name").fill("p")
    content = delimited(TABLE, ";").decode().encode("gb18030")
    page.get_by_label("File").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    start = page.get_by_role("button", name="Import")

    for question, label, choice in [
        ("choose its encoding", "Encoding", "GB18030"),
        ("holds the prompt", "Frage", "Prompt"),
        ('mean: "0", "1"', "0 1 row", "Answer A wins"),
        ('mean: "1"', "1 1 row", "Answer B wins"),
    ]:
        expect(page.get_by_text(question)).to_be_visible()
        expect(start).to_be_disabled()
        page.get_by_role("combobox", name=label).select_option(label=choice)
    expect(page.locator(".wins > span:first-child")).to_have_text(["<b>No.</b>", "y"])
    assert world.count("prompts") == 0

    start.click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    world.do_imports()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert [row["chosen"][0]["content"] for row in world.export("trl")] == ["<b>No.</b>", "y"]
