import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from rankwell.web import cards, differences
from rankwell.web.markdown import render

TAGS = {*"p br hr em strong code pre span a ul ol li blockquote table thead tbody tr th td mark".split()}  # noqa: SIM905
ATTRIBUTES = {"dir", "class", "href", "target", "rel", "start", "align", "value", "data-math-style"}
PIECES = st.sampled_from(
    [
        *"<>&\"'`*_$[]()!|\\#-: \n\t你a1",
        "```",
        "```js\n",
        "```math\n",
        "\n\n",
        "](",
        "![",
        "<script>",
        "<img src=x>",
        "javascript:x",
        "https://a.example",
        "|-|-|\n",
        "&lt;",
        "$$",
    ]
)
TEXTS = st.lists(PIECES, max_size=30).map("".join)


def read(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", str(markup).replace("<br>", "\n"))).strip()


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS and {name for name, _ in attributes} <= ATTRIBUTES
        assert dict(attributes).get("href", "https://").startswith(("http://", "https://"))


@pytest.mark.parametrize(
    "text",
    [
        "Use List<T> inside a <div> or <!-- this -->.",
        "<script>alert(1)</script>",
        "It costs $5 and $10, or $5-$10.",
        "def f(x):\n    if x:\n        return 1",
        "2*3*4 and x**2+y**2",
        "1~5 or 6~8",
        "def __init__(self): return __name__",
        "echo $HOME/$USER; $a=$b+$c",
        "5$到10$",
        "C:\\Users\\me\\.ssh and \\d+\\.\\d+ and \\\\server",
        "rm /tmp/*/foo/*.log",
        ">>> x = 1",
        "Write &lt; for <.",
        "|a|b|\n|-|-|\n|1|2|3|",
        "```python print('hi')\n```",
        "[1]: https://a.example/source",
        "![a cat](https://a.example/cat.png)",
        "مرحبا بالعالم 你好，世界",
    ],
)
def test_text_reads_as_written(text):
    assert read(render(text)) == text


def test_tables_code_and_maths_are_marked_up():
    page = render("|a|b|\n|-|-|\n|1|2|\n\n```python\nif a < b: pass\n```\n\n$x^2$ and \\(y\\) and $$z$$")
    assert "<td>1</td>" in page and '<span class="keyword">if</span>' in page
    assert re.findall(r'data-math-style="(\w+)"', page) == ["inline", "inline", "display"]


def test_a_list_keeps_the_numbers_that_were_written():
    assert re.findall(r'<li value="(\d+)"', render("3. bronze\n2. 银\n   - a\n7) gold\n\n> 你 \n> 1. b")) == [
        "3",
        "2",
        "7",
        "1",
    ]


@pytest.mark.parametrize("formula", ["\\[\nx\n=\ny\n\\]", "$$\na\n- b \\\\[2pt] c_1 * d_2\n$$"])
def test_a_formulas_lines_are_not_markdown(formula):
    assert re.findall(r'"display">([^<]*)<', render(formula)) == [formula[2:-2]]


def test_a_pipe_in_code_does_not_end_its_cell():
    assert "<td><code>a|b</code></td>" in render("|x|y|\n|-|-|\n|`a|b`|c|")


def test_a_table_cannot_swell_out_of_proportion():
    text = "|a" * 3000 + "|\n" + "|-" * 3000 + "|\n" + "a\n" * 3000
    assert len(render(text)) < 2 * len(text)


def test_a_link_shows_where_it_leads():
    assert read(render("[bank](https://evil.example/?a&b)")) == "bank (https://evil.example/?a&b)"


@given(TEXTS, TEXTS)
def test_nothing_in_any_text_runs_or_loads(first, second):
    for page in differences.marked(render(first), render(second)):
        Inspector().feed(page)


@given(TEXTS, TEXTS)
def test_marking_differences_changes_nothing_else(first, second):
    pages = [render(first), escape(second)]
    assert [re.sub("</?mark>", "", page) for page in differences.marked(*pages)] == pages


@pytest.mark.parametrize(
    ("texts", "marks"),
    [
        (
            ["The train leaves at **nine** from here.", "The train leaves at **ten sharp** from here."],
            [["nine"], ["ten sharp"]],
        ),
        (["火车九点从这里出发。", "火车十点从这里出发。"], [["九"], ["十"]]),
        (["The train leaves at nine.", "Take a bus, since it is cheaper."], [[], []]),
    ],
)
def test_only_responses_that_are_nearly_the_same_get_their_differing_words_marked(texts, marks):
    assert [re.findall("<mark>(.*?)</mark>", card.rendered) for card in cards.of(texts).cards] == marks
