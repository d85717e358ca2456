"""The docs keep up with the code, and their links lead somewhere."""

import re

import pytest

from tools import references
from tools.references import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them."""
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def links(page):
    for address in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("path", references.PAGES, ids=lambda path: path.name)
def test_a_generated_reference_is_what_the_code_gives(path):
    assert path.read_text("utf-8") == references.PAGES[path](), "Run python -m tools.references"


def test_the_variables_that_are_described_are_those_that_are_read():
    source = "".join(path.read_text("utf-8") for path in references.SOURCES)
    read = set(re.findall(r'"(RANKWELL_[A-Z_]+)"', source))
    not_settings = {"RANKWELL_SUPERVISED", "RANKWELL_TOKEN"}  # `serve` marks its children; a trainer's snippet
    assert read - not_settings == {name for name in references.variables() if name.startswith("RANKWELL_")}


def test_every_relative_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_leads_to_every_page(readme):
    assert not set(ROOT.glob("docs/*.md")) - {target for target, _ in links(ROOT / readme)}
