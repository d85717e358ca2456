"""A model's or a user's text as HTML in which nothing runs, loads or goes missing."""

import html
import re
from urllib.parse import unquote

import comrak
from markupsafe import Markup

from rankwell.web import literals
from rankwell.web.colouring import coloured

# Beyond these a text is shown plain. Markdown pads every row of a table to its header's width.
MAX_CHARACTERS = 200_000
MAX_TABLE_CELLS = 20_000

_EXTENSIONS = comrak.ExtensionOptions()  # no strikethrough: it would cross out the middle of "1~5 or 6~8"
_EXTENSIONS.table = _EXTENSIONS.math_dollars = _EXTENSIONS.math_latex = _EXTENSIONS.cjk_friendly_emphasis = True
_RENDERING = comrak.RenderOptions()
_RENDERING.escape = _RENDERING.hardbreaks = _RENDERING.sourcepos = True

# These match comrak's own output, in which the text's angle brackets and quotation marks are escaped.
_ITEM = re.compile(r'<li data-sourcepos="(\d+):(\d+)[^"]*"')
_POSITION = re.compile(r' data-sourcepos="[^"]*"')
_CODE = re.compile(r'<pre><code(?: class="language-([^"]*)")?>([^<]*)</code></pre>')
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
_HEADING = re.compile(r"<(/?)h([1-6])>")
_BLOCK = re.compile(r"<(p|ul|ol|blockquote|table)\b")
_TAG_OR_ENTITY = re.compile(r'<(?:li value="(\d+)"|code class="language-([^"]*)")?[^>]*>|&#?\w+;')

_NUMBER = re.compile(rb"\s*(\d{1,9})[.)]")
_ADDRESS = re.compile(r"%EF%B7%[9A][0-9A-F]")  # a stand-in, as comrak writes it in a link
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


def render(text: str) -> Markup:
    if len(text) <= MAX_CHARACTERS and not literals.STAND_IN.search(text):
        page = _parsed(literals.hide(text.replace("\r\n", "\n")))
        # Where Markdown has dropped words after all, as it does a table row's extra cells, plain text is truer.
        if _letters(_TAG_OR_ENTITY.sub(_kept_in_tag, page)) >= _letters(text):
            return Markup(_CODE.sub(_code, page))
    return Markup('<p dir="auto">{}</p>').format(text)


def _parsed(source: str) -> str:
    lines = source.encode().splitlines()
    if max((line.count(b"|") for line in lines), default=0) * len(lines) > MAX_TABLE_CELLS:
        return ""

    def numbered(item: re.Match[str]) -> str:
        """Markdown counts a list's items afresh, which would hide a model's slip."""
        number = _NUMBER.match(lines[int(item[1]) - 1], int(item[2]) - 1)
        return f'<li value="{number[1].decode()}"' if number else "<li"

    page = comrak.render_markdown(source, _EXTENSIONS, None, _RENDERING)
    page = _POSITION.sub("", _ITEM.sub(numbered, page)).replace("<br />\n", "<br>")
    page = literals.restore(_ADDRESS.sub(lambda stand_in: unquote(stand_in[0]), page))
    page = _LINK.sub(_link, _IMAGE.sub(r"![\2](\1)", page))
    # A response's headings are not the page's, and must not disturb its outline.
    page = _HEADING.sub(lambda tag: "</p>" if tag[1] else f'<p class="h{min(int(tag[2]), 3)}">', page)
    return _BLOCK.sub(lambda tag: f'{tag[0]} dir="auto"', page)


def _link(match: re.Match[str]) -> str:
    """Annotators see where a link leads, and only a web address can be followed."""
    address, label = match.groups()
    if address.startswith(("http://", "https://")):
        anchor = f'<a href="{address}" target="_blank" rel="noopener noreferrer">{address}</a>'
        return f"{label} ({anchor})"
    return f"[{label}]({address})"


def _code(match: re.Match[str]) -> str:
    return f'<pre dir="ltr"><code>{coloured(html.unescape(match[2]), (match[1] or "").lower())}</code></pre>'


def _kept_in_tag(match: re.Match[str]) -> str:
    return match[1] or match[2] or ""


def _letters(text: str) -> int:
    """The bytes of its letters and digits, and of whatever is not ASCII."""
    return len(text.encode().translate(None, _NOT_LETTERS))
