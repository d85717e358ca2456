import re

import jinja2
import pytest

from rankwell.core.settings import bundled
from rankwell.web.languages import CATALOGUES, LANGUAGES
from rankwell.web.rendering import environment
from tests.needs import only_sqlite
from tests.world import jsonl, planted
from tools import catalogues


def first(text):
    return text if isinstance(text, str) else text[0]


def slots(text):
    return sorted(re.findall(r"%\(\w+\)s|%%|</?code>", first(text)))


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"en"}))
def test_every_string_is_translated_with_its_placeholders(language):
    source = {message.id for message in catalogues.source_messages() if message.id}
    translated = [message for message in catalogues.read(CATALOGUES / f"{language}.po") if message.id]
    assert {message.id for message in translated} == source, "run `python -m tools.catalogues`, and translate"
    assert [m.id for m in translated if m.fuzzy or not first(m.string) or slots(m.id) != slots(m.string)] == []


def test_no_template_has_words_outside_the_catalogue():
    loose = {}
    for path in bundled("templates").rglob("*.html"):
        source = re.sub(r"{% block \w+_class %}.*?{% endblock %}", "", path.read_text())
        outputs = environment("en").parse(source).find_all(jinja2.nodes.Output)
        page = "".join(
            n.data if isinstance(n, jinja2.nodes.TemplateData) else "•" for out in outputs for n in out.nodes
        )
        labels = re.findall(r'(?:aria-label|title|placeholder|alt)="([^"]*)"', page)
        text = re.sub(r"<(code|kbd)>.*?</\1>|<[^>]*>|Rankwell", " ", page)
        if words := re.findall(r"[A-Za-z]{2,}", " ".join([text, *labels])):
            loose[path.name] = words
    assert loose == {}


def test_a_figure_has_a_true_minus_unless_it_rounds_to_zero():
    figures = environment("en").from_string("{{ -0.126 | decimal }} {{ -0.001 | decimal }} {{ -0.025 | points }}")
    assert figures.render() == "−0.13 0.00 −2.5"


@only_sqlite
def test_errors_follow_the_browsers_language_and_the_api_stays_in_english(world):
    world.load(jsonl(planted(1)) + b"[]\n")
    chinese = {"Accept-Language": "fr, zh-CN;q=0.9, en;q=0.8"}
    assert "此行不是 JSON 对象" in world["mia"].get("/projects/p/imports/1", headers=chinese).text
    assert "没有名为“q”的项目" in world["mia"].get("/projects/q", headers=chinese).text
    assert "no project named" in world["mia"].post("/api/v1/projects/q/leases", headers=chinese).text
