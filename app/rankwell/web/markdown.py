"""A model's or a user's text as HTML in which nothing runs, loads or goes missing."""

import html
import re
from functools import cache
from itertools import groupby
from typing import Any

import comrak
from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token

MAX_RENDERED = 200_000  # characters; longer text is shown plain
# Some lexers take quadratic time, so long code is shown without colour.
MAX_HIGHLIGHTED = 8_000
MAX_HIGHLIGHTED_LINE = 400

_EXTENSIONS = comrak.ExtensionOptions()  # no strikethrough: it would cross out the middle of "1~5 or 6~8"
_EXTENSIONS.table = _EXTENSIONS.math_dollars = _EXTENSIONS.math_latex = _EXTENSIONS.cjk_friendly_emphasis = True
_RENDERING = comrak.RenderOptions()
_RENDERING.escape = _RENDERING.hardbreaks = True

_GUARD = "\ufdd0"  # a noncharacter, put where Markdown would otherwise drop text, and taken out afterwards
_DEFINITION = re.compile(r"\](?=:)")
_LIST_ITEM = re.compile(r"\s*([-+*]|\d{1,9}[.)])(\s|$)")
_OTHER_BLOCK = re.compile(r"\s*(```|~~~|[>|]|\$\$|\\[\[\]])")

# These match comrak's own output, in which the text's angle brackets and quotation marks are escaped.
_CODE = re.compile(r'<pre><code(?: class="language-([^"]*)")?>([^<]*)</code></pre>')
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
_PRODUCT = re.compile(r"(?<=[0-9A-Za-z)])<(em|strong)>([^<]*)</\1>(?=[0-9A-Za-z(])")
_HEADING = re.compile(r"<(/?)h([1-6])>")
_BLOCK = re.compile(r"<(p|ul|ol|blockquote|table)\b")

# The kinds of token that get a colour, and their classes in texts.css. The first that fits counts.
_COLOURED = {
    Token.Keyword: "keyword", Token.Operator.Word: "keyword", Token.Name.Tag: "keyword",
    Token.String: "string", Token.Number: "number", Token.Comment: "comment",
    Token.Name.Function: "name", Token.Name.Class: "name", Token.Name.Builtin: "name", Token.Name.Attribute: "name",
}  # fmt: skip


def render(text: str) -> Markup:
    if len(text) > MAX_RENDERED:
        return Markup('<p dir="auto">{}</p>').format(text)
    page = comrak.render_markdown(_guarded(text), _EXTENSIONS, None, _RENDERING).replace(_GUARD, "")
    page = page.replace("<br />\n", "<br>")
    page = _IMAGE.sub(r"![\2](\1)", page)
    page = _LINK.sub(_link, page)
    page = _PRODUCT.sub(_product, page)
    # A response's headings are not the page's, and must not disturb its outline.
    page = _HEADING.sub(lambda tag: "</p>" if tag[1] else f'<p class="h{min(int(tag[2]), 3)}">', page)
    page = _BLOCK.sub(r'<\1 dir="auto"', page)
    return Markup(_CODE.sub(_code, page))


def _guarded(text: str) -> str:
    """Keep what Markdown drops: lines such as `[1]: a source`, and the indentation of code that has no fence."""
    lines = _DEFINITION.sub("]" + _GUARD, text).split("\n")
    in_list = in_paragraph = False
    for index, line in enumerate(lines):
        if not line.strip():
            in_paragraph = False
        elif _LIST_ITEM.match(line):
            in_list = True
        elif line[0] not in " \t":
            in_list, in_paragraph = False, True
        elif in_paragraph and not in_list and not _OTHER_BLOCK.match(line):
            lines[index] = _GUARD + line
    return "\n".join(lines)


def _link(match: re.Match[str]) -> str:
    """Annotators see where a link leads, and only a web address can be followed."""
    address, label = match.groups()
    if address.startswith(("http://", "https://")):
        anchor = f'<a href="{address}" target="_blank" rel="noopener noreferrer">{address}</a>'
        return anchor if label == address else f"{label} ({anchor})"
    return label if address in (label, f"mailto:{label}") else f"[{label}]({address})"


def _product(match: re.Match[str]) -> str:
    """In `2*3*4` and `x**2+y**2` the stars are arithmetic."""
    stars = "*" if match[1] == "em" else "**"
    return stars + match[2] + stars


def _code(match: re.Match[str]) -> str:
    language, code = (match[1] or "").lower(), html.unescape(match[2])
    short = len(code) <= MAX_HIGHLIGHTED and max(map(len, code.split("\n"))) <= MAX_HIGHLIGHTED_LINE
    body = _coloured(code, language) if short and language in _languages() else match[2]
    return f'<pre dir="ltr"><code>{body}</code></pre>'


def _coloured(code: str, language: str) -> str:
    runs = groupby(_lexer(language).get_tokens(code), key=lambda token: _colour(token[0]))
    escaped = ((colour, html.escape("".join(text for _, text in tokens))) for colour, tokens in runs)
    return "".join(f'<span class="{colour}">{text}</span>' if colour else text for colour, text in escaped)


@cache
def _colour(kind: Any) -> str | None:
    return next((colour for parent, colour in _COLOURED.items() if kind in parent), None)


@cache
def _languages() -> frozenset[str]:
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)
