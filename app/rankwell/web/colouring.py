"""Code in colour."""

import html
from functools import cache
from itertools import groupby
from typing import Any

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Token

# Some lexers take quadratic time, so long code is shown without colour.
MAX_CHARACTERS = 8_000
MAX_LINE = 400

# The kinds of token that get a colour, and their classes in texts.css. The first that fits counts.
_COLOURED = {
    Token.Keyword: "keyword", Token.Operator.Word: "keyword", Token.Name.Tag: "keyword",
    Token.String: "string", Token.Number: "number", Token.Comment: "comment",
    Token.Name.Function: "name", Token.Name.Class: "name", Token.Name.Builtin: "name", Token.Name.Attribute: "name",
}  # fmt: skip


def coloured(code: str, language: str) -> Markup:
    if language not in _languages() or len(code) > MAX_CHARACTERS or max(map(len, code.split("\n"))) > MAX_LINE:
        return Markup(html.escape(code))
    runs = groupby(_lexer(language).get_tokens(code), key=lambda token: _colour(token[0]))
    escaped = ((colour, html.escape("".join(text for _, text in tokens))) for colour, tokens in runs)
    return Markup("".join(f'<span class="{colour}">{text}</span>' if colour else text for colour, text in escaped))


@cache
def _colour(kind: Any) -> str | None:
    return next((colour for parent, colour in _COLOURED.items() if kind in parent), None)


@cache
def _languages() -> frozenset[str]:
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)
