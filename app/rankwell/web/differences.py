"""Marking the words in which two nearly equal responses differ."""

import re

from markupsafe import Markup
from rapidfuzz.distance import Indel

NEARLY_THE_SAME = 0.8  # the share of their characters that two responses have in common, in order
MAX_CHARACTERS = 30_000  # comparing takes quadratic time

_CJK = r"\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = rf"[^\W{_CJK}]+|\S"
# In HTML: a formula, which the browser typesets whole; a tag, which is no word; an entity; a word.
_PIECE = re.compile(rf"(<span data-math-style[^>]*>[^<]*</span>)|<[^>]*>|(&#?\w+;|{_WORD})")


def are_nearly_the_same(first: str, second: str) -> bool:
    if max(len(first), len(second)) > MAX_CHARACTERS:
        return False
    return Indel.normalized_similarity(first, second) >= NEARLY_THE_SAME


def marked(first: Markup, second: Markup) -> list[Markup]:
    """Both pieces of HTML, with <mark> around each word that the other lacks."""
    pages = (str(first), str(second))
    words = [[piece for piece in _PIECE.finditer(page) if piece.lastindex] for page in pages]
    edits = Indel.editops([word[0] for word in words[0]], [word[0] for word in words[1]])
    only_first = [words[0][edit.src_pos] for edit in edits if edit.tag == "delete"]
    only_second = [words[1][edit.dest_pos] for edit in edits if edit.tag == "insert"]
    return [_mark(pages[0], only_first), _mark(pages[1], only_second)]


def _mark(page: str, words: list[re.Match[str]]) -> Markup:
    parts, done = [], 0
    for word in words:
        parts += [page[done : word.start()], "<mark>", word[0], "</mark>"]
        done = word.end()
    return Markup(re.sub(r"</mark>( ?)<mark>", r"\1", "".join(parts) + page[done:]))
