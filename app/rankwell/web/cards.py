"""An item's responses, ready to be drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from rankwell.web import differences, markdown

KEYS = "1234567890QWEIOP"  # one for each response that can be shown; the other letters are commands


class Card(NamedTuple):
    key: str
    rendered: Markup
    raw: Markup


class Cards(NamedTuple):
    cards: list[Card]
    show_differences: bool


def of(texts: Sequence[str]) -> Cards:
    rendered = [markdown.render(text) for text in texts]
    raw = [escape(text) for text in texts]
    similar = len(texts) == 2 and differences.are_nearly_the_same(*texts)
    if similar:
        rendered, raw = differences.marked(*rendered), differences.marked(*raw)
    return Cards([Card(*card) for card in zip(KEYS, rendered, raw, strict=False)], similar)
